"""Isotonic regression, as a function and as an estimator."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bregman import IsotonicRegression, isotonic_regression

from ..harness.case import Case, our_fit, ours, peer
from ..harness.data import scatter, sequence
from ..harness.loops import on_several_inputs
from ..harness.metrics import SQUARED_ERROR, bounded_squared_error, predict
from ..harness.options import Size

SLOPES = {"min_slope": 0.1, "max_slope": 2.0}
FUNCTION = ours(lambda data: isotonic_regression(data.y, sample_weight=data.weights))
BOUNDED_FUNCTION = ours(lambda data: isotonic_regression(data.y, x=data.X, **SLOPES))
ESTIMATOR_PEERS = [peer("sklearn", "isotonic"), peer("scipy", "curve")]


def _varied_if_small(rows: int, case: Case, count: int = 20) -> Case:
    if rows > 10**4:
        return case
    contenders = [on_several_inputs(contender, count) for contender in case.contenders]
    return replace(case, name=f"{case.name}-{count}inputs", contenders=contenders, bytes_moved=None)


def cases(size: Size) -> Iterator[Case]:
    large = size.pick(1000, 10**6, 10**7)
    inputs = [(rows, "noisy", "float64", False) for rows in size.up_to([], [100, 10**4], [10**6])]
    for shape in size.pick(["noisy"], *[["noisy", "binary", "sorted", "reversed"]] * 2):
        inputs.append((large, shape, "float64", False))
    inputs += [(large, "noisy", "float32", False), (large, "noisy", "float64", True)]
    for rows, shape, dtype, weighted in inputs:
        case = Case(
            f"isotonic/function/{rows}-{shape}-{dtype}" + "-weighted" * weighted,
            partial(sequence, rows, shape, dtype, weighted),
            SQUARED_ERROR,
            [FUNCTION, peer("scipy", "isotonic")],
            bytes_moved=rows * np.dtype(dtype).itemsize * (2 + weighted) if rows == large else None,
        )
        yield _varied_if_small(rows, case)

    for rows, shape in size.up_to(
        [(100, "noisy")],
        [(100, "noisy"), (10**4, "noisy"), (10**4, "zigzag")],
        [(10**5, "noisy")],
    ):
        yield Case(
            f"isotonic/bounded-function/{rows}-{shape}",
            partial(sequence, rows, shape),
            bounded_squared_error(**SLOPES),
            [BOUNDED_FUNCTION, peer("clarabel", "isotonic", **SLOPES)],
        )

    for rows in size.up_to([100], [100, 10**4, 10**6], [10**7]):
        case = Case(
            f"isotonic/estimator/{rows}",
            partial(scatter, rows),
            SQUARED_ERROR.after(predict),
            [our_fit(IsotonicRegression), *ESTIMATOR_PEERS],
        )
        yield _varied_if_small(rows, case)

    # No estimator takes slope bounds, so these peers solve the easier problem without them.
    for rows in size.up_to([100], [10**4], [100, 10**6]):
        yield Case(
            f"isotonic/bounded-estimator-against-unbounded/{rows}",
            partial(scatter, rows),
            SQUARED_ERROR.held_out(predict),
            [our_fit(IsotonicRegression, max_slope=2.0), peer("sklearn", "isotonic")],
            comparable=False,
        )
