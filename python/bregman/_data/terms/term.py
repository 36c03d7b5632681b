"""What the rest of the package may ask of a variable."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import narwhals.stable.v2 as nw
import numpy as np

from ..._engine.checks import Array
from ..cells import Cells
from ..sql.cell import Cell


@dataclass
class Encoded:
    """A variable's share of a matrix.

    Each entry is a column within the term, or such a column for each row, and the rows' values.
    """

    entries: list[tuple[Any, Any]]
    unseen: list[Any] = field(default_factory=list)  # values that fitting never met


@dataclass(frozen=True)
class Term:
    """One of the user's variables, and the columns that stand for it in a model."""

    name: str
    reads_arrays: ClassVar[bool] = True  # whether a column of floats can stand for it

    @property
    def width(self) -> int:
        raise NotImplementedError

    def column_names(self) -> list[str]:
        raise NotImplementedError

    def scaled_columns(self) -> list[int]:
        """The columns that `standardize` applies to."""
        return []

    def level_columns(self) -> range:
        """The columns of which every training row has exactly one set."""
        return range(0)

    def signs(self, direction: int) -> Array:
        """The sign of each column's weight that makes the effect rise (1) or fall (-1)."""
        if direction:
            raise ValueError(
                f"monotonic_cst gives {self.name!r} a direction, but a category's levels are "
                "fitted in no order. If they have one, give them as numbers."
            )
        return np.zeros(self.width, dtype=np.int64)

    @property
    def epsilon(self) -> float:
        """The relative precision in which the values came."""
        return float(np.finfo(np.float64).eps)

    def note(self) -> str:
        """What a summary must say to explain the coefficients, if anything."""
        return ""

    def read(self, series: nw.Series[Any]) -> Cells:
        """Reads new rows."""
        raise NotImplementedError

    def encode(self, cells: Cells, center: Callable[[int], Any] | None) -> Encoded:
        """`center(column)` is a column's training mean. While fitting there is none."""
        raise NotImplementedError

    def compact(self, cells: Cells) -> Encoded:
        """One column in all: a number or a level's position, NaN if missing, and -1 if unseen."""
        raise NotImplementedError

    def sql(self, cell: Cell, coef: Array, center: Array | None) -> str:
        """The variable's share of a score. With no `center`, a missing cell gives NULL."""
        raise NotImplementedError
