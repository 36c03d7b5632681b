"""One column of a table: what kind it is, and how its cells become numbers."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array
from .factorize import factorize

_NUMBER = re.compile(r"\s*[-+−(]?[$€£]?\s?[.,]?\d[\d.,' \xa0]*(e[-+]?\d+)?\s?[%$€£)]?\s*", re.I)  # noqa: RUF001
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-(0[1-9]|1[0-2])"  # 2024-01-31, 2024-01
    rf"|\d\d?[-/. ](\d\d?|{_MONTH})[-/. ]\d\d(\d\d)?"  # 31/01/24, 31 Jan 2024
    rf"|{_MONTH}[- ](\d\d?,? )?(19|20)\d\d)([ T].*)?",  # Jan 31, 2024 or Jan-2024
    re.IGNORECASE,
)
_PLACEHOLDERS = {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
_FEW_LEVELS = 20
_MOST_LEVELS = 1000  # unless the column has a categorical dtype


@dataclass(frozen=True)
class Variable:
    """Its columns are its value, or an indicator for each level, then one for "missing"."""

    name: str
    kind: Literal["number", "boolean", "category"] = "number"
    levels: tuple[Any, ...] = ()
    has_missing: bool = False

    def __post_init__(self) -> None:
        """A variable may come from a file."""
        valid = (
            isinstance(self.name, str)
            and self.kind in ("number", "boolean", "category")
            and isinstance(self.has_missing, bool)
            and isinstance(self.levels, tuple)
            and all(isinstance(level, str | int | float) for level in self.levels)
            and len(set(self.levels)) == len(self.levels)
            and (self.width > 0 if self.kind == "category" else not self.levels)
        )
        if not valid:
            raise ValueError(f"the variable {self.name!r} is malformed")

    @property
    def width(self) -> int:
        return (len(self.levels) if self.kind == "category" else 1) + self.has_missing

    def column_names(self) -> list[str]:
        names = [f"{self.name}={level}" for level in self.levels]
        missing = [f"{self.name} is missing"] * self.has_missing
        return (names if self.kind == "category" else [self.name]) + missing

    def positions(self, levels: list[Any]) -> Array:
        """Each level's column within this category, or -1 if it was not seen in fitting."""
        known = self._position_of
        # A reader makes numbers of codes such as "1", whenever a file lacks any other text.
        return np.array([known.get(v, known.get(_as_text(v), -1)) for v in levels], dtype=np.int32)

    @cached_property
    def _position_of(self) -> dict[Any, int]:
        return {level: j for j, level in enumerate([*self.levels, *[None] * self.has_missing])}


def _as_text(level: Any) -> str | None:
    if level is None:
        return None
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


@dataclass
class Cells:
    """A column as read: numbers with NaN for missing, or codes into levels that may hold None."""

    values: Array
    levels: list[Any] | None = None
    boolean: bool = False


def read_cells(series: nw.Series[Any], as_category: bool = False) -> Cells:
    native = series.to_native()
    stored = getattr(native, "dtype", None)
    if not as_category and isinstance(stored, np.dtype) and stored.kind in "fiub":
        # The commonest column, one of NumPy's inside pandas, skips the costlier questions below.
        return Cells(native.to_numpy(np.float64), boolean=stored.kind == "b")
    dtype = series.dtype
    if not as_category and (dtype.is_numeric() or dtype == nw.Boolean):
        direct = dtype.is_float() or dtype.is_integer()  # Arrow refuses to round a huge integer
        values = (series if direct else series.cast(nw.Float64)).to_numpy()
        return Cells(np.asarray(values, dtype=np.float64), boolean=dtype == nw.Boolean)
    if dtype.is_temporal() or dtype.is_nested():
        raise ValueError(
            f"Column {series.name!r} holds {'dates or times' if dtype.is_temporal() else 'lists'}. "
            "Derive a number from it, such as an age in days, or drop it."
        )
    try:
        codes, levels = factorize(series)
    except ValueError as error:
        raise ValueError(f"Column {series.name!r} cannot be read. {error}") from error
    levels = [None if level == "" else level for level in levels]  # some readers' empty cells
    present = [level for level in levels if level is not None]
    if as_category:
        # Other levels, such as the intervals of pandas.cut, are known by their text.
        simple = str | int | float | None
        return Cells(codes, [v if isinstance(v, simple) else str(v) for v in levels])
    if not all(isinstance(level, Real | Decimal) for level in present):
        return Cells(codes, levels)
    numbers = np.array([np.nan if level is None else float(level) for level in levels])
    return Cells(
        numbers[codes], boolean=bool(present) and all(isinstance(v, bool) for v in present)
    )


def describe(series: Any) -> tuple[Variable, Cells]:
    """Reads a training column. A categorical dtype is taken at its word; plain text is examined."""
    name, declared = str(series.name), isinstance(series.dtype, nw.Categorical | nw.Enum)
    cells = read_cells(series, as_category=declared)
    if cells.levels is None:
        missing = bool(np.isnan(cells.values).any())
        return Variable(name, "boolean" if cells.boolean else "number", (), missing), cells
    levels = tuple(level for level in cells.levels if level is not None)
    if not declared and (fault := _why_not_categories(levels, len(series) - series.null_count())):
        raise ValueError(
            f"Column {name!r} {fault}. If its values really are categories, give it a "
            "categorical dtype."
        )
    return Variable(name, "category", levels, None in cells.levels), cells


def _why_not_categories(levels: tuple[Any, ...], rows: int) -> str | None:
    if odd := [level for level in levels if not isinstance(level, str | int | float)]:
        return f"holds dates or other objects, such as {odd[0]!r}. Derive a number from it"
    texts = [str(level) for level in levels]
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in texts) > len(texts):
        return f"holds dates as text, such as {texts[0]!r}. Derive a number from it, or drop it"
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    others = [text for text in texts if not _NUMBER.fullmatch(text)]
    odd_numbers = [text for text in numbers if not text.isdigit()]
    only_placeholders = all(text.strip().lower() in _PLACEHOLDERS for text in others)
    mostly_numbers = len(numbers) > _FEW_LEVELS and len(numbers) >= 4 * len(others)
    if mostly_numbers or (len(numbers) > 1 and only_placeholders and (others or odd_numbers)):
        example = (others or [text for text in odd_numbers if "," in text] or numbers)[0]
        return (
            f"holds numbers as text, because of values such as {example!r}. Convert it, or read "
            "the file with its missing-value marker and decimal separator"
        )
    if len(levels) == rows >= 10 or len(levels) > np.clip(rows / 2, _FEW_LEVELS, _MOST_LEVELS):
        return f"looks like an identifier, with {len(levels)} values in {rows} rows. Drop it"
    return None
