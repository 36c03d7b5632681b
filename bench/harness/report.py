"""The comparison with peers, as Markdown."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

from .machine import as_text
from .markdown import duration, figure, megabytes, table
from .ranking import Outcome
from .worker import Measurement

_SPLIT = ("batch", "isotonic", "regression", "subset")  # their kinds face different peers
_FEATURE_HEADER = ["feature", "cases", "geometric mean", "at equal quality", "worst", "best"]
_LEGEND = (
    "The ratio is the fastest peer's time over bregman's, so below 1 is a loss. `>` means that no "
    "peer finished. At equal quality, only peers whose result is at least as good count, and a "
    "feature's mean keeps the plain ratio of a case that has no such peer. "
    "Quality compares bregman with the best value that any peer reached; lower values are better."
)


def summary(outcomes: list[Outcome], machine: dict[str, Any]) -> str:
    header = ["case", "bregman", "fastest peer", "its time", "ratio", "at equal quality"]
    header += ["quality", "bregman's memory", "its memory"]
    ranked = [outcome for outcome in outcomes if outcome.comparable]
    sections = [
        "# bregman beside its peers",
        as_text(machine),
        _LEGEND,
        "## By feature",
        _headline(ranked),
        table(_FEATURE_HEADER, _feature_rows(ranked)),
        "## By case",
        table(header, map(_ranked_row, ranked)),
    ]
    if unranked := [_times_row(outcome) for outcome in outcomes if not outcome.comparable]:
        sections += ["## Times without a rival", table(["case", "bregman", "for scale"], unranked)]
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


def _headline(outcomes: list[Outcome]) -> str:
    ratios = [outcome.ratio for outcome in outcomes if outcome.ratio is not None]
    return (
        f"Of {len(ratios)} cases, {sum(r >= 2 for r in ratios)} are at least twice as fast as "
        f"their fastest peer, and {sum(r < 1 for r in ratios)} are slower."
    )


def _feature_rows(outcomes: list[Outcome]) -> Iterator[list[object]]:
    features = defaultdict(list)
    for outcome in outcomes:
        feature, kind, *_ = outcome.name.split("/")
        if outcome.ratio is not None:
            features[f"{feature}/{kind}" if feature in _SPLIT else feature].append(outcome)
    for name, members in sorted(features.items()):
        ratios = [outcome.ratio for outcome in members]
        fair = [outcome.ratio_at_equal_quality or outcome.ratio for outcome in members]
        figures = geometric_mean(ratios), geometric_mean(fair), min(ratios), max(ratios)
        yield [name, len(members), *(f"{figure(value)}x" for value in figures)]


def _times_row(outcome: Outcome) -> list[str]:
    own, *others = outcome.measurements
    context = ", ".join(f"{m.name} {duration(m.seconds)}" for m in others if m.status == "ok")
    return [outcome.name, duration(own.seconds) if own.status == "ok" else status(own), context]


def _pass_row(outcome: Outcome, bandwidth: float) -> list[str]:
    rate = outcome.bytes_moved / outcome.measurements[0].seconds
    share = f"{rate / bandwidth:.0%}"
    return [outcome.name, megabytes(outcome.bytes_moved), figure(rate / 1e9), share]
