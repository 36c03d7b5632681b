"""An additive model's effects."""

import math
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from .._additive.plan import Form
from .._additive.scorecard import Scorecard
from .._additive.shape import Shape
from .._engine.checks import Array, is_collection
from .axes import REFERENCE, fitted_attribute, new_axes

_MOST_PANELS, _PANELS_ACROSS = 12, 3
_MOST_LEVELS = 12  # the commonest ones
_LONGEST_LABEL = 14
_ROWS_HEIGHT = 0.22  # the share of a panel that the distribution takes
_HEADROOM = 0.15  # above the highest effect, where a card's points are written
_ROWS_STYLE: dict[str, Any] = {"color": "0.85", "linewidth": 0}
_SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


def shapes(model: Any, variables: Any = None, axes: Any = None) -> list[Axes]:
    """Each variable's effect on the score, with the training rows' distribution under it.

    The panels share one scale of effects. Special codes and missing cells stand beside the curve.

    Parameters
    ----------
    model : AdditiveClassifier, AdditiveRegressor or Scorecard
        A fitted one. A scorecard is drawn in points, with each bin's written above it.
    variables : list of str, optional
        The names to draw. The default is the twelve with the largest effects, the largest first.
    axes : array of matplotlib axes, optional
        One for each variable. By default a new figure is made.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> model = bregman.AdditiveRegressor().fit(X, np.abs(X[:, 1]))
    >>> [panel.get_title() for panel in bregman.plot.shapes(model)]
    ['x1', 'x0']
    """
    is_card = isinstance(model, Scorecard)
    fitted = model._shapes if is_card else fitted_attribute(model, "shapes_", "additive model")
    neutral, unit = (model.neutral_points, "points") if is_card else (0, "effect on the score")
    shown = _chosen(fitted, variables, neutral)
    across = min(len(shown), _PANELS_ACROSS if len(shown) != 4 else 2)
    panels = _new_grid(len(shown), across) if axes is None else list(np.ravel(axes))
    if len(panels) < len(shown):
        raise ValueError(f"axes has {len(panels)} panels for {len(shown)} variables.")
    limits = _common_limits(shown)
    for position, (shape, panel) in enumerate(zip(shown, panels, strict=False)):
        _draw(shape, panel, neutral)
        panel.set(ylim=limits, ylabel=unit if position % across == 0 else None)
        if is_card:
            _write_points(panel)
    if (classes := len(getattr(model, "classes_", ()))) > 2:
        lines = panels[0].get_lines()[1 : 1 + classes]
        panels[0].legend(lines, map(str, model.classes_), frameon=False, fontsize="small")
    return panels[: len(shown)]


def _chosen(fitted: dict[str, Shape], variables: Any, neutral: float) -> list[Shape]:
    def strength(name: str) -> float:
        return float(fitted[name].rows @ np.abs(fitted[name].effects - neutral).sum(axis=1))

    if variables is None:
        variables = sorted(fitted, key=strength, reverse=True)[:_MOST_PANELS]
    names = list(map(str, variables if is_collection(variables) else [variables]))
    if not names or not set(names) <= set(fitted):
        raise ValueError(f"variables must be some of those in use, {list(fitted)}, not {names}.")
    return [fitted[name] for name in names]


def _new_grid(count: int, across: int) -> list[Axes]:
    figure, down = new_axes().figure, math.ceil(count / across)
    figure.clear()
    figure.set_size_inches(3.6 * across, 2.9 * down)
    panels = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def _common_limits(shown: list[Shape]) -> tuple[float, float]:
    """They leave room for the distribution below the lowest effect."""
    effects = np.concatenate([shape.effects for shape in shown])
    span = float(np.ptp(effects)) or 1.0
    return effects.min() - 1.8 * _ROWS_HEIGHT * span, effects.max() + _HEADROOM * span


def _draw(shape: Shape, panel: Axes, neutral: float) -> None:
    panel.axhline(neutral, **REFERENCE | {"linewidth": 0.8})
    panel.set_title(shape.term.name, parse_math=False)
    if shape.form == Form.CURVE and len(shape.edges) > 2:
        _draw_curve(shape, panel)
    else:
        _draw_bins(shape, panel)


def _draw_rows(panel: Axes, left: Array, width: Any, height: Array) -> None:
    on_floor = panel.get_xaxis_transform()
    panel.bar(left, _ROWS_HEIGHT * height, width, align="edge", transform=on_floor, **_ROWS_STYLE)


def _draw_curve(shape: Shape, panel: Axes) -> None:
    """Bars of equal width count the rows, each of which is spread around its knot."""
    bars, knots = 24, shape.edges
    _plot_scores(panel, knots, shape.effects[: shape.ordinary], linewidth=2)
    borders = np.linspace(knots[0], knots[-1], bars + 1)
    reach = np.r_[knots[0], (knots[1:] + knots[:-1]) / 2, knots[-1]]
    rows = np.diff(np.interp(borders, reach, np.r_[0, np.cumsum(shape.rows[: shape.ordinary])]))
    width, others = borders[1] - borders[0], shape.other_bins()
    slots = [other.slots[0] for other in others]
    beside = knots[-1] + width * 3 * np.arange(1, len(others) + 1)
    heights = np.r_[rows, shape.rows[slots]]
    _draw_rows(panel, np.r_[borders[:-1], beside - width / 2], width, heights / heights.max())
    panel.locator_params(axis="x", nbins=4)
    if not others:
        return
    _plot_scores(panel, beside, shape.effects[slots], marker="o", linestyle="")
    ticks = [tick for tick in panel.get_xticks() if knots[0] <= tick <= knots[-1]]
    labels = [f"{tick:g}" for tick in ticks] + [other.label for other in others]
    panel.set_xticks([*ticks, *beside], labels)
    for label in panel.get_xticklabels()[len(ticks) :]:
        label.set(**_SLANTED)


def _draw_bins(shape: Shape, panel: Axes) -> None:
    """Steps and levels get equal room each, since a narrow bin may hold most of the rows."""
    bins = shape.bins()
    if shape.form == Form.LEVELS:
        bins = sorted(bins, key=lambda bin: -shape.rows[bin.slots].sum())[:_MOST_LEVELS]
        bins.sort(key=lambda bin: shape.effects[bin.slots[0], 0])
    places = np.arange(len(bins))
    effects = shape.effects[[bin.slots[0] for bin in bins]]
    joined = len(bins) - len(shape.other_bins()) if shape.form == Form.STEPS else 0
    _plot_scores(panel, places, effects, marker="o", linestyle="")
    if joined > 1:
        borders, levels = np.arange(joined + 1) - 0.5, effects[[*range(joined), joined - 1]]
        _plot_scores(panel, borders, levels, drawstyle="steps-post", linewidth=2)
    rows = np.array([shape.rows[bin.slots].sum() for bin in bins])
    _draw_rows(panel, places - 0.4, 0.8, rows / rows.max())
    labels = [_shortened(bin.label) if shape.form == Form.LEVELS else bin.label for bin in bins]
    panel.set_xticks(places, labels, parse_math=False, **_SLANTED if len(bins) > 2 else {})


def _write_points(panel: Axes) -> None:
    _, markers, *_ = panel.get_lines()
    above: dict[str, Any] = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
    for place, points in np.asarray(markers.get_xydata()):
        panel.annotate(f"{points:.0f}", (place, points), weight="bold", **above)


def _plot_scores(panel: Axes, x: Array, effects: Array, **style: Any) -> None:
    for score, values in enumerate(effects.T):
        panel.plot(x, values, color=f"C{score}", **style)


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
