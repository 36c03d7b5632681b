"""Calibration of a score, of segments, and of a classifier."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

from bregman import CalibratedClassifier, Calibrator

from ..harness.case import Call, Case, Contender, our_fit, ours, peer
from ..harness.data import Array, Data, hold_out, multiclass, scores
from ..harness.loops import per_key
from ..harness.metrics import LOG_LOSS, predict, predict_proba
from ..harness.options import Size

PEERS = [peer("sklearn", "isotonic", "isotonic"), peer("sklearn", "platt", "Platt")]
VENN_ABERS = peer("venn_abers", "calibrator")
BY_SEGMENT = ours(lambda data: Calibrator().fit(data.X, data.y, segments=data.keys))


def cases(size: Size) -> Iterator[Case]:
    for rows in size.up_to([200], [200, 2000, 10**5], [10**6]):
        yield Case(
            f"calibrator/fit/{rows}",
            partial(scores, rows),
            LOG_LOSS.held_out(predict),
            [our_fit(Calibrator), *PEERS, *[VENN_ABERS] * (rows <= 10**5)],
        )

    for segments, rows in size.up_to([(4, 50)], [(200, 50)], [(1000, 1000)]):
        yield Case(
            f"calibrator/segments/{segments}x{rows}",
            partial(scores, segments * rows, segments),
            LOG_LOSS.held_out(lambda model, data: model.predict(data.X, data.keys)),
            [BY_SEGMENT, *map(per_key, PEERS)],
        )

    for rows, classes in size.up_to(
        [(200, 3)], [(2000, 3), (2000, 10), (50_000, 10), (5000, 26)], [(10**4, 100), (10**4, 1000)]
    ):
        yield Case(
            f"calibrator/matrix/{rows}x{classes}",
            partial(_logits, rows, classes),
            LOG_LOSS.held_out(
                lambda model, data: getattr(model, "predict_proba", model.predict)(data.X)
            ),
            [our_fit(Calibrator), _temperature(classes)],
        )

    for rows, classes in size.up_to([(200, 3)], [(2000, 2)], [(100_000, 2), (20_000, 10)]):
        for frozen in (False, True):
            yield Case(
                f"calibrated-classifier/{'frozen' if frozen else 'cv'}/{rows}x20-{classes}classes",
                partial(multiclass, rows, 20, classes),
                LOG_LOSS.held_out(predict_proba),
                [_around_naive_bayes(method, frozen) for method in (None, "isotonic", "sigmoid")],
            )


def _logits(rows: int, classes: int) -> Data:
    """A network's logits: overconfident, and biased towards some classes."""
    rng = np.random.default_rng(0)
    true = rng.normal(scale=3, size=(2 * rows, classes))
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    y[: 5 * classes] = (
        np.arange(5 * classes) % classes
    )  # scikit-learn needs each class in each fold
    true[np.arange(5 * classes), y[: 5 * classes]] = true[: 5 * classes].max(axis=1)
    return hold_out(2 * true + rng.normal(size=classes), y, rows)


class _GivenLogits(ClassifierMixin, BaseEstimator):
    """scikit-learn calibrates only classifiers, so this one returns its input."""

    def fit(self, X: Array, y: Any = None) -> Self:
        self.classes_ = np.arange(X.shape[1])
        return self

    def decision_function(self, X: Array) -> Array:
        return X

    def predict(self, X: Array) -> Array:
        return X.argmax(axis=1)


def _temperature(classes: int) -> Contender:
    given = FrozenEstimator(_GivenLogits().fit(np.empty((0, classes))))
    return peer("sklearn", "calibrated", "temperature", estimator=given, method="temperature")


def _around_naive_bayes(method: str | None, frozen: bool) -> Contender:
    """bregman, or one of scikit-learn's methods. A frozen classifier is fitted beforehand."""

    def wrap(base: Any) -> Contender:
        if method is None:
            return our_fit(CalibratedClassifier, estimator=base)
        return peer("sklearn", "calibrated", method, estimator=base, method=method)

    def prepare(data: Data) -> Call:
        base = FrozenEstimator(GaussianNB().fit(data.X, data.y)) if frozen else GaussianNB()
        return wrap(base).prepare(data)

    return replace(wrap(None), prepare=prepare)
