"""The keys that say which segment each row belongs to."""

import datetime
from collections.abc import Hashable, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array, check_rows
from .factorize import as_column, factorize, factorize_typed, plain
from .schema import as_frame


def _columns(keys: Any) -> list[Any]:
    if nw.dependencies.is_into_dataframe(keys):
        return list(nw.from_native(keys, eager_only=True).iter_columns())
    if isinstance(keys, list | tuple) and keys:
        if isinstance(keys[0], tuple):
            return [list(column) for column in zip(*keys, strict=True)]
        if hasattr(keys[0], "__len__") and not isinstance(keys[0], str | bytes):
            return list(keys)
    column = _as_key_column(keys)
    return list(column.T) if len(column.shape) == 2 else [column]


def _as_key_column(values: Any) -> Any:
    """A Series stays one, since its own library hashes text fastest."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else as_column(values)


def encode_keys(name: str, keys: Any, rows: int) -> tuple[Array, list[Hashable]]:
    """Each row's code, and the distinct keys. Keys in several columns are tuples."""
    columns = list(map(_as_key_column, _columns(keys)))
    if not columns or any(len(column.shape) != 1 for column in columns):
        raise ValueError(f"{name} must give a key for each row, in one or several columns.")
    for column in columns:
        check_rows(name, len(column), rows)
    codes, distinct = factorize(columns[0])
    if len(columns) == 1:
        return codes, distinct
    tuples: list[Any] = [(key,) for key in distinct]
    for column in columns[1:]:
        more_codes, more = factorize(column)
        codes, pairs = factorize_typed(codes * len(more) + more_codes)
        tuples = [(*tuples[pair // len(more)], more[pair % len(more)]) for pair in pairs.tolist()]
    return codes, tuples


def grouped_order(codes: Array, count: int) -> Array:
    """A stable sort by code. NumPy sorts 16-bit integers in linear time, so this goes by digits."""
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    for shift in range(16, (count - 1).bit_length(), 16):
        order = order[np.argsort((codes[order] >> shift).astype(np.uint16), kind="stable")]
    return order


def comparable(key: Any) -> Hashable:
    """The form in which keys are looked up. A date equals its midnight, as in pandas."""
    if type(key) in (int, str):
        return key  # type: ignore[no-any-return]
    if isinstance(key, tuple):
        return tuple(map(comparable, key))
    key = plain(key)
    return datetime.datetime(key.year, key.month, key.day) if type(key) is datetime.date else key


def index_of(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    return {comparable(key): position for position, key in enumerate(keys)}


def positions_of(keys: list[Hashable], index: dict[Hashable, int]) -> Array:
    """Each key's position, or -1."""
    return np.array([index.get(comparable(key), -1) for key in keys], dtype=np.int64)


def split_keys(X: Any, by: Any) -> tuple[Any, Any]:
    """Where `by` names columns of the table X, returns X without them, and those columns."""
    names = [by] if isinstance(by, str) else by
    if not isinstance(names, list | tuple) or not names or not isinstance(names[0], str):
        return X, by
    frame = as_frame(X)
    if frame is None:
        if isinstance(by, str):
            raise ValueError(f"by={by!r} is the name of a column, but X is not a table.")
        return X, by
    known = set(frame.columns)
    absent = [name for name in names if name not in known]
    if not absent:
        return frame.drop(*names).to_native(), frame.select(*names).to_native()
    if isinstance(by, str) or (len(names) != len(frame) and len(names) <= len(known)):
        raise ValueError(f"by names {absent}, which are not among the columns of X.")
    return X, by
