"""Calibration of a score, of segments, and of a classifier."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB

from bregman import CalibratedClassifier, Calibrator

from ..harness.case import Call, Case, Contender, our_fit, ours, peer
from ..harness.data import Data, multiclass, scores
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

    for rows, classes in size.up_to([(200, 3)], [(2000, 2)], [(100_000, 2), (20_000, 10)]):
        for frozen in (False, True):
            yield Case(
                f"calibrated-classifier/{'frozen' if frozen else 'cv'}/{rows}x20-{classes}classes",
                partial(multiclass, rows, 20, classes),
                LOG_LOSS.held_out(predict_proba),
                [_around_naive_bayes(method, frozen) for method in (None, "isotonic", "sigmoid")],
            )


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
