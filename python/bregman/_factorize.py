"""Turns a column of labels, keys or categories into integer codes."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._checks import Array


def as_column(values: Any) -> Array:
    """Any one-dimensional container as a NumPy array, with None for what it calls missing."""
    if isinstance(values, np.ndarray):
        return values
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        array = np.asarray(values)
        # NumPy would turn a list of text and numbers, or of text and NaN, into text alone.
        mixed = array.dtype.kind == "U" and array.ndim == 1 and set(map(type, values)) != {str}
        return np.array(values, dtype=object) if mixed else array
    zoned = getattr(series.dtype, "time_zone", None)
    if not zoned and not series.null_count():
        return series.to_numpy()
    # Filling an object array keeps integers exact, which a conversion to floats would not.
    column = np.full(len(series), None, dtype=object)
    column[~series.is_null().to_numpy()] = series.drop_nulls().to_list()
    return column


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it equals, and any missing value as None."""
    if isinstance(value, np.datetime64 | np.timedelta64) and "ns" in value.dtype.name:
        value = value.astype(value.dtype.name.replace("ns", "us"))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    return value if value is not None and (value == value) is True else None


def factorize(column: Array) -> tuple[Array, list[Hashable]]:
    """Each row's code, and the distinct values: sorted if they can be, with None for missing last."""
    if column.dtype.kind in "OT":
        return _factorize_objects(column.tolist())
    codes, distinct = factorize_typed(column)
    quick = distinct.dtype.kind in "iubUS"
    return codes, distinct.tolist() if quick else [plain(value) for value in distinct]


def factorize_typed(column: Array) -> tuple[Array, Array]:
    if column.dtype.kind in "iub" and len(column) and int(column.max()) < 2**62:
        low = int(column.min())
        if int(column.max()) - low <= len(column):  # small integers need no sort
            shifted = column.astype(np.int64, copy=False) - low
            present = np.bincount(shifted) > 0
            codes = shifted if present.all() else (np.cumsum(present) - 1)[shifted]
            return codes, (np.flatnonzero(present) + low).astype(column.dtype)
    # Rows often arrive in runs of one key, and then only each run's first needs sorting.
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]][: len(column)])
    distinct, codes = np.unique(column[starts], return_inverse=True)
    return np.repeat(codes, np.diff(starts, append=len(column))), distinct


def _factorize_objects(values: list[Any]) -> tuple[Array, list[Hashable]]:
    try:
        seen = {value: plain(value) for value in dict.fromkeys(values)}
    except TypeError as error:
        raise ValueError(f"Labels, keys and categories must be single values: {error}") from error
    distinct = [value for value in dict.fromkeys(seen.values()) if value is not None]
    try:
        distinct = sorted(distinct)
    except TypeError:
        distinct = sorted(distinct, key=repr)
    distinct += [None] * (None in seen.values())
    position = {value: code for code, value in enumerate(distinct)}
    code_of = {value: position[cleaned] for value, cleaned in seen.items()}
    return np.fromiter(map(code_of.__getitem__, values), np.int64, len(values)), distinct
