"""OKRidge's branch and bound for ridge regression. It has no intercept, so y is centred for it.

It pins NumPy 1, but runs on later ones: install it with ``pip install --no-deps okridge``,
beside psutil and requests.
"""

import contextlib
import io
import warnings
from types import SimpleNamespace

from okridge.tree import BNBTree
from sklearn.exceptions import ConvergenceWarning

from ..harness.data import Data

_GAP = 1e-4


def subset(data: Data, k: int, C: float, limit: float) -> SimpleNamespace:
    with contextlib.redirect_stdout(io.StringIO()):
        tree = BNBTree(data.X - data.X.mean(axis=0), data.y - data.y.mean(), lambda2=1 / C)
        _, weights, gap, _, seconds = tree.solve(k, gap_tol=_GAP, time_limit=limit)
    if gap > _GAP and seconds >= limit:
        warnings.warn(f"a gap of {gap:.2g}", ConvergenceWarning, stacklevel=1)
    return SimpleNamespace(support_=weights != 0)
