"""Tells categories from text that only looks like them: numbers, dates, errors and identifiers."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

_NUMBER = re.compile(r"\s*[-+−(]?[$€£]?\s?[.,]?\d[\d.,' \xa0]*(e[-+]?\d+)?\s?[%$€£)]?\s*", re.I)  # noqa: RUF001
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|(19|20)\d\d-(0[1-9]|1[0-2])"  # 2024-01-31, 2024-01
    rf"|\d\d?[-/. ](\d\d?|{_MONTH})[-/. ]\d\d(\d\d)?"  # 31/01/24, 31 Jan 2024
    rf"|{_MONTH}[- ](\d\d?,? )?(19|20)\d\d)([ T].*)?",  # Jan 31, 2024 or Jan-2024
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"[?*_.\-\u2013\u2014]*|n\.?/?[ad]\.?|<na>|nan|null|none|missing|\\n|[-+]?inf(inity)?", re.I
)
# In any language of Excel, Sheets or Calc: #DIV/0!, #NAME?, #WERT!, #N/A, #NV, ####, Err:502
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\d][\w/ ]*[!?]|#N[/.]?[ABDV]|#{3,}|#GETTING_DATA|Err:\d{3}"
)
_FEW_LEVELS = 20  # so many may be codes, however they are spelt and however few the rows
_NUMBERS_FOR_EACH_WORD = 4  # among more levels, which then are amounts with a few stray remarks
_LEAST_IDENTIFIERS = 10  # fewer rows may all differ by chance
_MOST_LEVELS = 1000  # unless the column has a categorical dtype


def spreadsheet_error(texts: Iterable[str]) -> str | None:
    error = next(filter(_SPREADSHEET_ERROR.fullmatch, texts), None)
    return error and f"holds the spreadsheet error {error!r}. Correct those cells"


def why_not_categories(levels: tuple[Any, ...], rows: int) -> str | None:
    """The fault of a text column with these levels in this many filled rows, if it has one."""
    if odd := [level for level in levels if not isinstance(level, str | int | float)]:
        return f"holds dates or other objects, such as {odd[0]!r}. Derive a number from it"
    texts = [str(level) for level in levels]
    if fault := spreadsheet_error(texts):
        return fault
    if 2 * sum(bool(_DATE.fullmatch(text)) for text in texts) > len(texts):
        return f"holds dates as text, such as {texts[0]!r}. Derive a number from it, or drop it"
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    others = [text for text in texts if not _NUMBER.fullmatch(text)]
    odd_numbers = [text for text in numbers if not text.isdigit()]
    only_placeholders = all(map(_PLACEHOLDER.fullmatch, others))
    mostly_numbers = len(numbers) > _FEW_LEVELS and len(numbers) >= _NUMBERS_FOR_EACH_WORD * len(
        others
    )
    if mostly_numbers or (len(numbers) > 1 and only_placeholders and (others or odd_numbers)):
        example = (others or [text for text in odd_numbers if "," in text] or numbers)[0]
        return (
            f"holds numbers as text, because of values such as {example!r}. Convert it, or read "
            "the file with its missing-value marker and decimal separator"
        )
    all_differ = len(levels) == rows >= _LEAST_IDENTIFIERS
    if all_differ or len(levels) > np.clip(rows / 2, _FEW_LEVELS, _MOST_LEVELS):
        return f"looks like an identifier, with {len(levels)} values in {rows} rows. Drop it"
    return None
