"""The relative gap between an objective and its lower bound."""

import sys
from typing import Any

import numpy as np

from .records import Record, Records

# A target that is fitted almost exactly leaves an objective that is mostly rounding. Its gap is
# then measured against this share of the intercept's objective.
_NEGLIGIBLE_OBJECTIVE = 1e-9


def relative_gap(objective: Any, bound: Any, null_objective: Any = 0.0, larger: Any = max) -> Any:
    """Of floats or, with ``larger=np.fmax``, of arrays."""
    floor = _NEGLIGIBLE_OBJECTIVE * null_objective + sys.float_info.min
    return (objective - bound) / larger(objective, floor)


def gap_of_record(record: Record, objective: str) -> float:
    null = record["null_objective"].item() if "null_objective" in record else 0.0
    return float(relative_gap(record[objective].item(0), record["lower_bound"].item(), null))


def gaps_of_records(records: Records, objective: str) -> Any:
    """NaN for a model that was not fitted."""
    null = records.first("null_objective") if "null_objective" in records.fields else 0.0
    return relative_gap(records.first(objective), records.first("lower_bound"), null, np.fmax)
