"""From a classifier's scores to its probabilities, for one model or for a batch."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from .._data.labels import class_weights, encode_labels
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records, expect, expect_classes
from .._engine.summary import Table, curve_table
from .._engine.task import Context
from .._family.link import Link, Scale, curve_log_odds
from .index_model import IndexModel

# How several scores, and a link with log-odds g, give class probabilities. Each is proportional to
#   softmax:      exp(g(z_c))
#   one_vs_rest:  sigmoid(g_c(z_c))
#   one_vs_each:  1 / sum over s of u(z_s - z_c) / u(z_c - z_s), which for the sigmoid is softmax
Coupling = Literal["softmax", "one_vs_rest", "one_vs_each"]


def _log_sigmoid(x: Array) -> Array:
    result: Array = -np.logaddexp(0, -x)
    return result


def _log_weights(scores: Array, coupling: Coupling, log_odds: Callable[[Array], Array]) -> Array:
    """Logarithms of unnormalised probabilities; for one score, the log-odds."""
    if scores.shape[1] == 1 or coupling == "softmax":
        return log_odds(scores)
    if coupling == "one_vs_rest":
        return _log_sigmoid(log_odds(scores))
    result = np.empty_like(scores)
    for c in range(scores.shape[1]):
        ahead = scores - scores[:, [c]]
        ratios = _log_sigmoid(log_odds(ahead)) - _log_sigmoid(log_odds(-ahead))
        result[:, c] = -np.logaddexp.reduce(ratios, axis=1)
    return result


def _winners(log_weights: Array) -> Array:
    winners = log_weights[:, 0] > 0 if log_weights.shape[1] == 1 else log_weights.argmax(axis=1)
    return np.asarray(winners, dtype=np.intp)


class IndexClassifier(ClassifierMixin, IndexModel):
    """Its context also holds all the `classes`, and its record the codes of those that it saw.

    The link is the context's `link`, or else the record's curves, on the scale `_scale`.
    """

    _scale: Scale = "log_odds"
    class_weight: Any

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to an array, a sparse matrix or a DataFrame. Weights are counts."""
        self._fit_task(self._prepare(X, y, sample_weight))
        self._warn_if_unfinished()
        return self

    def decision_function(self, X: Any) -> Array:
        """The log-odds of ``classes_[1]``; with more classes, log-probabilities plus a constant."""
        log_weights = self._log_weights(self._encode(X))
        return log_weights[:, 0] if log_weights.shape[1] == 1 else log_weights

    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`, never exactly 0 or 1."""
        return self._probabilities(self._encode(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        winners = _winners(self._log_weights(self._encode(X)))
        return self.classes_[winners]

    def _warn_if_unfinished(self) -> None:
        pass

    def _coupling(self, context: Context) -> Coupling:
        return "softmax"

    def _targets(self, y: Any, rows: int) -> dict[str, Any]:
        codes, classes = encode_labels(y, rows)
        if not len(classes):
            raise ValueError("Input y contains NaN or missing labels alone.")
        factors, balanced = class_weights(self.class_weight, classes)
        context = {"classes": classes}
        return {"y": codes, "class_weight": factors, "balanced": balanced, "context": context}

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        self.classes_: Array = context["classes"][record["classes"].astype(np.intp)]
        links = [context["link"]] if "link" in context else self._links_of(record, self._scale)
        self.link_ = links[0] if len(links) == 1 else links

    def _probabilities(self, matrix: Any) -> Array:
        probabilities: Array = core.probabilities(self._log_weights(matrix))
        return probabilities

    def _log_weights(self, matrix: Any) -> Array:
        def by_class(scores: Array) -> Array:
            return np.column_stack(list(map(Link.log_odds, self.link_, scores.T)))

        log_odds = by_class if isinstance(self.link_, list) else self.link_.log_odds
        return _log_weights(self._scores(matrix), self._coupling(self._context), log_odds)

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        matrix = self._encode_many(context, records, X, owner)
        codes, offsets = records.fields["classes"]
        counts, classes = np.diff(offsets), context["classes"]
        result = np.zeros((len(owner), len(classes)))
        # A segment that lacks some classes has fewer scores, so each count is predicted apart.
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts[owner] == count)
            part = matrix if len(rows) == len(owner) else matrix[rows]
            log_weights = self._log_weights_many(context, records, part, owner[rows], count)
            chances: Array = core.probabilities(log_weights)
            if chances.shape == result.shape:
                return chances
            columns = codes[offsets[owner[rows], None] + np.arange(count)].astype(np.intp)
            result[rows[:, None], columns] = chances
        return result

    def _log_weights_many(
        self, context: Context, records: Records, matrix: Any, owner: Array, classes: int
    ) -> Array:
        coupling, width = self._coupling(context), 1 if classes == 2 else classes

        def own_curves(scores: Array) -> Array:
            first = records.offsets("knot_counts")[owner, None]
            curve = first + np.arange(width) if coupling == "one_vs_rest" else first
            return curve_log_odds(
                self._curves_many(records, curve, scores, self._scale), self._scale
            )

        log_odds = context["link"].log_odds if "link" in context else own_curves
        return _log_weights(self._scores_many(records, matrix, owner, width), coupling, log_odds)

    def _check_records(self, context: Context, records: Records) -> None:
        classes, counts = context["classes"], records.sizes("classes")
        expect_classes(classes)
        records.expect_integers("classes", 0, len(classes) - 1)
        placed = records.values("classes") + len(classes) * np.repeat(
            np.arange(len(counts)), counts
        )
        expect(np.all(counts > 1) and np.all(np.diff(placed) > 0), "classes are missing or repeat")
        scores = np.where(counts == 2, 1, counts)
        self._check_coefficients(context, records, scores)
        if "link" in context:
            expect(context["link"].range == (0, 1), "the link does not span 0 to 1")
            return
        rises = records.expect_curves(scores if self._coupling(context) == "one_vs_rest" else 1, 2)
        expect(rises > 0 if self._scale == "log_odds" else rises >= 0, "a link falls")
        if self._scale == "probability":
            expect(np.abs(records.values("values") - 0.5) <= 0.5, "a link leaves 0 to 1")

    def _score_names(self) -> list[str]:
        return ["coefficient"] if len(self.classes_) == 2 else list(map(str, self.classes_))

    def _describe(self) -> list[str | Table]:
        link = self.link_
        if isinstance(link, list):
            tables = map(self._link_table, link, self._score_names())
            return ["Each class has its own link, and their values are normalised.", *tables]
        if len(self.classes_) == 2:
            subject = f"The probability of {self.classes_.tolist()[1]!r} is"
            if link.is_sigmoid:
                return [f"{subject} the sigmoid of the score."]
            return [f"{subject} given by this link:", self._link_table(link, "probability")]
        if link.is_sigmoid:
            return ["Probabilities are the softmax of the scores."]
        if self._coupling(self._context) == "softmax":
            curve = curve_table(["score", "g(score)"], link.knots, link.values)
            return ["Probabilities are the softmax of this function g of each score:", curve]
        return [
            "This link gives one class's chance against another, from their scores' difference:",
            self._link_table(link, "probability"),
        ]
