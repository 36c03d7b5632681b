"""Pieces of SQL that every engine reads alike."""

import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..._engine.checks import Array

_WIDEST = 24  # branches of a CASE, or terms of a sum: engines limit how deep expressions nest


def number(value: float) -> str:
    """With an exponent, a literal is never an integer, nor a decimal of limited precision."""
    if not abs(value) <= sys.float_info.max:  # an integer may be too long for NumPy, or any double
        raise ValueError(f"SQL cannot hold the number {value}.")
    text = repr(float(value) + 0.0).removesuffix(".0")
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def total(terms: Sequence[str], one_to_a_line: bool = False) -> str:
    if len(terms) > _WIDEST:
        groups = [terms[i : i + _WIDEST] for i in range(0, len(terms), _WIDEST)]
        return total([total(group, one_to_a_line) for group in groups], one_to_a_line)
    return "(" + ("\n  + " if one_to_a_line else " + ").join(terms) + ")"


def case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """Each branch is a condition, or a value of `subject`, and its result."""
    if not branches:
        return otherwise
    whens = "".join(f" WHEN {when} THEN {then}" for when, then in branches)
    ending = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"CASE{subject and ' '}{subject}{whens}{ending} END"


def clamp(name: str, low: float, high: float) -> str:
    """Keeps NULL, which GREATEST and LEAST would drop in some engines."""
    below, above = f"{name} < {number(low)}", f"{name} > {number(high)}"
    return case([(below, number(low)), (above, number(high))], name)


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


def asinh(name: str) -> str:
    size = f"ABS({name})"
    # Beyond these limits the square would overflow, or underflow, which PostgreSQL refuses.
    extremes = [(f"{size} > 1e100", f"LN({size}) + LN(2e0)"), (f"{size} < 1e-100", size)]
    return f"(SIGN({name}) * {case(extremes, f'LN({size} + SQRT({name} * {name} + 1))')})"
