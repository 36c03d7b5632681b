"""The course of a subset search, and of its cross-validation."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from .axes import fitted_attribute, new_axes


def path(model: Any, ax: Axes | None = None) -> Axes:
    """The held-out score over k, for each C, with standard errors.

    Parameters
    ----------
    model : fitted estimator
        A `BestSubsetClassifierCV` or `BestSubsetRegressorCV`.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> model = bregman.BestSubsetClassifierCV().fit(X, X[:, 0] > X[:, 1])
    >>> bregman.plot.path(model).get_title()
    'Cross-validation'
    """
    table = fitted_attribute(model, "path_", "BestSubsetClassifierCV or BestSubsetRegressorCV")
    axes: Axes = new_axes() if ax is None else ax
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


def search(model: Any, ax: Axes | None = None) -> Axes:
    """A subset search's lower bound against its incumbent, over time.

    Parameters
    ----------
    model : fitted estimator
        Any that searched for a subset.
    ax : Axes, optional
        Where to draw; by default a new figure.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> model = bregman.BestSubsetClassifier(k=2).fit(X, X[:, 0] > X[:, 1])
    >>> bregman.plot.search(model).get_title()
    'Search: optimal'
    """
    trace = fitted_attribute(model, "trace_", "best-subset estimator")
    seconds, objective, bound = trace["seconds"], trace["objective"], trace["lower_bound"]
    axes: Axes = new_axes() if ax is None else ax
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
