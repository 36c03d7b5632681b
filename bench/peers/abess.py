"""abess's splicing, which proves nothing."""

from typing import Any

import abess

from ..harness.data import Data


def subset(data: Data, k: int, C: float) -> Any:
    return _fit(data, C, support_size=[k], thread=1)


def subset_cv(data: Data, max_k: int, C: float, folds: int, threads: int) -> Any:
    return _fit(data, C, support_size=range(1, max_k + 1), cv=folds, thread=threads)


def _fit(data: Data, C: float, **options: Any) -> Any:
    if data.y.max() == 1:
        model = abess.LogisticRegression(alpha=[1 / (2 * C)], **options)
    else:  # its multinomial ridge is another objective, and far slower
        model = abess.MultinomialRegression(**options)
    model.fit(data.X, data.y)
    model.support_ = model.coef_.reshape(data.X.shape[1], -1).any(axis=1)
    return model
