"""The SQL form of each family: from scores to a prediction."""

from functools import singledispatch
from typing import Any

from .._data.labels import class_position
from .._data.sql.query import Query
from .._data.sql.text import clamp, curve, total
from .amounts import Amounts
from .classes import Classes
from .link import PROBABILITY_FLOOR, Link


@singledispatch
def prediction_sql(family: Any, query: Query, scores: list[str], label: Any) -> str:
    """The probability of `label`, or the mean."""
    raise NotImplementedError


@prediction_sql.register
def _probability(family: Classes, query: Query, scores: list[str], label: Any) -> str:
    chosen = class_position(family.classes, label)
    return query.softmax(log_weights_sql(family, query, scores), chosen)


@prediction_sql.register
def _mean(family: Amounts, query: Query, scores: list[str], label: Any) -> str:
    (score,) = scores
    if family.link is not None:
        return curve(query.let(score), family.link.knots, family.link.values, False)
    return score if family.mean == "identity" else query.exp(score)


def log_weights_sql(family: Classes, query: Query, scores: list[str]) -> list[str]:
    """`Classes.log_weights`."""
    scores = list(map(query.let, scores))
    if family.coupling == "one_vs_each" and len(scores) > 1:
        return _one_vs_each(query, family.links[0], scores)
    links = family.links * (len(scores) // len(family.links))
    log_odds = [_log_odds(query, link, score) for link, score in zip(links, scores, strict=True)]
    if family.coupling == "one_vs_rest" and len(scores) > 1:
        return list(map(query.log_sigmoid, log_odds))
    return log_odds


def _log_odds(query: Query, link: Link, score: str) -> str:
    if link.is_sigmoid:
        return score
    value = curve(query.let(score), link.knots, link.values, link.scale == "log_odds")
    if link.scale == "log_odds":
        return value
    p = query.let(clamp(query.let(value), PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    return f"LN({p} / (1 - {p}))"


def _one_vs_each(query: Query, link: Link, scores: list[str]) -> list[str]:
    def log_chance(first: str, second: str) -> str:
        return query.let(query.log_sigmoid(_log_odds(query, link, f"{first} - {second}")))

    def log_weight(c: str) -> str:
        ratios = [query.exp(f"{log_chance(s, c)} - {log_chance(c, s)}") for s in scores]
        return f"-LN({total(ratios)})"

    return list(map(log_weight, scores))
