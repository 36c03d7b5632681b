"""A link and its losses."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from .._family.link import SIGMOID, Link
from .axes import REFERENCE, new_axes


def link(model: Any, axes: Any = None) -> tuple[Axes, Axes]:
    """A link and its losses, beside the logistic ones.

    Parameters
    ----------
    model : Link or fitted estimator
        A link, or a model with a single `link_`.
    axes : pair of Axes, optional
        For the link and for its losses.

    Examples
    --------
    >>> left, right = bregman.plot.link(bregman.Link([-2, 0, 1], [0, 0.2, 1]))
    >>> right.get_title()
    'Matching loss'
    """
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

    left, right = new_axes(2) if axes is None else axes
    left.plot(z, given(z), label="this link", linewidth=2)
    sigmoid = bottom + (top - bottom) * SIGMOID((z - center) / scale)
    left.plot(z, sigmoid, label="sigmoid", **REFERENCE)
    meaning = "probability" if shown is given else "prediction"
    left.set(xlabel="score", ylabel=meaning, title="Link")
    for label in (0, 1):
        right.plot(z, shown.loss(label, z), f"C{1 + label}", label=f"label {label}", linewidth=2)
        logistic = scale * SIGMOID.loss(label, (z - center) / scale)
        right.plot(z, logistic, label="logistic" if label else None, **REFERENCE)
    right.set(xlabel="score", ylabel="loss", title="Matching loss")
    left.legend(frameon=False)
    right.legend(frameon=False)
    return left, right
