"""Intervals and validation, each with the fit that it needs. Names give rows, then columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import bregman

from ..harness.case import Case, Contender, ours, peer
from ..harness.data import Array, Data, binary
from ..harness.metrics import STATISTICAL, Metric
from ..harness.options import Size

TOTAL_ERROR = Metric("sum of standard errors", lambda errors, data: float(errors.sum()), 1e-4)
# Two bootstraps differ by chance, so this only shows that both estimate the same thing.
SHORTFALL = Metric("1 - corrected AUC", lambda auc, data: 1 - auc, 10 * STATISTICAL)


def standard_errors(data: Data) -> Array:
    model = bregman.LinearClassifier(C=1e8).fit(data.X, data.y)
    return bregman.coefficient_table(model, data.X, data.y)["standard_error"]


def corrected_auc(data: Data, resamples: int) -> float:
    model = bregman.LinearClassifier()
    found = bregman.validate(model, data.X, data.y, n_resamples=resamples, random_state=0)
    return found.corrected["auc"]


def loop_auc(data: Data, resamples: int) -> float:
    """The same bootstrap around scikit-learn, which has no function for it."""

    def aucs(rows: Array) -> tuple[float, float]:
        scores = LogisticRegression().fit(data.X[rows], data.y[rows]).decision_function(data.X)
        return roc_auc_score(data.y[rows], scores[rows]), roc_auc_score(data.y, scores)

    count = len(data.y)
    rng = np.random.default_rng(0)
    found = [aucs(rng.integers(count, size=count)) for _ in range(resamples)]
    own, whole = np.mean(found, axis=0)
    return aucs(np.arange(count))[0] - (own - whole)


def cases(size: Size) -> Iterator[Case]:
    for rows, columns in size.up_to([(300, 5)], [(400, 20), (20_000, 30)], [(200_000, 50)]):
        yield Case(
            f"evidence/intervals/{rows}x{columns}",
            partial(binary, rows, columns),
            TOTAL_ERROR,
            [ours(standard_errors), peer("statsmodels", "standard_errors")],
        )
    resamples = size.pick(5, 50, 100)
    for rows, columns in size.up_to([(300, 5)], [(400, 20)], [(20_000, 30)]):
        yield Case(
            f"evidence/validate/{rows}x{columns}",
            partial(binary, rows, columns),
            SHORTFALL,
            [
                ours(corrected_auc, resamples=resamples),
                Contender("scikit-learn loop", lambda data: partial(loop_auc, data, resamples)),
            ],
        )
