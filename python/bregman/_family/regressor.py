"""scikit-learn's methods for a regressor."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
lazy from sklearn.metrics import d2_tweedie_score, r2_score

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
        """Fits the model to an array, a sparse matrix or a DataFrame."""
        return self._fit_and_warn(self._prepare(X, y, sample_weight))

    def predict(self, X: Any) -> Array:
        """The mean of y for each row."""
        return self._fitted_family().predict(self._scores(X))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², or under the Poisson loss, the share of deviance explained, as in scikit-learn."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        amounts = Amounts.read(y, len(predicted))
        weights = as_given_weights(sample_weight, len(predicted))
        if weights is not None:  # a rate without exposure may be NaN
            amounts, predicted, weights = (a[weights != 0] for a in (amounts, predicted, weights))
        if self._fitted_family().mean == "exp":
            return float(d2_tweedie_score(amounts, predicted, sample_weight=weights, power=1))
        return float(r2_score(amounts, predicted, sample_weight=weights))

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
