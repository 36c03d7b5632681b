"""SciPy's pooling, and what a user would build on it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from ..harness.data import Array, Data


@dataclass
class Curve:
    x: Array
    y: Array
    weights: Array | None = None  # turn a row into its position on the curve

    def predict(self, X: Array) -> Array:
        return np.interp(X if self.weights is None else X @ self.weights, self.x, self.y)

    predict_proba = predict


def isotonic(data: Data) -> Array:
    return isotonic_regression(data.y, weights=data.weights).x


def curve(data: Data) -> Curve:
    """Sorts, pools, and keeps the ends of each pool. It assumes that X has no ties."""
    order = np.argsort(data.X)
    fit = isotonic_regression(data.y[order])
    ends = np.column_stack([fit.blocks[:-1], fit.blocks[1:] - 1]).ravel()
    return Curve(data.X[order[ends]], fit.x[ends])


def isotron(data: Data, rounds: int) -> Curve:
    """The same loop as BregmanTron and SLIsotron, less their slope bounds."""
    X, y = data.X, data.y.astype(float)
    direction = np.ones(X.shape[1])
    for _ in range(10):
        direction = X.T @ (X @ (direction / np.linalg.norm(direction)))
    step, weights = 1 / np.linalg.norm(direction), np.zeros(X.shape[1])
    fitted = np.full(len(y), y.mean())
    for _ in range(rounds):
        weights += step * ((y - fitted) @ X)
        z = X @ weights
        order = np.argsort(z)
        fitted[order] = isotonic_regression(y[order]).x
    return Curve(z[order], fitted[order], weights)
