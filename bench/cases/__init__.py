"""The cases: one module for each feature or interface, with a function `cases(size)`."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from ..harness.case import Case
from ..harness.options import Size
from ..harness.tables import Table
from . import real


def all_cases(size: Size, tables: list[Table]) -> Iterator[Case]:
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f".{found.name}", __name__)
        if module is not real:
            yield from module.cases(size)
    for table in tables:
        yield from real.cases(size, table)
