"""Isotonic regression as an estimator."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, TransformerMixin
from sklearn.utils.metadata_routing import UNUSED

from .._data.sql.query import Query
from .._data.sql.text import case, curve, number
from .._engine.checks import Array, as_given_weights, as_vector, check_choice, check_finite
from .._engine.model import Model
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.rows import check_same_order
from .._engine.summary import Summary, curve_table
from .._engine.task import Context, Task
from .function import IsotonicSettings

_INPUT = "Isotonic regression input X"


class IsotonicRegression(RegressorMixin, TransformerMixin, Model):
    """A monotone, piecewise-linear fit of y to one variable, with optional slope bounds.

    It replaces scikit-learn's estimator of the same name, except that `out_of_bounds` defaults to
    "clip" and that only exactly equal values of X are merged.

    Parameters
    ----------
    min_slope, max_slope : float
        Bounds on the size of the slope, whichever its direction.
    y_min, y_max : float, optional
        Bounds on the fitted values.
    increasing : bool or "auto"
        "auto" takes the sign of Spearman's rank correlation.
    out_of_bounds : {"clip", "nan", "raise"}
        What a query beyond the fitted range gives: the end value, NaN or a ValueError.

    Attributes
    ----------
    X_thresholds_, y_thresholds_ : array
        The points between which predictions are interpolated.
    X_min_, X_max_ : float
    increasing_ : bool
    f_ : callable
        The fitted function.

    Examples
    --------
    >>> from bregman import IsotonicRegression
    >>> IsotonicRegression().fit([3, 1, 2, 4], [2, 1, 3, 4]).predict([1.5, 9]).tolist()
    [1.75, 4.0]
    """

    # scikit-learn's name for the data, T, would otherwise be taken for metadata.
    __metadata_request__predict: ClassVar[dict[str, str]] = {"T": UNUSED}
    __metadata_request__transform: ClassVar[dict[str, str]] = {"T": UNUSED}

    def __init__(
        self,
        *,
        min_slope: float = 0.0,
        max_slope: float = math.inf,
        y_min: float | None = None,
        y_max: float | None = None,
        increasing: bool | str = True,
        out_of_bounds: str = "clip",
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the curve. X is a vector or a single column, in any order."""
        return self._fit_task(self._prepare(X, y, sample_weight))

    def predict(self, T: ArrayLike) -> Array:
        """The fitted values at T."""
        self._require_fitted()
        knots, values = self._record["knots"], self._record["values"]
        return self._evaluate(self._context, T, knots, values, None, None)

    def transform(self, T: ArrayLike) -> Array:
        """The same as `predict`."""
        return self.predict(T)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R squared."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))

    @property
    def f_(self) -> Callable[[ArrayLike], Array]:
        self._require_fitted()
        return self._at_any_shape

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of the one column that `transform` gives."""
        self._require_fitted()
        return np.array([f"{type(self).__name__.lower()}0"], dtype=object)

    def _at_any_shape(self, T: ArrayLike) -> Array:
        return self.predict(np.ravel(T)).reshape(np.shape(T))

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        increasing = check_choice("increasing", self.increasing, True, False, "auto")
        settings = IsotonicSettings.checked(
            self.min_slope, self.max_slope, self.y_min, self.y_max, increasing
        )
        self._out_of_bounds()
        x = as_vector(_INPUT, X)
        if not len(x):
            raise ValueError("Found array with 0 samples, but at least one is required.")
        weights = as_given_weights(sample_weight, len(x))
        context = {"dtype": "float32" if x.itemsize == 4 else "float64"}  # dtype.name is slow
        return Task(x, as_vector("y", y, len(x)), weights, settings, context)

    def _out_of_bounds(self) -> str:
        return str(check_choice("out_of_bounds", self.out_of_bounds, "clip", "nan", "raise"))

    def _unpack(self, context: Context, record: Record) -> None:
        self.X_thresholds_ = np.asarray(record["knots"], context["dtype"])
        self.y_thresholds_ = np.asarray(record["values"], context["dtype"])
        self.X_min_, self.X_max_ = self.X_thresholds_[0], self.X_thresholds_[-1]
        self.increasing_ = bool(record["increasing"][0])

    def _evaluate(
        self, context: Context, T: Any, knots: Array, values: Array, offsets: Any, owner: Any
    ) -> Array:
        at = check_finite("X", as_vector(_INPUT, T))
        result: Array = core.interpolate(knots, values, offsets, owner, at, False)
        if (policy := self._out_of_bounds()) != "clip":
            first, last = (0, -1) if owner is None else (offsets[owner], offsets[owner + 1] - 1)
            at = at.astype(context["dtype"], copy=False)
            for side, outside in (("below", at < knots[first]), ("above", at > knots[last])):
                if policy == "raise" and outside.any():
                    raise ValueError(
                        f"A value ({at[outside][0]}) in x_new is {side} the interpolation range."
                    )
                result[outside] = np.nan
        return np.asarray(result, context["dtype"])

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        knots, offsets = records.fields["knots"]
        return self._evaluate(context, X, knots, records.values("values"), offsets, owner)

    def _check_records(self, context: Context, records: Records) -> None:
        expect(context["dtype"] in ("float32", "float64"), "the dtype is unknown")
        records.expect_sizes(increasing=1)
        records.expect_integers("increasing", 0, 1)
        signs = np.repeat(2 * records.values("increasing") - 1, records.sizes("knots") - 1)
        expect(signs * records.expect_curves(1, 1) >= 0, "the curve is not monotone")

    def _sql_inputs(self) -> list[str]:
        return ["x0"]

    def _sql(self, query: Query, label: None) -> str:
        x, knots = query.cells[0].as_number(), self._record["knots"]
        inside = curve(x.value, knots, self._record["values"], False)
        if self._out_of_bounds() == "clip":
            return x.guarded(inside)
        ends = f"{number(knots[0])} AND {number(knots[-1])}"
        return x.guarded(case([(f"{x.value} BETWEEN {ends}", inside)]))

    def _summary(self) -> Summary:
        return Summary.of(
            type(self).__name__,
            f"A curve that never {'falls' if self.increasing_ else 'rises'}, with "
            f"{len(self.X_thresholds_)} knots. Some of them:",
            curve_table(["x", "y"], self.X_thresholds_, self.y_thresholds_),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags
