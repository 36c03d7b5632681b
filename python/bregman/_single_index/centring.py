"""Moving each category's average effect into the intercept."""

import numpy as np

from .._data.schema import Schema
from .._engine.compact import coef_entries
from .._engine.records import Records


def centre_categories(schema: Schema, records: Records) -> None:
    """Gives each category a mean effect of zero on each model's own rows, in place.

    Those rows keep their scores, and a level that the model never saw, which adds nothing, then
    counts as an average row. An indicator's `center` is its level's share of the rows.
    """
    if schema.variables is None or not records.fields or schema.level_sets.max() < 0:
        return
    coef, intercept = records.values("coef"), records.values("intercept")
    center = records.values("center")

    # Each weight that is a seen level's: where it is in `coef`, its score, and its variable.
    stored = records.values("columns").astype(np.intp) if "columns" in records.fields else None
    sets = (
        np.resize(schema.level_sets, len(center)) if stored is None else schema.level_sets[stored]
    )
    score, in_center = coef_entries(records, "center")
    levels = np.flatnonzero(((sets >= 0) & (center > 0))[in_center])
    score, in_center = score[levels], in_center[levels]

    # A category's columns are adjacent, so each run of one score and one variable is a set.
    run = np.cumsum(np.diff(score * schema.count + sets[in_center], prepend=-1) != 0)
    shares = coef[levels] * center[in_center]
    coef[levels] -= np.bincount(run, shares)[run]
    intercept += np.bincount(score, shares, len(intercept))
