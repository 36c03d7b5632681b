"""Variables that enter a model as their value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from ..._engine.checks import Array
from ..._engine.saved import savable
from ..cells import Cells, read_cells
from ..matching import LevelIndex, meaning, trimmed
from ..sql.cell import Cell, NumberCell
from ..sql.text import case, number
from .term import Encoded, Term


@savable
@dataclass(frozen=True)
class Number(Term):
    """Its columns are its value and, if fitting met a missing cell, an indicator of those."""

    has_missing: bool = False
    bits: int = 64  # of the floats that fitting was given

    def __post_init__(self) -> None:
        typed = isinstance(self.name, str) and isinstance(self.has_missing, bool)
        if not typed or self.bits not in (16, 32, 64):
            raise ValueError(f"the variable {self.name!r} is malformed")

    @classmethod
    def learn(cls, name: str, cells: Cells) -> Self:
        return cls(name, bool(np.isnan(cells.values).any()), cells.bits)

    @property
    def width(self) -> int:
        return 1 + self.has_missing

    def column_names(self) -> list[str]:
        return [self.name, f"{self.name} is missing"][: self.width]

    def scaled_columns(self) -> list[int]:
        return [0]

    def signs(self, direction: int) -> Array:
        return np.array([direction, 0][: self.width])

    @property
    def epsilon(self) -> float:
        return float(np.finfo(f"float{self.bits}").eps)

    def note(self) -> str:
        if not self.has_missing:
            return ""
        return "A missing number counts as the training mean, plus its 'is missing' value."

    def read(self, series: nw.Series[Any]) -> Cells:
        cells = read_cells(self.name, series)
        if cells.levels is not None:
            return self._from_text(cells.values, cells.levels)
        if (infinite := np.flatnonzero(np.isinf(cells.values))).size:
            raise ValueError(
                f"Column {self.name!r} holds infinity ({cells.values[infinite[0]]}) in row "
                f"{infinite[0]}."
            )
        return cells

    def _from_text(self, codes: Array, levels: list[Any]) -> Cells:
        texts = [level for level in levels if trimmed(level) is not None]
        words = [text for text in texts if not isinstance(meaning(text), int | float)]
        raise ValueError(
            f"Column {self.name!r} held numbers in fitting, but now holds text, such as "
            f"{(words or texts)[0]!r}."
        )

    def encode(self, cells: Cells, center: Callable[[int], Any] | None) -> Encoded:
        missing = np.isnan(cells.values)
        filling = center is not None and missing.any()
        values = np.where(missing, center(0), cells.values) if center and filling else cells.values
        entries = [(0, values), (1, missing)]
        return Encoded(entries[: self.width], [None] if filling and not self.has_missing else [])

    def compact(self, cells: Cells) -> Encoded:
        unseen = not self.has_missing and np.isnan(cells.values).any()
        return Encoded([(0, cells.values)], [None] if unseen else [])

    def sql_value(self, cell: Cell) -> NumberCell:
        return cell.as_number()

    def sql(self, cell: Cell, coef: Array, center: Array | None) -> str:
        x = self.sql_value(cell)
        value = cell.let(x.guarded(x.value, None if center is None else number(center[0])))
        share = f"{number(coef[0])} * {value}"
        if not coef[1:].any():
            return share
        is_missing = cell.let(case([(x.is_missing, number(1))], number(0)))
        return f"{share}\n  + {number(coef[1])} * {is_missing}"


@savable
@dataclass(frozen=True)
class Boolean(Number):
    """True is 1, and False is 0."""

    def _from_text(self, codes: Array, levels: list[Any]) -> Cells:
        positions = LevelIndex([False, True, None]).positions(levels)
        if positions.min() < 0:
            raise ValueError(
                f"Column {self.name!r} held booleans in fitting, but now holds "
                f"{levels[positions.argmin()]!r}."
            )
        return Cells(np.array([0, 1, np.nan])[positions][codes])

    def sql_value(self, cell: Cell) -> NumberCell:
        return cell.as_boolean()
