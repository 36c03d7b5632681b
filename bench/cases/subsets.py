"""Best subsets: proofs beside exact solvers, and the heuristic beside other heuristics."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bregman import BestSubsetClassifier, BestSubsetClassifierCV

from ..harness.case import Call, Case, Contender, our_fit, peer
from ..harness.data import Data, classification, multiclass, sparse_binary
from ..harness.metrics import LOG_LOSS, predict_proba, subset_objective
from ..harness.options import Size
from ..harness.tables import bundled


def proof(
    name: str,
    build: Callable[[], Data],
    classes: int,
    k: int,
    C: float,
    size: Size,
    method: str = "branch_and_bound",
    threads: int = 1,
) -> Case:
    limit = size.search_limit
    contenders = [
        our_fit(BestSubsetClassifier, k=k, C=C, method=method, time_limit=limit, n_jobs=threads),
        peer("scip", "subset", k=k, C=C, limit=limit),
    ]
    if classes == 2 and size.name == "full":  # el0ps compiles for longer than a quick run lasts
        contenders.append(_el0ps(k, C, limit))
    return Case(f"{name}-k{k}-C{C:g}", build, subset_objective(k, C), contenders, threads)


def heuristic(name: str, build: Callable[[], Data], k: int, dense: bool = True) -> Case:
    own = our_fit(BestSubsetClassifier, k=k, method="heuristic", standardize=dense)
    contenders = [own, peer("abess", "subset", k=k, C=1.0)]
    if dense:
        contenders.append(peer("skscope", "subset", k=k, C=1.0))
    return Case(f"{name}-k{k}", build, subset_objective(k, 1.0), contenders)


def cases(size: Size) -> Iterator[Case]:
    tree, planes = "branch_and_bound", "cutting_plane"
    for method, name, k, C, threads in size.up_to(
        [(tree, "iris", 2, 1.0, 2), (planes, "iris", 2, 1.0, 1)],
        [
            (tree, "wine", 5, 1.0, 1),
            (tree, "breast_cancer", 3, 1.0, 1),
            (planes, "wine", 5, 1.0, 1),
        ],
        [
            (tree, "breast_cancer", 10, 1.0, 1),
            (tree, "digits", 4, 0.01, 1),
            (tree, "digits", 4, 0.01, 2),
            (planes, "breast_cancer", 5, 0.01, 1),
        ],
    ):
        table = bundled(name)
        label = f"subset/{method}/{name}" + f"-{threads}threads" * (threads > 1)
        yield proof(label, table.whole, table.classes, k, C, size, method, threads)
    for rows, columns, C in size.up_to([], [(5000, 30, 0.01)], [(500, 1000, 0.003)]):
        build = partial(classification, rows, columns, informative=5)
        yield proof(f"subset/{tree}/{rows}x{columns}", build, 2, 5, C, size)

    for rows, columns, classes, k in size.up_to(
        [(100, 6, 2, 2)],
        [(100, 10, 2, 3), (2000, 200, 2, 10), (2000, 50, 5, 5)],
        [(100_000, 50, 2, 10), (1000, 50_000, 2, 10), (5000, 16, 26, 5)],
    ):
        build = partial(classification, rows, columns, classes)
        yield heuristic(f"subset/heuristic/{rows}x{columns}-{classes}classes", build, k)
    rows, columns, density = size.pick((200, 20, 0.2), (5000, 1000, 0.01), (10_000, 4000, 0.005))
    build = partial(sparse_binary, rows, columns, density)
    yield heuristic(f"subset/heuristic/sparse-{rows}x{columns}", build, 5, dense=False)

    for rows, columns, classes, max_k, threads in size.up_to(
        [(100, 6, 2, 2, 1)],
        [(1000, 50, 2, 10, 1)],
        [(1000, 30, 4, 10, 1), (5000, 200, 2, 10, 2)],
    ):
        own = our_fit(
            BestSubsetClassifierCV, max_k=max_k, Cs=[1.0], method="heuristic", n_jobs=threads
        )
        yield Case(
            f"subset/cv/{rows}x{columns}-{classes}classes-{threads}threads",
            partial(multiclass, rows, columns, classes),
            LOG_LOSS.held_out(predict_proba),
            [own, peer("abess", "subset_cv", max_k=max_k, C=1.0, folds=5, threads=threads)],
            threads,
        )


def _el0ps(k: int, C: float, limit: float) -> Contender:
    """Prices a column, untimed, midway between the gains of the k-th column and of the next."""

    def prepare(data: Data) -> Call:
        fewer, more = (
            BestSubsetClassifier(count, C=C, method="heuristic").fit(data.X, data.y).certificate_
            for count in (k - 1, k + 1)
        )
        price = (fewer.objective - more.objective) / 2
        return peer("el0ps", "subset", price=price, C=C, limit=limit).prepare(data)

    return replace(peer("el0ps", "subset"), prepare=prepare)
