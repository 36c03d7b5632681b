"""The runs of models that a batch is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._engine.basis import Basis
from .._engine.checks import Array, check_flag
from .._engine.compact import check_compact, compact_scores, widened
from .._engine.model import Model
from .._engine.records import Records, expect, expect_classes
from .._engine.task import Context
from .._single_index.coefficients import finite_scores


@dataclass
class Part:
    """Separately fitted models that share their classes and their encoding."""

    context: Context
    records: Records

    @staticmethod
    def of(context: Context, records: Records) -> Part:
        return (PooledPart if "shared" in context else Part)(context, records)

    def member(self, estimator: Model, index: int) -> Model:
        record = self.records[index]
        if "columns" in record:
            record = widened(record, self.context["schema"].width)
        return estimator._blank_copy()._adopt(self.context, record)

    def predict(self, estimator: Model, X: Any, owner: Array) -> Array:
        return estimator._predict_many(self.context, self.records, X, owner)

    def statuses(self, estimator: Model) -> tuple[Array, Array]:
        return estimator._statuses(self.context, self.records)

    def check(self, estimator: Model) -> None:
        """For a part read from a file."""
        expect(~self.records.fitted()[list(self.records.errors)], "a failed model has results")
        if is_classifier(estimator):
            expect_classes(self.context["classes"])
        if self.records.fields:
            self._check_fields(estimator)

    def _check_fields(self, estimator: Model) -> None:
        estimator._check_records(self.context, self.records)


class PooledPart(Part):
    """Departures from the context's `shared` model, as compact records on its basis."""

    @cached_property
    def basis(self) -> Basis:
        basis: Basis = self.context["shared"]._basis(for_pooling=True)
        return basis

    def member(self, estimator: Model, index: int) -> Model:
        basis, shape = self.basis, self.basis.coef.shape
        departure = widened(self.records[index], shape[1])
        coef = basis.coef + departure["coef"].reshape(shape)
        record = basis.record_with(coef, basis.intercept + departure["intercept"])
        return estimator._blank_copy()._adopt(self.context["shared"]._context, record)

    def predict(self, estimator: Model, X: Any, owner: Array) -> Array:
        basis = self.basis
        columns = basis.expand(basis.encode(X))
        with np.errstate(invalid="ignore", over="ignore"):
            scores = columns @ basis.coef.T + basis.intercept
            scores += compact_scores(self.records, columns, owner, len(basis.intercept))
        predictions: Array = self.context["shared"]._fitted_family().predict(finite_scores(scores))
        return predictions

    def statuses(self, estimator: Model) -> tuple[Array, Array]:
        status = np.array(["pooled" if self.context["converged"] else "not_converged"], object)
        return status.repeat(self.records.count), np.full(self.records.count, np.nan)

    def _check_fields(self, estimator: Model) -> None:
        shared = self.context["shared"]
        expect(type(shared) is type(estimator), "the shared model is of another kind")
        if is_classifier(estimator):
            expect(np.array_equal(shared.classes_, self.context["classes"]), "the classes differ")
        scores, width = self.basis.coef.shape
        check_compact(self.records, width, scores)
        check_flag("converged", self.context["converged"])
        expect(self.context["spread"].shape == (1 + width,), "'spread' has the wrong length")

    def __reduce__(self) -> tuple[Any, ...]:
        return PooledPart, (self.context, self.records)
