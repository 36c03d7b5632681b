"""One input column in SQL, read by the same rules as in Python."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..matching import LevelIndex
from .dialects import Dialect
from .text import case, number


@dataclass(frozen=True)
class NumberCell:
    value: str  # a double, which is meaningful only inside `guarded`
    is_number: str
    is_missing: str

    def guarded(self, result: str, if_missing: str | None = None) -> str:
        """`result` for a finite number, `if_missing` for a missing cell, and otherwise NULL."""
        missing = [] if if_missing is None else [(self.is_missing, if_missing)]
        return case([(self.is_number, result), *missing])


@dataclass(frozen=True)
class Cell:
    column: str
    dialect: Dialect

    def as_number(self) -> NumberCell:
        x, dialect = self.column, self.dialect
        return NumberCell(dialect.double(x), dialect.is_number(x), dialect.is_missing_number(x))

    def as_boolean(self) -> NumberCell:
        return self.as_number()

    def choose(self, index: LevelIndex, results: Sequence[str], otherwise: str) -> str:
        """The result of the level that the cell matches, or `otherwise`."""
        x, dialect = self.column, self.dialect
        words, numbers = [], []
        for sense, position in index.by_meaning.items():
            if position >= 0 and isinstance(sense, int | float):
                numbers.append((number(sense), results[position]))
            elif position >= 0:
                words.append((dialect.string(str(sense or "")), results[position]))
        for level, result in zip(index.levels, results, strict=True):
            if isinstance(level, bool):
                words.append((dialect.string(str(level).lower()), result))
        by_number = case(numbers, otherwise, dialect.number_in(x))
        return case(words, by_number, f"COALESCE({dialect.folded(x)}, '')")
