"""Class labels and class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from .._engine.checks import Array, check_number, check_rows
from .factorize import as_column, factorize_training, factorize_typed, is_categorical
from .matching import LevelIndex, plain, trimmed
from .suspect_text import spreadsheet_error


def as_target(y: Any, rows: int) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    column = as_column(y)
    if column.ndim != 1:
        column = column_or_1d(column, warn=True)
    check_rows("y", len(column), rows)
    return column


def encode_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """Each row's class code, which is -1 for a missing label, and the sorted classes."""
    column = as_target(y, rows)
    if column.dtype.kind in "iubS":
        return factorize_typed(column)
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels.")
    codes, distinct = factorize_training("y", y if is_categorical(y) else column)
    if None in distinct:
        distinct.pop()
        codes[codes == len(distinct)] = -1
    if not is_categorical(y) and (fault := spreadsheet_error(map(str, map(trimmed, distinct)))):
        raise ValueError(f"y {fault}.")
    is_text = {isinstance(label, str) for label in distinct}
    if len(is_text) > 1:
        raise ValueError(f"y mixes text with other labels: {distinct[:5]}.")
    if any(isinstance(label, float) and not label.is_integer() for label in distinct):
        raise ValueError(
            "Unknown label type: continuous. y must hold class labels, without infinity."
        )
    typed = column.dtype.kind != "O" or True in is_text
    return codes, np.array(distinct, dtype=column.dtype if typed else None)


def refuse_missing_labels(codes: Array) -> None:
    if (codes < 0).any():
        raise ValueError("Input y contains NaN or a missing label.")


def class_weights(class_weight: Any, classes: Array) -> tuple[Array, bool]:
    """A factor for each class, and whether the solver should balance the classes instead."""
    factors = np.ones(len(classes))
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return factors, class_weight is not None
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    labels = classes.tolist()
    positions = LevelIndex(labels).positions(map(plain, class_weight)).tolist()
    named = dict(zip(positions, class_weight, strict=True))
    unknown = [label for label, code in zip(class_weight, positions, strict=True) if code < 0]
    # A fold may lack a class, but an unknown label beside an unweighted class is a misspelling.
    if unknown and any(code not in named for code in range(len(labels))):
        raise ValueError(f"class_weight names {unknown}, which are not among the classes {labels}.")
    for code, label in named.items():
        if code >= 0:
            factors[code] = check_number(f"class_weight[{label!r}]", class_weight[label], 0, 1e50)
    return factors, False


def balancing_factors(codes: Array, weights: Array | None, classes: int) -> Array:
    """The factors that the solver gives to balance the classes. One without weight gets zero."""
    totals = np.bincount(codes, weights, classes)
    factors: Array = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    return factors


def class_position(classes: Array, label: Any) -> int:
    """The class that `label` names, which for None is the second of two."""
    labels = classes.tolist()
    position = LevelIndex(labels).position(plain(label))
    if label is None and len(labels) == 2:
        return 1
    if position < 0:
        raise ValueError(f"label must be one of the classes {labels}, not {label!r}.")
    return position


def aligned(probabilities: Array, own_classes: Array, classes: Array) -> Array:
    """Probabilities with a column for each of the sorted `classes`, and zero for any it lacks."""
    if len(own_classes) == len(classes) and np.array_equal(own_classes, classes):
        return probabilities
    result = np.zeros((len(probabilities), len(classes)))
    result[:, np.searchsorted(classes, own_classes)] = probabilities
    return result
