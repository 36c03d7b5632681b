"""What a bootstrap of the whole fit found."""

from typing import Any

import numpy as np

from .._evidence.validation import Validation
from .axes import REFERENCE, new_axes

_MOST_VARIABLES = 15
_PREFERRED = "auc", "r2", "d2"


def validation(result: Validation, measure: str | None = None, axes: Any = None) -> Any:
    """The optimism of one measure and, beside it, how often each variable was selected.

    Parameters
    ----------
    result : Validation
        From `bregman.validate`.
    measure : str, optional
        By default the AUC, or the share of deviance explained.
    axes : sequence of matplotlib Axes, optional
        Two, or one for an estimator that selects no variables.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]] * 5, [0, 1, 0, 1] * 5
    >>> result = bregman.validate(bregman.LinearClassifier(), X, y, n_resamples=10)
    >>> len(bregman.plot.validation(result))
    1
    """
    if not isinstance(result, Validation):
        raise ValueError(f"This plot takes the result of validate, not {type(result).__name__}.")
    measure = measure or next(name for name in _PREFERRED if name in result.apparent)
    if measure not in result.apparent:
        raise ValueError(f"measure must be one of {list(result.apparent)}, not {measure!r}.")
    panels = np.ravel(new_axes(2 if result.selected else 1) if axes is None else axes)
    _draw_optimism(result, measure, panels[0])
    if result.selected and len(panels) > 1:
        _draw_selection(result, panels[1])
    return panels


def _draw_optimism(result: Validation, measure: str, axes: Any) -> None:
    both = np.array([result.on_resample[measure], result.on_original[measure]])
    both = both[:, np.isfinite(both).all(axis=0)]
    bins = np.histogram_bin_edges(both, 30)
    for values, label in zip(both, ("on their resamples", "on the original rows"), strict=True):
        axes.hist(values, bins, alpha=0.55, label=label)
    apparent, corrected = result.apparent[measure], result.corrected[measure]
    axes.axvline(apparent, **REFERENCE, label=f"apparent {apparent:.3g}")
    axes.axvline(corrected, color="black", label=f"corrected {corrected:.3g}")
    axes.margins(y=0.4)  # room for the legend
    axes.set(xlabel=measure, ylabel="resamples", title="The resamples' models")
    axes.legend(fontsize="small", loc="upper center", ncols=2, framealpha=1, edgecolor="white")


def _draw_selection(result: Validation, axes: Any) -> None:
    chosen = result._in_model()
    names = [n for rank, n in enumerate(result.selected) if rank < _MOST_VARIABLES or n in chosen]
    for inside, color, label in ((True, "C0", "in the model"), (False, "0.75", "not in it")):
        ranks = [rank for rank, name in enumerate(names) if (name in chosen) == inside]
        axes.barh(ranks, [result.selected[names[rank]] for rank in ranks], color=color, label=label)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    title = f"Subsets selected: {result.n_subsets}"
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="share of resamples", title=title)
    axes.legend(frameon=False, fontsize="small", loc="lower right")
