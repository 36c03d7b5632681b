"""Variables that enter a model as an indicator for each level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np

from ..._engine.checks import Array
from ..._engine.saved import savable
from ..cells import Cells, read_levels
from ..factorize import recode
from ..matching import LevelIndex, trimmed, unify
from ..sql.cell import Cell
from ..sql.text import number
from ..suspect_text import why_not_categories
from .term import Encoded, Term

_NAMED_IN_A_WARNING = 3


@savable
@dataclass(frozen=True)
class Category(Term):
    """Its columns are one for each level and, if fitting met a missing cell, one for those."""

    levels: tuple[Any, ...]
    has_missing: bool = False
    reads_arrays: ClassVar[bool] = False

    def __post_init__(self) -> None:
        valid = (
            isinstance(self.name, str)
            and isinstance(self.has_missing, bool)
            and isinstance(self.levels, tuple)
            and all(isinstance(level, str | int | float) for level in self.levels)
            and len(set(self.levels)) == len(self.levels)
            and self.width > 0
        )
        if not valid:
            raise ValueError(f"the variable {self.name!r} is malformed")

    @classmethod
    def learn(cls, name: str, cells: Cells, declared: bool) -> tuple[Self, Cells]:
        """The term, and the cells with their variants merged."""
        assert cells.levels is not None
        codes, found = cells.values, unify(f"Column {name!r}", cells.levels, declared)
        if found != cells.levels:
            merged, found = recode(found)
            codes = merged[codes]
        if declared:  # other levels, such as the intervals of pandas.cut, are known by their text
            found = [v if isinstance(v, str | int | float | None) else str(v) for v in found]
        levels = tuple(level for level in found if level is not None)
        filled_rows = np.count_nonzero(codes < len(levels))
        if not declared and (fault := why_not_categories(levels, int(filled_rows))):
            raise ValueError(
                f"Column {name!r} {fault}. If its values really are categories, give it a "
                "categorical dtype."
            )
        return cls(name, levels, None in found), Cells(codes, found)

    @property
    def width(self) -> int:
        return len(self.levels) + self.has_missing

    @cached_property
    def index(self) -> LevelIndex:
        """Finds a value's column."""
        return LevelIndex([*self.levels, None][: self.width])

    def column_names(self) -> list[str]:
        names = [f"{self.name}={level}" for level in self.levels]
        return [*names, f"{self.name} is missing"][: self.width]

    def level_columns(self) -> range:
        return range(self.width)

    def note(self) -> str:
        return "A category adds its own value, and an unseen one adds nothing."

    def read(self, series: nw.Series[Any]) -> Cells:
        return read_levels(self.name, series)

    def _match(self, cells: Cells) -> tuple[Array, list[Any]]:
        """The column of each of the cells' levels, or -1, and some of those that have none."""
        assert cells.levels is not None
        columns = self.index.positions(cells.levels).astype(np.int32)
        unseen = np.flatnonzero(columns < 0)[:_NAMED_IN_A_WARNING]
        return columns, [cells.levels[code] for code in unseen]

    def encode(self, cells: Cells, center: Callable[[int], Any] | None) -> Encoded:
        columns, unseen = self._match(cells)
        values = (columns >= 0)[cells.values] if unseen else 1.0
        return Encoded([(columns.clip(0)[cells.values], values)], unseen)

    def compact(self, cells: Cells) -> Encoded:
        columns, unseen = self._match(cells)
        assert cells.levels is not None
        missing = [trimmed(level) is None for level in cells.levels]
        return Encoded([(0, np.where(missing, np.nan, columns)[cells.values])], unseen)

    def sql_choice(self, cell: Cell, results: Sequence[str], unseen: str) -> str:
        """Picks the SQL of the cell's column from `results`, or else `unseen`."""
        return cell.choose(self.index, results, unseen)

    def sql(self, cell: Cell, coef: Array, center: Array | None) -> str:
        return self.sql_choice(cell, list(map(number, coef)), number(0))
