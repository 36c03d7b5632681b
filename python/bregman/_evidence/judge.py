"""Measuring a resample's model on that resample, and on the original rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from .._data.frames import count_rows
from .._data.labels import aligned, as_target, encode_labels
from .._engine.checks import Array, as_floats, as_given_weights, as_weights
from .._engine.model import Model
from .._engine.task import filled
from .._family.score_model import ScoreModel
from .._single_index.index_model import IndexModel
from .measures import Measures, amount_measures, brier_scores, class_measures, deviances
from .resamples import Bootstrap, Refit


@dataclass(frozen=True)
class Verdict:
    """All that is kept of a resample's model."""

    on_resample: Measures
    on_original: Measures
    left_out: float  # the error on the rows that the resample lacks, or NaN
    subset: tuple[int, ...] | None
    faults: list[str]


@dataclass(frozen=True)
class Judge:
    """The original rows, on which every model is measured."""

    X: Any
    y: Array  # numbers, or positions among the classes
    weights: Array
    classes: Array | None
    is_poisson: bool

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, sample_weight: Any) -> Self:
        rows = count_rows(X)
        if isinstance(model, ScoreModel):
            weights = model._targets(y, sample_weight, rows).sample_weight
        else:  # another library takes even the smallest weights as they are
            read = as_weights if isinstance(model, Model) else as_given_weights
            weights = read(sample_weight, rows)
        weights = np.ones(rows) if weights is None else weights
        if is_classifier(model):
            codes, classes = encode_labels(y, rows)
            return cls(X, codes, weights, classes, False)
        is_poisson = getattr(model, "loss", None) == "poisson"
        return cls(X, as_floats("y", as_target(y, rows)), weights, None, is_poisson)

    def bootstrap(self) -> Bootstrap:
        are_counts = not self.is_poisson and np.all(self.weights % 1 == 0)
        strata = np.zeros(len(self.y)) if self.classes is None else self.y
        return Bootstrap(strata, self.weights, bool(are_counts and self.weights.max() > 1))

    def verdict(self, refit: Refit) -> Verdict | str:
        """Or the reason why the resample has no model."""
        if refit.error is not None:
            return refit.error
        model, predictions = refit.model, self.predict(refit.model, refit.encoded)
        is_own = isinstance(model, ScoreModel)
        return Verdict(
            self.measure(predictions, refit.weights),
            self.measure(predictions, self.weights),
            self._error(predictions, self.weights * (refit.weights == 0)),
            tuple(np.flatnonzero(model.support_).tolist()) if selects(model) else None,
            model._outcome(model._context).faults(model._record) if is_own else [],
        )

    def predict(self, model: Any, encoded: Any = None) -> Array:
        if encoded is not None and isinstance(model, IndexModel):
            # Encoding a table again would take longer than a small fit.
            linear = model._coefficients()
            matrix = filled(encoded, linear.center) if linear.schema.variables else encoded
            found = model._fitted_family().predict(linear.scores(matrix))
        else:
            found = model.predict(self.X) if self.classes is None else model.predict_proba(self.X)
        if self.classes is None:
            return np.asarray(found, dtype=float)
        return aligned(found, model.classes_, self.classes)

    def measure(self, predictions: Array, weights: Array) -> Measures:
        rows = np.flatnonzero(weights)
        if self.classes is None:
            return amount_measures(predictions[rows], self.y[rows], weights[rows], self.is_poisson)
        return class_measures(predictions[rows], self.y[rows], weights[rows])

    @property
    def error_name(self) -> str:
        """The measure that `_error` gives."""
        if self.classes is not None:
            return "brier"
        return "poisson_deviance" if self.is_poisson else "mean_squared_error"

    def _error(self, predictions: Array, weights: Array) -> float:
        if not len(rows := np.flatnonzero(weights)):
            return np.nan
        found, y = predictions[rows], self.y[rows]
        is_amount = self.classes is None
        errors = deviances(found, y, self.is_poisson) if is_amount else brier_scores(found, y)
        return float(np.average(errors, weights=weights[rows]))


def selects(model: Any) -> bool:
    """Some of scikit-learn's models use the name `support_` for a list of rows."""
    support = getattr(model, "support_", None)
    return isinstance(support, np.ndarray) and support.dtype == bool
