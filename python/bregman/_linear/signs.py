"""The `monotonic_cst` parameter."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._data.schema import Schema
from .._engine.checks import Array, is_collection
from .names import Names, Position


def variable_signs(schema: Schema, monotonic_cst: Any) -> Array:
    """-1, 0 or 1 for each variable, from one for each or from a mapping of some of them."""
    signs = np.zeros(schema.count, dtype=np.int64)
    if monotonic_cst is None:
        return signs
    names = Names(schema)
    for entry, sign in _pairs(monotonic_cst, schema.count):
        if not isinstance(sign, Real) or isinstance(sign, bool) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must give -1, 0 or 1, not {sign!r} for {entry!r}.")
        signs[names.position("monotonic_cst", entry)] = float(sign)
    return signs


def column_signs(schema: Schema, monotonic_cst: Any) -> Array | None:
    """The same for each encoded column, or None if all are free."""
    if monotonic_cst is None:
        return None
    signs = variable_signs(schema, monotonic_cst)
    return schema.signs(signs) if signs.any() else None


def _pairs(given: Any, variables: int) -> list[tuple[Any, Any]]:
    # A pandas Series is a mapping too, unless its index merely counts.
    labelled = hasattr(given, "items") and any(isinstance(label, str) for label, _ in given.items())
    if isinstance(given, Mapping) or labelled:
        return list(given.items())
    if not is_collection(given) or len(signs := list(given)) != variables:
        raise ValueError(
            f"monotonic_cst must be a dict, or have a sign for each of the {variables} columns, "
            f"not {given!r}."
        )
    return [(Position(j), sign) for j, sign in enumerate(signs)]
