"""The lists of numbers in a saved record."""

import base64
from typing import Any

import numpy as np

from .._data.codec import decode, encode_floats
from .._engine.checks import Array
from .._engine.records import expect

_LONGEST_READABLE = 1000  # numbers in a list that is written in decimals
# No prediction reads these.
_MAY_BE_INFINITE = ("C", "band", "history", "lower_bound", "trace")


def write_numbers(values: Array) -> Any:
    if len(values) > _LONGEST_READABLE:
        return packed(values)
    return encode_floats(values.astype(np.float64))


def packed(values: Array) -> str:
    """For long lists and batches, since decimals are slow to write and to read."""
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def read_numbers(name: str, data: Any) -> Array:
    if isinstance(data, str):
        values = np.frombuffer(base64.b64decode(data, validate=True), "<f8").astype(np.float64)
    else:
        values = np.fromiter(decode(data), np.float64)
    expect(name in _MAY_BE_INFINITE or np.isfinite(values), f"'{name}' is not finite")
    return values
