"""The keys that say which segment each row belongs to."""

import datetime
from collections.abc import Hashable, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._checks import Array, check_rows
from ._factorize import as_column, factorize, factorize_typed, plain


def _columns(keys: Any) -> list[Array]:
    if nw.dependencies.is_into_dataframe(keys):
        return [
            as_column(series) for series in nw.from_native(keys, eager_only=True).iter_columns()
        ]
    if isinstance(keys, list | tuple) and keys:
        if isinstance(keys[0], tuple):
            return [as_column(list(column)) for column in zip(*keys, strict=True)]
        if hasattr(keys[0], "__len__") and not isinstance(keys[0], str | bytes):
            return [as_column(column) for column in keys]
    array = as_column(keys)
    return list(array.T) if array.ndim == 2 else [array]


def encode_keys(name: str, keys: Any, rows: int) -> tuple[Array, list[Hashable]]:
    """Each row's code, and the distinct keys. Keys in several columns are tuples."""
    columns = _columns(keys)
    if not columns or any(column.ndim != 1 for column in columns):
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
    if nw.dependencies.is_into_dataframe(X) and isinstance(names, list | tuple):
        frame = nw.from_native(X, eager_only=True)
        if names and all(isinstance(name, str) and name in frame.columns for name in names):
            return frame.drop(*names).to_native(), frame.select(*names).to_native()
    if isinstance(by, str):
        raise ValueError(f"by={by!r} is not the name of a column of X.")
    return X, by
