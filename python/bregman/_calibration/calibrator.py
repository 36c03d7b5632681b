"""Slope-bounded calibration of one score."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED

from .._data.keys import encode_keys, index_of, positions_of
from .._data.labels import encode_labels
from .._engine.checks import (
    Array,
    as_vector,
    as_weights,
    check_choice,
    check_finite,
    check_number,
    is_auto,
)
from .._engine.model import Model
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.summary import Summary, Table
from .._engine.task import Context, Task


class Calibrator(Model):
    """Turns a score into a probability by a strictly monotone curve, never reaching 0 or 1.

    The log-odds are fitted with their slope held in a band around that of Platt's line, so the
    curve lies between Platt scaling and isotonic regression.

    Parameters
    ----------
    scores : {"auto", "probability", "margin"}
        "margin" is any real score, such as scorecard points. "auto" takes scores that all lie
        between 0 and 1 as probabilities.
    pos_label : optional
        The label whose probability is predicted; by default the greater of the two.
    band : "auto" or float
        The factor by which slopes may differ from Platt's: 1 is Platt scaling, and infinity is
        nearly isotonic regression. "auto" averages several bands by how well the data support
        them, around two lines: one in the score, and one in the log-odds of the score's rank.
    increasing : bool or "auto"
        Whether the probability rises with the score. With "auto", margins follow the data, and
        probabilities rise unless a one-sided 5% test says that they fall.

    Attributes
    ----------
    scores_ : {"probability", "margin"}
    pos_label_ : label
    band_ : float
        The band, or the geometric mean of those averaged.
    increasing_ : bool
    segments_ : list
        If fitted with segments, their keys.
    segment_offsets_, segment_slopes_ : array
        Each segment's log-odds are its offset plus its slope times the pooled log-odds.
    """

    _core_function = "fit_calibration"
    # scikit-learn would otherwise take the scores for metadata, since they are not called X.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"scores": UNUSED}
    __metadata_request__predict: ClassVar[dict[str, str]] = {"scores": UNUSED}
    __metadata_request__decision_function: ClassVar[dict[str, str]] = {"scores": UNUSED}

    def __init__(
        self,
        scores: str = "auto",
        *,
        pos_label: Any = None,
        band: str | float = "auto",
        increasing: bool | str = "auto",
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        scores: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        segments: Any = None,
    ) -> Self:
        """Fits the curve. With `segments`, each segment also gets its own offset and slope, shrunk
        towards the pooled curve by an amount that is estimated from the data."""
        task = self._prepare(scores, y, sample_weight)
        if segments is None:
            return self._fit_task(task)
        codes, keys = encode_keys("segments", segments, len(task.y))
        pooled = self._blank_copy()._fit_task(task)
        offsets, slopes = core.segment_effects(
            pooled.decision_function(task.X), task.y, task.sample_weight, codes, len(keys)
        )
        effects = {"segment_offsets": offsets, "segment_slopes": slopes}
        return self._adopt(task.context | {"segments": keys}, pooled._record | effects)

    def decision_function(self, scores: ArrayLike, segments: Any = None) -> Array:
        """The calibrated log-odds."""
        self._require_fitted()
        record = self._record
        scaled = core.scale_scores(record["scale"], None, _as_scores(scores))
        log_odds: Array = core.interpolate(
            record["knots"], record["values"], None, None, scaled, True
        )
        if segments is None:
            return log_odds
        if "segments" not in self._context:
            raise ValueError("segments were given, but this Calibrator was fitted without them.")
        codes, keys = encode_keys("segments", segments, len(log_odds))
        position = positions_of(keys, self._segment_index)[codes]  # -1 picks the pooled curve
        offset = np.append(self.segment_offsets_, 0)[position]
        shifted: Array = offset + np.append(self.segment_slopes_, 1)[position] * log_odds
        return shifted

    def predict(self, scores: ArrayLike, segments: Any = None) -> Array:
        """The probability of `pos_label_`. An unknown segment gets the pooled curve."""
        return _probability(self.decision_function(scores, segments))

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        increasing = check_choice("increasing", self.increasing, True, False, "auto")
        settings = {
            "scores": check_choice("scores", self.scores, "auto", "probability", "margin"),
            "band": None if is_auto("band", self.band) else check_number("band", self.band, 1),
            "increasing": None if increasing == "auto" else increasing,
        }
        scores = as_vector("scores", X)
        codes, classes = encode_labels(y, len(scores))
        labels = classes.tolist()
        positive = self._positive_label(labels)
        outcome = np.array([*(int(label == positive) for label in labels), -1])[codes]
        weights = as_weights(sample_weight, len(scores))
        return Task(scores, outcome, weights, settings, {"pos_label": positive})

    def _positive_label(self, labels: list[Any]) -> Any:
        if not 1 <= len(labels) <= 2:
            raise ValueError(
                f"y must hold one or two labels, not {len(labels)}. For more classes, use "
                "CalibratedClassifier."
            )
        if self.pos_label is not None:
            if len(labels) == 2 and self.pos_label not in labels:
                raise ValueError(f"pos_label={self.pos_label!r} is not among the labels {labels}.")
            return self.pos_label
        if len(labels) == 2:
            return labels[1]
        if labels[0] not in (0, 1):
            raise ValueError(
                f"y holds only {labels[0]!r}. Give pos_label to say which is the event."
            )
        return type(labels[0])(1)

    def _unpack(self, context: Context, record: Record) -> None:
        self.scores_ = "probability" if record["scale"][0] else "margin"
        self.pos_label_ = context["pos_label"]
        self.band_ = float(record["band"][0])
        self.increasing_ = bool(record["values"][-1] >= record["values"][0])
        self._segment_index = index_of(context.get("segments", ()))
        if "segments" in context:
            self.segments_ = context["segments"]
            self.segment_offsets_ = record["segment_offsets"]
            self.segment_slopes_ = record["segment_slopes"]

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        scaled = core.scale_scores(
            records.values("scale"), records.offsets("band")[owner], _as_scores(X)
        )
        knots, offsets = records.fields["knots"]
        return _probability(
            core.interpolate(knots, records.values("values"), offsets, owner, scaled, True)
        )

    def _check_records(self, context: Context, records: Records) -> None:
        records.expect_sizes(scale=3, band=1)
        records.expect_curves(1, 2)
        is_probability, first, second = records.values("scale").reshape(-1, 3).T
        expect((second > 0) & ((is_probability == 0) | (first > 0)), "the scale is invalid")
        expect("pos_label" in context, "the positive label is missing")
        if "segments" in context:
            count = len(index_of(context["segments"]))
            records.expect_sizes(segment_offsets=count, segment_slopes=count)

    def _summary(self) -> Summary:
        is_probability, center, spread = self._record["scale"]
        at = np.linspace(0, 1, 11) if is_probability else center + spread * np.linspace(-1, 1, 11)
        text = (
            f"The probability of {self.pos_label_!r} {'rises' if self.increasing_ else 'falls'} "
            f"with the score. The slope of its log-odds is within a factor of about "
            f"{self.band_:.2g} of a straight line's."
        )
        if "segments" in self._context:
            text += f" This is the pooled curve of {len(self.segments_)} segments."
        rows = list(zip(at.tolist(), self.predict(at).tolist(), strict=True))
        return Summary.of(type(self).__name__, text, Table([self.scores_, "calibrated"], rows))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags


def _as_scores(scores: Any) -> Array:
    return check_finite("scores", as_vector("scores", scores))


def _probability(log_odds: Array) -> Array:
    return np.ascontiguousarray(core.probabilities(log_odds[:, None])[:, 1])
