"""Each segment's own offset and slope, on the log-odds of a pooled curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.keys import KeyIndex, learn_keys
from .._data.schema import warn_caller
from .._data.sql.cell import Cell
from .._data.sql.query import Query
from .._data.sql.text import number
from .._engine.checks import Array
from .._engine.native import core
from .._engine.records import Record, Records, expect
from .._engine.task import Context, Task


class SegmentEffects:
    def __init__(self, context: Context, record: Record) -> None:
        self.index = KeyIndex(context["segments"], context.get("segment_names"))
        self.offsets, self.slopes = record["segment_offsets"], record["segment_slopes"]

    @staticmethod
    def fit(task: Task, pooled: Array, segments: Any) -> tuple[Context, Record]:
        """What they add to the pooled curve's context and record."""
        codes, index = learn_keys("segments", segments, len(task.y))
        offsets, slopes = core.segment_effects(
            pooled, task.y, task.sample_weight, codes, len(index.keys)
        )
        context = {"segments": index.keys, "segment_names": index.names}
        return context, {"segment_offsets": offsets, "segment_slopes": slopes}

    @staticmethod
    def check(context: Context, records: Records) -> None:
        count = len(context["segments"])
        expect(len(KeyIndex(context["segments"]).by_codes) == count, "a segment repeats")
        records.expect_sizes(segment_offsets=count, segment_slopes=count)

    def log_odds(self, pooled: Array, segments: Any) -> Array:
        codes, keys, positions = self.index.find("segments", segments, len(pooled))
        if keys and (positions < 0).all():
            warn_caller(
                f"No segment is among those fitted, so all get the pooled curve. {keys[0]!r} was "
                f"given, where {self.index.keys[0]!r} was fitted."
            )
        offsets = np.where(positions < 0, 0, self.offsets[positions])
        slopes = np.where(positions < 0, 1, self.slopes[positions])
        shifted: Array = offsets[codes] + slopes[codes] * pooled
        return shifted

    def log_odds_sql(self, query: Query, pooled: str, keys: Sequence[Cell]) -> str:
        pooled, effects = query.let(pooled), zip(self.offsets, self.slopes, strict=True)
        shifted = [f"{number(offset)} + {number(slope)} * {pooled}" for offset, slope in effects]
        return query.by_key(keys, self.index, shifted, pooled)
