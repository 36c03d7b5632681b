"""The main estimators on one real table."""

from collections.abc import Iterator
from functools import partial

from ..harness.case import Case
from ..harness.options import Size
from ..harness.tables import Table
from . import frames, linear, single_index, subsets


def cases(size: Size, table: Table) -> Iterator[Case]:
    prefix, classes = f"table/{table.name}", table.classes
    if not classes:
        yield single_index.slisotron(f"{prefix}/slisotron", table.split)
        return
    columns = table.whole().X.shape[1]
    k = max(min(3, columns - 1), 1)
    yield linear.logistic(f"{prefix}/linear", table.whole, columns, classes)
    yield single_index.learned_link(f"{prefix}/learned-link", table.split, columns, classes)
    if classes == 2:
        yield single_index.bregmantron(f"{prefix}/bregmantron", table.split)
    yield subsets.heuristic(f"{prefix}/heuristic", table.whole, k)
    yield subsets.proof(f"{prefix}/branch_and_bound", table.whole, classes, k, 0.1, size)
    if columns * classes <= 1000:  # the pipelines include a Newton solver
        yield frames.frame_case(f"{prefix}/dataframe", partial(table.split, encode=False))
