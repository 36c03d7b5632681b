"""One column of a table, read as numbers or as levels."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._engine.checks import Array
from .factorize import factorize, holds_numpy_numbers
from .matching import trimmed


@dataclass
class Cells:
    """Numbers with NaN for missing, or codes into levels that may hold None."""

    values: Array
    levels: list[Any] | None = None
    boolean: bool = False
    bits: int = 64  # of the floats that the numbers came in


def read_cells(name: str, series: nw.Series[Any]) -> Cells:
    """Numbers if the column holds only those, whatever its dtype, and otherwise levels."""
    native = series.to_native()
    if holds_numpy_numbers(native):  # it skips the costlier questions below
        stored = native.dtype
        return Cells(native.to_numpy(np.float64), None, stored.kind == "b", float_bits(stored))
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        # Arrow refuses to round a huge integer, and NumPy has no type for the widest.
        direct = (dtype.is_float() or dtype.is_integer()) and dtype not in (nw.Int128, nw.UInt128)
        values = (series if direct else series.cast(nw.Float64)).to_numpy()
        bits = float_bits(values.dtype) if dtype.is_float() else 64
        return Cells(np.asarray(values, dtype=np.float64), None, dtype == nw.Boolean, bits)
    if dtype.is_temporal():
        raise ValueError(
            f"Column {name!r} holds dates or times. Derive a number from it, such as an age in "
            "days, or drop it."
        )
    cells = read_levels(name, series)
    assert cells.levels is not None
    levels = list(map(trimmed, cells.levels))
    present = [level for level in levels if level is not None]
    if not all(isinstance(level, Real | Decimal) for level in present):
        return cells
    boolean = bool(present) and all(isinstance(level, bool) for level in present)
    return Cells(np.array(levels, dtype=np.float64)[cells.values], boolean=boolean)


def read_levels(name: str, series: nw.Series[Any]) -> Cells:
    if series.dtype.is_nested():
        raise ValueError(f"Column {name!r} holds lists. Derive a number from it, or drop it.")
    try:
        return Cells(*factorize(series))
    except ValueError as error:
        raise ValueError(f"Column {name!r} cannot be read. {error}") from error


def float_bits(dtype: np.dtype[Any]) -> int:
    return min(8 * dtype.itemsize, 64) if dtype.kind == "f" else 64
