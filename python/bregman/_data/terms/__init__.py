"""The kinds of variable. Each reads, encodes, describes and writes the SQL for itself."""

from typing import Any

import narwhals.stable.v2 as nw

from ..cells import Cells, read_cells, read_levels
from ..factorize import is_categorical
from .category import Category
from .number import Boolean, Number
from .term import Encoded, Term

__all__ = ["Boolean", "Category", "Encoded", "Number", "Term", "learn_term"]


def learn_term(series: nw.Series[Any]) -> tuple[Term, Cells]:
    """Reads a training column. A categorical dtype is taken at its word; plain text is examined."""
    name, declared = str(series.name), is_categorical(series)
    cells = read_levels(name, series) if declared else read_cells(name, series)
    if cells.levels is not None:
        return Category.learn(name, cells, declared)
    return (Boolean if cells.boolean else Number).learn(name, cells), cells
