"""Models that learn their link. No package fits these, so the peers fit simpler models."""

from collections.abc import Callable, Iterator
from functools import partial

from bregman import BregmanTronClassifier, LearnedLinkClassifier, SLIsotronRegressor

from ..harness.case import Case, our_fit, peer
from ..harness.data import Data, binary, multiclass, regression, sparse_binary
from ..harness.metrics import LOG_LOSS, SQUARED_ERROR, predict, predict_proba
from ..harness.options import Size
from .linear import sklearn_peers

ROUNDS = 50
_ISOTRON = peer("scipy", "isotron", "Isotron", rounds=ROUNDS)


def bregmantron(name: str, build: Callable[[], Data], target: str = "labels") -> Case:
    own = our_fit(BregmanTronClassifier, target=target, max_iter=ROUNDS, tol=0)
    metric = SQUARED_ERROR.held_out(predict_proba)
    return Case(name, build, metric, [own, _ISOTRON], comparable=target == "labels")


def slisotron(name: str, build: Callable[[], Data]) -> Case:
    own = our_fit(SLIsotronRegressor, max_iter=ROUNDS, tol=0)
    return Case(name, build, SQUARED_ERROR.held_out(predict), [own, _ISOTRON])


def learned_link(name: str, build: Callable[[], Data], columns: int, classes: int) -> Case:
    contenders = [our_fit(LearnedLinkClassifier), *sklearn_peers(columns, classes)]
    return Case(name, build, LOG_LOSS.held_out(predict_proba), contenders)


def cases(size: Size) -> Iterator[Case]:
    for rows, columns in size.up_to([(200, 5)], [(200, 5), (10**4, 50)], [(200_000, 20)]):
        shape, build = f"{rows}x{columns}", partial(binary, rows, columns)
        yield bregmantron(f"bregmantron/labels/{shape}", build)
        if rows <= 10**4:
            yield bregmantron(f"bregmantron/previous/{shape}", build, "previous")
        yield slisotron(f"slisotron/{shape}", partial(regression, rows, columns))

    for rows, columns in size.up_to(
        [(200, 5)], [(200, 5), (10**4, 50)], [(10**6, 20), (5000, 500)]
    ):
        build = partial(binary, rows, columns)
        yield learned_link(f"learned-link/dense/{rows}x{columns}", build, columns, 2)
    rows, columns, classes = size.pick((200, 5, 3), (5000, 20, 5), (20_000, 16, 26))
    name = f"learned-link/dense/{rows}x{columns}-{classes}classes"
    yield learned_link(name, partial(multiclass, rows, columns, classes), columns, classes)

    rows, columns, density = size.pick((200, 50, 0.1), (10**4, 5000, 0.004), (10**5, 50_000, 0.001))
    yield Case(
        f"learned-link/sparse/{rows}x{columns}",
        partial(sparse_binary, rows, columns, density),
        LOG_LOSS.held_out(predict_proba),
        [our_fit(LearnedLinkClassifier, standardize=False), *sklearn_peers(columns, 2)],
    )
