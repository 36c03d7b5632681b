"""Quality, computed by the harness from what a contender returns. Lower is always better."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import logistic
from .data import Array, Data

EXACT = 1e-6  # for an objective that everyone minimises
STATISTICAL = 5e-3  # for different models on held-out rows
_SCORED_KEYS = 30


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[Any, Data], float]  # raises ValueError for an answer that is not allowed
    tolerance: float  # the relative difference that still counts as equal

    def after(self, convert: Callable[[Any, Data], Any]) -> Metric:
        """Scores what `convert` makes of the result."""
        return replace(self, score=lambda result, data: self.score(convert(result, data), data))

    def held_out(self, predict: Callable[[Any, Data], Array]) -> Metric:
        """Scores a model by its predictions for the test rows."""
        return Metric(
            f"held-out {self.name}",
            lambda model, data: self.score(predict(model, data.test), data.test),
            STATISTICAL,
        )

    def per_key(self) -> Metric:
        """Sums over the first few models of a batch."""

        def score(models: Any, data: Data) -> float:
            masks = ((key, data.keys == key) for key in range(min(len(models), _SCORED_KEYS)))
            return sum(self.score(models[key], Data(data.X[at], data.y[at])) for key, at in masks)

        return replace(self, score=score)


def predict(model: Any, data: Data) -> Array:
    return model.predict(data.X)


def predict_proba(model: Any, data: Data) -> Array:
    return model.predict_proba(data.X)


def log_loss(chances: Array, data: Data) -> float:
    """Takes a column for each class, or the chance of class 1. A certain mistake costs log 1e6."""
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances])
    return float(-np.log(np.maximum(chances[np.arange(len(data.y)), data.y], 1e-6)).mean())


def squared_error(values: Array, data: Data) -> float:
    """Given two columns of probabilities, this is the Brier score."""
    values = values[:, 1] if values.ndim == 2 else values
    return float(np.mean((values.astype(float) - data.y) ** 2))


LOG_LOSS = Metric("log loss", log_loss, STATISTICAL)
SQUARED_ERROR = Metric("squared error", squared_error, EXACT)
ERROR_RATE = Metric("error rate", lambda labels, data: np.mean(labels != data.y), STATISTICAL)
NO_METRIC = Metric("none", lambda result, data: 0.0, 0)


def bounded_squared_error(min_slope: float, max_slope: float) -> Metric:
    def score(values: Array, data: Data) -> float:
        rises, gaps = np.diff(values), np.diff(data.X)
        excess = np.maximum(min_slope * gaps - rises, rises - max_slope * gaps).max()
        if excess > 1e-6:
            raise ValueError(f"a slope bound is broken by {excess:.1g}")
        return squared_error(values, data)

    return replace(SQUARED_ERROR, score=score)


def linear_objective(C: float) -> Metric:
    def score(model: Any, data: Data) -> float:
        weights = np.atleast_2d(model.coef_).T.astype(float)
        return logistic.objective(data.X, data.y, weights, model.intercept_, C)

    return Metric("objective", score, EXACT)


def subset_objective(k: int, C: float) -> Metric:
    """The objective after an exact refit, so that only the choice of columns is judged."""

    def score(model: Any, data: Data) -> float:
        chosen = np.flatnonzero(model.support_)
        if len(chosen) > k:
            raise ValueError(f"it chose {len(chosen)} columns, not {k}")
        return logistic.refit(data.X[:, chosen], data.y, C)[0]

    return Metric("subset objective", score, 1e-4)
