"""What a subset search found, and what it proved."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from .._engine.checks import Array


class Status(StrEnum):
    """How a search ended. Only "optimal" is a proof."""

    OPTIMAL = "optimal"
    TIME_LIMIT = "time_limit"
    NODE_LIMIT = "node_limit"
    INTERRUPTED = "interrupted"
    HEURISTIC = "heuristic"
    STALLED = "stalled"  # the search finished, but rounding kept its bound short of the gap


@dataclass(frozen=True)
class Certificate:
    """A search's result on the training objective. The bound is valid whatever the status.

    Attributes
    ----------
    status : Status
    objective : float
        The penalised training loss of the chosen subset.
    lower_bound : float
        No allowed subset has an objective below this.
    gap : float
        ``(objective - lower_bound) / objective``.
    loss : {"logistic", "one_vs_each", "quadratic", "link"}
        The loss in the objective.
    nodes : int
        The nodes searched, or the rounds of cutting planes.
    seconds : float
    """

    status: Status
    objective: float
    lower_bound: float
    gap: float
    loss: str
    nodes: int
    seconds: float = field(compare=False)

    def explain(self) -> str:
        """In plain words, what this does and does not prove."""
        loss = "given link's" if self.loss == "link" else self.loss
        percent = math.ceil(1e4 * self.gap) / 100  # rounded up, so that the claim stays true
        claim = (
            f"The chosen subset has a penalised {loss} loss of {self.objective:.6g} on the "
            f"training rows, and no allowed subset of this size is more than {percent:g}% below it."
        )
        verdict = {
            Status.OPTIMAL: "Proved optimal.",
            Status.HEURISTIC: "Not proved optimal: no proof was attempted.",
        }.get(self.status, f"Not proved optimal: the search ended with status '{self.status}'.")
        return (
            f"{verdict} {claim} This does not prove that these variables cause the outcome, that "
            "they would be chosen from another sample, or that they predict new rows best."
        )


@dataclass(frozen=True, eq=False)
class Subset:
    """A subset of the variables, as a boolean mask, and its objective."""

    support: Array
    objective: float
