"""The family whose y holds class labels."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .._data.labels import aligned, class_weights, encode_labels
from .._engine.checks import Array, as_weights
from .._engine.native import core
from .._engine.records import Record, Records, expect, expect_classes
from .._engine.summary import Paragraphs, curve_table
from .._engine.task import Context
from .family import ScoresOf, Targets, evaluate_curves, link_table, links_of
from .link import Link, Scale, curve_log_odds, tailed_log_odds

# How several scores, and a link with log-odds g, give class probabilities. Each is proportional to
#   softmax:      exp(g(z_c))
#   one_vs_rest:  sigmoid(g_c(z_c))
#   one_vs_each:  1 / sum over s of u(z_s - z_c) / u(z_c - z_s), which for the sigmoid is softmax
Coupling = Literal["softmax", "one_vs_rest", "one_vs_each"]


class Classes(NamedTuple):
    """Two classes have one score, and more have one each. A record lists the classes it saw."""

    classes: Array
    coupling: Coupling
    # One link for all scores, or one for each. With none, each record holds its own, on `scale`.
    links: tuple[Link, ...] = ()
    scale: Scale = "log_odds"
    # Whether a link that reaches 0 and 1 gets a sigmoid's tails. Files of format 1 clip it.
    has_tails: bool = False

    @staticmethod
    def targets(y: Any, sample_weight: Any, rows: int, class_weight: Any) -> Targets:
        codes, classes = encode_labels(y, rows)
        if not len(classes):
            raise ValueError("Input y contains NaN or missing labels alone.")
        factors, balanced = class_weights(class_weight, classes)
        context: Context = {"classes": classes, "tails": True}
        if balanced:
            context["class_weight"] = "balanced"
        elif class_weight is not None and np.ptp(factors):
            context["class_weight"] = dict(zip(classes.tolist(), factors.tolist(), strict=True))
        return Targets(codes, as_weights(sample_weight, rows), factors, balanced, context)

    @classmethod
    def with_given_link(cls, context: Context) -> Self:
        link = context["link"]
        coupling: Coupling = "softmax" if link.is_sigmoid else "one_vs_each"
        return cls(context["classes"], coupling, (link,), link.scale, "tails" in context)

    def attributes(self, record: Record) -> dict[str, Any]:
        links = list(self.links) or links_of(record, self.scale)
        return {
            "classes_": self.classes[record["classes"].astype(np.intp)],
            "link_": links[0] if len(links) == 1 else links,
        }

    def per_score(self, values: Array) -> Array:
        return values

    def of_model(self, model: Any) -> Self:
        links = tuple(model.link_) if isinstance(model.link_, list) else (model.link_,)
        return type(self)(model.classes_, self.coupling, links, self.scale, self.has_tails)

    def log_weights(self, scores: Array) -> Array:
        """Logarithms of unnormalised probabilities; for one score, the log-odds."""
        return _coupled(scores, self.coupling, self._log_odds)

    def predict(self, scores: Array) -> Array:
        probabilities: Array = core.probabilities(self.log_weights(scores))
        return probabilities

    def predict_many(self, records: Records, owner: Array, scores_of: ScoresOf) -> Array:
        codes, offsets = records.fields["classes"]
        counts = np.diff(offsets)
        result = np.zeros((len(owner), len(self.classes)))
        # A segment that lacks some classes has fewer scores, so each count is predicted apart.
        for count in np.unique(counts[counts > 0]).tolist():
            rows = np.flatnonzero(counts[owner] == count)
            scores = scores_of(None if len(rows) == len(owner) else rows, int(_score_count(count)))
            log_odds = self._log_odds if self.links else self._own_log_odds(records, owner[rows])
            chances: Array = core.probabilities(_coupled(scores, self.coupling, log_odds))
            if chances.shape == result.shape:
                return chances
            columns = codes[offsets[owner[rows], None] + np.arange(count)].astype(np.intp)
            result[rows[:, None], columns] = chances
        return result

    def uses_tails(self, scores: int) -> bool:
        """Pairs of classes are clipped, since their ratios rank no rows."""
        stands_alone = scores == 1 or self.coupling == "one_vs_rest"
        return self.has_tails and self.scale == "probability" and stands_alone

    def _log_odds(self, scores: Array) -> Array:
        if self.uses_tails(scores.shape[1]):
            values = [link(own) for link, own in zip(self.links, scores.T, strict=True)]
            return tailed_log_odds(np.column_stack(values), scores)
        if len(self.links) == 1:
            return self.links[0].log_odds(scores)
        return np.column_stack(list(map(Link.log_odds, self.links, scores.T, strict=True)))

    def _own_log_odds(self, records: Records, owner: Array) -> Callable[[Array], Array]:
        first = records.offsets("knot_counts")[owner, None]

        def log_odds(scores: Array) -> Array:
            curve = first + np.arange(scores.shape[1]) if self.coupling == "one_vs_rest" else first
            values = evaluate_curves(records, curve, scores, self.scale)
            if self.uses_tails(scores.shape[1]):
                return tailed_log_odds(values, scores)
            return curve_log_odds(values, self.scale)

        return log_odds

    def held_out_losses(self, scores: Array, y: Array, context: Context) -> Array:
        """Unlike scikit-learn's log loss, this allows either side of a split to lack a class."""
        chances = aligned(self.predict(scores), self.classes, context["classes"])
        losses: Array = -np.log(np.maximum(chances[np.arange(len(y)), y], np.finfo(float).eps))
        return losses

    def check(self, records: Records) -> Array:
        counts = records.sizes("classes")
        expect_classes(self.classes)
        records.expect_integers("classes", 0, len(self.classes) - 1)
        model = np.repeat(np.arange(len(counts)), counts)
        placed = records.values("classes") + len(self.classes) * model
        expect(np.all(counts > 1) and np.all(np.diff(placed) > 0), "classes are missing or repeat")
        if "class_rows" in records.fields:
            records.expect_sizes(class_rows=counts, class_totals=counts)
        scores = _score_count(counts)
        if self.links:
            expect(self.links[0].range == (0, 1), "the link does not span 0 to 1")
            return scores
        rises = records.expect_curves(scores if self.coupling == "one_vs_rest" else 1, 2)
        expect(rises > 0 if self.scale == "log_odds" else rises >= 0, "a link falls")
        if self.scale == "probability":
            expect(np.abs(records.values("values") - 0.5) <= 0.5, "a link leaves 0 to 1")
        return scores

    def score_names(self) -> list[str]:
        return ["coefficient"] if len(self.classes) == 2 else list(map(str, self.classes))

    def describe_rows(self, context: Context, record: Record) -> list[str]:
        sentences, class_weight = [], context.get("class_weight")
        if "class_rows" in record:
            rows, totals = record["class_rows"], record["class_totals"]
            sentences.append(f"Fitted on {rows.sum():,.0f} rows: {self._by_class(rows, 0)}.")
            if not np.allclose(rows, totals):
                sentences.append(f"Their weights add up to {self._by_class(totals, 1)}.")
        if class_weight is not None:
            sentences.append(
                f"The class weights are {class_weight!r}, so the probabilities speak of the "
                "reweighted classes, and not of the rates in your rows."
            )
        return sentences

    def _by_class(self, amounts: Array, decimals: int) -> str:
        pairs = zip(amounts.tolist(), self.classes.tolist(), strict=True)
        return ", ".join(f"{amount:,.{decimals}f} of {label!r}" for amount, label in pairs)

    def describe(self) -> Paragraphs:
        if len(self.links) > 1:
            tables = map(link_table, self.links, self.score_names(), strict=True)
            return ["Each class has its own link, and their values are normalised.", *tables]
        (link,) = self.links
        if len(self.classes) == 2:
            subject = f"The probability of {self.classes.tolist()[1]!r} is"
            if link.is_sigmoid:
                return [f"{subject} the sigmoid of the score."]
            return [f"{subject} given by this link:", link_table(link, "probability")]
        if link.is_sigmoid:
            return ["Probabilities are the softmax of the scores."]
        if self.coupling == "softmax":
            curve = curve_table(["score", "g(score)"], link.knots, link.values)
            return ["Probabilities are the softmax of this function g of each score:", curve]
        return [
            "This link gives one class's chance against another, from their scores' difference:",
            link_table(link, "probability"),
        ]


def _score_count(classes: Array | int) -> Array:
    return np.where(classes == 2, 1, classes)


def _log_sigmoid(x: Array) -> Array:
    result: Array = -np.logaddexp(0, -x)
    return result


def _coupled(scores: Array, coupling: Coupling, log_odds: Callable[[Array], Array]) -> Array:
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
