"""One input column in SQL, read by the same rules as in Python.

Where an engine cannot tell what Python would do, the result is NULL.
"""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..matching import EXACT_INTEGERS, LevelIndex, meaning, trimmed
from .dialects import Dialect
from .text import case, number

Branches = list[tuple[str, str]]
Answer = Callable[[Any], str]  # the result for a value that is not exactly a level

# Engines spell times, infinity and bytes in their own ways.
_SPELT_VARIOUSLY = re.compile(r"\d:\d\d|^-?inf$|^b'")


@dataclass(frozen=True)
class NumberCell:
    value: str  # a double, which is meaningful only inside `guarded`
    is_number: str
    is_missing: str

    def guarded(self, result: str, if_missing: str | None = None) -> str:
        """`result` for a finite number, `if_missing` for a missing cell, and otherwise NULL."""
        missing = [] if if_missing is None else [(self.is_missing, if_missing)]
        return case([(self.is_number, result), *missing])


class Cell:
    def __init__(
        self, name: str, table: str | None, dialect: Dialect, let: Callable[[str], str]
    ) -> None:
        self.let = let  # the query's
        self._name, self._dialect, self._x = name, dialect, dialect.column(name, table)
        self._may_be_own_name = dialect.becomes_text(name, table)

    def as_number(self) -> NumberCell:
        x, dialect = self._x, self._dialect
        conditions = [dialect.is_number(x), dialect.is_missing_number(x)]
        return self._present(dialect.double(x), conditions)

    def as_boolean(self) -> NumberCell:
        """True and false as 1 and 0, whether they are stored as such, as numbers or as text."""
        text = f"LOWER({self._dialect.text(self._x)})"
        is_true = f"{text} IN ('true', '1', '1.0')"
        conditions = [
            f"{text} IN ('true', '1', '1.0', 'false', '0', '0.0')",
            f"COALESCE(TRIM({text}), '') IN ('', 'nan')",
        ]
        return self._present(case([(is_true, number(1))], number(0)), conditions)

    def _present(self, value: str, conditions: list[str]) -> NumberCell:
        """An absent column whose name reads as a number must not be taken for that number."""
        is_number, is_missing = conditions
        if self._may_be_own_name and _has_another_type(self._name):
            present = f"NOT COALESCE({self._is_own_name()}, FALSE)"
            return NumberCell(value, f"{present} AND {is_number}", f"{present} AND {is_missing}")
        return NumberCell(value, is_number, is_missing)

    def choose(self, index: LevelIndex, results: Sequence[str], otherwise: str) -> str:
        """The result of the level that the cell matches, or `otherwise`."""

        def answer(value: Any) -> str:
            sense = meaning(value)
            if sense not in index.by_meaning:
                return otherwise
            position = index.position(None) if sense is None else index.by_meaning[sense]
            return results[position] if position >= 0 else "NULL"

        x, dialect = self._x, self._dialect
        unmatched = self._unmatched(index, otherwise)
        numbers = _without(_number_branches(index, answer), unmatched)
        by_number = case(numbers, unmatched, dialect.number_in(x))
        words = {dialect.string(word): answer(word) for word in _words(index)}
        words |= self._nan_branch(index, answer)
        # A word with the same result as unmatched cells still has to be kept from the numbers.
        kept = list(words.items()) if numbers else _without(list(words.items()), unmatched)
        by_meaning = case(kept, by_number, f"COALESCE({dialect.folded(x)}, '')")
        absent = [(self._is_own_name(), "NULL")] if self._may_be_own_name else []
        return case(absent + self._exact_branches(index, results), by_meaning)

    def _is_own_name(self) -> str:
        return f"({self._dialect.text(self._x)} = {self._dialect.string(self._name)})"

    def _by_type(self, if_text: str, if_not: str) -> str:
        if if_text == if_not:
            return if_text
        return case([("TRUE", if_text), ("FALSE", if_not)], subject=self._dialect.is_text(self._x))

    def _exact_branches(self, index: LevelIndex, results: Sequence[str]) -> Branches:
        """For the levels that share a meaning, or that engines put in lower case differently."""
        x, dialect = self._x, self._dialect
        raw: Branches = []
        neat: Branches = []
        for level, result in zip(index.levels, results, strict=True):
            if not isinstance(level, str):
                continue
            shared = index.by_meaning[meaning(level)] < 0
            if not shared and not _has_other_spellings(level):
                continue
            is_neat = level == trimmed(level)
            text = dialect.exactly(dialect.trimmed(x) if is_neat else dialect.text(x))
            condition = f"{text} = {dialect.string(level)}"
            if _has_another_type(level):  # the text of a number or a date is not that text
                result = self._by_type(result, "NULL")
            (neat if is_neat else raw).append((condition, result))
        return raw + neat

    def _nan_branch(self, index: LevelIndex, answer: Answer) -> dict[str, str]:
        """A float's NaN is missing, but the text "nan" is not."""
        if not self._dialect.has_nan or answer("nan") == answer(None):
            return {}
        if all(isinstance(sense, str | None) and sense != "nan" for sense in index.by_meaning):
            return {"'nan'": "NULL"}
        return {"'nan'": self._by_type(answer("nan"), answer(None)), "'-nan'": "NULL"}

    def _unmatched(self, index: LevelIndex, otherwise: str) -> str:
        senses = index.by_meaning
        if any(isinstance(sense, datetime.datetime) for sense in senses):
            return "NULL"
        texts = [sense for sense in senses if isinstance(sense, str)]
        if any(map(_SPELT_VARIOUSLY.search, texts)):
            return "NULL"
        if any(map(_has_other_spellings, texts)):
            return case([(f"{self._x} IS NULL OR {self._dialect.is_ascii(self._x)}", otherwise)])
        return otherwise


