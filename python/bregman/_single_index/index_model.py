"""The terms of every model of the form link(X @ coef_.T + intercept_)."""

from functools import partial
from typing import Any

import numpy as np

from .._data.schema import Schema
from .._data.sql.query import Query
from .._engine.basis import Basis
from .._engine.checks import Array, check_flag
from .._engine.records import Record, Records
from .._engine.summary import Paragraphs, Table
from .._engine.task import Context, Segments, Task
from .._family.family import ScoresOf
from .._family.score_model import ScoreModel
from .basis import LinearBasis
from .centring import centre_categories
from .coefficients import BatchCoefficients, Coefficients

_MOST_TERMS = 200  # in a summary


class IndexModel(ScoreModel[Any]):
    """Its record holds `coef`, `intercept` and `center`."""

    standardize: bool
    coef_: Array
    intercept_: Any
    link_: Any

    def _scaled(self, schema: Schema) -> Array:
        # Scaling the indicator of a rare category would let it escape the ridge.
        return schema.is_value & check_flag("standardize", self.standardize)

    def _solve(self, task: Task, segments: Segments) -> Records:
        schema, records = task.context["schema"], super()._solve(task, segments)
        records.errors = {model: schema.with_names(e) for model, e in records.errors.items()}
        centre_categories(schema, records)
        return records

    def _term_attributes(self, context: Context, record: Record) -> dict[str, Any]:
        schema, per_score = context["schema"], self._family(context).per_score
        attributes = {
            "coef_": per_score(record["coef"].reshape(-1, schema.width)),
            "intercept_": per_score(record["intercept"]),
        }
        if schema.variables is not None:
            attributes["coef_names_"] = np.array(schema.column_names(), dtype=object)
        return attributes

    def _check_terms(self, context: Context, records: Records, scores: Array | int) -> None:
        BatchCoefficients.of(context["schema"], records, np.empty(0)).check(scores)

    def _coefficients(self) -> Coefficients:
        """The description that predictions, summaries and SQL all read."""
        self._require_fitted()
        schema = self._context["schema"]
        coef = self.coef_.reshape(-1, schema.width)
        return Coefficients(schema, coef, np.ravel(self.intercept_), self._record["center"])

    def _basis(self, for_pooling: bool = False) -> Basis:
        return LinearBasis(self)

    def _scores(self, X: Any) -> Array:
        coefficients = self._coefficients()
        return coefficients.scores(coefficients.encode(X, type(self).__name__))

    def _scores_many(self, context: Context, records: Records, X: Any, owner: Array) -> ScoresOf:
        coefficients = BatchCoefficients.of(context["schema"], records, owner)
        return partial(coefficients.scores, coefficients.encode(X, type(self).__name__))

    def _sql_scores(self, query: Query) -> list[str]:
        fitted = self._coefficients()
        pairs = zip(fitted.coef, fitted.intercept.tolist(), strict=True)
        return [fitted.schema.sql_score(query, coef, level, fitted.center) for coef, level in pairs]

    def _describe_terms(self) -> Paragraphs:
        fitted = self._coefficients()
        schema, names = fitted.schema, fitted.schema.column_names()
        used = np.flatnonzero(fitted.coef.any(axis=0))
        rows = [("(intercept)", *fitted.intercept.tolist())]
        rows += [(names[j], *fitted.coef[:, j].tolist()) for j in used[:_MOST_TERMS]]
        notes = ["Coefficients are in the units of your columns.", *schema.notes(fitted.coef)]
        if len(used) > _MOST_TERMS:
            notes.append(f"These are the first {_MOST_TERMS} of {len(used)}.")
        return [" ".join(notes), Table(["term", *self._fitted_family().score_names()], rows)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
