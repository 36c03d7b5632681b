"""scikit-learn's methods for a classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from .._data.labels import encode_labels, refuse_missing_labels
from .._data.matching import LevelIndex
from .._engine.checks import Array, as_weights
from .._engine.rows import check_same_order
from .._engine.task import Context
from .classes import Classes
from .family import Targets
from .loss import Loss
from .score_model import ScoreModel


class Classifier(ClassifierMixin, ScoreModel[Classes]):
    """Its link is the one that its loss gives, unless `_family` says otherwise."""

    class_weight: Any
    classes_: Array
    link_: Any
    _loss = staticmethod(Loss.for_classes)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to an array, a sparse matrix or a DataFrame."""
        return self._fit_and_warn(self._prepare(X, y, sample_weight))

    def decision_function(self, X: Any) -> Array:
        """The log-odds of ``classes_[1]``; with more classes, log-probabilities plus a constant."""
        log_weights = self._fitted_family().log_weights(self._scores(X))
        return log_weights[:, 0] if log_weights.shape[1] == 1 else log_weights

    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`, never exactly 0 or 1."""
        return self._fitted_family().predict(self._scores(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        decisions = self.decision_function(X)
        winners = decisions > 0 if decisions.ndim == 1 else decisions.argmax(axis=1)
        labels: Array = self.classes_[np.asarray(winners, dtype=np.intp)]
        return labels

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`. Labels are read as `fit` reads them."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        codes, labels = encode_labels(y, len(predicted))
        refuse_missing_labels(codes)
        known = LevelIndex(self.classes_.tolist()).positions(labels.tolist())
        if (known < 0).all() and labels.dtype.kind != self.classes_.dtype.kind:
            raise ValueError(f"y holds none of the classes {self.classes_.tolist()}.")
        right = (known[codes] >= 0) & (self.classes_[known[codes]] == predicted)
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def _targets(self, y: Any, sample_weight: Any, rows: int) -> Targets:
        return Classes.targets(y, sample_weight, rows, self.class_weight)

    def _family(self, context: Context) -> Classes:
        return Classes.with_given_link(context)
