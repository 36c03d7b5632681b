"""From new rows to their scores, for one model or for a batch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._data.schema import Schema
from .._engine.checks import Array
from .._engine.compact import check_compact, coef_entries, compact_scores, places
from .._engine.native import core
from .._engine.records import Records

_LEAST_FOR_BLAS = 2048  # cells; below this, its call costs more than the product


@dataclass(frozen=True)
class Coefficients:
    """The linear part of one model."""

    schema: Schema
    coef: Array  # a row for each score, and a column for each encoded column
    intercept: Array  # for each score
    center: Array  # the stand-ins for missing numbers

    def variables_in_use(self) -> Array:
        return self.schema.in_use(self.coef)

    def encode(self, X: Any, model_name: str) -> Any:
        return self.schema.encode(X, self.variables_in_use, self.center.__getitem__, model_name)

    def scores(self, matrix: Any) -> Array:
        """A column for each score."""
        # BLAS and SciPy win on large blocks, but would first copy a float32 matrix to float64.
        if matrix.dtype == np.float64 and matrix.size > _LEAST_FOR_BLAS:
            with np.errstate(invalid="ignore", over="ignore"):
                scores = matrix @ self.coef.T
                scores += self.intercept
        else:
            count = len(self.coef)
            scores = core.linear_scores(matrix, self.coef.ravel(), self.intercept, None, count)
        return finite_scores(scores)


@dataclass(frozen=True)
class BatchCoefficients:
    """The linear parts of many models, where `owner` gives each new row's."""

    schema: Schema
    records: Records
    owner: Array

    @staticmethod
    def of(schema: Schema, records: Records, owner: Array) -> BatchCoefficients:
        kind = _CompactCoefficients if "columns" in records.fields else BatchCoefficients
        return kind(schema, records, owner)

    def check(self, scores: Array | int) -> None:
        """For records read from a file, whose models have this many scores."""
        width = self.schema.width
        self.records.expect_sizes(center=width, intercept=scores, coef=scores * width)

    def encode(self, X: Any, model_name: str) -> Any:
        return self.schema.encode(X, self._variables_in_use, self._stand_ins, model_name)

    def scores(self, matrix: Any, rows: Array | None, count: int) -> Array:
        """Of these `rows`, or of all. Their models each have `count` scores."""
        if rows is None:
            return finite_scores(self._scores(matrix, self.owner, count))
        return finite_scores(self._scores(matrix[rows], self.owner[rows], count))

    def _variables_in_use(self) -> Array:
        return self.schema.in_use(self.records.values("coef"))

    def _stand_ins(self, column: int) -> Array:
        center, offsets = self.records.fields["center"]
        found: Array = center[offsets[self.owner] + column]
        return found

    def _scores(self, matrix: Any, owner: Array, count: int) -> Array:
        coef, (intercept, offsets) = self.records.values("coef"), self.records.fields["intercept"]
        scores: Array = core.linear_scores(matrix, coef, intercept, offsets[owner], count)
        return scores


class _CompactCoefficients(BatchCoefficients):
    """A column that a model does not store has a weight and a centre of zero."""

    def check(self, scores: Array | int) -> None:
        check_compact(self.records, self.schema.width, scores)
        self.records.expect_sizes(center=self.records.sizes("columns"))

    def _variables_in_use(self) -> Array:
        entries = coef_entries(self.records)[1][self.records.values("coef") != 0]
        used = np.zeros(self.schema.width)
        used[self.records.values("columns")[entries].astype(np.intp)] = 1
        return self.schema.in_use(used)

    @cached_property
    def _places(self) -> Array:
        return np.append(places(self.records, self.schema.width), -1)

    def _stand_ins(self, column: int) -> Array:
        wanted = self.owner * self.schema.width + column
        found = np.searchsorted(self._places[:-1], wanted)
        centers = np.append(self.records.values("center"), 0)
        stand_ins: Array = np.where(self._places[found] == wanted, centers[found], 0)
        return stand_ins

    def _scores(self, matrix: Any, owner: Array, count: int) -> Array:
        scores = compact_scores(self.records, matrix, owner, count)
        # As in a single model, a cell that is not finite spoils its row under any weight.
        if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
            with np.errstate(invalid="ignore"):
                scores += matrix @ np.zeros((matrix.shape[1], 1))
        return scores


def finite_scores(scores: Array) -> Array:
    # Any NaN or infinity in a row reaches its score, so X itself needs no pass of its own.
    if not np.isfinite(scores).all():
        row = np.flatnonzero(~np.isfinite(scores).all(axis=1))[0]
        raise ValueError(f"Input X contains NaN, infinity or too large a value in row {row}.")
    return scores
