"""Pictures of fitted models. They need matplotlib: ``pip install "bregman[plot]"``."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._data.labels import encode_labels
from ._engine.checks import as_floats, as_vector, check_count
from ._family.link import SIGMOID, Link

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["link", "path", "reliability", "search"]

_REFERENCE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1.2}


def _new_axes(panels: int = 1) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('Plots need matplotlib: pip install "bregman[plot]"') from error
    figure, axes = pyplot.subplots(1, panels, figsize=(4.8 * panels, 3.6), layout="constrained")
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return axes


def _fitted(model: Any, attribute: str, kind: str) -> Any:
    if not hasattr(model, attribute):
        raise ValueError(f"This plot takes a fitted {kind}, not {model!r}.")
    return getattr(model, attribute)


def link(model: Any, axes: Any = None) -> "tuple[Axes, Axes]":
    """A link and its losses, beside the logistic ones. Takes a `Link`, or a model with one."""
    given = getattr(model, "link_", model)
    if not isinstance(given, Link):
        raise ValueError("plot.link takes a Link, or a fitted model with a single link_.")
    shown = given.as_loss()
    low, high = shown.knots[[0, -1]]
    center, scale = 0.0, 1.0
    if shown.scale == "log_odds":
        low, high = min(low, -6), max(high, 6)
    else:
        # These scores have a scale of their own, so the sigmoid is fitted to the link's quartiles,
        # with its loss scaled to match.
        first, third = shown.inverse([0.25, 0.75])
        center, scale = (first + third) / 2, max(third - first, 1e-12) / (2 * np.log(3))
    z = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 800)
    bottom, top = given.range  # a regressor's link is in the units of its target

    left, right = _new_axes(2) if axes is None else axes
    left.plot(z, given(z), label="this link", linewidth=2)
    sigmoid = bottom + (top - bottom) * SIGMOID((z - center) / scale)
    left.plot(z, sigmoid, label="sigmoid", **_REFERENCE)
    meaning = "probability" if shown is given else "prediction"
    left.set(xlabel="score", ylabel=meaning, title="Link")
    for label in (0, 1):
        right.plot(z, shown.loss(label, z), f"C{1 + label}", label=f"label {label}", linewidth=2)
        logistic = scale * SIGMOID.loss(label, (z - center) / scale)
        right.plot(z, logistic, label="logistic" if label else None, **_REFERENCE)
    right.set(xlabel="score", ylabel="loss", title="Matching loss")
    left.legend(frameon=False)
    right.legend(frameon=False)
    return left, right


def reliability(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    bins: int = 10,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The rate of the greater label against its predicted probability, in bins of equal count.

    It takes that label's probabilities, or both columns of `predict_proba`.
    Bars are 95% Wilson intervals. Pass the same `ax` again to compare models.
    """
    predicted = as_floats("probabilities", probabilities)
    if predicted.shape[1:] == (2,):
        predicted = predicted[:, 1]
    predicted = as_vector("probabilities", predicted)
    if not np.all((predicted >= 0) & (predicted <= 1)):
        raise ValueError("probabilities must lie between 0 and 1.")
    events, classes = encode_labels(y, len(predicted))
    if len(classes) != 2 or (events < 0).any():
        raise ValueError("y must hold exactly two labels, and none may be missing.")
    edges = np.quantile(predicted, np.linspace(0, 1, check_count("bins", bins, 1) + 1)[1:-1])
    bin_of = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    rows = np.bincount(bin_of)
    mean, rate = np.bincount(bin_of, predicted) / rows, np.bincount(bin_of, events) / rows
    pull = 1.96**2 / rows
    middle = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull)

    axes: Axes = _new_axes() if ax is None else ax
    # Unlike a line from 0 to 1, this one leaves the view to the data, as rare events need.
    axes.axline((mean[0], mean[0]), slope=1, **_REFERENCE)
    errors = np.abs([rate - (middle - half), middle + half - rate])
    axes.errorbar(mean, rate, errors, marker="o", markersize=4, elinewidth=0.8, label=label)
    axes.set(xlabel="predicted probability", ylabel="observed rate", title="Reliability")
    if label:
        axes.legend(frameon=False)
    return axes


def path(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A `BestSubsetClassifierCV`'s score over k, for each C, with standard errors."""
    table = _fitted(model, "path_", "BestSubsetClassifierCV")
    axes: Axes = _new_axes() if ax is None else ax
    for C in np.unique(table["C"]):
        k, mean, error = (
            table[name][table["C"] == C] for name in ("k", "mean_score", "standard_error")
        )
        (line,) = axes.plot(k, mean, marker="o", markersize=3, label=f"C = {C:g}")
        axes.fill_between(k, mean - error, mean + error, color=line.get_color(), alpha=0.15, lw=0)
    chosen = (table["k"] == model.k_) & (table["C"] == model.C_)
    axes.plot(model.k_, table["mean_score"][chosen], "k*", markersize=12, label="chosen")
    axes.locator_params(axis="x", integer=True)
    score = model.scoring if isinstance(model.scoring, str) else "score"
    axes.set(xlabel="variables (k)", ylabel=f"held-out {score}", title="Cross-validation")
    axes.legend(frameon=False)
    return axes


def search(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A subset search's lower bound against its incumbent, over time."""
    trace = _fitted(model, "trace_", "best-subset estimator")
    seconds, objective, bound = trace["seconds"], trace["objective"], trace["lower_bound"]
    axes: Axes = _new_axes() if ax is None else ax
    for values, label in [(objective, "best subset found"), (bound, "lower bound")]:
        axes.step(seconds, values, where="post", marker="o", markevery=[-1], label=label)
    axes.fill_between(seconds, bound, objective, step="post", color="0.92")
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=5)
    if 0 < (first := bound[bound > 0].min(initial=objective[-1])) < objective[-1]:
        # The bound starts at zero, which would squeeze the search into the top of the picture.
        margin = (objective.max() - first) / 10
        axes.set_ylim(first - margin, objective.max() + margin)
    status = str(model.certificate_.status).replace("_", " ")
    axes.set(xlabel="seconds", ylabel="objective", title=f"Search: {status}")
    axes.legend(frameon=False, loc="center left")
    return axes
