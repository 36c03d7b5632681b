"""A fitted model, seen as linear in some columns. Pooling and intervals need no more of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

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


def centring(level_sets: Array, shares: Array) -> tuple[Any, Any]:
    """Sparse matrices L and M such that ``w - L @ (M @ w)`` has the same scores as w, and gives
    each category an average effect of zero. Entry 0 of w is the intercept."""
    levels = np.flatnonzero((level_sets >= 0) & (shares > 0))
    categories, owner = np.unique(level_sets[levels], return_inverse=True)
    shape = (len(categories), 1 + len(level_sets))
    means = sparse.csr_array((shares[levels], (owner, 1 + levels)), shape)
    members = sparse.csr_array((np.ones(len(levels)), (owner, 1 + levels)), shape)
    intercept = sparse.csr_array(np.ones((shape[0], 1))) @ sparse.eye_array(1, shape[1])
    return (members - intercept).T, means
