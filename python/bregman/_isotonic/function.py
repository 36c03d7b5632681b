"""Isotonic regression as a function. It needs NumPy alone, so it is quick to import."""

import math
from typing import Any

from numpy.typing import ArrayLike

from .._engine.checks import Array, as_vector, as_weights, check_flag, check_number
from .._engine.native import core


def isotonic_settings(
    min_slope: Any, max_slope: Any, y_min: Any, y_max: Any, increasing: bool | str
) -> dict[str, Any]:
    return {
        "min_slope": check_number("min_slope", min_slope, 0, 1e300),
        "max_slope": math.inf if max_slope is None else check_number("max_slope", max_slope, 0),
        "y_min": -math.inf if y_min is None else check_number("y_min", y_min),
        "y_max": math.inf if y_max is None else check_number("y_max", y_max),
        "direction": {True: "increasing", False: "decreasing", "auto": "auto"}[increasing],
    }


def isotonic_regression(
    y: ArrayLike,
    *,
    x: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    min_slope: float = 0.0,
    max_slope: float = math.inf,
    y_min: float | None = None,
    y_max: float | None = None,
    increasing: bool = True,
) -> Array:
    """The monotone sequence closest to `y` in weighted least squares, under slope bounds.

    It minimises ``sum(w * (f - y)**2)`` subject to
    ``min_slope * diff(x) <= diff(f) <= max_slope * diff(x)`` and ``y_min <= f <= y_max``. The
    result is exact. It takes O(n) time without `max_slope`, and O(n log n) with it.

    Parameters
    ----------
    y : array of shape (n,)
    x : array of shape (n,), optional
        Sorted positions, by default 0, 1, ... Equal positions get equal values.
    sample_weight : array of shape (n,), optional
        A row of weight zero has no influence, and gets the interpolated value.
    min_slope, max_slope : float
        Bounds on the size of the slope, whichever its direction.
    y_min, y_max : float, optional
    increasing : bool

    Returns
    -------
    array of shape (n,)
        Of float32 if `y` is, and otherwise of float64.
    """
    targets = as_vector("y", y)
    rows = len(targets)
    fit: Array = core.isotonic_sorted(
        targets,
        None if x is None else as_vector("x", x, rows),
        as_weights(sample_weight, rows),
        isotonic_settings(min_slope, max_slope, y_min, y_max, check_flag("increasing", increasing)),
    )
    return fit.astype(targets.dtype, copy=False)
