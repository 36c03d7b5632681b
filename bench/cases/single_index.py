"""Models that learn their link. No package fits these, so the peers fit simpler models."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bregman import BregmanTronClassifier, LearnedLinkClassifier, SLIsotronRegressor

from ..harness.case import Call, Case, Contender, our_fit, peer
from ..harness.data import Data, binary, multiclass, regression, sparse_binary
from ..harness.metrics import LOG_LOSS, SQUARED_ERROR, Metric, predict, predict_proba
from ..harness.options import Size
from .linear import sklearn_peers

ROUNDS = 50
_TRIED = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64, 80, 100)
_BRIER = SQUARED_ERROR.held_out(predict_proba)


def to_same_error(name: str, build: Callable[[], Data], estimator: type, metric: Metric) -> Case:
    """Each side runs the fewest rounds that bring it to the best held-out error that both reach."""
    sides: list[Callable[[int], Contender]] = [
        lambda rounds: our_fit(estimator, max_iter=rounds),
        lambda rounds: peer("scipy", "isotron", "Isotron", rounds=rounds),
    ]

    def prepare(side: int, data: Data) -> Call:
        errors = np.array(
            [[metric.score(of(rounds).prepare(data)(), data) for rounds in _TRIED] for of in sides]
        )
        goal = errors.min(axis=1).max() * (1 + metric.tolerance)
        return sides[side](_TRIED[np.argmax(errors[side] <= goal)]).prepare(data)

    contenders = [replace(of(1), prepare=partial(prepare, side)) for side, of in enumerate(sides)]
    return Case(name, build, metric, contenders)


def bregmantron(name: str, build: Callable[[], Data]) -> Case:
    return to_same_error(name, build, BregmanTronClassifier, _BRIER)


def slisotron(name: str, build: Callable[[], Data]) -> Case:
    return to_same_error(name, build, SLIsotronRegressor, SQUARED_ERROR.held_out(predict))


def previous_target(name: str, build: Callable[[], Data]) -> Case:
    own = our_fit(BregmanTronClassifier, target="previous", max_iter=ROUNDS, tol=0)
    contenders = [own, peer("scipy", "isotron", "Isotron", rounds=ROUNDS)]
    return Case(name, build, _BRIER, contenders, comparable=False)


def learned_link(name: str, build: Callable[[], Data], columns: int, classes: int) -> Case:
    contenders = [our_fit(LearnedLinkClassifier), *sklearn_peers(columns, classes)]
    return Case(name, build, LOG_LOSS.held_out(predict_proba), contenders)


def cases(size: Size) -> Iterator[Case]:
    for rows, columns in size.up_to([(200, 5)], [(200, 5), (10**4, 50)], [(200_000, 20)]):
        shape, build = f"{rows}x{columns}", partial(binary, rows, columns)
        yield bregmantron(f"bregmantron/labels/{shape}", build)
        if rows <= 10**4:
            yield previous_target(f"bregmantron/previous/{shape}", build)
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
