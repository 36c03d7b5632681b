"""abess's splicing, which proves nothing."""

from collections.abc import Sequence
from typing import Any

import abess

from ..harness.data import Data


def subset(data: Data, k: int, C: float) -> Any:
    return _fit(data, C, support_size=[k], thread=1)


def subset_cv(data: Data, max_k: int, C: float, folds: int, threads: int) -> Any:
    return _fit(data, C, support_size=range(1, max_k + 1), cv=folds, thread=threads)


def regression(data: Data, loss: str, sizes: Sequence[int], folds: int = 1) -> Any:
    """It has no ridge here: one as weak as C = 1 hardly changes which columns are best."""
    kind = abess.PoissonRegression if loss == "poisson" else abess.LinearRegression
    model = kind(support_size=sizes, cv=folds, thread=1)
    model.fit(data.X, data.y, sample_weight=data.weights)
    model.support_ = model.coef_ != 0
    return model


def _fit(data: Data, C: float, **options: Any) -> Any:
    if data.y.max() == 1:
        model = abess.LogisticRegression(alpha=[1 / (2 * C)], **options)
    else:  # its multinomial ridge is another objective, and far slower
        model = abess.MultinomialRegression(**options)
    model.fit(data.X, data.y)
    model.support_ = model.coef_.reshape(data.X.shape[1], -1).any(axis=1)
    return model
