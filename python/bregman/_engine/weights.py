"""Sample weights are counts of rows, unless they are shares."""

import numpy as np
from numpy.typing import NDArray

# Shares add up to 1, or to less in a fold. Rounding them in a spreadsheet may add a little.
_MOST_OF_SHARES = 1.05
_FIRST_LOOKS = (8, 1024)  # so many rows nearly always exceed that total by themselves


def shares_as_counts(
    weights: NDArray[np.floating], segment: NDArray[np.integer] | None = None
) -> NDArray[np.floating]:
    """Rescales weights that add up to no more than one row, in all or in a segment.

    They then add up to Kish's effective number of rows, (sum w)^2 / sum w^2. Taken as counts, they
    would let any penalty or prior outweigh all the data. Invalid weights are left for the solver.
    """
    if segment is None:
        for first in _FIRST_LOOKS:
            if sum(weights[:first].tolist()) > _MOST_OF_SHARES:
                return weights
        segment = np.zeros(len(weights), np.intp)
    valid = np.where(weights > 0, weights, 0)
    totals = np.bincount(segment, valid)
    are_shares = (totals > 0) & (totals <= _MOST_OF_SHARES)
    rows = np.flatnonzero(are_shares[segment] & (valid > 0))
    if not len(rows):
        return weights
    shares = valid[rows] / totals[segment[rows]]
    counts = weights.astype(np.float64)
    counts[rows] = shares / np.bincount(segment[rows], shares**2)[segment[rows]]
    return counts
