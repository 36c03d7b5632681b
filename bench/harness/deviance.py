"""The regressors' objective, ``sum(weight * deviance / 2) + |w|^2 / (2 C)``, without bregman."""

from typing import Any

import numpy as np
from scipy.special import kl_div
from sklearn.linear_model import PoissonRegressor, Ridge

from .data import Data
from .metrics import EXACT, Metric


def _objective(model: Any, data: Data, loss: str, C: float) -> float:
    coef = np.asarray(model.coef_, dtype=float)
    z = data.X @ coef + float(model.intercept_)
    losses = kl_div(data.y, np.exp(z)) if loss == "poisson" else (data.y - z) ** 2 / 2
    total = losses.sum() if data.weights is None else losses @ data.weights
    return float(total + coef @ coef / (2 * C))


def objective(loss: str, C: float) -> Metric:
    return Metric("objective", lambda model, data: _objective(model, data, loss, C), EXACT)


def subset_objective(loss: str, k: int, C: float) -> Metric:
    """The objective after an exact refit, so that only the choice of columns is judged."""

    def score(model: Any, data: Data) -> float:
        chosen = np.flatnonzero(model.support_)
        if len(chosen) > k:
            raise ValueError(f"it chose {len(chosen)} columns, not {k}")
        part = Data(data.X[:, chosen], data.y, weights=data.weights)
        exact = Ridge(alpha=1 / C)
        if loss == "poisson":
            exact = PoissonRegressor(alpha=mean_ridge(data, C), solver="newton-cholesky", tol=1e-10)
        return _objective(exact.fit(part.X, part.y, part.weights), part, loss, C)

    return Metric("subset objective", score, 1e-4)


def mean_ridge(data: Data, C: float) -> float:
    """The same ridge, for a solver that averages the loss."""
    return 1 / (C * (len(data.y) if data.weights is None else data.weights.sum()))
