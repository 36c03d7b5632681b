"""skscope's splicing on the common objective. A NumPy gradient spares it JAX's compilation."""

from types import SimpleNamespace

import numpy as np
from skscope import ScopeSolver

from ..harness.data import Array, Data
from ..harness.logistic import loss_and_residuals, width


def subset(data: Data, k: int, C: float) -> SimpleNamespace:
    columns, m = data.X.shape[1], width(data.y)
    A = np.asfortranarray(np.column_stack([data.X, np.ones(len(data.y))]))
    ridge = np.r_[np.full(columns * m, 1 / C), np.zeros(m)]

    def loss(theta: Array) -> tuple[float, Array]:
        weights = theta.reshape(-1, m)
        used = weights.any(axis=1)
        return loss_and_residuals(A[:, used] @ weights[used], data.y)

    solver = ScopeSolver(
        len(ridge), k + 1, group=np.repeat(np.arange(columns + 1), m), preselect=[columns]
    )
    theta = solver.solve(
        lambda theta: loss(theta)[0] + ridge @ theta**2 / 2,
        gradient=lambda theta: (A.T @ loss(theta)[1]).ravel() + ridge * theta,
    )
    return SimpleNamespace(support_=np.reshape(theta, (-1, m))[:columns].any(axis=1))
