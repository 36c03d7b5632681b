"""An estimator composed of terms, a family and a solver."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.schema import Schema
from .._data.sql.query import Query
from .._engine.checks import Array
from .._engine.model import Model
from .._engine.outcome import Outcome
from .._engine.records import Record, Records, expect
from .._engine.rows import check_same_order
from .._engine.settings import Settings
from .._engine.summary import Paragraphs, Summary
from .._engine.task import Context, Task
from .family import Family, ScoresOf, Targets
from .loss import Loss
from .sql import prediction_sql

_POOLED = (
    "This model is part of a partially pooled batch. Its coefficients are its own, but the rows, "
    "C, objective and any certificate are those of the first fit, to all segments' rows."
)


class ScoreModel[F: Family](Model):
    """Terms turn rows into scores, a family turns scores into predictions, and a solver fits.

    This class only joins the three. `Classifier` or `Regressor` gives the family, `IndexModel`
    gives linear terms, and each estimator names its solver. The context holds the `schema`.
    """

    # The family

    @staticmethod
    def _loss(loss: Any) -> Loss:
        """Checks the `loss` parameter."""
        raise NotImplementedError

    def _targets(self, y: Any, sample_weight: Any, rows: int) -> Targets:
        raise NotImplementedError

    def _family(self, context: Context) -> F:
        raise NotImplementedError

    # The terms

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Any, Targets]:
        """The terms, the matrix that they make of X, and the targets."""
        schema, matrix = Schema.learn(X)
        return schema, matrix, self._targets(y, sample_weight, matrix.shape[0])

    def _scaled(self, schema: Schema) -> Array:
        """Which columns of the matrix the core brings to unit variance."""
        raise NotImplementedError

    def _scores(self, X: Any) -> Array:
        """A column for each score."""
        raise NotImplementedError

    def _scores_many(self, context: Context, records: Records, X: Any, owner: Array) -> ScoresOf:
        raise NotImplementedError

    def _term_attributes(self, context: Context, record: Record) -> dict[str, Any]:
        raise NotImplementedError

    def _check_terms(self, context: Context, records: Records, scores: Array | int) -> None:
        raise NotImplementedError

    def _describe_terms(self) -> Paragraphs:
        raise NotImplementedError

    def _sql_scores(self, query: Query) -> list[str]:
        raise NotImplementedError

    # The solver

    def _settings(self, schema: Schema) -> Settings:
        raise NotImplementedError

    def _outcome(self, context: Context) -> Outcome:
        raise NotImplementedError

    # The whole

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        schema, matrix, targets = self._read(X, y, sample_weight)
        settings = self._settings(schema)
        settings.check_targets(targets.context)
        return Task(
            matrix,
            targets.y,
            targets.sample_weight,
            settings,
            {"schema": schema} | targets.context | settings.context(),
            scaled=self._scaled(schema),
            allow_missing=schema.variables is not None,
            class_weight=targets.class_weight,
            balanced=targets.balanced,
            precision=schema.epsilons,
        )

    def _fit_task(self, task: Task, progress: Any = None) -> Self:
        settings, bar = task.settings.alone()
        if settings is not task.settings:
            task = replace(task, settings=settings)
        with bar as show:
            super()._fit_task(task, show)
            if show:
                show(1, self._record["objectives"][0], self._record["lower_bound"][0])
        return self

    def _fit_and_warn(self, task: Task, *faults: str) -> Self:
        """Fits, with one warning for all that was left unfinished."""
        self._fit_task(task)
        if sentences := [*self._outcome(self._context).faults(self._record), *faults]:
            warnings.warn(" ".join(sentences), ConvergenceWarning, stacklevel=3)
        return self

    def _unpack(self, context: Context, record: Record) -> None:
        schema = context["schema"]
        self.n_features_in_ = schema.count
        if schema.variables is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        attributes = self._term_attributes(context, record)
        self._whole_family = self._family(context)
        attributes |= self._whole_family.attributes(record)
        attributes |= self._outcome(context).attributes(record)
        if "C" in record:
            attributes["C_"] = float(record["C"][0])
        for name, value in attributes.items():
            setattr(self, name, value)

    def _fitted_family(self) -> F:
        """The description that predictions, summaries and SQL all read."""
        self._require_fitted()
        return self._whole_family.of_model(self)

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        scores_of = self._scores_many(context, records, X, owner)
        return self._family(context).predict_many(records, owner, scores_of)

    def _statuses(self, context: Context, records: Records) -> tuple[Array, Array]:
        return self._outcome(context).statuses(records)

    def _check_records(self, context: Context, records: Records) -> None:
        expect(isinstance(context["schema"], Schema), "the schema is missing")
        self._check_terms(context, records, self._family(context).check(records))
        self._outcome(context).check(records)
        if "C" in records.fields:
            records.expect_sizes(C=1)

    def _sql_inputs(self) -> list[str]:
        return list(self._context["schema"].names)

    def _sql(self, query: Query, label: Any) -> str:
        return prediction_sql(self._fitted_family(), query, self._sql_scores(query), label)

    def _summary(self) -> Summary:
        family = self._fitted_family()
        training = [*family.describe_rows(self._context, self._record), *self._describe_ridge()]
        if self._context.get("pooled"):
            training.insert(0, _POOLED)
        return Summary.of(
            type(self).__name__,
            *([" ".join(training)] if training else []),
            *self._describe_terms(),
            *family.describe(),
            *self._outcome(self._context).describe(self._record),
        )

    def _describe_ridge(self) -> list[str]:
        if "C" not in self._record:
            return []
        chosen = ", chosen by leave-one-out loss" if self._context.get("auto_C") else ""
        return [f"C is {self._record['C'][0]:g}{chosen}."]
