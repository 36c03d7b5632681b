"""The scores that a calibrator reads."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.frames import as_frame
from .._data.labels import encode_labels
from .._data.matching import LevelIndex
from .._data.sql.cell import Cell
from .._data.sql.text import case, number
from .._engine.checks import Array, as_floats

# A regression's estimate of a probability may overshoot 0 or 1 a little. Percentages go far beyond.
_LEAST, _GREATEST = -0.25, 1.25


def as_scores(scores: Any) -> Array:
    """A vector, or a matrix with at least two columns."""
    array = as_floats("scores", scores)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1 and (array.ndim != 2 or array.shape[1] == 0):
        raise ValueError(
            "scores should be a 1d array, or a 2d array with a column for each class, not of shape "
            f"{array.shape}."
        )
    return array


def check_range(scores: Array, are_probabilities: bool) -> None:
    """For scores to predict from."""
    if not scores.size:
        return
    least, greatest = (scores.item(),) * 2 if scores.size == 1 else (scores.min(), scores.max())
    if not -np.inf < least <= greatest < np.inf:
        raise ValueError("Input scores contains NaN or infinity.")
    if are_probabilities and (least < _LEAST or greatest > _GREATEST):
        raise ValueError(
            "This Calibrator was fitted on probabilities, between 0 and 1, but these scores range "
            f"from {least:g} to {greatest:g}. Divide percentages by 100, or fit with "
            "scores='margin' if the scores are not probabilities."
        )


def are_distributions(matrix: Array) -> bool:
    """Whether each row is positive and adds up to 1, as no model's logits do."""
    return bool(matrix.size and matrix.min() > 0 and np.allclose(matrix.sum(axis=1), 1))


def score_sql(cell: Cell, is_probability: bool) -> str:
    """NULL for whatever `check_range` refuses."""
    x = cell.as_number()
    in_range = f"{x.value} BETWEEN {number(_LEAST)} AND {number(_GREATEST)}"
    return x.guarded(case([(in_range, x.value)]) if is_probability else x.value)


def column_names(scores: Any) -> list[str] | None:
    frame = as_frame(scores)
    return None if frame is None else list(map(str, frame.columns))


def in_fitted_order(scores: Any, names: Sequence[str] | None, width: int) -> Array:
    """A matrix whose columns stand as they did in fitting: by name, if both tables had names."""
    matrix, given = as_scores(scores), column_names(scores)
    if matrix.shape[1:] != (width,):
        raise ValueError(f"scores needs a column for each of {width} classes, not {matrix.shape}.")
    if names is None or given is None or given == list(names):
        return matrix
    if set(given) != set(names):
        raise ValueError(f"scores has the columns {given}, but had {list(names)} in fitting.")
    position = {name: j for j, name in enumerate(given)}
    return matrix[:, [position[name] for name in names]]


def kind_of_pair(pair: Array) -> str:
    return "probability" if ((pair >= 0) & (pair.round(6) <= 1)).all() else "margin"


def score_of_pair(pair: Array, are_probabilities: bool) -> Array:
    """The one score that two columns stand for."""
    if are_probabilities:
        return np.where(np.isfinite(pair[:, 0]), pair[:, 1], np.nan)
    return np.subtract(pair[:, 1], pair[:, 0], dtype=np.float64)


def label_columns(matrix: Array, names: list[str] | None, y: Any) -> tuple[Array, Array]:
    """Each row's column, which is -1 for a missing label, and the class of each column."""
    width = matrix.shape[1]
    codes, labels = encode_labels(y, len(matrix))
    named = LevelIndex(names or []).positions(labels.tolist())
    is_default = names == list(map(str, range(width)))
    if names and not is_default and (named >= 0).all() and len(set(named)) == len(labels):
        columns = named
        classes = labels[np.argsort(named)] if len(labels) == width else np.array(names)
    elif len(labels) == width:
        columns = (
            np.arange(width) if names is None or is_default else _columns_by_stem(names, labels)
        )
        classes = labels[np.argsort(columns)]
    elif _are_column_numbers(matrix, codes, labels):
        columns, classes = labels.astype(np.int64), np.arange(width)
    else:
        raise ValueError(
            f"scores has {width} columns, but y holds {len(labels)} labels, so they cannot be "
            "paired. Give y as column numbers from 0, or scores as a table whose columns are "
            "named for the classes."
        )
    return np.append(columns, -1)[codes], classes


def _columns_by_stem(names: list[str], labels: Array) -> Array:
    """Each label's column, where "p_low" and "p_high" name theirs, or else its own position."""
    found, positions = LevelIndex(_stems(names)).positions(labels.tolist()), np.arange(len(names))
    if np.array_equal(np.sort(found), positions):
        return found
    # Names such as "class_1" may only count the columns, so numbers prove nothing.
    if isinstance(labels[0], str) and ((found >= 0) & (found != positions)).any():
        raise ValueError(
            f"scores has the columns {names}, which name only some of the classes "
            f"{labels.tolist()}, in another order. Name each column for its class."
        )
    return positions


def _stems(names: list[str]) -> list[str]:
    """Without the first and last words that all of them share."""
    words = [re.split(r"([^\w-]|_)", name) for name in names]
    for end in (0, -1):
        while min(map(len, words)) > 1 and len({own[end] for own in words}) == 1:
            words = [own[:-1] if end else own[1:] for own in words]
    return ["".join(own) for own in words]


def _are_column_numbers(matrix: Array, codes: Array, labels: Array) -> bool:
    """Without a 0, labels might count from 1. Then the winning columns must say otherwise."""
    if labels.dtype.kind not in "iufb" or not len(labels):
        return False
    if labels[0] < 0 or labels[-1] >= matrix.shape[1]:
        return False
    ahead = labels[codes] - matrix.argmax(axis=1)
    return bool(labels[0] == 0 or np.sum(ahead == 0) >= np.sum(ahead == 1))
