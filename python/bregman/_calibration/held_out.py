"""Another classifier's scores on rows that it was not trained on."""

from collections.abc import Mapping
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from .._data.frames import take_rows
from .._data.schema import expecting_unseen_values
from .._data.splits import Split, splits_of
from .._engine.checks import Array, check_finite


def gives_probabilities(model: Any) -> bool:
    """Two classes prefer margins, which never round to a tie at 0 or 1."""
    prefers_margin = len(model.classes_) == 2 and hasattr(model, "decision_function")
    return hasattr(model, "predict_proba") and not prefers_margin


def class_scores(model: Any, X: Any, probabilities: bool) -> Array:
    """For two classes, a vector with the score of the second. For more, a column for each."""
    scores = np.asarray(model.predict_proba(X) if probabilities else model.decision_function(X))
    check_finite("scores from the estimator", scores)
    if scores.ndim == 2 and scores.shape[1] != len(model.classes_):
        raise ValueError("The estimator must give one score for each class, not for each pair.")
    if scores.ndim == 2 and scores.shape[1] == 2:
        scores = scores[:, 1]
    return scores.clip(0, 1) if probabilities else scores


def refuse_pairwise_scores(model: Any) -> None:
    """Three classes have three pairs, so the shape of the scores cannot tell."""
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        model = model[-1] if isinstance(model, Pipeline) else model.best_estimator_
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    if "ovo" in [shape for name, shape in parameters.items() if "decision_function_shape" in name]:
        raise ValueError(
            "decision_function_shape='ovo' gives a score for each pair of classes, but calibration "
            "needs one for each class. Use 'ovr'."
        )


def folds(cv: Any, X: Any, codes: Array, groups: Any) -> list[Split]:
    """In folds of our own making, the only row of a class is never held out."""
    splits = splits_of(cv, X, codes, groups, classifier=True)
    lone = np.flatnonzero(np.bincount(codes)[codes] == 1)
    if len(lone) and groups is None and (cv is None or isinstance(cv, Integral)):
        return [(np.union1d(train, lone), np.setdiff1d(test, lone)) for train, test in splits]
    return splits


def require_every_class(splits: list[Split], labels: Array, weights: Array | None) -> None:
    """A fold's model cannot score a class that it never saw."""
    counted = np.ones(len(labels), bool) if weights is None else weights > 0
    classes = np.unique(labels[counted])
    for train, _ in splits:
        if lacking := np.setdiff1d(classes, labels[train[counted[train]]]).tolist():
            raise ValueError(
                f"A training fold has no row of the class {lacking[0]!r}. Give cv as a number "
                "of folds, which are stratified, or merge classes that lie in a single group."
            )


def weight_keywords(base: Any, weights: Array) -> dict[str, Array]:
    """How to give weights to the last step of any pipelines, without metadata routing."""
    prefix, final = "", base
    while isinstance(final, Pipeline):
        prefix, final = f"{prefix}{final.steps[-1][0]}__", final[-1]
    accepted = signature(final.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in accepted):
        raise ValueError(f"{type(final).__name__} takes no sample_weight. Fit and freeze it first.")
    return {f"{prefix}sample_weight": weights}


def held_out_scores(
    base: Any, X: Any, y: Array, keywords: Mapping[str, Array], split: Split, probabilities: bool
) -> Array:
    """`keywords` are for `fit`, and each has a value for every row."""
    train, test = split
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    if get_tags(base).input_tags.pairwise:  # a kernel's columns are training rows too
        X_train, X_test = (_safe_indexing(part, train, axis=1) for part in (X_train, X_test))
    keywords = {name: values[train] for name, values in keywords.items()}
    model = clone(base).fit(X_train, y[train], **keywords)
    with expecting_unseen_values():  # a category that is new to a fold is not to the final model
        return class_scores(model, X_test, probabilities)
