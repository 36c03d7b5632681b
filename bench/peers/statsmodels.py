"""statsmodels, whose fits come with standard errors."""

import numpy as np
from statsmodels.discrete.discrete_model import Logit

from ..harness.data import Array, Data


def standard_errors(data: Data) -> Array:
    return Logit(data.y, np.insert(data.X, 0, 1, axis=1)).fit(disp=0).bse
