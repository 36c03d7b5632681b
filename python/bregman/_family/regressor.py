"""scikit-learn's methods for a regressor."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._engine.checks import Array, as_given_weights
from .._engine.rows import check_same_order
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

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R²."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    def _targets(self, y: Any, sample_weight: Any, rows: int) -> Targets:
        amounts = Amounts.read(y, rows)
        return Targets(amounts, self._weights(amounts, sample_weight))

    def _weights(self, y: Array, sample_weight: Any, segment: Array | None = None) -> Array | None:
        """Exposures keep their size, however small their unit makes them."""
        given = as_given_weights(sample_weight, len(y))
        counts = super()._weights(y, given, segment)
        if given is None or counts is given or not self._fits_counts():
            return counts
        return given if Amounts.are_exposures(y, given) else counts

    def _fits_counts(self) -> bool:
        loss = getattr(self, "loss", None)
        return isinstance(loss, str) and loss == "poisson"

    def _family(self, context: Context) -> Amounts:
        return Amounts.with_given_loss(context)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self._fits_counts()
        return tags
