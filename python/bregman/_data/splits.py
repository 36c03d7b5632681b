"""The `cv` and `groups` arguments of a fit that cross-validates."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from .._engine.checks import Array
from .keys import learn_keys

Split = tuple[Array, Array]  # the training rows, and the held-out rows
_DEFAULT_FOLDS = 5  # scikit-learn's, for cv=None


def splits_of(cv: Any, X: Any, y: Array, groups: Any, *, classifier: bool) -> list[Split]:
    """Rows of one group are never on both sides of a split, or they would leak across it."""
    group_of = None if groups is None else learn_keys("groups", groups, len(y))[0]
    if group_of is not None and (cv is None or isinstance(cv, Integral)):
        grouped = StratifiedGroupKFold if classifier else GroupKFold
        cv = grouped(_DEFAULT_FOLDS if cv is None else cv)
    rows, splitter = np.arange(len(y)), check_cv(cv, y, classifier=classifier)
    splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, group_of)]
    if not splits:
        raise ValueError("cv gives no splits.")
    if group_of is not None and any(np.isin(group_of[a], group_of[b]).any() for a, b in splits):
        raise ValueError(
            "cv puts rows of one group on both sides of a split. With groups, give a number of "
            "folds, or a grouped splitter."
        )
    return splits
