"""Values to and from JSON. Only the types listed here can be built, so loading runs no code."""

import datetime
import math
import re
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from sklearn.base import BaseEstimator

from .._data.factorize import plain
from .._data.schema import Schema
from .._data.variable import Variable
from .._family.link import Link
from .._subset.selection import Selection


@dataclass(frozen=True)
class Unsaved:
    """Stands for a parameter that was code, such as a scorer. Set it again before refitting."""

    description: str


_STRUCTS: dict[str, Any] = {t.__name__: t for t in (Link, Schema, Variable, Selection, Unsaved)}
_FROM_TEXT: dict[str, Any] = {
    "float": float,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "Decimal": Decimal,
    "UUID": UUID,
    "bytes": bytes.fromhex,
}
# Text is at most 9999 characters wide, so that a short file cannot ask for much memory.
_DTYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|[US][1-9]\d{0,3}|O|[Mm]8\[\w{1,2}\])")


def encode(value: Any) -> Any:
    """JSON's own types stand for themselves. Any other is an object with a "type"."""
    if isinstance(value, np.generic):
        value = value.item() if value.dtype.kind == "f" else plain(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "text": repr(value)}
    if isinstance(value, list | range):
        kinds = set(map(type, value))
        simple = kinds <= {int, str} or (kinds == {float} and math.isfinite(sum(value)))
        return list(value if simple else map(encode, value))
    if isinstance(value, set | frozenset):
        return encode(sorted(value, key=repr))
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":
        value = value.astype(object)
    if isinstance(value, np.ndarray) and value.ndim == 1 and _DTYPE.fullmatch(value.dtype.str):
        items = (value.astype(np.int64) if value.dtype.kind in "Mm" else value).tolist()
        return {"type": "array", "dtype": value.dtype.str, "items": encode(items)}
    if isinstance(value, tuple):
        return {"type": "tuple", "items": encode(list(value))}
    if isinstance(value, dict):
        return {"type": "dict", "keys": encode(list(value)), "values": encode(list(value.values()))}
    if type(value) in _STRUCTS.values():
        content = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, **content}
    if isinstance(value, datetime.timedelta):
        return {"type": "timedelta", "microseconds": value // datetime.timedelta(microseconds=1)}
    for kind in (datetime.datetime, datetime.date, datetime.time, Decimal, UUID, bytes):
        if isinstance(value, kind):
            return {
                "type": kind.__name__,
                "text": value.hex() if isinstance(value, bytes) else str(value),
            }
    raise ValueError(
        f"A value of type {type(value).__name__} cannot be saved: {value!r}. Use text or numbers."
    )


def encode_parameter(value: Any) -> Any:
    """No prediction depends on a parameter that is code, so a description can stand for it."""
    if hasattr(value, "to_list"):  # a Series or an Index
        value = value.to_list()
    try:
        return encode(value)
    except ValueError:
        return encode(Unsaved(repr(value)[:200]))


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(decode, data)) if set(map(type, data)) & {dict, list} else data
    if not isinstance(data, dict):
        return data
    kind = data["type"]
    if kind in _FROM_TEXT:
        return _FROM_TEXT[kind](data["text"])
    if kind == "array":
        return _decode_array(data["dtype"], data["items"])
    if kind == "tuple":
        return tuple(decode(data["items"]))
    if kind == "dict":
        return dict(zip(decode(data["keys"]), decode(data["values"]), strict=True))
    if kind == "timedelta":
        return datetime.timedelta(microseconds=data["microseconds"])
    return _STRUCTS[kind](**{name: decode(item) for name, item in data.items() if name != "type"})


def _decode_array(dtype: str, items: list[Any]) -> Any:
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"an array cannot have the dtype {dtype!r}")
    if np.dtype(dtype).kind in "Mm":
        return np.fromiter(items, np.int64).astype(dtype)
    return np.fromiter(decode(items), dtype)


def same_value(first: Any, second: Any) -> bool:
    """Equality for contexts and estimators, whose arrays defeat ``==``."""
    if isinstance(first, BaseEstimator):
        return type(first) is type(second) and same_value(first.get_params(), second.get_params())
    described = [
        {name: encode_parameter(item) for name, item in value.items()} for value in (first, second)
    ]
    return bool(described[0] == described[1])
