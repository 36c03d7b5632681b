"""el0ps's branch and bound, for two classes.

It charges a price for each column instead of limiting their number, and has no intercept. So it is
told a price at which k columns are best, and gets a constant column too large to feel the ridge.
"""

import warnings
from types import SimpleNamespace

import numpy as np
from el0ps.datafit import Logistic
from el0ps.penalty import L2norm
from el0ps.solver import BnbSolver, Status
from sklearn.exceptions import ConvergenceWarning

from ..harness.data import Data, classification


def subset(data: Data, price: float, C: float, limit: float) -> SimpleNamespace:
    A = np.column_stack([data.X, np.full(len(data.y), 10.0)])
    solver = BnbSolver(relative_gap=1e-4, time_limit=limit)
    result = solver.solve(Logistic(2.0 * data.y - 1), L2norm(1 / (2 * C)), A, price)
    if result.status != Status.OPTIMAL:
        warnings.warn(str(result.status), ConvergenceWarning, stacklevel=1)
    return SimpleNamespace(support_=result.x[:-1] != 0)


# Numba compiles on first use. Doing that on import keeps it out of every measurement.
subset(classification(50, 4), price=1.0, C=1.0, limit=600)
