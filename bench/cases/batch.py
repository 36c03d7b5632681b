"""`fit_batch` beside loops over the peers. Names give the models, then the rows of each."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

import bregman
from bregman import fit_batch

from ..harness.case import Case, Contender, ours, peer
from ..harness.data import Array, Data, binary, hold_out, scatter, scores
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


def differing_segments(models: int, rows: int, columns: int = COLUMNS) -> Data:
    """Each segment's weights are shared ones plus a normal departure."""
    rng, train = np.random.default_rng(0), models * rows
    keys = np.r_[np.arange(train) % models, rng.integers(models, size=20_000)]
    X = rng.standard_normal((len(keys), columns))
    weights = rng.normal(0, 0.4, columns) + rng.normal(0, 0.2, (models, columns))
    z = np.einsum("ij,ij->i", X, weights[keys]) + rng.normal(0, 0.5, models)[keys]
    return hold_out(X, (z + rng.logistic(size=len(z)) > 0).astype(np.int64), train, keys)


def many_levels(models: int, levels: int, rows: int = 20) -> Data:
    rng, total = np.random.default_rng(0), models * rows
    X = sparse.eye_array(levels, format="csr")[rng.integers(levels, size=total)]
    return Data(X, np.arange(total) % 2, np.arange(total) // rows)


def pooled(data: Data, threads: int) -> Any:
    model = bregman.LinearClassifier()
    return fit_batch(model, data.X, data.y, by=data.keys, pooling="partial", n_jobs=threads)


def cases(size: Size) -> Iterator[Case]:
    yield from separate_cases(size)
    for models, rows in size.up_to([(4, 50)], [(200, 50)], [(2000, 50)]):
        # Separate fits are another job, and are here to show what pooling costs and gains.
        yield Case(
            f"batch/partial-pooling/{models}x{rows}x{COLUMNS}",
            partial(differing_segments, models, rows),
            LOG_LOSS.held_out(predict_proba_by_key),
            [ours(pooled, threads=1), per_key(peer("sklearn", "logistic"))],
            comparable=False,
        )
    models = size.pick(50, 10_000, 100_000)
    for threads in (1, 2):
        yield Case(
            f"batch/partial-pooling/{models}x10x{COLUMNS}-{threads}threads",
            partial(differing_segments, models, 10),
            LOG_LOSS.held_out(predict_proba_by_key),
            [ours(pooled, threads=threads)],
            comparable=False,
        )
    models, levels = size.pick((4, 100), (200, 10_000), (1000, 10_000))
    yield Case(
        f"batch/many-levels/{models}x20x{levels}",
        partial(many_levels, models, levels),
        linear_objective(1.0).per_key(),
        [
            our_batch(bregman.LinearClassifier(standardize=False)),
            per_key(peer("sklearn", "logistic")),
        ],
    )


def separate_cases(size: Size) -> Iterator[Case]:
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
