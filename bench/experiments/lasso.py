"""L1-penalised logistic regression, tuned to use a given number of columns."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ..harness.data import Array, Data


def support(model: LogisticRegression) -> Array:
    return model.coef_.any(axis=0)


def lasso(data: Data, k: int) -> LogisticRegression:
    """Bisects for the weakest penalty that leaves at most k columns in use."""
    binary = data.y.max() == 1

    def fit(C: float) -> LogisticRegression:
        # liblinear is far faster, but is for two classes and penalises an unscaled intercept.
        solver = {"solver": "liblinear", "intercept_scaling": 100} if binary else {"solver": "saga"}
        model = LogisticRegression(alpha=1 / C, l1_ratio=1, tol=1e-3, random_state=0, **solver)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(data.X, data.y)

    residuals = np.eye(data.y.max() + 1)[data.y]
    residuals -= residuals.mean(axis=0)
    low = 1 / np.abs(data.X.T @ residuals).max()  # the weakest penalty that keeps no column
    high, best = 256 * low, None
    for _ in range(9):
        C = np.sqrt(low * high)
        model = fit(C)
        if support(model).sum() <= k:
            low, best = C, model
        else:
            high = C
    return best or fit(low)
