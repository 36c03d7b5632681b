"""A fitted model, seen as linear in some columns. Pooling and intervals need no more of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Array
from .native import core
from .records import Record
from .task import Task


@dataclass(frozen=True)
class Prior:
    """What the fit assumed of the coefficients, in the units of the basis's columns."""

    ridge: Any  # a sparse matrix R; the penalty is coef' R coef / 2
    unit: Array  # times which the columns' effects are comparable; zero for a constant
    signs: Array  # -1, 0 or 1


class Basis(ABC):
    """The model's scores are ``intercept + expand(encode(X)) @ coef.T``."""

    coef: Array  # a row for each score
    intercept: Array
    level_sets: Array  # for each column, the category whose level it indicates, or -1

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the columns."""

    @abstractmethod
    def encode(self, X: Any) -> Any:
        """New rows, in the form of a `Task`'s X."""

    @abstractmethod
    def expand(self, encoded: Any) -> Any:
        """The columns, as a dense or CSR matrix in which nothing is missing."""

    @abstractmethod
    def prior(self, inverse_spread: Array) -> Prior:
        """Given what `measure_columns` found in the training rows."""

    @abstractmethod
    def record_with(self, coef: Array, intercept: Array) -> Record:
        """The model's record, had the fit given these."""


def has_basis(estimator: Any) -> bool:
    """A model that learns its link has no `loss`, and is not linear in all that it learns."""
    return hasattr(estimator, "_basis") and hasattr(estimator, "loss")


def measure_columns(columns: Any, weights: Array | None) -> tuple[Array, Array]:
    """Each column's centre and one over its spread, or zero for a constant, as a fit finds them."""
    rows, width = columns.shape
    task = Task(columns, np.zeros(rows), weights, None, scaled=np.ones(width, dtype=bool))
    center, inverse_spread = core.measure_columns(task)
    return center, inverse_spread


def centre_levels(models: Array, level_sets: Array, shares: Array) -> None:
    """Moves each category's average effect into the intercept, in place. Each column of `models`
    is an intercept, followed by a coefficient for each of a basis's columns."""
    for category in np.unique(level_sets[level_sets >= 0]):
        levels = np.flatnonzero((level_sets == category) & (shares > 0))
        average = shares[levels] @ models[1 + levels]
        models[1 + levels] -= average
        models[0] += average
