"""Checks of parameters and of one-dimensional data. Every failure is a ValueError."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .rows import refuse_times
from .weights import shares_as_counts

Array = NDArray[Any]
_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
LARGEST_COUNT = 2**62  # stands for no limit, and leaves the core's integers room to add


def _is_a(value: Any, usual: type, abstract: type) -> bool:
    """A boolean is no number here. The usual type is tried first, since abstract ones are slow."""
    return type(value) is usual or (isinstance(value, abstract) and not isinstance(value, bool))


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not _is_a(value, float, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any, low: int) -> int:
    if not _is_a(value, int, Integral) or int(value) < low:
        raise ValueError(f"{name} must be an integer of at least {low}, not {value!r}.")
    return min(int(value), LARGEST_COUNT)


def check_choice(name: str, value: Any, *choices: str | bool | None) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    for choice in choices:
        if type(value) is type(choice) and value == choice:
            return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    return bool(check_choice(name, value, True, False))


def is_auto(name: str, value: Any) -> bool:
    """For a parameter whose only text value is "auto"."""
    return isinstance(value, str) and bool(check_choice(name, value, "auto"))


def is_collection(given: Any) -> bool:
    return np.iterable(given) and not isinstance(given, str)


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def as_floats(name: str, values: Any) -> Array:
    """An array of float32 or float64, without a copy where it is one already."""
    if type(values) is np.ndarray and values.dtype in _FLOATS:
        return values
    if values is None:
        raise ValueError(f"This requires {name} to be passed, but the target {name} is None.")
    if hasattr(values, "tocsr"):
        raise ValueError(f"{name} must be a dense array, not a sparse matrix.")
    if type(getattr(values, "dtype", None)).__name__ in ("Int128", "UInt128"):
        values = values.cast(float)  # polars cannot give these to NumPy
    array = _as_array(name, values)
    if array.dtype not in _FLOATS and array.dtype.kind != "c":
        refuse_times(name, array)
        array = _as_array(name, array, np.float64)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def _as_array(name: str, values: Any, dtype: Any = None) -> Array:
    try:
        return np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers, and no missing value: {error}") from error


def as_vector(name: str, values: Any, rows: int | None = None) -> Array:
    """One number for each row. A single column will do. The solvers reject NaN themselves."""
    array = as_floats(name, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array or 2d array with 1 feature, not of shape {array.shape}."
        )
    check_rows(name, len(array), rows)
    return array


def check_rows(name: str, found: int, rows: int | None) -> None:
    if rows is not None and found != rows:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"{name} has {found}, where {rows} were expected."
        )


def check_finite(name: str, values: Array) -> Array:
    if np.count_nonzero(np.isfinite(values)) < values.size:  # on few values, quicker than all()
        raise ValueError(f"Input {name} contains NaN or infinity.")
    return values


def as_given_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        return np.full(rows, float(sample_weight))
    return as_vector("sample_weight", sample_weight, rows)


def as_weights(sample_weight: Any, rows: int, segment: Array | None = None) -> Array | None:
    """Weights as counts of rows. `segment` numbers the model that each row belongs to."""
    weights = as_given_weights(sample_weight, rows)
    return None if weights is None else shares_as_counts(weights, segment)