def _without(branches: Branches, result: str) -> Branches:
    return [branch for branch in branches if branch[1] != result]


def _has_another_type(text: str) -> bool:
    """Whether this is also the text of a number, a time or a missing cell."""
    sense = meaning(text)
    return not isinstance(sense, str) or sense in ("nan", "-nan")


def _has_other_spellings(text: str) -> bool:
    """Whether a letter outside ASCII has another case, or another way to store its accent."""
    letters = "".join(letter for letter in text if not letter.isascii())
    forms = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    return letters.lower() != letters.upper() or any(form != text for form in forms)


def _words(index: LevelIndex) -> Iterator[str]:
    """The lower-case texts to look for. Their meanings then say what they match."""
    for level in index.levels:
        sense = meaning(level)
        if isinstance(sense, str):
            yield sense
        elif isinstance(sense, datetime.datetime):
            yield from _spellings_of_time(sense)
        elif isinstance(sense, int | float) and sense in (0, 1):
            yield str(bool(sense)).lower()
        elif isinstance(sense, int) and abs(sense) >= EXACT_INTEGERS:
            yield str(sense)
        if isinstance(level, str) and not isinstance(sense, str) and not _is_short_number(sense):
            yield (trimmed(level) or "").lower()
    yield ""


def _is_short_number(sense: Any) -> bool:
    return isinstance(sense, int | float) and abs(sense) < EXACT_INTEGERS


def _spellings_of_time(time: datetime.datetime) -> Iterator[str]:
    if time.tzinfo is None and time.time() == datetime.time():
        yield time.date().isoformat()
    for shown in [time, time.astimezone(datetime.UTC)] if time.tzinfo else [time]:
        for precision in ("auto", "microseconds"):
            text = shown.isoformat(" ", precision)
            yield from (text, text.removesuffix(":00") if time.tzinfo else text)


def _number_branches(index: LevelIndex, answer: Answer) -> Branches:
    branches = []
    for sense in index.by_meaning:
        if not isinstance(sense, int | float):
            continue
        if not _is_short_number(sense):  # a double cannot tell long integers apart
            branches.append((number(sense), "NULL"))
            continue
        doubles = dict.fromkeys([float(sense), float(np.float32(sense))])
        branches += [(number(x), answer(x)) for x in doubles if meaning(x) == sense]
    return branches
