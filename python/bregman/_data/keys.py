"""The keys that say which segment each row belongs to."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array, check_rows
from .factorize import as_column, as_series, factorize, factorize_training, factorize_typed
from .frames import as_frame, columns_by_name
from .matching import NO_MATCH, LevelIndex, find_all, meaning, plain

Factorized = tuple[Array, list[Any]]


def _columns(keys: Any) -> list[Any]:
    """A Series stays one, since its own library hashes text fastest."""
    if hasattr(keys, "levels") and hasattr(keys, "to_frame"):  # a MultiIndex
        return [as_series(keys.get_level_values(j).rename(n)) for j, n in enumerate(keys.names)]
    if nw.dependencies.is_into_dataframe(keys):
        return list(nw.from_native(keys, eager_only=True).iter_columns())
    if isinstance(keys, list | tuple) and keys:
        if isinstance(keys[0], tuple):
            return [as_column(list(column)) for column in zip(*keys, strict=True)]
        if hasattr(keys[0], "__len__") and not isinstance(keys[0], str | bytes):
            return list(map(_as_key_column, keys))
    column = _as_key_column(keys)
    return list(column.T) if len(column.shape) == 2 else [column]


def _as_key_column(values: Any) -> Any:
    series = as_series(values)
    return as_column(values) if series is None else series


def _checked_columns(name: str, keys: Any, rows: int) -> list[Any]:
    columns = _columns(keys)
    if not columns or any(len(column.shape) != 1 for column in columns):
        raise ValueError(f"{name} must give a key for each row, in one or several columns.")
    for column in columns:
        check_rows(name, len(column), rows)
    return columns


def _names_of(columns: list[Any]) -> tuple[str, ...] | None:
    labels = [getattr(column, "name", None) for column in columns]
    names = tuple(map(str, labels))
    named = not {None, ""} & set(labels) and len(set(names)) == len(names)
    return names if named else None


def _combined(columns: list[Any], factorize_one: Callable[[Any], Factorized]) -> Factorized:
    codes, distinct = factorize_one(columns[0])
    if len(columns) == 1:
        return codes, distinct
    tuples: list[Any] = [(key,) for key in distinct]
    for column in columns[1:]:
        more_codes, more = factorize_one(column)
        codes, pairs = factorize_typed(codes.astype(np.int64) * len(more) + more_codes)
        tuples = [(*tuples[pair // len(more)], more[pair % len(more)]) for pair in pairs.tolist()]
    return codes, tuples


def learn_keys(name: str, keys: Any, rows: int) -> tuple[Array, KeyIndex]:
    """Each training row's code, and the distinct keys. Keys in several columns are tuples."""
    columns = _checked_columns(name, keys, rows)
    codes, distinct = _combined(columns, lambda column: factorize_training(name, column))
    return codes, KeyIndex(distinct, _names_of(columns))


class KeyIndex:
    """Finds keys among those of a fit: columns by their names, and values as levels are found."""

    def __init__(self, keys: list[Any], names: Sequence[str] | None = None) -> None:
        self.keys, self.names = keys, None if names is None else tuple(names)

    @cached_property
    def width(self) -> int:
        """The number of key columns."""
        widths = {len(key) if isinstance(key, tuple) else 1 for key in self.keys}
        return widths.pop() if len(widths) == 1 else 1

    def _parts(self, key: Any) -> tuple[Any, ...]:
        return key if isinstance(key, tuple) and self.width > 1 else (key,)

    @cached_property
    def levels(self) -> list[LevelIndex]:
        """The distinct values of each column."""
        columns = zip(*map(self._parts, self.keys), strict=True) if self.keys else [()]
        return [LevelIndex(list(dict.fromkeys(map(plain, column)))) for column in columns]

    @cached_property
    def by_codes(self) -> dict[tuple[int, ...], int]:
        """Each key's position, under its parts' positions in `levels`."""
        return {self._codes_of(key): position for position, key in enumerate(self.keys)}

    @cached_property
    def _exact(self) -> dict[Any, int]:
        return {key: position for position, key in enumerate(self.keys)}

    def _codes_of(self, key: Any) -> tuple[int, ...]:
        return tuple(map(LevelIndex.position, self.levels, self._parts(plain(key)), strict=True))

    def position(self, key: Any) -> int:
        """A key's position, or -1."""
        kinds = set(map(type, key)) if type(key) is tuple else {type(key)}
        if kinds <= {int, str} and key in self._exact:  # other types compare loosely
            return self._exact[key]
        if len(self._parts(key)) != self.width:
            return NO_MATCH
        return self.by_codes.get(self._codes_of(key), NO_MATCH)

    def find(self, name: str, keys: Any, rows: int) -> tuple[Array, list[Any], Array]:
        """Each new row's code, the distinct keys given, and the position of each, or -1."""
        columns = self._in_fitted_order(name, _checked_columns(name, keys, rows))
        codes, distinct = _combined(columns, factorize)
        return codes, distinct, find_all(distinct, self._exact, self.position)

    def _in_fitted_order(self, name: str, columns: list[Any]) -> list[Any]:
        given = _names_of(columns)
        if self.names and given and set(self.names) == set(given):
            return [columns[given.index(wanted)] for wanted in self.names]
        if len(columns) != self.width and not (len(columns) == 1 and _holds_tuples(columns[0])):
            raise ValueError(f"{name} has {len(columns)} columns, but had {self.width} in fitting.")
        if self.names and given and self.width > 1 and len(given) > 1:
            raise ValueError(f"{name} has the columns {given}, but had {self.names} in fitting.")
        return columns


def canonical(key: Any) -> Hashable:
    """A form in which one key is the same whichever reader typed it."""
    return meaning(plain(key))


def _holds_tuples(column: Any) -> bool:
    return isinstance(column[0], tuple)


def grouped_order(codes: Array, count: int) -> Array:
    """A stable sort by code. NumPy sorts 16-bit integers in linear time, so this goes by digits."""
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    for shift in range(16, (count - 1).bit_length(), 16):
        order = order[np.argsort((codes[order] >> shift).astype(np.uint16), kind="stable")]
    return order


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
    known = columns_by_name(frame)
    absent = [name for name in names if name not in known]
    if not absent:
        place = {str(label): j for j, label in enumerate(frame.columns)}
        others = [j for name, j in place.items() if name not in names]
        return frame[:, others].to_native(), frame[:, [place[n] for n in names]].to_native()
    if isinstance(by, str) or (len(names) != len(frame) and len(names) <= len(known)):
        raise ValueError(f"by names {absent}, which are not among the columns of X.")
    return X, by
