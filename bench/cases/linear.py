"""Ridge logistic regression, on standardised columns so that all share one objective."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bregman import LinearClassifier

from ..harness.case import Case, Contender, our_fit, peer
from ..harness.data import Data, classification, multiclass, sparse_binary
from ..harness.metrics import ERROR_RATE, linear_objective, predict
from ..harness.options import Size

_LARGEST_HESSIAN = 1000  # beyond this many weights, a peer's Newton solver is never its fastest


def sklearn_peers(columns: int, classes: int) -> list[Contender]:
    small = columns * (classes if classes > 2 else 1) <= _LARGEST_HESSIAN
    solvers = ["lbfgs", "newton-cholesky" if small else "newton-cg"]
    return [peer("sklearn", "logistic", solver, solver=solver) for solver in solvers]


def logistic(
    name: str,
    build: Callable[[], Data],
    columns: int,
    classes: int,
    threads: int = 1,
    **parameters: Any,
) -> Case:
    contenders = [our_fit(LinearClassifier, **parameters), *sklearn_peers(columns, classes)]
    if classes == 2:
        solver = "irls-ls" if columns <= _LARGEST_HESSIAN else "lbfgs"
        contenders.append(peer("glum", "logistic", solver, solver=solver))
    return Case(name, build, linear_objective(1.0), contenders, threads)


def cases(size: Size) -> Iterator[Case]:
    for rows, columns, classes in size.up_to(
        [(100, 5, 3)],
        [(100, 5, 2), (10**4, 50, 2), (5000, 20, 10), (500, 5000, 2)],
        [(10**7, 5, 2), (20_000, 16, 26), (5000, 500, 10), (1000, 50_000, 2)],
    ):
        build = partial(classification, rows, columns, classes)
        yield logistic(f"linear/dense/{rows}x{columns}-{classes}classes", build, columns, classes)

    rows, columns = size.pick((100, 5), (50_000, 50), (200_000, 100))
    for order, dtype, threads in size.up_to(
        [("F", "float32", 1)],
        [("C", "float64", 1), ("F", "float32", 1)],
        [("F", "float64", 1), ("C", "float32", 1), ("C", "float64", 2)],
    ):
        name = f"linear/layout/{rows}x{columns}-{order}-{dtype}-{threads}threads"
        build = partial(classification, rows, columns, 2, order, dtype)
        yield logistic(name, build, columns, 2, threads)

    rows, columns, density = size.pick((200, 50, 0.1), (10**4, 5000, 0.004), (10**5, 50_000, 0.001))
    for layout in size.up_to(["csr"], ["csr"], ["csc"]):
        name = f"linear/sparse/{rows}x{columns}-{layout}"
        build = partial(sparse_binary, rows, columns, density, layout)
        yield logistic(name, build, columns, 2, standardize=False)

    rows, columns, density = size.pick((50, 200, 0.1), (2000, 50_000, 0.001), (20_000, 10**6, 1e-4))
    build = partial(sparse_binary, rows, columns, density)
    yield logistic(f"linear/sparse/{rows}x{columns}-wide", build, columns, 2, standardize=False)

    rows, columns = size.pick((100, 5), (2000, 50), (2000, 50))
    shape, build = f"{rows}x{columns}-4classes", partial(multiclass, rows, columns, 4)
    for solver in size.up_to(["dual"], ["dual"], ["newton", "lbfgs"]):
        yield logistic(f"linear-solver/{solver}/{shape}", build, columns, 4, solver=solver)
    # No peer has these losses, so they are set against the logistic loss.
    for loss in size.up_to(["quadratic"], ["quadratic"], ["one_vs_each"]):
        contenders = [our_fit(LinearClassifier, loss=loss), *sklearn_peers(columns, 4)]
        name, metric = f"linear/loss-{loss}/{shape}", ERROR_RATE.held_out(predict)
        yield Case(name, build, metric, contenders, comparable=False)
