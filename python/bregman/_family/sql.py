"""The SQL form of each family: from scores to a prediction."""

from functools import singledispatch
from typing import Any

import numpy as np

from .._data.labels import class_position
from .._data.sql.query import Query
from .._data.sql.text import asinh, curve, number, total
from .._engine.checks import Array
from .amounts import Amounts
from .classes import Classes
from .link import PROBABILITY_FLOOR, TAIL_SHARE, Link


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
    write = _tailed_log_odds if family.uses_tails(len(scores)) else _log_odds
    log_odds = [write(query, link, score) for link, score in zip(links, scores, strict=True)]
    if family.coupling == "one_vs_rest" and len(scores) > 1:
        return list(map(query.log_sigmoid, log_odds))
    return log_odds


def _log_odds(query: Query, link: Link, score: str) -> str:
    if link.is_sigmoid:
        return score
    if link.scale == "log_odds":
        return curve(query.let(score), link.knots, link.values, True)
    p = query.let(curve(query.let(score), *_floored(link), False))
    return f"LN({p} / (1 - {p}))"


def _tailed_log_odds(query: Query, link: Link, score: str) -> str:
    tail = query.let(asinh(score))
    p, share = query.let(curve(score, link.knots, link.values, False)), number(TAIL_SHARE)
    event = f"{p} + {share} * {query.sigmoid(tail)}"
    other = f"1 - {p} + {share} * {query.sigmoid(f'(-{tail})')}"
    return f"LN(({event}) / ({other}))"


def _one_vs_each(query: Query, link: Link, scores: list[str]) -> list[str]:
    """There is a chance for each pair of classes, which are too many to have names."""
    knots, values = (link.knots, link.values) if link.scale == "log_odds" else _floored(link)

    def chance(first: str, second: str) -> str:
        value = curve(f"({first} - {second})", knots, values, link.scale == "log_odds")
        return f"(1 / (1 + {query.exp(f'-({value})')}))" if link.scale == "log_odds" else value

    def log_weight(c: str) -> str:
        ratios = [f"{chance(s, c)} / {chance(c, s)}" if s != c else number(1) for s in scores]
        return f"-LN({total(ratios)})"

    return list(map(log_weight, scores))


def _floored(link: Link) -> tuple[Array, Array]:
    """A curve of probabilities, kept from 0 and 1 by knots where it crosses the floors."""
    limits = np.array([PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR])
    knots = np.unique(np.r_[link.knots, link.inverse(limits)])
    values = link(knots).clip(*limits)
    rising = np.flatnonzero(np.diff(values))
    kept = slice(rising[0], rising[-1] + 2) if len(rising) else slice(1)
    return knots[kept], values[kept]
