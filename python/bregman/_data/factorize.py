"""Turns a column of labels, keys or categories into integer codes."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array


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


def _in_microseconds(times: Any) -> Any:
    """Python's own times go no finer, and NumPy would turn nanoseconds into integers."""
    nanoseconds = times.dtype.kind in "Mm" and "[ns]" in times.dtype.name
    return times.astype(times.dtype.name.replace("[ns]", "[us]")) if nanoseconds else times


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it equals, and any missing value as None."""
    if isinstance(value, np.generic):
        value = _in_microseconds(value).item()
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    return value if value is not None and (value == value) is True else None


def factorize(values: Any) -> tuple[Array, list[Any]]:
    """Each row's code, and the distinct values: sorted if they can be, then None for missing."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        return _factorize_series(series)
    column = as_column(values)
    if column.dtype.kind in "OT":
        return _factorize_objects(column.tolist())
    codes, distinct = factorize_typed(_in_microseconds(column))
    quick = distinct.dtype.kind in "iubUS"
    return codes, distinct.tolist() if quick else [plain(value) for value in distinct]


def factorize_typed(column: Array) -> tuple[Array, Array]:
    # Rows often arrive in runs of one key, and then only each run's first needs a code.
    changes = column[1:] != column[:-1]
    if 8 * np.count_nonzero(changes) < len(column) - 1:
        starts = np.r_[0, np.flatnonzero(changes) + 1]
        codes, distinct = factorize_typed(column[starts])
        return np.repeat(codes, np.diff(starts, append=len(column))), distinct
    if column.dtype.kind in "iub" and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low <= len(column) and high < 2**62:  # close integers need no sort
            shifted = column.astype(np.int64, copy=False)
            shifted = shifted - low if low else shifted
            present = np.zeros(high - low + 1, dtype=bool)
            present[shifted] = True
            codes = shifted if present.all() else (np.cumsum(present) - 1)[shifted]
            return codes, (np.flatnonzero(present) + low).astype(column.dtype)
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, distinct


def _factorize_series(series: nw.Series[Any]) -> tuple[Array, list[Hashable]]:
    """The table's own library hashes the cells, so that only distinct ones reach Python."""
    native = series.to_native()
    if series.implementation.is_pandas_like():
        try:
            codes, found = native.factorize()
        except TypeError:  # narwhals calls a column of objects text by its first few cells
            return _factorize_objects(native.tolist())
        values = found.tolist()
    elif series.implementation.is_pyarrow():
        encoded = native.dictionary_encode().combine_chunks()
        codes = encoded.indices.cast("int64").fill_null(-1).to_numpy()
        values = encoded.dictionary.to_pylist()
    else:
        text = series.cast(nw.String)
        values = text.unique().to_list()
        codes = text.replace_strict(values, range(len(values)), return_dtype=nw.Int64).to_numpy()
    codes, used = factorize_typed(codes)
    values.append(None)  # for the code -1
    order, distinct = _factorize_objects([values[code] for code in used.tolist()])
    return order[codes], distinct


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
