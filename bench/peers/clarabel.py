"""Slope-bounded isotonic regression as a quadratic program, on Clarabel."""

import warnings

import clarabel
import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ..harness.data import Array, Data


def isotonic(data: Data, min_slope: float, max_slope: float) -> Array:
    rows, gaps = len(data.y), np.diff(data.X)
    identity = sparse.identity(rows, format="csc")
    rises = identity[1:] - identity[:-1]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    solution = clarabel.DefaultSolver(
        identity,
        -data.y,
        sparse.vstack([rises, -rises], format="csc"),
        np.concatenate([max_slope * gaps, -min_slope * gaps]),
        [clarabel.NonnegativeConeT(2 * len(gaps))],
        settings,
    ).solve()
    if solution.status != clarabel.SolverStatus.Solved:
        warnings.warn(str(solution.status), ConvergenceWarning, stacklevel=1)
    return np.array(solution.x)
