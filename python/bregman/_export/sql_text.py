"""Pieces of SQL that SQLite and DuckDB read alike."""

import math
import sys
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from .._engine.checks import Array

_WIDEST = 24  # branches of a CASE, or terms of a sum: engines limit how deep expressions nest


def number(value: float) -> str:
    """With an exponent, a literal is a double in every engine, and never a decimal."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def identifier(name: str) -> str:
    return _quoted(name, '"')


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return f"({value})"
    if isinstance(value, Real) and math.isfinite(value):
        return number(float(value))
    return _quoted(str(value), "'")


def total(terms: Sequence[str]) -> str:
    if len(terms) > _WIDEST:
        terms = [total(terms[i : i + _WIDEST]) for i in range(0, len(terms), _WIDEST)]
        return total(terms)
    return f"({' + '.join(terms)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str, subject: str = "") -> str:
    whens = "".join(f" WHEN {when} THEN {then}" for when, then in branches)
    return f"CASE{subject and ' '}{subject}{whens} ELSE {otherwise} END" if branches else otherwise


def is_finite(value: str) -> str:
    """Not true for NULL, nor for NaN, which DuckDB takes to be greater than every number."""
    return f"(ABS({value}) <= {number(sys.float_info.max)})"


def clamp(name: str, low: float, high: float) -> str:
    return case(
        [(f"{name} < {number(low)}", number(low)), (f"{name} > {number(high)}", number(high))], name
    )


def curve(name: str, knots: Array, values: Array, extrapolate: bool) -> str:
    """A piecewise-linear function of `name`, as a search tree of CASE expressions."""

    def pieces(first: int, end: int) -> str:
        if end - first == 1:
            (x0, x1), (y0, y1) = knots[first : end + 1], values[first : end + 1]
            rise = f" + ({name} - {number(x0)}) / {number(x1 - x0)} * {number(y1 - y0)}"
            return number(y0) + (rise if y1 != y0 else "")
        cuts = np.unique(np.linspace(first, end, _WIDEST + 1).astype(int)).tolist()
        branches = [(f"{name} < {number(knots[b])}", pieces(a, b)) for a, b in pairwise(cuts[:-1])]
        return case(branches, pieces(cuts[-2], end))

    inside = pieces(0, len(knots) - 1) if len(knots) > 1 else number(values[0])
    if extrapolate:
        return case([(f"{name} IS NULL", "NULL")], inside)
    ends = [
        (f"{name} <= {number(knots[0])}", number(values[0])),
        (f"{name} >= {number(knots[-1])}", number(values[-1])),
    ]
    return case([(f"{name} IS NULL", "NULL"), *ends], inside)


class Steps:
    """Builds one scalar subquery from steps, each of which names values for the next."""

    def __init__(self, taken: Sequence[str]) -> None:
        self._prefix = "v"  # no name may shadow one of the user's columns
        while any(name.lower().startswith(self._prefix) for name in taken):
            self._prefix += "_"
        self._source, self._count = "", 0

    def let(self, expressions: Sequence[str]) -> list[str]:
        """Evaluates these once. Only the names returned can be used in the next step."""
        self._count += 1
        step = f"{self._prefix}{self._count}"
        names = [f"{step}_{i}" for i in range(len(expressions))]
        listed = ", ".join(map("{} AS {}".format, expressions, names))
        # A LIMIT with an OFFSET stops SQLite from copying each expression into all of its uses.
        barrier = " LIMIT 1 OFFSET 0" if self._source else ""
        self._source = f" FROM (SELECT {listed}{self._source}{barrier}) AS {step}"
        return names

    def result(self, expression: str) -> str:
        return f"(SELECT {expression}{self._source})"
