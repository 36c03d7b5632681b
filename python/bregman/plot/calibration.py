"""Predicted probabilities against observed rates."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import encode_labels
from .._engine.checks import as_floats, as_vector, check_count
from .axes import REFERENCE, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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

    axes: Axes = new_axes() if ax is None else ax
    # Unlike a line from 0 to 1, this one leaves the view to the data, as rare events need.
    axes.axline((mean[0], mean[0]), slope=1, **REFERENCE)
    errors = np.abs([rate - (middle - half), middle + half - rate])
    axes.errorbar(mean, rate, errors, marker="o", markersize=4, elinewidth=0.8, label=label)
    axes.set(xlabel="predicted probability", ylabel="observed rate", title="Reliability")
    if label:
        axes.legend(frameon=False)
    return axes
