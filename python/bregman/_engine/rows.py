"""Rules for the rows of any input: how they pair up, and that they are not dates."""

import datetime
import sys
from itertools import combinations
from typing import Any

import numpy as np

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def check_same_order(**inputs: Any) -> None:
    """Refuses pandas inputs that have the same index in different orders.

    Rows pair by position, whereas pandas would pair these by label, so either could be meant.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    indexes = [
        (name, column.index)
        for name, given in inputs.items()
        if given is not None and type(given) is not np.ndarray
        for column in _columns_of(given, pandas)
        if isinstance(column, pandas.Series | pandas.DataFrame)
    ]
    if len(indexes) < 2:
        return
    for (name, index), (other_name, other) in combinations(indexes, 2):
        if _is_reordering(index, other):
            raise ValueError(
                f"{name} and {other_name} have the same index in different orders, but rows pair "
                "by position. Put them in one order, as sort_index() does, or pass an array."
            )


def _columns_of(given: Any, pandas: Any) -> Any:
    is_list = isinstance(given, list | tuple) and len(given) > 0
    return given if is_list and isinstance(given[0], pandas.Series) else [given]


def _is_reordering(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    codes, _ = index.append(other).factorize(use_na_sentinel=False)
    first, second = np.split(codes, 2)
    same_labels = np.array_equal(np.bincount(first), np.bincount(second))
    return same_labels and not np.array_equal(first, second)


def refuse_times(name: str, array: Any) -> None:
    """For an array about to become floats: a time's number would depend on its unit."""
    objects = array.dtype.kind == "O" and set(map(type, array.flat))
    if array.dtype.kind in "Mm" or (objects and any(issubclass(kind, _TIMES) for kind in objects)):
        raise ValueError(
            f"{name} holds dates or times. Derive a number from them, such as an age in days."
        )
