"""The fitted curve of one score: a scale, then piecewise-linear log-odds."""

from dataclasses import dataclass

import numpy as np

from .._data.sql.query import Query
from .._data.sql.text import asinh, clamp, curve, number, total
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.settings import Settings
from .._engine.summary import Paragraphs, Table


@dataclass(frozen=True)
class CurveSettings(Settings):
    core_function = "fit_calibration"

    scores: str
    band: float | None  # None for "auto"
    increasing: bool | None


def log_odds(record: Record, scores: Array) -> Array:
    scaled = core.scale_scores(record["scale"], None, scores)
    result: Array = core.interpolate(record["knots"], record["values"], None, None, scaled, True)
    return result


def log_odds_many(records: Records, scores: Array, owner: Array) -> Array:
    scaled = core.scale_scores(records.values("scale"), records.offsets("band")[owner], scores)
    knots, offsets = records.fields["knots"]
    result: Array = core.interpolate(knots, records.values("values"), offsets, owner, scaled, True)
    return result


def log_odds_sql(record: Record, query: Query, score: str) -> str:
    """The scale is the core's ScoreScale."""
    is_probability, first, second = record["scale"]
    score = query.let(score)
    inside = query.let(clamp(score, 0, 1))
    odds = f"({inside} + {number(first)}) / (1 - {inside} + {number(second)})"
    margin = f"({score} - {number(first)}) / {number(second)}"
    arguments = [f"LN({odds}) / 2", f"{score} - {inside}"] if is_probability else [margin]
    scaled = query.let(total([asinh(query.let(argument)) for argument in arguments]))
    return curve(scaled, record["knots"], record["values"], True)


def rises(record: Record) -> bool:
    return bool(record["values"][-1] >= record["values"][0])


def check(records: Records) -> None:
    records.expect_sizes(scale=3, band=1)
    records.expect_curves(1, 2)
    is_probability, first, second = records.values("scale").reshape(-1, 3).T
    expect((second > 0) & ((is_probability == 0) | (first > 0)), "the scale is invalid")


def describe(record: Record, label: object) -> Paragraphs:
    is_probability, center, spread = record["scale"]
    at = np.linspace(0, 1, 11) if is_probability else center + spread * np.linspace(-1, 1, 11)
    chances = core.probabilities(log_odds(record, at)[:, None])[:, 1]
    heading = ["probability" if is_probability else "margin", "calibrated"]
    return [
        f"The probability of {label!r} {'rises' if rises(record) else 'falls'} with the score. The "
        f"slope of its log-odds is within a factor of about {record['band'][0]:.2g} of a straight "
        "line's.",
        Table(heading, list(zip(at.tolist(), chances.tolist(), strict=True))),
    ]
