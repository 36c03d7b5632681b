"""Isotonic regression as a function. It needs NumPy alone, so it is quick to import."""

import math
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike

from .._engine.checks import Array, as_given_weights, as_vector, check_flag, check_number
from .._engine.native import core
from .._engine.rows import check_same_order
from .._engine.settings import Settings


@dataclass(frozen=True)
class IsotonicSettings(Settings):
    core_function = "fit_isotonic"

    min_slope: float
    max_slope: float
    y_min: float
    y_max: float
    direction: str

    @classmethod
    def checked(
        cls, min_slope: Any, max_slope: Any, y_min: Any, y_max: Any, increasing: bool | str
    ) -> Self:
        return cls(
            check_number("min_slope", min_slope, 0, 1e300),
            math.inf if max_slope is None else check_number("max_slope", max_slope, 0),
            -math.inf if y_min is None else check_number("y_min", y_min),
            math.inf if y_max is None else check_number("y_max", y_max),
            {True: "increasing", False: "decreasing", "auto": "auto"}[increasing],
        )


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
        The values to fit, in order.
    x : array of shape (n,), optional
        Sorted positions, by default 0, 1, ... Equal positions get equal values.
    sample_weight : array of shape (n,), optional
        A row of weight zero has no influence, and gets the interpolated value.
    min_slope, max_slope : float
        Bounds on the size of the slope, whichever its direction.
    y_min, y_max : float, optional
        Bounds on the fitted values.
    increasing : bool
        Whether the fit never falls, or never rises.

    Returns
    -------
    array of shape (n,)
        Of float32 if `y` is, and otherwise of float64.

    Examples
    --------
    >>> from bregman import isotonic_regression
    >>> isotonic_regression([1, 3, 2, 4]).tolist()
    [1.0, 2.5, 2.5, 4.0]
    >>> isotonic_regression([0, 0, 6], max_slope=1).round(9).tolist()
    [1.0, 2.0, 3.0]
    """
    check_same_order(y=y, x=x, sample_weight=sample_weight)
    direction = check_flag("increasing", increasing)
    targets = as_vector("y", y)
    rows = len(targets)
    fit: Array = core.isotonic_sorted(
        targets,
        None if x is None else as_vector("x", x, rows),
        as_given_weights(sample_weight, rows),
        vars(IsotonicSettings.checked(min_slope, max_slope, y_min, y_max, direction)),
    )
    return fit.astype(targets.dtype, copy=False)
