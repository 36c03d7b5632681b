"""What every model of the form link(X @ coef_.T + intercept_) shares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.schema import Schema
from .._engine.checks import Array, as_weights, check_flag
from .._engine.model import Model
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.summary import Summary, Table, curve_table
from .._engine.task import Context, Task
from .._family.link import Link

_MOST_TERMS = 200  # in a summary


class IndexModel(Model):
    """Its context holds the `schema`, and its record `coef`, `intercept` and `center`."""

    standardize: bool
    coef_: Array
    intercept_: Any
    link_: Any

    def _settings(self, schema: Schema) -> dict[str, Any]:
        """The validated parameters, for the core."""
        raise NotImplementedError

    def _targets(self, y: Any, rows: int) -> dict[str, Any]:
        """The fields of the task that follow from y."""
        raise NotImplementedError

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        schema, matrix = Schema.learn(X)
        targets = self._targets(y, matrix.shape[0])
        targets["context"]["schema"] = schema
        return Task(
            matrix,
            sample_weight=as_weights(sample_weight, matrix.shape[0]),
            settings=self._settings(schema),
            # Scaling the indicator of a rare category would let it escape the ridge.
            scaled=schema.is_value & check_flag("standardize", self.standardize),
            allow_missing=schema.variables is not None,
            **targets,
        )

    def _unpack(self, context: Context, record: Record) -> None:
        schema = context["schema"]
        self.n_features_in_ = schema.count
        if schema.variables is not None:
            self.feature_names_in_ = np.array([v.name for v in schema.variables], dtype=object)
            self.coef_names_ = np.array(schema.column_names(), dtype=object)
        self.coef_ = record["coef"].reshape(-1, schema.width)
        self.intercept_ = record["intercept"]

    def _links_of(self, record: Record, scale: Any) -> list[Link]:
        ends = np.cumsum(record["knot_counts"][:-1], dtype=np.int64)
        curves = zip(np.split(record["knots"], ends), np.split(record["values"], ends), strict=True)
        return [Link(knots, values, scale) for knots, values in curves]

    @staticmethod
    def _variables_in_use(schema: Schema, coef: Array) -> Array:
        used = coef.reshape(-1, schema.width).any(axis=0)
        return np.bincount(schema.owners[used], minlength=schema.count) > 0

    def _encode(self, X: Any) -> Any:
        self._require_fitted()
        schema = self._context["schema"]
        center = self._record["center"]
        return self._encode_with(schema, self.coef_, center.__getitem__, X)

    def _encode_with(self, schema: Schema, coef: Array, fill: Callable[[int], Any], X: Any) -> Any:
        return schema.encode(
            X, lambda: self._variables_in_use(schema, coef), fill, type(self).__name__
        )

    def _scores(self, matrix: Any) -> Array:
        """One column for each row of coef_."""
        coef = self.coef_.reshape(-1, matrix.shape[1])
        # BLAS and SciPy win on large blocks, but would first copy a float32 matrix to float64.
        if matrix.dtype == np.float64 and matrix.size > 2048:
            with np.errstate(invalid="ignore", over="ignore"):
                scores = matrix @ coef.T
                scores += self.intercept_
        else:
            scores = core.linear_scores(
                matrix, coef.ravel(), np.ravel(self.intercept_), None, len(coef)
            )
        return _finite(scores)

    def _encode_many(self, context: Context, records: Records, X: Any, owner: Array) -> Any:
        center, offsets = records.fields["center"]
        coef = records.values("coef")
        return self._encode_with(context["schema"], coef, lambda j: center[offsets[owner] + j], X)

    @staticmethod
    def _scores_many(records: Records, matrix: Any, owner: Array, width: int) -> Array:
        intercept, offsets = records.fields["intercept"]
        return _finite(
            core.linear_scores(matrix, records.values("coef"), intercept, offsets[owner], width)
        )

    @staticmethod
    def _curves_many(records: Records, curve: Array, scores: Array, scale: str) -> Array:
        """Evaluates, at each score, the curve that `curve` gives for it."""
        values: Array = core.interpolate(
            records.values("knots"),
            records.values("values"),
            records.curve_offsets(),
            np.broadcast_to(curve, scores.shape).ravel(),
            scores.ravel(),
            scale == "log_odds",
        )
        return values.reshape(scores.shape)

    def _check_coefficients(self, context: Context, records: Records, scores: Any) -> None:
        schema = context["schema"]
        expect(isinstance(schema, Schema), "the schema is missing")
        records.expect_sizes(center=schema.width, intercept=scores, coef=scores * schema.width)

    def _score_names(self) -> list[str]:
        return ["coefficient"]

    def _describe(self) -> list[str | Table]:
        """What the scores mean, and how the fit went."""
        raise NotImplementedError

    def _summary(self) -> Summary:
        schema = self._context["schema"]
        coef = self.coef_.reshape(-1, schema.width)
        used = np.flatnonzero(coef.any(axis=0))
        names = schema.column_names()
        rows = [("(intercept)", *np.ravel(self.intercept_).tolist())]
        rows += [(names[j], *coef[:, j].tolist()) for j in used[:_MOST_TERMS]]
        note = "Coefficients are in the units of your columns."
        variables = [schema.columns[j] for j in np.unique(schema.owners[used])]
        if any(variable.kind == "category" for variable in variables):
            note += " A category adds its own value, and an unseen one adds nothing."
        if any(variable.kind != "category" and variable.has_missing for variable in variables):
            note += " A missing number counts as the training mean, plus its 'is missing' value."
        if len(used) > _MOST_TERMS:
            note += f" These are the first {_MOST_TERMS} of {len(used)}."
        table = Table(["term", *self._score_names()], rows)
        return Summary.of(type(self).__name__, note, table, *self._describe())

    @staticmethod
    def _link_table(link: Link, value: str) -> Table:
        return curve_table(["score", value], link.knots, link(link.knots))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _finite(scores: Array) -> Array:
    # Any NaN or infinity in a row reaches its score, so X itself needs no pass of its own.
    if not np.isfinite(scores).all():
        row = np.flatnonzero(~np.isfinite(scores).all(axis=1))[0]
        raise ValueError(f"Input X contains NaN, infinity or too large a value in row {row}.")
    return scores
