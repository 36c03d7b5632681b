"""What every plot shares."""

from typing import Any

REFERENCE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1.2}


def new_axes(panels: int = 1) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError('Plots need matplotlib: pip install "bregman[plot]"') from error
    figure, axes = pyplot.subplots(1, panels, figsize=(4.8 * panels, 3.6), layout="constrained")
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return axes


def fitted_attribute(model: Any, attribute: str, kind: str) -> Any:
    if not hasattr(model, attribute):
        given = type(model).__name__
        raise ValueError(f"This plot takes a fitted {kind}, but this {given} has no {attribute}.")
    return getattr(model, attribute)
