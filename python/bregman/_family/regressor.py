"""scikit-learn's methods for a regressor."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._engine.checks import Array
from .._engine.task import Context
from .amounts import Amounts
from .family import Targets
from .loss import Loss
from .score_model import ScoreModel


class Regressor(RegressorMixin, ScoreModel[Amounts]):
    """Its mean is the one that its loss gives, unless `_family` says otherwise."""

    _loss = staticmethod(Loss.for_amounts)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to an array, a sparse matrix or a DataFrame. Weights are counts."""
        return self._fit_and_warn(self._prepare(X, y, sample_weight))

    def predict(self, X: Any) -> Array:
        """The mean of y for each row."""
        return self._fitted_family().predict(self._scores(X))

    def _targets(self, y: Any, sample_weight: Any, rows: int) -> Targets:
        return Amounts.targets(y, sample_weight, rows)

    def _family(self, context: Context) -> Amounts:
        return Amounts.with_given_loss(context)
