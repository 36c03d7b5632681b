"""Linear models that store only some of their columns, which the field "columns" lists.

A model's "coef" has a row for each score, and its "center" a value, for those columns alone.
"""

from typing import Any

import numpy as np

from .checks import Array
from .native import core
from .records import Record, Records, expect


def compact_scores(records: Records, matrix: Any, owner: Array, count: int) -> Array:
    """Each row's `count` scores, by the model that `owner` gives for it."""
    fields = (records.fields[name] for name in ("columns", "coef", "intercept"))
    scores: Array = core.compact_scores(matrix, *fields, owner, count)
    return scores


def widened(record: Record, width: int) -> Record:
    """One model's record with all of its columns."""
    stored = record["columns"].astype(np.intp)
    whole = {name: values for name, values in record.items() if name != "columns"}
    for name, rows in (("coef", len(record["intercept"])), ("center", 1)):
        if name in record:
            table = np.zeros((rows, width))
            table[:, stored] = record[name].reshape(rows, len(stored))
            whole[name] = table.ravel()
    return whole


def places(records: Records, width: int) -> Array:
    """``model * width + column`` for each stored column, which rises."""
    columns, offsets = records.fields["columns"]
    found: Array = np.repeat(np.arange(records.count) * width, np.diff(offsets))
    return found + columns.astype(np.int64)


def coef_entries(records: Records, field: str = "columns") -> tuple[Array, Array]:
    """For each value of "coef", the position of its "intercept", and of its column in `field`."""
    offsets, scores = records.offsets(field), np.diff(records.offsets("intercept"))
    lengths, first_column = np.repeat(np.diff(offsets), scores), np.repeat(offsets[:-1], scores)
    score = np.repeat(np.arange(len(lengths)), lengths)
    return score, np.arange(len(score)) + (first_column - (np.cumsum(lengths) - lengths))[score]


def check_compact(records: Records, width: int, scores: Array | int) -> None:
    """For records read from a file."""
    records.expect_sizes(intercept=scores, coef=scores * records.sizes("columns"))
    records.expect_integers("columns", 0, width - 1)
    expect(np.diff(places(records, width)) > 0, "a model's columns do not rise")
