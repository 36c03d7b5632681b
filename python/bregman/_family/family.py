"""What the families share: the targets that they read, and the curves that records hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records
from .._engine.summary import Paragraphs, Table, curve_table
from .._engine.task import Context
from .link import Link, Scale

# Gives the scores of some rows (None for all), whose models each have this many scores.
ScoresOf = Callable[[Array | None, int], Array]


@dataclass(frozen=True)
class Targets:
    """y and its weights, checked. The fields are those of a `Task`."""

    y: Array
    sample_weight: Array | None
    class_weight: Array | None = None
    balanced: bool = False
    context: Context = field(default_factory=dict)


class Family(Protocol):
    """What y means, and how scores become predictions.

    A family made from a context speaks for every model of a batch. `of_model` narrows it to one,
    and only then can it `predict` and `describe`.
    """

    def attributes(self, record: Record) -> dict[str, Any]:
        """The estimator's fitted attributes, by name."""

    def per_score(self, values: Array) -> Any:
        """An array with an entry for each score, as scikit-learn shapes a fitted attribute."""

    def of_model(self, model: Any) -> Self:
        """The family of one estimator, read back from those attributes."""

    def predict(self, scores: Array) -> Array:
        """Each row's probabilities, or its mean."""

    def predict_many(self, records: Records, owner: Array, scores_of: ScoresOf) -> Array:
        """The same, by the model that `owner` gives for each row."""

    def held_out_losses(self, scores: Array, y: Array, context: Context) -> Array:
        """Each row's loss in cross-validation, where y is as in `Targets`."""

    def check(self, records: Records) -> Array | int:
        """Raises ValueError unless a fit could give these. Returns each model's count of scores."""

    def score_names(self) -> list[str]:
        """The headings of a summary's coefficients."""

    def describe_rows(self, context: Context, record: Record) -> list[str]:
        """Sentences on the training rows. Files of format 1 did not count them."""

    def describe(self) -> Paragraphs:
        """What the scores mean."""


def links_of(record: Record, scale: Scale) -> list[Link]:
    ends = np.cumsum(record["knot_counts"][:-1], dtype=np.int64)
    curves = zip(np.split(record["knots"], ends), np.split(record["values"], ends), strict=True)
    return [Link(knots, values, scale) for knots, values in curves]


def evaluate_curves(records: Records, curve: Array, scores: Array, scale: Scale) -> Array:
    """Evaluates, at each score, the curve that `curve` gives for it."""
    values: Array = core.interpolate(
        records.values("knots"),
        records.values("values"),
        records.curve_offsets(),
        np.broadcast_to(curve, scores.shape).ravel(),
        scores.ravel(),
        scale == "log_odds",
    )
    return values.reshape(scores.shape)


def link_table(link: Link, value: str) -> Table:
    return curve_table(["score", value], link.knots, link(link.knots))
