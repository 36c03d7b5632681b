"""`fit_batch` beside loops over the peers. Names give the models, then the rows of each."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import bregman
from bregman import fit_batch

from ..harness.case import Case, Contender, ours, peer
from ..harness.data import Array, Data, binary, scatter, scores
from ..harness.loops import per_key
from ..harness.metrics import LOG_LOSS, SQUARED_ERROR, linear_objective, predict, subset_objective
from ..harness.options import Size
from . import calibration, isotonic
from .linear import sklearn_peers
from .single_index import ROUNDS

ROWS, COLUMNS = 100, 10


def our_batch(estimator: Any, threads: int = 1) -> Contender:
    return ours(lambda data: fit_batch(estimator, data.X, data.y, by=data.keys, n_jobs=threads))


def predict_by_key(models: Any, data: Data) -> Array:
    return models.predict(data.X, by=data.keys)


def predict_proba_by_key(models: Any, data: Data) -> Array:
    return models.predict_proba(data.X, by=data.keys)


def small_tables(models: int) -> Data:
    return binary(models * ROWS, COLUMNS, models)


def cases(size: Size) -> Iterator[Case]:
    count = size.pick(4, 200, 1000)
    curves, tables = f"{count}x{ROWS}", f"{count}x{ROWS}x{COLUMNS}"
    build = partial(small_tables, count)
    logistic = sklearn_peers(COLUMNS, 2)
    families = [
        (
            f"isotonic/{curves}",
            partial(scatter, count * ROWS, count),
            SQUARED_ERROR.after(predict).per_key(),
            bregman.IsotonicRegression(),
            isotonic.ESTIMATOR_PEERS,
        ),
        (
            f"linear/{tables}",
            build,
            linear_objective(1.0).per_key(),
            bregman.LinearClassifier(standardize=False),
            logistic,
        ),
        (
            f"proved-subset/{tables}",
            build,
            subset_objective(3, 1.0).per_key(),
            bregman.BestSubsetClassifier(3, standardize=False),
            [peer("abess", "subset", k=3, C=1.0)],
        ),
        (
            f"calibrator/{curves}",
            partial(scores, count * ROWS, count),
            LOG_LOSS.held_out(predict_by_key),
            bregman.Calibrator(),
            calibration.PEERS[:1],
        ),
        (
            f"learned-link/{tables}",
            build,
            LOG_LOSS.held_out(predict_proba_by_key),
            bregman.LearnedLinkClassifier(standardize=False),
            logistic[:1],
        ),
        (
            f"bregmantron/{tables}",
            build,
            SQUARED_ERROR.held_out(predict_proba_by_key),
            bregman.BregmanTronClassifier(max_iter=ROUNDS, tol=0),
            [peer("scipy", "isotron", "Isotron", rounds=ROUNDS)],
        ),
    ]
    for threads, chosen in ((1, families), (2, families[: size.pick(1, 1, 3)])):
        for name, build, metric, estimator, others in chosen:
            # Starting processes can cost more than it saves, so the plain loop always competes.
            loops = [per_key(other, n) for other in others for n in range(1, threads + 1)]
            yield Case(
                f"batch/{name}-{threads}threads",
                build,
                metric,
                [our_batch(estimator, threads), *loops],
                in_process=threads == 1,
            )
