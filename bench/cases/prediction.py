"""Predicting for one row and for many. The models are fitted beforehand, to a few of the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import bregman

from ..harness.case import Case, Contender, our_fit, peer
from ..harness.data import (
    Data,
    binary,
    classification,
    hold_out,
    mixed_frame,
    scatter,
    scores,
    sparse_binary,
)
from ..harness.loops import per_key
from ..harness.metrics import (
    LOG_LOSS,
    NO_METRIC,
    SQUARED_ERROR,
    STATISTICAL,
    predict,
    predict_proba,
)
from ..harness.options import Size
from . import calibration, frames, isotonic
from .batch import our_batch, predict_proba_by_key

_COLUMNS = 20
_LOGISTIC = peer("sklearn", "logistic")
_LINEAR = [our_fit(bregman.LinearClassifier), _LOGISTIC]


def cases(size: Size) -> Iterator[Case]:
    many, fitted = size.pick((500, 200), (10**5, 5000), (10**6, 20_000))

    def case(
        name: str,
        generate: Callable[[int], Data],
        contenders: list[Contender],
        rows: int = many,
        method: Callable[[Any, Data], Any] = predict_proba,
        row_bytes: int | None = None,
    ) -> Case:
        metric = LOG_LOSS
        if generate is scatter:
            metric = replace(SQUARED_ERROR, tolerance=STATISTICAL)
        on_test = replace(metric, score=lambda values, data: metric.score(values, data.test))
        return Case(
            f"predict/{name}/{rows}rows",
            partial(_with_queries, generate, fitted, rows),
            on_test if rows > 1 else NO_METRIC,
            [c.then(lambda model, data: method(model, data.test)) for c in contenders],
            bytes_moved=rows * row_bytes if row_bytes and rows > 1 else None,
        )

    dense, dense_bytes = partial(binary, columns=_COLUMNS), 8 * (_COLUMNS + 2)
    learned = [our_fit(bregman.LearnedLinkClassifier), _LOGISTIC]
    curves = [our_fit(bregman.IsotonicRegression), *isotonic.ESTIMATOR_PEERS]
    calibrators = [our_fit(bregman.Calibrator), *calibration.PEERS, calibration.VENN_ABERS]
    for rows in size.pick([many], [1, many], [1, many]):
        yield case("learned-link", dense, learned, rows, row_bytes=dense_bytes)
        yield case("isotonic", scatter, curves, rows, predict, 16)
        yield case("calibrator", scores, calibrators, rows, predict, 16)
        yield case("dataframe", mixed_frame, [_LINEAR[0], frames.PIPELINES[0]], rows)
    for rows in (1, many):
        yield case("linear", dense, _LINEAR, rows, row_bytes=dense_bytes)

    for classes, dtype in size.up_to([], [(2, "float32")], [(10, "float64")]):
        generate = partial(classification, columns=_COLUMNS, classes=classes, dtype=dtype)
        row_bytes = np.dtype(dtype).itemsize * _COLUMNS + 8 * classes
        yield case(f"linear-{classes}classes-{dtype}", generate, _LINEAR, row_bytes=row_bytes)

    subset = our_fit(bregman.BestSubsetClassifier, method="heuristic")
    generate = partial(classification, columns=_COLUMNS, informative=5)
    yield case("subset", generate, [subset, peer("abess", "subset", k=5, C=1.0), _LOGISTIC])

    unscaled = bregman.LinearClassifier(standardize=False)
    generate = partial(sparse_binary, columns=1000, density=0.01)
    yield case(
        "sparse", generate, [our_fit(bregman.LinearClassifier, standardize=False), _LOGISTIC]
    )
    generate = partial(binary, columns=_COLUMNS, segments=fitted // 100)
    contenders = [our_batch(unscaled), per_key(_LOGISTIC)]
    yield case("batch", generate, contenders, method=predict_proba_by_key)


def _with_queries(generate: Callable[[int], Data], fitted: int, queries: int) -> Data:
    data = generate(fitted + queries)
    return hold_out(data.X, data.y, fitted, data.keys)
