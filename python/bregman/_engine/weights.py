"""Sample weights are counts of rows, unless they are shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Shares add up to 1, or to less in a fold. Rounding them in a spreadsheet may add a little.
_MOST_OF_SHARES = 1.05
# Shares may also add up to 1 in each class, or to 100. A count may be a fraction, but it is not
# this small for the rows that carry the weight.
_LEAST_TYPICAL_COUNT = 0.05


def shares_as_counts(
    weights: NDArray[np.floating], segment: NDArray[np.integer] | None = None
) -> NDArray[np.floating]:
    """Rescales weights that are too small to be counts, in all or in a segment.

    They then add up to Kish's effective number of rows, (sum w)^2 / sum w^2. Taken as counts, they
    would let any penalty or prior outweigh all the data. Invalid weights are left for the solver.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        if segment is None:
            if _are_counts(float(weights.sum()), float(weights @ weights)):
                return weights
            segment = np.zeros(len(weights), np.intp)
        valid = np.where(weights > 0, weights, 0)
        totals = np.bincount(segment, valid)
        are_shares = ~_are_counts(totals, np.bincount(segment, valid**2))
    rows = np.flatnonzero(are_shares[segment] & (valid > 0))
    if not len(rows):
        return weights
    shares = valid[rows] / totals[segment[rows]]
    counts = weights.astype(np.float64)
    counts[rows] = shares / np.bincount(segment[rows], shares**2)[segment[rows]]
    return counts


def _are_counts(total: Any, squares: Any) -> Any:
    """The typical weight is the weighted mean of the weights, which is squares / total."""
    return (total > _MOST_OF_SHARES) & (squares >= _LEAST_TYPICAL_COUNT * total)
