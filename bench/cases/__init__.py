"""The cases, one module for each feature or interface."""

from collections.abc import Iterator

from ..case import Case
from ..options import Size
from ..tables import Table
from . import (
    batch,
    calibration,
    frames,
    imports,
    isotonic,
    linear,
    prediction,
    real,
    single_index,
    storage,
    subsets,
)


def all_cases(size: Size, tables: list[Table]) -> Iterator[Case]:
    features = (isotonic, calibration, single_index, linear, subsets)
    interfaces = (batch, frames, prediction, storage, imports)
    for module in (*features, *interfaces):
        yield from module.cases(size)
    for table in tables:
        yield from real.cases(size, table)
