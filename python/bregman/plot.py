"""Pictures of fitted models. They need matplotlib: ``pip install "bregman[plot]"``."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._checks import as_vector, check_count, check_finite
from ._labels import encode_labels
from ._link import SIGMOID, Link

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["link", "path", "reliability", "search"]

_REFERENCE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1.2}


def _new_axes(panels: int = 1) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(1, panels, figsize=(4.8 * panels, 3.6), layout="constrained")[1]


def link(model: Any, axes: Any = None) -> "tuple[Axes, Axes]":
    """A link and its losses, beside the logistic ones. Takes a `Link`, or a model with one."""
    shown = getattr(model, "link_", model)
    if not isinstance(shown, Link):
        raise ValueError("plot.link takes a Link, or a fitted model with a single link_.")
    shown = shown.as_loss()
    low, high = shown.knots[[0, -1]]
    if shown.scale == "log_odds":
        low, high = min(low, -6), max(high, 6)
    z = np.linspace(low - (high - low) / 20, high + (high - low) / 20, 800)
    # A link that is not in log-odds has scores on a scale of its own, so the sigmoid is fitted to
    # its quartiles, with the loss scaled to match.
    center, scale = 0.0, 1.0
    if shown.scale == "probability":
        first, third = shown.inverse([0.25, 0.75])
        center, scale = (first + third) / 2, max(third - first, 1e-12) / (2 * np.log(3))

    left, right = _new_axes(2) if axes is None else axes
    left.plot(z, shown(z), label="this link")
    left.plot(z, SIGMOID((z - center) / scale), label="logistic", **_REFERENCE)
    left.set(xlabel="score", ylabel="probability", title="Link")
    for label in (0, 1):
        right.plot(z, shown.loss(label, z), label=f"label {label}")
        logistic = scale * SIGMOID.loss(label, (z - center) / scale)
        right.plot(z, logistic, label="logistic" if label else None, **_REFERENCE)
    right.set(xlabel="score", ylabel="loss", title="Loss")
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

    Bars are 95% Wilson intervals. Pass the same `ax` again to compare models.
    """
    predicted = check_finite("probabilities", as_vector("probabilities", probabilities))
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
    axes.plot([0, 1], [0, 1], **_REFERENCE)
    errors = np.abs([rate - (middle - half), middle + half - rate])
    axes.errorbar(mean, rate, errors, marker="o", markersize=4, elinewidth=0.8, label=label)
    axes.set(xlabel="predicted probability", ylabel="observed rate", title="Reliability")
    if label:
        axes.legend(frameon=False)
    return axes


def path(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A `BestSubsetClassifierCV`'s score over k, for each C, with standard errors."""
    table = model.path_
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
    axes.set(xlabel="variables (k)", ylabel="held-out score", title="Cross-validation")
    axes.legend(frameon=False)
    return axes


def search(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A subset search's lower bound against its incumbent, over time."""
    seconds, objective, bound = (model.trace_[n] for n in ("seconds", "objective", "lower_bound"))
    axes: Axes = _new_axes() if ax is None else ax
    axes.step(
        seconds, objective, where="post", marker=".", markevery=[-1], label="best subset found"
    )
    axes.step(seconds, bound, where="post", marker=".", markevery=[-1], label="lower bound")
    axes.fill_between(seconds, bound, objective, step="post", color="0.92")
    axes.set(xlabel="seconds", ylabel="objective", title=f"Search: {model.certificate_.status}")
    axes.legend(frameon=False)
    return axes
