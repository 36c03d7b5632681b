"""The comparison with peers, as Markdown."""

from collections import defaultdict
from statistics import geometric_mean
from typing import Any

from .machine import as_text
from .markdown import duration, figure, megabytes, table
from .ranking import Outcome
from .worker import Measurement

_SPLIT = ("batch", "isotonic", "subset")  # their kinds face different peers
_LEGEND = (
    "The ratio is the fastest peer's time over bregman's, so below 1 is a loss. `>` means that no "
    "peer finished. The next column counts only peers whose quality is at least bregman's. "
    "Quality compares bregman with the best value that any peer reached; lower values are better."
)


def summary(outcomes: list[Outcome], machine: dict[str, Any]) -> str:
    header = ["case", "bregman", "fastest peer", "its time", "ratio", "at equal quality"]
    header += ["quality", "bregman's memory", "its memory"]
    sections = [
        "# bregman beside its peers",
        as_text(machine),
        _LEGEND,
        table(header, map(_ranked_row, outcomes)),
        "## By feature",
        table(["feature", "cases", "worst", "geometric mean", "best"], _feature_rows(outcomes)),
    ]
    passes = [
        _pass_row(outcome, machine["bytes_per_second"])
        for outcome in outcomes
        if outcome.bytes_moved and outcome.measurements[0].status == "ok"
    ]
    if passes:
        header = ["case", "input and output", "GB/s", "share of memory bandwidth"]
        sections += ["## Single passes", table(header, passes)]
    absent = {m.name: m.note for o in outcomes for m in o.measurements if m.status == "not run"}
    if absent:
        sections += ["## Not run", table(["peer", "reason"], sorted(absent.items()))]
    return "\n\n".join(sections)


def details(outcomes: list[Outcome]) -> str:
    rows = [
        [
            outcome.name,
            m.name,
            duration(m.seconds),
            megabytes(m.peak_bytes),
            "" if m.quality is None or outcome.metric == "none" else f"{m.quality:.8g}",
            outcome.metric,
            status(m),
        ]
        for outcome in outcomes
        for m in outcome.measurements
    ]
    header = ["case", "contender", "time", "peak memory", "quality", "metric", "status"]
    return "## Every measurement\n\n" + table(header, rows)


def status(measurement: Measurement) -> str:
    return ": ".join(filter(None, (measurement.status, measurement.note)))


def ratio(outcome: Outcome) -> str:
    if outcome.ratio is None:
        own = outcome.measurements[0]
        return "no peer" if own.status == "ok" else status(own)
    return f"{'>' * outcome.ratio_is_lower_bound}{figure(outcome.ratio)}x"


def _ranked_row(outcome: Outcome) -> list[str]:
    own, equal = outcome.measurements[0], outcome.ratio_at_equal_quality
    other = next(
        (m for m in outcome.measurements if m.name == outcome.fastest_peer), Measurement("")
    )
    differs = outcome.quality in ("better", "worse")
    return [
        outcome.name,
        duration(own.seconds),
        other.name,
        duration(other.seconds),
        ratio(outcome),
        "" if equal is None else f"{figure(equal)}x",
        outcome.quality + (f" by {100 * abs(outcome.excess):.2g}%" if differs else ""),
        megabytes(own.peak_bytes),
        megabytes(other.peak_bytes),
    ]


def _feature_rows(outcomes: list[Outcome]) -> list[list[object]]:
    ratios = defaultdict(list)
    for outcome in outcomes:
        feature, kind, *_ = outcome.name.split("/")
        if outcome.ratio is not None:
            ratios[f"{feature}/{kind}" if feature in _SPLIT else feature].append(outcome.ratio)
    return [
        [name, len(values), *(f"{figure(f(values))}x" for f in (min, geometric_mean, max))]
        for name, values in sorted(ratios.items())
    ]


def _pass_row(outcome: Outcome, bandwidth: float) -> list[str]:
    rate = outcome.bytes_moved / outcome.measurements[0].seconds
    share = f"{rate / bandwidth:.0%}"
    return [outcome.name, megabytes(outcome.bytes_moved), figure(rate / 1e9), share]
