"""Calibration of scores that are already computed."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED

from .._data.labels import class_position
from .._data.schema import warn_caller
from .._data.sql.query import Query
from .._data.sql.text import number
from .._engine.checks import Array, as_weights, check_choice, check_number, is_auto
from .._engine.model import Model
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.rows import check_same_order
from .._engine.summary import Paragraphs, Summary
from .._engine.task import Context, Task
from . import class_map, curve
from .events import label_events
from .scores import (
    are_distributions,
    as_scores,
    check_range,
    column_names,
    in_fitted_order,
    kind_of_pair,
    label_columns,
    score_of_pair,
    score_sql,
)
from .segments import SegmentEffects


class Calibrator(Model):
    """Turns a model's scores into probabilities, which never reach 0 or 1. It needs no tuning.

    A vector of scores gets a strictly monotone curve. Its log-odds are fitted with their slope held
    in a band around that of Platt's line, so it lies between Platt scaling and isotonic regression.

    A matrix of probabilities or logits, with a column for each class, gives a matrix of
    probabilities. It gets a temperature, then corrections for each class that are shrunk as far as
    leave-one-out log loss asks. Two columns get the curve, and so keep their ranking.

    Parameters
    ----------
    scores : {"auto", "probability", "margin"}
        "margin" is any real score, such as logits or scorecard points. "auto" takes scores that
        all lie between 0 and 1 as probabilities, and then refuses to predict from percentages.
    pos_label : optional
        For a vector, the label whose probability is predicted; by default the greater of the two.
    band : "auto" or float
        For a curve, the factor by which slopes may differ from Platt's: 1 is Platt scaling, and
        infinity is nearly isotonic regression. "auto" averages several bands by how well the data
        support them, around lines in the score, in its rank, and in a blend of the two.
    increasing : bool or "auto"
        Whether a curve rises with the score. With "auto", margins follow the data, and
        probabilities rise unless a one-sided 5% test says that they fall.

    Attributes
    ----------
    scores_ : {"probability", "margin"}
    classes_ : array
        For a matrix, the class of each column.
    pos_label_ : label
        For a curve, as are those below.
    band_ : float
        The band, or the geometric mean of those averaged.
    increasing_ : bool
    segments_ : list
        If fitted with segments, their keys.
    segment_offsets_, segment_slopes_ : array
        Each segment's log-odds are its offset plus its slope times the pooled log-odds.

    Examples
    --------
    >>> from bregman import Calibrator
    >>> calibrator = Calibrator().fit([0.1, 0.2, 0.7, 0.9], ["no", "no", "yes", "yes"])
    >>> low, high = calibrator.predict([0.15, 0.8])
    >>> bool(0 < low < 0.5 < high < 1)
    True
    >>> logits = [[4, 0, 1], [0, 5, 1], [1, 0, 3], [3, 2, 0]]
    >>> Calibrator().fit(logits, ["a", "b", "c", "b"]).predict(logits).shape
    (4, 3)
    """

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
        """Fits to rows that the scoring model was not trained on.

        Parameters
        ----------
        scores : array of shape (n,) or (n, classes)
            Columns follow the sorted labels, as in `predict_proba`, unless a table names them.
        y : array of shape (n,)
            If a column's class has no row, give column numbers, or name the columns.
        sample_weight : array of shape (n,), optional
            Counts, or shares.
        segments : array or table of keys, optional
            For a curve. Each segment gets its own offset and slope, shrunk towards the pooled
            curve by an amount that is estimated from the data.
        """
        task = self._prepare(scores, y, sample_weight)
        if segments is None:
            return self._fit_task(task)
        if not _is_curve(task.context):
            raise ValueError("segments need one score, or two classes. For more, use fit_batch.")
        check_same_order(scores=scores, y=y, sample_weight=sample_weight, segments=segments)
        pooled = self._blank_copy()._fit_task(task)._record
        context, record = SegmentEffects.fit(task, curve.log_odds(pooled, task.X), segments)
        return self._adopt(task.context | context, pooled | record)

    def decision_function(self, scores: ArrayLike, segments: Any = None) -> Array:
        """A curve's log-odds; with more classes, log-probabilities plus a constant for each row."""
        self._require_fitted()
        values = _read(self._context, scores, self.scores_ == "probability")
        if segments is not None and "segments" not in self._context:
            raise ValueError("segments were given, but this Calibrator was fitted without them.")
        if values.ndim == 2:
            if self.scores == "auto" and self.scores_ == "margin" and are_distributions(values):
                warn_caller("These scores are probabilities, but those in fitting were not.")
            return class_map.log_weights(self._record, values)
        log_odds = curve.log_odds(self._record, values)
        if segments is None:
            return log_odds
        check_same_order(scores=scores, segments=segments)
        return self._effects.log_odds(log_odds, segments)

    def predict(self, scores: ArrayLike, segments: Any = None) -> Array:
        """The probability of `pos_label_`, or for a matrix, of each of `classes_`.

        An unknown segment gets the pooled curve.
        """
        log_weights = self.decision_function(scores, segments)
        return _probabilities(self._context, log_weights)

    def _fit_columns(self, matrix: Array, columns: Array, weights: Array | None) -> Self:
        """For a caller who knows each row's column, of more than two."""
        context = {"classes": np.arange(matrix.shape[1]), "columns": None}
        settings = class_map.ClassMapSettings(self.scores)
        return self._fit_task(Task(matrix, columns, weights, settings, context))

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        check_same_order(scores=X, y=y, sample_weight=sample_weight)
        kind = check_choice("scores", self.scores, "auto", "probability", "margin")
        band = None if is_auto("band", self.band) else check_number("band", self.band, 1)
        direction = check_choice("increasing", self.increasing, True, False, "auto")
        increasing = None if direction == "auto" else direction
        scores = as_scores(X)
        weights = as_weights(sample_weight, len(scores))
        if scores.ndim == 1:
            outcome, positive = label_events(y, len(scores), self.pos_label)
            settings = curve.CurveSettings(kind, band, increasing)
            return Task(scores, outcome, weights, settings, {"pos_label": positive})

        if self.pos_label is not None:
            raise ValueError("pos_label is for a vector of scores. A matrix predicts every class.")
        names = column_names(X)
        columns, classes = label_columns(scores, names, y)
        context = {"classes": classes, "columns": names}
        if len(classes) == 2:
            kind = kind_of_pair(scores) if kind == "auto" else kind
            score = score_of_pair(scores, kind == "probability")
            context["pos_label"] = classes.tolist()[1]
            return Task(
                score, columns, weights, curve.CurveSettings(kind, band, increasing), context
            )
        if band is not None or increasing is False:
            raise ValueError("band and increasing are for a curve: one score, or two classes.")
        return Task(scores, columns, weights, class_map.ClassMapSettings(kind), context)

    def _unpack(self, context: Context, record: Record) -> None:
        self.scores_ = "probability" if record["scale"][0] else "margin"
        if "classes" in context:
            self.classes_: Array = context["classes"]
        if _is_curve(context):
            self.pos_label_ = context["pos_label"]
            self.band_, self.increasing_ = float(record["band"][0]), curve.rises(record)
        if "segments" in context:
            self._effects, self.segments_ = SegmentEffects(context, record), context["segments"]
            self.segment_offsets_ = self._effects.offsets
            self.segment_slopes_ = self._effects.slopes

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        # A small segment's margins may lie between 0 and 1 by chance, so all must agree.
        values = _read(context, X, not (records.first("scale") == 0).any())
        apply = class_map.log_weights_many if values.ndim == 2 else curve.log_odds_many
        return _probabilities(context, apply(records, values, owner))

    def _check_records(self, context: Context, records: Records) -> None:
        if "classes" in context:
            classes, names = context["classes"], context["columns"]
            expect(isinstance(classes, np.ndarray) and len(classes) > 1, "the classes are missing")
            expect(names is None or len(set(names)) == len(classes), "the columns are missing")
        if not _is_curve(context):
            expect("segments" not in context, "only a curve has segments")
            class_map.check(records, len(context["classes"]))
            return
        curve.check(records)
        expect("pos_label" in context, "the positive label is missing")
        if "segments" in context:
            SegmentEffects.check(context, records)

    def _sql_inputs(self) -> list[str]:
        """The scores' columns, then those of the segments' keys."""
        scores = _width(self._context)
        keys = self._effects.index.width if "segments" in self._context else 0
        numbered = [f"x{j}" for j in range(scores + keys)]
        return [*(self._context.get("columns") or numbered[:scores]), *numbered[scores:]]

    def _sql(self, query: Query, label: Any) -> str:
        width, is_probability = _width(self._context), self.scores_ == "probability"
        scores = [score_sql(cell, is_probability) for cell in query.cells[:width]]
        if width == 2:  # the product passes on a NULL
            scores = [f"{scores[1]} - {number(0 if is_probability else 1)} * {scores[0]}"]
        log_weights = self._sql_log_weights(query, scores)
        if "segments" in self._context:
            log_weights = [self._effects.log_odds_sql(query, log_weights[0], query.cells[width:])]
        return query.softmax(log_weights, 1 if width == 1 else class_position(self.classes_, label))

    def _sql_log_weights(self, query: Query, scores: list[str]) -> list[str]:
        if _is_curve(self._context):
            return [curve.log_odds_sql(self._record, query, scores[0])]
        return class_map.log_weights_sql(self._record, query, scores)

    def _describe(self, positive: Any) -> Paragraphs:
        if not _is_curve(self._context):
            return class_map.describe(self._record, len(self.classes_))
        paragraphs = curve.describe(self._record, positive)
        if "segments" in self._context:
            paragraphs.append(f"This is the pooled curve of {len(self.segments_)} segments.")
        return paragraphs

    def _summary(self) -> Summary:
        return Summary.of(type(self).__name__, *self._describe(self._context.get("pos_label")))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags


def _width(context: Context) -> int:
    """How many columns of scores were fitted."""
    return len(context["classes"]) if "classes" in context else 1


def _is_curve(context: Context) -> bool:
    return _width(context) <= 2


def _read(context: Context, scores: Any, are_probabilities: bool) -> Array:
    """A vector for a curve, and otherwise a matrix."""
    width = _width(context)
    values = as_scores(scores) if width == 1 else in_fitted_order(scores, context["columns"], width)
    if width == 1 and values.ndim > 1:
        raise ValueError(
            f"scores should be a 1d array, as in fitting, not of shape {values.shape}."
        )
    check_range(values, are_probabilities)
    return score_of_pair(values, are_probabilities) if width == 2 else values


def _probabilities(context: Context, log_weights: Array) -> Array:
    chances: Array = core.probabilities(
        log_weights[:, None] if log_weights.ndim == 1 else log_weights
    )
    return chances if "classes" in context else np.ascontiguousarray(chances[:, 1])
