"""What the compiled core is given: validated data, and the segments of rows to fit."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .checks import Array
from .progress import Progress

# Facts that every model of one call shares, such as the class labels and the table's schema.
Context = dict[str, Any]


@dataclass(frozen=True)
class Task:
    X: Any  # a vector, a dense matrix or a CSR matrix
    y: Array  # class codes, with -1 for a missing label, or a numeric target
    sample_weight: Array | None
    settings: Any  # a Settings
    context: Context = field(default_factory=dict)
    scaled: Array | None = None  # which columns to standardise
    allow_missing: bool = False
    class_weight: Array | None = None  # None for a numeric target
    balanced: bool = False
    precision: Array | None = None  # the epsilon of the type in which each column came

    def take(self, rows: Array | slice) -> Self:
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], sample_weight=weights)

    def filled(self, center: Array) -> Any:
        return filled(self.X, center)

    def valid_rows(self) -> Array:
        """The rows that would not make a fit fail."""
        sparse = not isinstance(self.X, np.ndarray)
        values = self.X.data if sparse else self.X.reshape(len(self.y), -1)
        faulty = np.isinf(values) if self.allow_missing else ~np.isfinite(values)
        if not faulty.any():
            valid = np.ones(len(self.y), dtype=bool)
        elif sparse:
            valid = np.diff(np.r_[0, np.cumsum(faulty)][self.X.indptr]) == 0
        else:
            valid = ~faulty.any(axis=1)
        if self.y.dtype.kind == "f":  # a rate without exposure may be 0 / 0
            valid &= np.isfinite(self.y) | (self.sample_weight == 0)
        else:
            valid &= self.y >= 0
        if self.sample_weight is not None:
            valid &= np.isfinite(self.sample_weight) & (self.sample_weight >= 0)
        return np.flatnonzero(valid)


def filled(X: Any, center: Array) -> Any:
    """X with each missing number replaced by its column's entry in `center`."""
    missing = np.isnan(X if isinstance(X, np.ndarray) else X.data)
    if not missing.any():
        return X
    if isinstance(X, np.ndarray):
        return np.where(missing, center, X)
    matrix = X.copy()
    matrix.data = np.where(missing, center[X.indices], X.data)
    return matrix


@dataclass(frozen=True)
class Segments:
    """Model i is fitted on ``rows[offsets[i]:offsets[i + 1]]``. No rows means all, in order."""

    offsets: Array
    rows: Array | None = None
    threads: int = 1
    progress: Progress | None = None
    compact: bool = False  # whether linear models store only the columns that they saw

    @classmethod
    def of_rows(cls, row_lists: list[Array], threads: int = 1) -> Self:
        offsets = np.cumsum([0, *map(len, row_lists)])
        return cls(offsets, np.concatenate(row_lists), threads)
