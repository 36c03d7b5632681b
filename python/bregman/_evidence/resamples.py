"""Bootstrap resamples as counts of rows, and an estimator fitted to each."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._calibration.held_out import weight_keywords
from .._data.frames import take_rows
from .._engine.checks import Array
from .._engine.model import Model
from .._engine.records import Records
from .._engine.task import Segments, Task

# For each thread in one call to the core: enough to even them out, and few enough to move the bar.
_ROWS_AT_ONCE, _RESAMPLES_AT_ONCE = 2**21, 8


@dataclass(frozen=True)
class Refit:
    weights: Array  # of each original row in this resample
    model: Any = None
    error: str | None = None  # why there is no model
    encoded: Any = None  # the original rows as the model's `Task` held them, if it had one


@dataclass(frozen=True)
class Bootstrap:
    """Draws within each stratum, so that no resample lacks a class."""

    strata: Array
    weights: Array
    weights_are_repeats: bool  # if not, a row is drawn whole and keeps its weight

    def draws(self, count: int, rng: Any) -> Iterator[Array]:
        """How often each resample holds each row."""
        units = self.weights if self.weights_are_repeats else 1.0 * (self.weights > 0)
        groups = [np.flatnonzero((self.strata == s) & (units > 0)) for s in np.unique(self.strata)]
        for _ in range(count):
            counts = np.zeros(len(units), dtype=np.int64)
            for rows in filter(len, groups):
                total = units[rows].sum()
                counts[rows] = rng.multinomial(int(total), units[rows] / total)
            yield counts

    def weights_of(self, counts: Array) -> Array:
        return 1.0 * counts if self.weights_are_repeats else counts * self.weights


@dataclass(frozen=True)
class Refitter:
    """Repeats an estimator's whole fit on resamples of X, y and sample_weight."""

    estimator: Any
    data: tuple[Any, Any, Any]
    bootstrap: Bootstrap
    threads: int

    def map[T](self, judge: Callable[[Refit], T], draws: Iterator[Array]) -> Iterator[T]:
        """Each draw's verdict, in order. Few models are held at once."""
        estimator = self.estimator
        on_engine = isinstance(estimator, Model) and estimator._fits_in_batches
        if on_engine and not self.bootstrap.weights_are_repeats:
            with ThreadPoolExecutor(self.threads) as pool:
                for wave in self._on_engine(draws):
                    yield from (pool.map if self.threads > 1 else map)(judge, wave)
        else:
            parallel = Parallel(self.threads, backend="threading", return_as="generator")
            yield from parallel(map(delayed(lambda counts: judge(self._clone(counts))), draws))

    def _on_engine(self, draws: Iterator[Array]) -> Iterator[list[Refit]]:
        """A resample is a segment whose rows repeat, so X is encoded once and never copied."""
        task = self.estimator._prepare(*self.data)
        rows = np.arange(len(task.y))
        at_once = self.threads * int(np.clip(_ROWS_AT_ONCE // len(rows), 1, _RESAMPLES_AT_ONCE))
        while wave := list(islice(draws, at_once)):
            segments = Segments.of_rows(list(map(rows.repeat, wave)), self.threads)
            records = self.estimator._solve(task, segments)
            if records.stopped_by:
                raise records.stopped_by
            yield [self._member(task, records, *numbered) for numbered in enumerate(wave)]

    def _member(self, task: Task, records: Records, index: int, counts: Array) -> Refit:
        weights = self.bootstrap.weights_of(counts)
        if index in records.errors:
            return Refit(weights, error=records.errors[index])
        model = self.estimator._blank_copy()._adopt(task.context, records[index])
        return Refit(weights, model, encoded=task.X)

    def _clone(self, counts: Array) -> Refit:
        (X, y, given), weights = self.data, self.bootstrap.weights_of(counts)
        model = clone(self.estimator)
        try:
            # Weights also keep the copies of a row on one side of any cross-validation.
            if has_fit_parameter(model, "sample_weight"):
                return Refit(weights, model.fit(X, y, sample_weight=weights))
            rows = np.arange(len(counts)).repeat(counts)
            are_plain = given is None or self.bootstrap.weights_are_repeats
            own = None if are_plain else self.bootstrap.weights[rows]
            return Refit(weights, fit_weighted(model, take_rows(X, rows), take_rows(y, rows), own))
        except ValueError as error:
            return Refit(weights, error=str(error))


def fit_weighted(model: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    """A pipeline's weights go to its last step, unless scikit-learn routes them."""
    if sample_weight is None:
        return model.fit(X, y)
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        return model.fit(X, y, **weight_keywords(model, sample_weight))
    return model.fit(X, y, sample_weight=sample_weight)
