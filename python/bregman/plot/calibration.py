"""Predicted probabilities against observed rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit, logit
lazy from matplotlib.axes import Axes

from .._calibration.scores import as_scores, column_names, label_columns
from .._data.labels import class_position, encode_labels, refuse_missing_labels
from .._engine.checks import Array, check_choice, check_count
from .._engine.rows import check_same_order
from .._linear.estimators import LinearClassifier
from .axes import REFERENCE, new_axes

_MOST_CURVES = 6  # more cannot be told apart
_RARE = 0.05  # below this rate, a linear axis crowds most bins into one corner
_LEAST_EVENTS = 2  # expected in a bin of rare events; with fewer, its rate says nothing
_CERTAIN = 1e-12  # probabilities of 0 and 1 count as this far inside
_NO_RIDGE = 1e6
_Z_95 = 1.959964


def reliability(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    bins: int = 10,
    classes: Sequence[Any] | None = None,
    scale: str = "auto",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed rates against predicted probabilities, with 95% Wilson intervals.

    The legend gives each curve's calibration slope and intercept, in log-odds. The slope is below
    1 if the probabilities are too extreme. The intercept, taken at a slope of 1, is below 0 if
    they are too high.

    Parameters
    ----------
    y : array of shape (n,)
        The labels.
    probabilities : array of shape (n,) or (n, classes)
        Those of the greater of two labels, or all columns of `predict_proba`.
    bins : int
        They hold equal counts. For a rare event they narrow towards the highest risks, and each
        expects at least two events.
    classes : list of labels, optional
        Which classes get a curve, each against the rest. By default it is the second of two, and
        all of up to six. More share one curve: how often the most probable class is right.
    scale : {"auto", "linear", "logit"}
        Of both axes. "auto" is "logit" if a curve's event is rarer than 5%, or commoner than 95%.
        There a rate of 0 or 1 is a triangle, at the far end of its interval, and claims beyond
        one in n are drawn at one in n.
    label : str, optional
        The model's name in the legend.
    ax : Axes, optional
        Pass the same again to compare models.

    Examples
    --------
    >>> chance = np.linspace(0.05, 0.95, 500)
    >>> y = np.random.default_rng(0).random(500) < chance
    >>> bregman.plot.reliability(y, chance).get_title()
    'Reliability'
    """
    check_same_order(y=y, probabilities=probabilities)
    check_choice("scale", scale, "auto", "linear", "logit")
    count = check_count("bins", bins, 1)
    curves = _curves(y, probabilities, classes)
    axes: Axes = new_axes() if ax is None else ax
    if scale == "auto" and not axes.containers:
        scale = "logit" if any(curve.is_rare for curve in curves) else "linear"
    if scale != "auto":
        axes.set(xscale=scale, yscale=scale)
    for curve in curves:
        name = ", ".join(filter(None, [label, curve.name]))
        _draw(axes, _Bins.of(curve, count), ": ".join(filter(None, [name, curve.verdict()])))
    _frame(axes)
    return axes


@dataclass(frozen=True)
class _Curve:
    name: str
    predicted: Array
    happened: Array

    @property
    def is_rare(self) -> bool:
        return not _RARE < self.happened.mean() < 1 - _RARE

    def verdict(self) -> str:
        if self.happened.all() or not self.happened.any():
            return "one outcome only"
        log_odds, events = logit(self.predicted.clip(_CERTAIN, 1 - _CERTAIN)), self.happened.sum()
        reach = 3 * logit(1 - _CERTAIN)
        shift = brentq(lambda by: expit(log_odds + by).sum() - events, -reach, reach)
        if not np.ptp(log_odds):
            return f"intercept {shift:z.2f}"
        line = LinearClassifier(C=_NO_RIDGE).fit(log_odds[:, None], self.happened)
        return f"slope {line.coef_.item():z.2f}, intercept {shift:z.2f}"


