"""The fitted map from the scores of many classes to their log-weights: the core's ClassMap."""

from dataclasses import dataclass

import numpy as np

from .._data.keys import grouped_order
from .._data.sql.query import Query
from .._data.sql.text import asinh, case, number, total
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.settings import Settings
from .._engine.summary import Paragraphs

_MOST_COMPARED = 12  # values in one CASE that finds the greatest, whose length is their square


@dataclass(frozen=True)
class ClassMapSettings(Settings):
    core_function = "fit_class_map"

    scores: str


def log_weights(record: Record, scores: Array) -> Array:
    result: Array = core.apply_class_map(
        record["scale"], record["sources"], record["weights"], scores
    )
    return result


def log_weights_many(records: Records, scores: Array, owner: Array) -> Array:
    result = np.empty(scores.shape)
    order = grouped_order(owner, records.count)
    for rows in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        result[rows] = log_weights(records[owner[rows[0]]], scores[rows])
    return result


def log_weights_sql(record: Record, query: Query, scores: list[str]) -> list[str]:
    _, _, bend, slope = record["scale"]
    classes = len(scores)
    gaps = [query.let(f"{gap} / {number(bend)}") for gap in _gaps_sql(record, query, scores)]
    bent = [query.let(f"{number(-slope * bend)} * {asinh(gap)}") for gap in gaps]
    mean = query.let(f"{total(bent)} / {number(classes)}")
    norm = query.let(f"SQRT({total(list(map(query.exp, bent)))})")
    levels = [f"({value} - {mean})" for value in bent]
    roots = [f"{query.let(query.exp(f'{value} / 2'))} / {norm}" for value in bent]

    def log_weight(c: int, sources: Array, weights: Array) -> str:
        features = [levels[j] for j in sources] + [roots[j] for j in sources]
        terms = [f"{number(w)} * {x}" for w, x in zip(weights[1:], features, strict=True)]
        return total([levels[c], number(weights[0]), *terms])

    sources = record["sources"].astype(np.intp).reshape(classes, -1)
    weights = record["weights"].reshape(classes, -1)
    return list(map(log_weight, range(classes), sources, weights, strict=True))


def _gaps_sql(record: Record, query: Query, scores: list[str]) -> list[str]:
    is_probability, limit = record["scale"][0], number(record["scale"][1])
    scores = list(map(query.let, scores))
    top = _greatest_sql(query, scores)
    if is_probability:
        top_log, *logs = [f"LN({case([(f'{p} < {limit}', limit)], p)})" for p in [top, *scores]]
        return [f"({top_log} - {log})" for log in logs]
    return [case([(f"{top} - {z} > {limit}", limit)], f"{top} - {z}") for z in scores]


def _greatest_sql(query: Query, names: list[str]) -> str:
    """Engines disagree on the name of this function."""
    if len(names) > _MOST_COMPARED:
        groups = [names[i : i + _MOST_COMPARED] for i in range(0, len(names), _MOST_COMPARED)]
        return _greatest_sql(query, [_greatest_sql(query, group) for group in groups])
    branches = [
        (" AND ".join(f"{name} >= {later}" for later in names[i + 1 :]), name)
        for i, name in enumerate(names[:-1])
    ]
    return query.let(case(branches, names[-1]))


def check(records: Records, classes: int) -> None:
    sources = records.sizes("sources")
    expect((sources > 0) & (sources % classes == 0), "'sources' has the wrong length")
    records.expect_sizes(scale=4, weights=classes + 2 * sources)
    records.expect_integers("sources", 0, classes - 1)
    is_probability, limit, bend, slope = records.values("scale").reshape(-1, 4).T
    has_limit = np.where(is_probability, limit > 0, limit >= 0)
    expect(has_limit & (bend > 0) & (slope > 0), "the scale is invalid")


def describe(record: Record, classes: int) -> Paragraphs:
    is_probability, _, bend, slope = record["scale"]
    rivals = len(record["sources"]) // classes - 1
    return [
        f"The {'log-probabilities' if is_probability else 'logits'} of {classes} classes get a "
        f"temperature of {1 / slope:.3g}, and gaps beyond about {bend:.3g} behind the greatest are "
        "compressed. Each class is then corrected by its own score"
        + (f" and those of {rivals} others." if rivals else ".")
    ]
