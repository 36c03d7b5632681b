"""Fitting to DataFrames with strings and gaps, beside a scikit-learn pipeline."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bregman import LearnedLinkClassifier, LinearClassifier

from ..harness.case import Call, Case, Contender, our_fit, peer
from ..harness.data import Data, mixed_frame
from ..harness.metrics import LOG_LOSS, predict_proba
from ..harness.options import Size

PIPELINES = [
    peer("sklearn", "table_logistic", f"pipeline {solver}", solver=solver)
    for solver in ("lbfgs", "newton-cholesky")
]


def frame_case(name: str, build: Callable[[], Data], estimator: type = LinearClassifier) -> Case:
    return Case(name, build, LOG_LOSS.held_out(predict_proba), [our_fit(estimator), *PIPELINES])


def cases(size: Size) -> Iterator[Case]:
    small, large = size.pick((200, 200), (1000, 20_000), (1000, 200_000))
    for rows in sorted({small, large}):
        yield frame_case(f"dataframe/linear/pandas-{rows}", partial(mixed_frame, rows))
    build = partial(mixed_frame, large)
    yield frame_case(f"dataframe/learned-link/pandas-{large}", build, LearnedLinkClassifier)
    case = frame_case(f"dataframe/linear/polars-{large}", build)
    yield replace(case, contenders=list(map(_on_polars, case.contenders)))


def _on_polars(contender: Contender) -> Contender:
    """Converts in the worker, since polars does not survive a fork once it has started."""

    def prepare(data: Data) -> Call:
        import polars

        data.X, data.test.X = polars.from_pandas(data.X), polars.from_pandas(data.test.X)
        return contender.prepare(data)

    return replace(contender, prepare=prepare)
