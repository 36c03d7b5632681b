"""Values to and from JSON. Only the types listed here can be built, so loading runs no code."""

import datetime
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from sklearn.base import BaseEstimator

from .._engine.saved import STRUCTS, savable
from .matching import EXACT_INTEGERS, plain


@savable
@dataclass(frozen=True)
class Unsaved:
    """Stands for a parameter that was code, such as a scorer. Set it again before refitting."""

    description: str


_FROM_TEXT: dict[str, Any] = {
    "float": float,
    "int": int,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "Decimal": Decimal,
    "UUID": UUID,
    "bytes": bytes.fromhex,
}
# Text is at most 9999 characters wide, so that a short file cannot ask for much memory.
_DTYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|[US][1-9]\d{0,3}|O|[Mm]8\[\w{1,2}\])")


def _refuse(value: Any) -> Any:
    raise ValueError(
        f"A value of type {type(value).__name__} cannot be saved: {value!r}. Use text or numbers."
    )


def encode(value: Any, other: Callable[[Any], Any] = _refuse) -> Any:
    """JSON's own types stand for themselves. Any other is an object with a "type".

    A JSON store may write 1.0 as 1 or the reverse, and may round a long integer. So a plain whole
    number is a short integer, and other whole numbers are text. `other` encodes unknown types.
    """

    def each(items: Any) -> list[Any]:
        kinds = set(map(type, items))
        simple = kinds <= {str} or (kinds == {int} and max(map(abs, items)) < EXACT_INTEGERS)
        return list(items) if simple else [encode(item, other) for item in items]

    if isinstance(value, np.generic):
        value = value.item() if value.dtype.kind == "f" else plain(value)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return value if abs(value) < EXACT_INTEGERS else {"type": "int", "text": str(value)}
    if isinstance(value, float):
        is_fraction = math.isfinite(value) and not value.is_integer()
        return value if is_fraction else {"type": "float", "text": repr(value)}
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, set | frozenset):
        return each(sorted(value, key=repr))
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":
        value = value.astype(object)
    if isinstance(value, np.ndarray) and value.ndim == 1 and _DTYPE.fullmatch(value.dtype.str):
        typed = value.astype(np.int64) if value.dtype.kind in "Mm" else value
        items = encode_floats(value) if value.dtype.kind == "f" else each(typed.tolist())
        return {"type": "array", "dtype": value.dtype.str, "items": items}
    if isinstance(value, tuple):
        return {"type": "tuple", "items": each(value)}
    if isinstance(value, dict):
        return {"type": "dict", "keys": each(value), "values": each(value.values())}
    if STRUCTS.get(type(value).__name__) is type(value):
        given = [field.name for field in fields(STRUCTS[type(value).__name__]) if field.init]
        content = {name: encode(getattr(value, name), other) for name in given}
        return {"type": type(value).__name__, **content}
    if isinstance(value, datetime.timedelta):
        microseconds = value // datetime.timedelta(microseconds=1)
        return {"type": "timedelta", "microseconds": encode(microseconds)}
    for kind in (datetime.datetime, datetime.date, datetime.time, Decimal, UUID, bytes):
        if isinstance(value, kind):
            text = value.hex() if isinstance(value, bytes) else str(value)
            return {"type": kind.__name__, "text": text}
    return other(value)


def encode_floats(values: Any) -> list[Any]:
    """For a list that is known to hold floats, and so needs no types for its whole numbers."""
    items: list[Any] = values.tolist()
    for position in np.flatnonzero(~(np.abs(values) < float(EXACT_INTEGERS))).tolist():
        items[position] = encode(items[position])
    return items


def encode_parameter(value: Any) -> Any:
    """No prediction depends on a parameter that is code, so a description can stand for it."""
    labels = getattr(value, "index", ())
    if hasattr(value, "to_dict") and any(isinstance(label, str) for label in labels):
        value = value.to_dict()  # a Series that speaks of columns by name
    elif hasattr(value, "to_list"):  # any other Series, or an Index
        value = value.to_list()
    try:
        return encode(value)
    except ValueError:
        return encode(Unsaved(repr(value)[:200]))


def _unknown(data: dict[str, Any]) -> Any:
    raise ValueError(f"the type {data['type']!r} is unknown")


def decode(data: Any, other: Callable[[dict[str, Any]], Any] = _unknown) -> Any:
    if isinstance(data, list):
        nested = set(map(type, data)) & {dict, list}
        return [decode(item, other) for item in data] if nested else data
    if not isinstance(data, dict):
        return data
    kind = data["type"]
    if kind in _FROM_TEXT:
        return _FROM_TEXT[kind](data["text"])
    if kind == "array":
        return _decode_array(data["dtype"], decode(data["items"]))
    if kind == "tuple":
        return tuple(decode(data["items"], other))
    if kind == "dict":
        return dict(zip(decode(data["keys"]), decode(data["values"], other), strict=True))
    if kind == "timedelta":
        return datetime.timedelta(microseconds=decode(data["microseconds"]))
    if kind not in STRUCTS:
        return other(data)
    content = {name: decode(item, other) for name, item in data.items() if name != "type"}
    return STRUCTS[kind](**content)


def _decode_array(dtype: str, items: list[Any]) -> Any:
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"an array cannot have the dtype {dtype!r}")
    if np.dtype(dtype).kind in "Mm":
        return np.fromiter(items, np.int64).astype(dtype)
    return np.fromiter(items, dtype)


def same_value(first: Any, second: Any) -> bool:
    """Equality for contexts and estimators, whose arrays defeat ``==``."""
    if isinstance(first, BaseEstimator):
        return type(first) is type(second) and same_value(first.get_params(), second.get_params())
    described = [
        {name: encode_parameter(item) for name, item in value.items()} for value in (first, second)
    ]
    return bool(described[0] == described[1])
