"""The family whose y holds numbers."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy.special import kl_div

from .._data.labels import as_target
from .._data.sql.query import LARGEST_EXPONENT
from .._engine.checks import Array, as_floats, check_choice
from .._engine.records import Record, Records, expect
from .._engine.summary import Paragraphs
from .._engine.task import Context
from .family import ScoresOf, evaluate_curves, link_table, links_of
from .link import Link
from .loss import REGRESSION_LOSSES

_RATE_ROUNDING = 0.01  # how far from whole a count may be, after its rate was stored as text


@dataclass(frozen=True)
class Amounts:
    """One score gives the mean of y: as it is, by its exponential, or by a learned curve."""

    mean: Literal["identity", "exp", "curve"]
    link: Link | None = None  # one model's curve

    @staticmethod
    def read(y: Any, rows: int) -> Array:
        return as_floats("y", as_target(y, rows))

    @staticmethod
    def are_exposures(rates: Array, weights: Array) -> bool:
        """Whether they make whole counts of the rates, which shares would not."""
        with np.errstate(invalid="ignore", over="ignore"):
            counts = rates * weights
            counts = counts[np.isfinite(counts)]
        whole = np.round(counts)
        return bool(whole.any() and np.allclose(counts, whole, _RATE_ROUNDING, _RATE_ROUNDING))

    @classmethod
    def with_given_loss(cls, context: Context) -> Self:
        loss = check_choice("loss", context["loss"], *REGRESSION_LOSSES)
        return cls("exp" if loss == "poisson" else "identity")

    def attributes(self, record: Record) -> dict[str, Any]:
        return {"link_": links_of(record, "probability")[0]} if self.mean == "curve" else {}

    def per_score(self, values: Array) -> Any:
        return values[0] if values.ndim > 1 else float(values[0])

    def of_model(self, model: Any) -> Self:
        return type(self)(self.mean, model.link_) if self.mean == "curve" else self

    def predict(self, scores: Array) -> Array:
        score = scores[:, 0]
        if self.link is not None:
            return self.link(score)
        if self.mean == "identity":
            return score
        means: Array = np.exp(score.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
        return means

    def predict_many(self, records: Records, owner: Array, scores_of: ScoresOf) -> Array:
        scores = scores_of(None, 1)
        if self.mean != "curve":
            return self.predict(scores)
        curve = records.offsets("knot_counts")[owner]
        return evaluate_curves(records, curve, scores[:, 0], "probability")

    def held_out_losses(self, scores: Array, y: Array, context: Context) -> Array:
        """The squared error, or for an exponential mean, the Poisson deviance."""
        means = self.predict(scores)
        losses: Array = 2 * kl_div(y, means) if self.mean == "exp" else (y - means) ** 2
        return losses

    def check(self, records: Records) -> int:
        if self.mean == "curve":
            expect(records.expect_curves(1, 2) >= 0, "a link falls")
        if "class_rows" in records.fields:
            records.expect_sizes(class_rows=1, class_totals=2)
        return 1

    def score_names(self) -> list[str]:
        return ["coefficient"]

    def describe_rows(self, context: Context, record: Record) -> list[str]:
        if "class_rows" not in record:
            return []
        (rows,), (weight, total) = record["class_rows"], record["class_totals"]
        if self.mean == "exp":
            facts = f"with {total:,.0f} events in an exposure of {weight:,.6g}"
        else:
            weighted = f"whose weights add up to {weight:,.6g}, " * (not np.isclose(rows, weight))
            facts = f"{weighted}where y has a mean of {total / weight:.6g}"
        return [f"Fitted on {rows:,.0f} rows, {facts}."]

    def describe(self) -> Paragraphs:
        if self.link is not None:
            return ["The prediction is given by this link:", link_table(self.link, "prediction")]
        if self.mean == "identity":
            return ["The prediction is the score."]
        return ["The prediction is the exponential of the score."]
