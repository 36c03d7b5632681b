"""The common objective, ``sum(log loss) + |W|^2 / (2 C)``, written without bregman.

Weights have a column for each class, or a single column for two classes.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from .data import Array


def loss_and_residuals(z: Array, y: Array) -> tuple[float, Array]:
    """The summed log loss at the scores z, and its gradient in z."""
    if z.shape[1] == 1:
        loss = np.logaddexp(0, z[:, 0]).sum() - z[:, 0] @ y
        return float(loss), expit(z) - y[:, None]
    rows, z = np.arange(len(y)), z - z.max(axis=1, keepdims=True)
    residuals = np.exp(z)
    totals = residuals.sum(axis=1, keepdims=True)
    residuals /= totals
    residuals[rows, y] -= 1
    return float(np.log(totals).sum() - z[rows, y].sum()), residuals


def objective(X: Any, y: Array, weights: Array, intercept: Any, C: float) -> float:
    return loss_and_residuals(X @ weights + intercept, y)[0] + float((weights**2).sum()) / (2 * C)


def width(y: Array) -> int:
    return 1 if y.max() == 1 else int(y.max()) + 1


def refit(X: Any, y: Array, C: float) -> tuple[float, Array]:
    """The least objective on a few columns, and the residuals there, by damped Newton steps."""
    A = np.column_stack([X.toarray() if sparse.issparse(X) else X, np.ones(len(y))])
    m, q = width(y), A.shape[1]
    ridge = np.tile(np.r_[np.full(q - 1, 1 / C), 0], m)
    indicators = y[:, None] == (np.arange(m) if m > 1 else 1)

    def evaluate(theta: Array) -> tuple[float, Array]:
        loss, residuals = loss_and_residuals(A @ theta.reshape(m, q).T, y)
        return loss + ridge @ theta**2 / 2, residuals

    theta = np.zeros(m * q)
    value, residuals = evaluate(theta)
    for _ in range(100):
        gradient = (residuals.T @ A).ravel() + ridge * theta
        weighted = ((residuals + indicators)[:, :, None] * A[:, None, :]).reshape(len(y), -1)
        # The small term fixes softmax's one free direction, a shift of all the intercepts.
        hessian = np.diag(ridge + 1e-8) - weighted.T @ weighted
        for s, block in enumerate(np.split(weighted.T @ A, m)):
            hessian[s * q : (s + 1) * q, s * q : (s + 1) * q] += block
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step <= 1e-13 * value:
            break
        while (trial := evaluate(theta - step))[0] > value:
            step /= 2
        theta, (value, residuals) = theta - step, trial
    return float(value), residuals
