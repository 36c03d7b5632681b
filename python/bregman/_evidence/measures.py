"""How well some predictions fit some rows."""

from typing import Any

import numpy as np
from scipy.special import kl_div, logit

from .._engine.checks import Array
from .._linear.estimators import LinearClassifier, LinearRegressor

Measures = dict[str, float]
_TINIEST = float(np.finfo(float).eps)  # another library's probability may be 0 or 1
_SLOPE_C = 100.0  # so weak a ridge only keeps the slope finite where classes separate
_NO_RIDGE = 1e12  # the Poisson loss takes no infinite C


def brier_scores(chances: Array, codes: Array) -> Array:
    """Each row's. Of two classes, only the second counts."""
    squares = (chances - (codes[:, None] == np.arange(chances.shape[1]))) ** 2
    scores: Array = squares[:, 1] if chances.shape[1] == 2 else squares.sum(axis=1)
    return scores


def deviances(means: Any, y: Array, is_poisson: bool) -> Array:
    losses: Array = 2 * kl_div(y, means) if is_poisson else (y - means) ** 2
    return losses


def class_measures(chances: Array, codes: Array, weights: Array) -> Measures:
    """With more than two classes, the AUC and the slope average each class against the rest."""
    chances = chances.clip(_TINIEST, 1 - _TINIEST)
    events = codes[:, None] == np.arange(chances.shape[1])
    judged = [1] if chances.shape[1] == 2 else np.unique(codes)
    pairs = [(logit(chances[:, c]), events[:, c]) for c in judged]
    slopes = [_slope(LinearClassifier(C=_SLOPE_C), *pair, weights) for pair in pairs]
    return {
        "log_loss": float(np.average(-np.log(chances[events]), weights=weights)),
        "brier": float(np.average(brier_scores(chances, codes), weights=weights)),
        "auc": float(np.mean([_auc(*pair, weights) for pair in pairs])),
        "calibration_slope": float(np.mean(slopes)),
    }


def amount_measures(means: Array, y: Array, weights: Array, is_poisson: bool) -> Measures:
    def mean_loss(predicted: Any) -> float:
        return float(np.average(deviances(predicted, y, is_poisson), weights=weights))

    loss, null = mean_loss(means), mean_loss(np.average(y, weights=weights))
    explained = 1 - loss / null if null > 0 else np.nan
    if is_poisson:
        slope = _slope(LinearRegressor("poisson", C=_NO_RIDGE), np.log(means), y, weights)
        return {"poisson_deviance": loss, "d2": explained, "calibration_slope": slope}
    slope = _slope(LinearRegressor(C=_NO_RIDGE), means, y, weights)
    return {"mean_squared_error": loss, "r2": explained, "calibration_slope": slope}


def _auc(scores: Array, events: Array, weights: Array) -> float:
    """A tie counts half. scikit-learn's checks of its input would cost more than a small fit."""
    rank = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(rank, weights * events), np.bincount(rank, weights * ~events)
    return float(positive @ (negative.cumsum() - negative / 2) / positive.sum() / negative.sum())


def _slope(model: Any, scores: Array, y: Array, weights: Array) -> float:
    """The factor on the scores that would fit these rows best, or NaN if there is none."""
    if np.ptp(scores) == 0 or y.min() == y.max():
        return np.nan
    return float(model._fit_task(model._prepare(scores[:, None], y, weights)).coef_.item())
