"""scikit-learn's methods for a classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from .._engine.checks import Array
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
        """Fits the model to an array, a sparse matrix or a DataFrame. Weights are counts."""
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
        return self.classes_[np.asarray(winners, dtype=np.intp)]

    def _targets(self, y: Any, sample_weight: Any, rows: int) -> Targets:
        return Classes.targets(y, sample_weight, rows, self.class_weight)

    def _family(self, context: Context) -> Classes:
        return Classes.with_given_link(context)