def _curves(y: Any, probabilities: Any, wanted: Sequence[Any] | None) -> list[_Curve]:
    predicted = as_scores(probabilities).astype(np.float64)
    if not np.all((predicted >= 0) & (predicted <= 1)):
        raise ValueError("probabilities must lie between 0 and 1.")
    if predicted.ndim == 1:
        columns, classes = encode_labels(y, len(predicted))
        if len(classes) != 2:
            raise ValueError("y must hold exactly two labels, or each class needs a column.")
        predicted = np.column_stack([1 - predicted, predicted])
    else:
        columns, classes = label_columns(predicted, column_names(probabilities), y)
    refuse_missing_labels(columns)
    if wanted is None and len(classes) == 2:
        return [_Curve("", predicted[:, 1], columns == 1)]
    if wanted is None and len(classes) > _MOST_CURVES:
        return [_Curve("top class", predicted.max(axis=1), columns == predicted.argmax(axis=1))]
    chosen = range(len(classes)) if wanted is None else [class_position(classes, c) for c in wanted]
    return [_Curve(f"class {classes[c]}", predicted[:, c], columns == c) for c in chosen]


@dataclass(frozen=True)
class _Bins:
    mean: Array
    rate: Array
    lower: Array
    upper: Array
    rows: int

    @classmethod
    def of(cls, curve: _Curve, count: int) -> Self:
        edges = _rare_edges(curve, count) if curve.is_rare else _even_edges(curve, count)
        bin_of = np.unique(np.searchsorted(edges, curve.predicted), return_inverse=True)[1]
        rows = np.bincount(bin_of)
        rate, pull = np.bincount(bin_of, curve.happened) / rows, _Z_95**2 / rows
        middle = (rate + pull / 2) / (1 + pull)
        half = np.sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull)
        mean = np.bincount(bin_of, curve.predicted) / rows
        return cls(mean, rate, middle - half, middle + half, len(bin_of))


def _even_edges(curve: _Curve, count: int) -> Array:
    return np.quantile(curve.predicted, np.arange(1, count) / count)


def _rare_edges(curve: _Curve, count: int) -> Array:
    """Each bin expects an equal share of the rarer outcomes."""
    ordered, rate = np.sort(curve.predicted), curve.happened.mean()
    expected = np.cumsum(ordered if rate < 0.5 else 1 - ordered)
    count = int(np.clip(min(rate, 1 - rate) * len(ordered) // _LEAST_EVENTS, 1, count))
    edges: Array = np.take(
        ordered, np.searchsorted(expected, expected[-1] * np.arange(1, count) / count)
    )
    return edges


def _draw(axes: Axes, bins: _Bins, label: str) -> None:
    is_logit = axes.get_xscale() == "logit"
    # The rows cannot test a claim beyond one in their number, so it would only stretch the axis.
    x = bins.mean.clip(1 / (bins.rows + 1), bins.rows / (bins.rows + 1)) if is_logit else bins.mean
    none, every = is_logit & (bins.rate == 0), is_logit & (bins.rate == 1)
    shown = ~(none | every)
    errors = np.abs([bins.rate - bins.lower, bins.upper - bins.rate])[:, shown]
    # A dollar sign in a class's name would start a formula.
    style: dict[str, Any] = {"markersize": 4, "elinewidth": 0.8, "label": label.replace("$", r"\$")}
    color = axes.errorbar(x[shown], bins.rate[shown], errors, marker="o", **style)[0].get_color()
    for beyond, end, marker in [(none, bins.upper, "v"), (every, bins.lower, "^")]:
        if beyond.any():
            axes.plot(x[beyond], end[beyond], marker, color=color, markersize=5)


def _frame(axes: Axes) -> None:
    """The diagonal spans the data alone, which leaves the view to them."""
    for line in [line for line in axes.lines if line.get_gid() == "diagonal"]:
        line.remove()
    ends = axes.dataLim.intervalx.copy()
    axes.plot(ends, ends, gid="diagonal", zorder=1, **REFERENCE)
    if axes.get_xscale() == "logit":
        axes.locator_params(nbins=7)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda p, _: f"{p:.10g}")
            axis.set_minor_formatter("")
    axes.set(xlabel="predicted probability", ylabel="observed rate", title="Reliability")
    axes.legend(frameon=False, fontsize="small")
