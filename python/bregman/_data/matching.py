"""The one rule for matching a value to a level or a key, in fitting, prediction and SQL.

A value matches the level that it equals. Failing that, it matches the only level with its
*meaning*, which is what survives a file's writer and reader: "RENT " means "rent", "01" and 1.0
mean 1, and "true" means True.
"""

import datetime
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from .._engine.checks import Array

SPACES = " \t\r\n\xa0"
EXACT_INTEGERS = 2**53  # a double holds every integer below this
NUMBER_PATTERN = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"  # as every SQL engine reads it
NO_MATCH = -1
_AMBIGUOUS = -2
_BOOLEANS = {"true": 1, "false": 0}
_INTEGER = re.compile(r"([-+]?\d{1,40})(\.0*)?", re.ASCII)
_DECIMAL = re.compile(NUMBER_PATTERN)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ t]\d.*)?", re.ASCII)


def plain(value: Any) -> Any:
    """A value as Python's own type, which compares exactly, and any missing value as None."""
    if isinstance(value, np.generic):
        value = in_microseconds(value).item()
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    if value is None or (value == value) is not True:
        return None
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) is not None:
        # Within a named zone, Python takes both passes through a repeated hour to be equal.
        return value.astimezone(datetime.timezone(offset))
    return value


def in_microseconds(times: Any) -> Any:
    """Python's own times go no finer, and NumPy would turn nanoseconds into integers."""
    nanoseconds = times.dtype.kind in "Mm" and "[ns]" in times.dtype.name
    return times.astype(times.dtype.name.replace("[ns]", "[us]")) if nanoseconds else times


def trimmed(value: Any) -> Any:
    """Text without its surrounding spaces. A blank is missing."""
    return (value.strip(SPACES) or None) if isinstance(value, str) else value


def meaning(value: Any) -> Hashable:
    """None, a finite number, a datetime or lower-case text, for a plain value."""
    if value is None or isinstance(value, int | datetime.datetime):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return _as_written(value)
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else meaning(float(value))
    if isinstance(value, tuple):
        return tuple(map(meaning, value))
    return _meaning_of_text(unicodedata.normalize("NFC", str(value).strip(SPACES).lower()))


def _as_written(number: float) -> float:
    """0.1 that was held in a float32 still means 0.1."""
    if number.is_integer():
        return number
    single = np.float32(number)
    return float(str(single)) if float(single) == number else number


def _meaning_of_text(text: str) -> Hashable:
    if not text or text in _BOOLEANS:
        return _BOOLEANS.get(text)
    if whole := _INTEGER.fullmatch(text):
        return int(whole[1])
    if _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return _as_written(float(text))
    if _ISO_DATE.fullmatch(text):
        try:
            return datetime.datetime.fromisoformat(text.upper())
        except ValueError:
            pass
    return text


class LevelIndex:
    """Finds values among distinct plain levels."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self.levels = levels
        self._exact = {level: position for position, level in enumerate(levels)}

    @cached_property
    def by_meaning(self) -> dict[Hashable, int]:
        """The position of each meaning's only level, or a negative number if it has several."""
        return _only_positions(map(meaning, self.levels))

    @cached_property
    def _by_double(self) -> dict[Hashable, int]:
        """A reader rounds long integers to doubles when their column has a missing cell."""
        meanings = map(meaning, self.levels)
        return _only_positions(float(m) if isinstance(m, int | float) else None for m in meanings)

    def position(self, value: Any) -> int:
        """The position of the level that a plain value matches, or NO_MATCH."""
        if isinstance(value, float) and EXACT_INTEGERS <= abs(value) < math.inf:
            return max(self._by_double.get(value, NO_MATCH), NO_MATCH)
        for spelling in (value, trimmed(value)):
            if spelling in self._exact:
                return self._exact[spelling]
        return max(self.by_meaning.get(meaning(value), NO_MATCH), NO_MATCH)

    def positions(self, values: Iterable[Any]) -> Array:
        return find_all(list(values), self._exact, self.position)


def find_all(values: list[Any], exact: dict[Any, int], position: Callable[[Any], int]) -> Array:
    """Integers and text, which compare strictly, are first looked up in bulk."""
    found = np.full(len(values), NO_MATCH)
    if set(map(type, values)) <= {int, str, type(None)}:
        found = np.fromiter(map(exact.get, values, repeat(NO_MATCH)), np.int64, len(values))
    for missed in np.flatnonzero(found < 0).tolist():
        found[missed] = position(values[missed])
    return found


def _only_positions(meanings: Iterable[Hashable]) -> dict[Hashable, int]:
    positions: dict[Hashable, int] = {}
    for position, sense in enumerate(meanings):
        positions[sense] = _AMBIGUOUS if sense in positions else position
    return positions


def in_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values: sorted if they can be, then None if any is missing."""
    distinct = dict.fromkeys(values)
    present = [value for value in distinct if value is not None]
    try:
        present = sorted(present)
    except TypeError:
        present = sorted(present, key=repr)
    return present + [None] * (None in distinct)


def unify(subject: str, values: list[Any], declared: bool) -> list[Any]:
    """The level that each distinct value of a training column stands for.

    Surrounding spaces go, and a number among text joins the only text that it can mean. Text that
    differs in case alone is refused, unless the dtype has `declared` it to be categories.
    """
    if _is_neat_text(values):
        return values
    levels = _with_accents_alike(list(map(trimmed, values)))
    texts = list(dict.fromkeys(level for level in levels if isinstance(level, str)))
    if not declared:
        _refuse_case_variants(subject, texts)
    if not texts or all(isinstance(level, str | None) for level in levels):
        return levels
    found = LevelIndex(texts).positions(levels).tolist()
    return [level if at < 0 else texts[at] for level, at in zip(levels, found, strict=True)]


def _is_neat_text(values: list[Any]) -> bool:
    """A quick test for the usual case, in which there is nothing to merge or refuse."""
    texts = values[:-1] if values[-1:] == [None] else values
    if set(map(type, texts)) != {str} or not all(texts) or not "".join(texts).isascii():
        return False
    return list(map(str.strip, texts)) == texts and len(set(map(str.lower, texts))) == len(texts)


def _with_accents_alike(levels: list[Any]) -> list[Any]:
    """Unicode has two ways to store é, which look the same. Each text takes the last one met."""
    texts = [level for level in levels if isinstance(level, str) and not level.isascii()]
    composed = {text: unicodedata.normalize("NFC", text) for text in texts}
    spelling = {form: text for text, form in composed.items()}
    return [spelling[composed[level]] if level in composed else level for level in levels]


def _refuse_case_variants(subject: str, texts: list[str]) -> None:
    folded = [unicodedata.normalize("NFKC", text.lower()) for text in texts]
    if len(set(folded)) == len(texts):
        return
    spellings = defaultdict(list)
    for key, text in zip(folded, texts, strict=True):
        spellings[key].append(text)
    first, second, *_ = max(spellings.values(), key=len)
    raise ValueError(
        f"{subject} holds both {first!r} and {second!r}, which differ only in their letters' case "
        "or form. Spell them alike or, if they really differ, give it a categorical dtype."
    )
