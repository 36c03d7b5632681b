"""What a subset search found, and what it proved."""

import decimal
from dataclasses import dataclass, field
from enum import StrEnum

from .._engine.checks import Array

_LEAST_SHOWN_GAP = 1e-5  # words give any smaller gap as this, since its digits are only rounding


class Status(StrEnum):
    """How a search ended. Only "optimal" is a proof.

    The others are "time_limit", "node_limit", "interrupted", "heuristic" and "stalled".

    Examples
    --------
    >>> bregman.Status.OPTIMAL == "optimal"
    True
    """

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
        How the search ended.
    objective : float
        The penalised training loss of the chosen subset, with its `charges`.
    lower_bound : float
        No allowed subset has an objective below this.
    gap : float
        ``(objective - lower_bound) / objective``. For an almost exact fit, the divisor is 1e-9 of
        `null_objective` instead.
    loss : {"logistic", "one_vs_each", "quadratic", "link", "squared", "poisson"}
        The loss in the objective.
    nodes : int
        The nodes searched, or the rounds of cutting planes.
    seconds : float
        How long the search took.
    null_objective : float or None
        The objective of the intercept alone. Models saved by release 0.1 lack it.
    charges : dict of str to float
        What each selected category or curve added to the objective, for the fit that its extra
        parameters would gain from noise alone.
    fixed : tuple of str
        What was chosen from the training rows before the search, such as "C" or "knots". The
        bound does not cover other choices of these.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = bregman.BestSubsetClassifier(k=2).fit(*load_wine(return_X_y=True))
    >>> proof = model.certificate_
    >>> proof.lower_bound <= proof.objective < proof.null_objective
    True
    >>> proof.explain().startswith("Proved optimal.")
    True
    """

    status: Status
    objective: float
    lower_bound: float
    gap: float
    loss: str
    nodes: int
    seconds: float = field(compare=False)
    null_objective: float | None = None
    charges: dict[str, float] = field(default_factory=dict, hash=False)
    fixed: tuple[str, ...] = ()

    def explain(self) -> str:
        """In plain words, what this does and does not prove."""
        sentences = [self._verdict(), self._claim(), self._gain(), self._charges(), self._fixed()]
        sentences.append(
            "This does not prove that these variables cause the outcome, that they would be "
            "chosen from another sample, or that they predict new rows best."
        )
        return " ".join(filter(None, sentences))

    def _verdict(self) -> str:
        return {
            Status.OPTIMAL: "Proved optimal.",
            Status.HEURISTIC: "Not proved optimal: no proof was attempted.",
        }.get(self.status, f"Not proved optimal: the search ended with status '{self.status}'.")

    def _room(self) -> float:
        """How far below the objective another subset might be."""
        return max(self.objective - self.lower_bound, _LEAST_SHOWN_GAP * self.objective)

    def _claim(self) -> str:
        loss = {"link": "given link's", "poisson": "Poisson"}.get(self.loss, self.loss)
        return (
            f"The chosen subset has a penalised {loss} loss of {self.objective:.6g} on the "
            f"training rows, and no allowed subset of this size is more than "
            f"{_rounded_up(self._room())} ({_percent(self.gap)}) below it."
        )

    def _gain(self) -> str:
        if self.null_objective is None or (gain := self.null_objective - self.objective) <= 0:
            return ""
        share = _percent(self._room() / gain)
        return f"That is at most {share} of the {gain:.6g} that it gains over the intercept alone."

    def _charges(self) -> str:
        if not self.charges:
            return ""
        listed = ", ".join(f"{charge:.3g} for {name}" for name, charge in self.charges.items())
        return f"The loss includes charges for extra parameters: {listed}."

    def _fixed(self) -> str:
        if not self.fixed:
            return ""
        return f"Chosen from the same rows, and fixed before the search: {', '.join(self.fixed)}."


def _rounded_up(value: float) -> str:
    """To three digits, and upwards so that a claim stays true."""
    digits = decimal.Context(3, decimal.ROUND_CEILING).create_decimal(f"{value:.12g}")
    return f"{float(digits):g}"


def _percent(share: float) -> str:
    return f"{_rounded_up(100 * max(share, _LEAST_SHOWN_GAP))}%"


@dataclass(frozen=True, eq=False)
class Subset:
    """One of the `n_best` subsets of a search.

    Attributes
    ----------
    support : boolean array of shape (n_features_in_,)
        Which variables it holds.
    objective : float
        Its penalised training loss, with its charges.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = bregman.BestSubsetClassifier(k=2, n_best=2).fit(*load_wine(return_X_y=True))
    >>> best, second = model.subsets_
    >>> best.objective < second.objective
    True
    """

    support: Array
    objective: float
