"""Compares bregman's measurement with those of its peers."""

from dataclasses import dataclass

from .case import Case
from .worker import Measurement


@dataclass
class Outcome:
    name: str
    metric: str
    blas_threads: int
    bytes_moved: int | None
    measurements: list[Measurement]  # bregman comes first
    fastest_peer: str | None = None
    ratio: float | None = None  # the fastest peer's time over bregman's, whatever its quality
    ratio_is_lower_bound: bool = False  # no peer finished
    ratio_at_equal_quality: float | None = None  # among peers at least as good as bregman
    quality: str = ""  # bregman's against the best peer's: "better", "equal" or "worse"
    excess: float | None = None  # the same, as a relative difference
    comparable: bool = True


def compare(case: Case, measurements: list[Measurement]) -> Outcome:
    outcome = Outcome(
        case.name, case.metric.name, case.blas_threads, case.bytes_moved, measurements
    )
    own, *others = measurements
    outcome.comparable = case.comparable
    if own.quality is None or not case.comparable:
        return outcome

    slack = case.metric.tolerance * abs(own.quality) + 1e-12
    if scored := [other.quality for other in others if other.quality is not None]:
        difference = own.quality - min(scored)
        outcome.excess = difference / max(abs(min(scored)), 1e-12)
        outcome.quality = (
            "equal" if abs(difference) <= slack else "worse" if difference > 0 else "better"
        )

    finished = [other for other in others if other.status == "ok"]
    timed = finished or [other for other in others if other.seconds is not None]
    if timed:
        fastest = min(timed, key=lambda other: other.seconds)
        outcome.fastest_peer = fastest.name
        if own.status == "ok":
            outcome.ratio = fastest.seconds / own.seconds
            outcome.ratio_is_lower_bound = not finished
    as_good = [other.seconds for other in finished if other.quality <= own.quality + slack]
    if as_good and own.status == "ok":
        outcome.ratio_at_equal_quality = min(as_good) / own.seconds
    return outcome


def worst_first(outcomes: list[Outcome]) -> list[Outcome]:
    """Cases that bregman did not finish come first, and those without a peer last."""
    return sorted(
        outcomes, key=lambda o: (o.measurements[0].status == "ok", o.ratio is None, o.ratio or 0)
    )
