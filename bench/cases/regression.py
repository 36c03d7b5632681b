"""Ridge and Poisson fits, and their best subsets, on standardised columns."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn.preprocessing import PolynomialFeatures

from bregman import BestSubsetRegressor, BestSubsetRegressorCV, LinearRegressor

from ..harness import deviance
from ..harness.case import Case, Contender, ours, peer
from ..harness.data import Data, amounts, counts, sparse_amounts, standardize
from ..harness.metrics import SQUARED_ERROR, predict
from ..harness.options import Size
from ..harness.tables import bundled

_PROBLEMS = {"squared": amounts, "poisson": counts}


def _our_fit(estimator: type, **parameters: Any) -> Contender:
    model = partial(estimator, standardize=False, **parameters)
    return ours(lambda data: model().fit(data.X, data.y, data.weights))


def fit(name: str, build: Callable[[], Data], loss: str) -> Case:
    contenders = [_our_fit(LinearRegressor, loss=loss), peer("glum", "regression", loss=loss)]
    if loss == "squared":
        contenders.append(peer("sklearn", "ridge"))
    else:
        solvers = ("lbfgs", "newton-cholesky")
        contenders += [peer("sklearn", "poisson", solver, solver=solver) for solver in solvers]
    return Case(name, build, deviance.objective(loss, 1.0), contenders)


def proof(name: str, build: Callable[[], Data], k: int, size: Size) -> Case:
    contenders = [
        _our_fit(BestSubsetRegressor, k=k, time_limit=size.search_limit),
        peer("okridge", "subset", k=k, C=1.0, limit=size.search_limit),
    ]
    return Case(f"{name}-k{k}", build, deviance.subset_objective("squared", k, 1.0), contenders)


def heuristic(name: str, build: Callable[[], Data], loss: str, k: int) -> Case:
    contenders = [
        _our_fit(BestSubsetRegressor, k=k, loss=loss, method="heuristic"),
        peer("abess", "regression", loss=loss, sizes=[k]),
    ]
    return Case(f"{name}-k{k}", build, deviance.subset_objective(loss, k, 1.0), contenders)


def diabetes(degree: int) -> Data:
    """With degree 2, its 64 squares and products are a classic hard case for best subsets."""
    table = bundled("diabetes")
    X = PolynomialFeatures(degree, include_bias=False).fit_transform(table.whole().X)
    if degree == 2:
        X = X[:, [j for j in range(X.shape[1]) if j != 20]]  # the square of the two-valued column
    return Data(standardize(X, len(X)), table.y)


def cases(size: Size) -> Iterator[Case]:
    for loss, problem in _PROBLEMS.items():
        for rows, columns in size.up_to(
            [(100, 5)], [(100, 5), (20_000, 50), (300, 1000)], [(10**6, 20), (20_000, 500)]
        ):
            yield fit(f"regression/{loss}/{rows}x{columns}", partial(problem, rows, columns), loss)
        for rows, columns, k in size.up_to(
            [(100, 6, 2)], [(2000, 200, 10)], [(100_000, 50, 10), (1000, 20_000, 10)]
        ):
            name = f"subset/{loss}-heuristic/{rows}x{columns}"
            yield heuristic(name, partial(problem, rows, columns), loss, k)

    rows, columns, density = size.pick((200, 50, 0.1), (10**4, 2000, 0.005), (10**5, 5000, 0.002))
    build = partial(sparse_amounts, rows, columns, density)
    yield fit(f"regression/squared/sparse-{rows}x{columns}", build, "squared")

    for degree, k in size.up_to([(1, 3)], [(1, 5), (2, 4)], [(2, 8)]):
        yield proof(
            f"subset/squared-proof/diabetes-degree{degree}", partial(diabetes, degree), k, size
        )
    for rows, columns, k in size.up_to([], [(5000, 100, 5)], [(100_000, 100, 10), (1000, 500, 5)]):
        yield proof(
            f"subset/squared-proof/{rows}x{columns}", partial(amounts, rows, columns), k, size
        )

    rows, columns, max_k = size.pick((100, 6, 2), (1000, 50, 10), (5000, 200, 10))
    yield Case(
        f"subset/squared-cv/{rows}x{columns}",
        partial(amounts, rows, columns),
        SQUARED_ERROR.held_out(predict),
        [
            _our_fit(BestSubsetRegressorCV, max_k=max_k, Cs=[1.0], method="heuristic"),
            peer("abess", "regression", loss="squared", sizes=range(1, max_k + 1), folds=5),
        ],
    )
