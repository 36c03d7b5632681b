"""Turns a column of labels, keys or categories into integer codes."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array
from .frames import without_views
from .matching import EXACT_INTEGERS, in_microseconds, in_order, plain, unify

# With fewer rows, or shorter runs on average, finding the runs costs more than it saves.
_LEAST_ROWS_FOR_RUNS, _LEAST_RUN = 256, 8


def as_series(values: Any) -> nw.Series[Any] | None:
    """A column of a table's library, which includes pandas' indexes and arrays, and Arrow's."""
    if isinstance(values, np.ndarray | list | tuple):
        return None
    pandas, arrow = nw.dependencies.get_pandas(), nw.dependencies.get_pyarrow()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values.to_flat_index() if hasattr(values, "levels") else values)
    elif arrow and isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    series = nw.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def holds_numpy_numbers(column: Any) -> bool:
    """Whether this is the commonest kind of column: one of NumPy's, inside pandas."""
    dtype = getattr(column, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub" and hasattr(column, "to_numpy")


def is_categorical(values: Any) -> bool:
    series = None if holds_numpy_numbers(values) else as_series(values)
    return series is not None and series.dtype in (nw.Categorical, nw.Enum)


def as_column(values: Any) -> Array:
    """Any one-dimensional container as a NumPy array, with None or NaN for a missing cell."""
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data.astype(object))
    if isinstance(values, np.ndarray):
        return values
    if holds_numpy_numbers(values):  # wrapping it would cost more than a small fit
        return np.asarray(values.to_numpy())
    series = as_series(values)
    if series is None:
        return _from_sequence(values)
    zoned = getattr(series.dtype, "time_zone", None)
    wide = series.dtype in (nw.Int128, nw.UInt128)
    if not zoned and not wide and not series.null_count():
        return series.to_numpy()
    # Filling an object array keeps integers exact, which a conversion to floats would not.
    column = np.full(len(series), None, dtype=object)
    present = series.drop_nulls().to_list()
    column[~series.is_null().to_numpy()] = np.fromiter(present, object, len(present))
    return column


def _from_sequence(values: Any) -> Array:
    """NumPy would turn numbers among text into text, and round long integers among floats."""
    array = np.asarray(values)
    mixed = array.dtype.kind == "U" and array.ndim > 0
    rounded = array.dtype.kind == "f" and bool((np.abs(array) >= EXACT_INTEGERS).any())
    if not mixed and not rounded:
        return array
    objects = np.array(values, dtype=object)
    return array if set(map(type, objects.flat)) in ({str}, {float}) else objects


def factorize(values: Any) -> tuple[Array, list[Any]]:
    """Each row's code, and the distinct values: sorted if they can be, then None for missing."""
    series = _outside_pandas(as_series(values))
    if series is not None and series.dtype in (nw.String, nw.Categorical, nw.Enum):
        return _factorize_series(series)
    if series is not None and getattr(series.dtype, "time_zone", None):
        return _factorize_instants(series)
    column = as_column(values if series is None else series)
    if column.dtype.kind in "OT":
        return _factorize_objects(column.tolist())
    codes, distinct = factorize_typed(_as_python_times(column))
    quick = distinct.dtype.kind in "iubUS"
    return codes, distinct.tolist() if quick else [plain(value) for value in distinct]


def _outside_pandas(series: nw.Series[Any] | None) -> nw.Series[Any] | None:
    """pandas cannot factorize every Arrow type that it can hold."""
    native = None if series is None else series.to_native()
    if native is None or not hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        return series
    return as_series(without_views(native.array.__arrow_array__()))


def _as_python_times(column: Array) -> Array:
    rounded: Array = in_microseconds(column)
    lossy = rounded is not column and not np.array_equal(rounded, column, equal_nan=True)
    if lossy and len(np.unique(rounded)) < len(np.unique(column)):
        raise ValueError("Times that are labels or keys must differ by at least a microsecond.")
    return rounded


def factorize_typed(column: Array) -> tuple[Array, Array]:
    if (starts := _starts_of_runs(column)) is not None:
        codes, distinct = factorize_typed(column[starts])
        return np.repeat(codes, np.diff(starts, append=len(column))), distinct
    if column.dtype.kind in "iub" and len(column):
        low, high = int(column.min()), int(column.max())
        if high - low <= len(column) and high < 2**62:  # close integers need no sort
            shifted = column.astype(np.int64, copy=False)
            shifted = shifted - low if low else shifted
            if high - low <= 1:  # both ends are present, as with the labels of two classes
                return shifted, np.array(sorted({low, high}), column.dtype)
            present = np.zeros(high - low + 1, dtype=bool)
            present[shifted] = True
            codes = shifted if present.all() else (np.cumsum(present) - 1)[shifted]
            return codes, (np.flatnonzero(present) + low).astype(column.dtype)
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, distinct


def _starts_of_runs(column: Array) -> Array | None:
    """Rows often arrive in runs of one key, and then only each run's first needs a code."""
    if len(column) < _LEAST_ROWS_FOR_RUNS:
        return None
    changes = column[1:] != column[:-1]
    if _LEAST_RUN * np.count_nonzero(changes) >= len(column):
        return None
    starts: Array = np.r_[0, np.flatnonzero(changes) + 1]
    return starts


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
        encoded = without_views(native).dictionary_encode().combine_chunks()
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


def _factorize_instants(series: nw.Series[Any]) -> tuple[Array, list[Hashable]]:
    """Times with a zone are told apart as instants, since a clock's reading can repeat."""
    instants = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
    _, firsts, codes = np.unique(_as_python_times(instants), return_index=True, return_inverse=True)
    return codes, list(map(plain, series[firsts].to_list()))


def _factorize_objects(values: list[Any]) -> tuple[Array, list[Hashable]]:
    try:
        seen = dict.fromkeys(values)
    except TypeError as error:
        raise ValueError(f"Labels, keys and categories must be single values: {error}") from error
    if any(getattr(value, "tzinfo", None) for value in seen):
        values = list(map(plain, values))
        seen = dict.fromkeys(values)
    codes, distinct = recode(list(map(plain, seen)))
    code_of = dict(zip(seen, codes.tolist(), strict=True))
    return np.fromiter(map(code_of.__getitem__, values), np.int64, len(values)), distinct


def recode(values: list[Any]) -> tuple[Array, list[Any]]:
    """`factorize` for a list of plain values."""
    distinct = in_order(values)
    position = {value: code for code, value in enumerate(distinct)}
    return np.fromiter(map(position.__getitem__, values), np.int64, len(values)), distinct


def factorize_training(subject: str, values: Any) -> tuple[Array, list[Any]]:
    """`factorize` for labels and keys, with each one's variants merged into its commonest.

    They are handed back to the user, so they keep their spaces and still equal the user's data.
    """
    codes, distinct = factorize(values)
    if not any(issubclass(kind, str) for kind in set(map(type, distinct))):
        return codes, distinct
    levels = unify(subject, distinct, is_categorical(values))
    if levels == distinct:
        return codes, distinct
    altered = [level != value for level, value in zip(levels, distinct, strict=True)]
    commonest: dict[Any, Any] = {None: None}
    for code in np.lexsort((altered, -np.bincount(codes))):
        commonest.setdefault(levels[code], distinct[code])
    merged, distinct = recode([commonest[level] for level in levels])
    return merged[codes], distinct
