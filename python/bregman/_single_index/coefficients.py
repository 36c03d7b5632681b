"""From new rows to their scores, for one model or for a batch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._data.schema import Schema
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Records

_LEAST_FOR_BLAS = 2048  # cells; below this, its call costs more than the product


@dataclass(frozen=True)
class Coefficients:
    """The linear part of one model, or of many, end to end."""

    schema: Schema
    coef: Array  # a row for each score, and a column for each encoded column
    intercept: Array  # for each score
    center: Array  # each model's stand-ins for missing numbers
    # For many models, where each new row's model starts among the scores, and in `center`.
    first_score: Array | None = None
    first_center: Array | int = 0

    @classmethod
    def of_records(cls, schema: Schema, records: Records, owner: Array) -> Self:
        return cls(
            schema,
            records.values("coef").reshape(-1, schema.width),
            records.values("intercept"),
            records.values("center"),
            records.offsets("intercept")[owner],
            records.offsets("center")[owner],
        )

    @staticmethod
    def check(schema: Schema, records: Records, scores: Array | int) -> None:
        """For records read from a file, whose models have this many scores."""
        records.expect_sizes(center=schema.width, intercept=scores, coef=scores * schema.width)

    def variables_in_use(self) -> Array:
        used = self.coef.any(axis=0)
        return np.bincount(self.schema.owners[used], minlength=self.schema.count) > 0

    def encode(self, X: Any, model_name: str) -> Any:
        def stand_in(column: int) -> Any:
            return self.center[self.first_center + column]

        return self.schema.encode(X, self.variables_in_use, stand_in, model_name)

    def scores(self, matrix: Any, rows: Array | None = None, count: int | None = None) -> Array:
        """A column for each score. With many models, those of these `rows` each have `count`."""
        first = self.first_score
        if rows is not None and first is not None:
            matrix, first = matrix[rows], first[rows]
        # BLAS and SciPy win on large blocks, but would first copy a float32 matrix to float64.
        if first is None and matrix.dtype == np.float64 and matrix.size > _LEAST_FOR_BLAS:
            with np.errstate(invalid="ignore", over="ignore"):
                scores = matrix @ self.coef.T
                scores += self.intercept
        else:
            count = count or len(self.coef)
            scores = core.linear_scores(matrix, self.coef.ravel(), self.intercept, first, count)
        return _finite(scores)


def _finite(scores: Array) -> Array:
    # Any NaN or infinity in a row reaches its score, so X itself needs no pass of its own.
    if not np.isfinite(scores).all():
        row = np.flatnonzero(~np.isfinite(scores).all(axis=1))[0]
        raise ValueError(f"Input X contains NaN, infinity or too large a value in row {row}.")
    return scores
