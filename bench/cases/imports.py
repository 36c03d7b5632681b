"""The time from starting Python to having a name ready to use."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..harness.case import Case, Contender
from ..harness.data import Data
from ..harness.metrics import NO_METRIC
from ..harness.options import Size

_NAMES = [
    ("function", "isotonic_regression", "SciPy", "scipy.optimize", "isotonic_regression"),
    ("estimator", "LinearClassifier", "scikit-learn", "sklearn.linear_model", "LogisticRegression"),
]


def cases(size: Size) -> Iterator[Case]:
    for kind, name, *other in _NAMES[: size.pick(1, 2, 2)]:
        yield Case(
            f"import/{kind}",
            lambda: Data(None, np.empty(0)),
            NO_METRIC,
            [_importing("bregman", "bregman", name), _importing(*other)],
            in_process=False,
        )


def _importing(label: str, module: str, name: str) -> Contender:
    command = [sys.executable, "-c", f"from {module} import {name}"]
    return Contender(label, lambda data: partial(subprocess.run, command, check=True))
