"""How a solver's run went, as read from its records."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Array
from .records import Record, Records
from .summary import Paragraphs
from .task import Context


@dataclass(frozen=True)
class Outcome:
    """Reads the fields that one solver adds to a record. This base is a solver that adds none."""

    context: Context

    def attributes(self, record: Record) -> dict[str, Any]:
        """The estimator's fitted attributes, by name."""
        return {}

    def faults(self, record: Record) -> list[str]:
        """The sentences of the one warning that an unfinished fit gives."""
        return []

    def describe(self, record: Record) -> Paragraphs:
        return []

    def statuses(self, records: Records) -> tuple[Array, Array]:
        """Each model's status and relative gap, for a batch's report."""
        fitted = np.array(["fitted"], dtype=object)  # np.full would make a new string for each
        return fitted.repeat(records.count), np.full(records.count, np.nan)

    def check(self, records: Records) -> None:
        """Raises ValueError unless these fields could be the results of a fit."""
