"""Which label a single score is for."""

from typing import Any

import numpy as np

from .._data.labels import encode_labels
from .._data.matching import LevelIndex, plain
from .._engine.checks import Array


def label_events(y: Any, rows: int, pos_label: Any) -> tuple[Array, Any]:
    """1 for the positive label, 0 for the other and -1 for a missing one; and that label."""
    codes, classes = encode_labels(y, rows)
    labels = classes.tolist()
    positive = positive_label(labels, pos_label)
    return np.array([*(int(label == positive) for label in labels), -1])[codes], positive


def positive_label(labels: list[Any], pos_label: Any) -> Any:
    if not 1 <= len(labels) <= 2:
        raise ValueError(
            f"y must hold one or two labels, not {len(labels)}. For more classes, give a "
            "column of scores for each, or use CalibratedClassifier."
        )
    if pos_label is not None:
        position = LevelIndex(labels).position(plain(pos_label))
        if len(labels) == 2 and position < 0:
            raise ValueError(f"pos_label={pos_label!r} is not among the labels {labels}.")
        return pos_label if position < 0 else labels[position]
    if len(labels) == 2:
        return labels[1]
    if labels[0] not in (0, 1):
        raise ValueError(f"y holds only {labels[0]!r}. Give pos_label to say which is the event.")
    return type(labels[0])(1)
