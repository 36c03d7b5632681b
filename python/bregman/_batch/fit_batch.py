"""Fitting one model for each key, on threads or through joblib."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .._data.keys import grouped_order, learn_keys, split_keys
from .._engine.basis import has_basis
from .._engine.checks import Array, check_choice, check_jobs
from .._engine.model import Model
from .._engine.progress import Progress, batch_progress
from .._engine.records import Records
from .._engine.rows import check_same_order
from .._engine.task import Segments, Task
from .._engine.threads import local_threads, uses_other_processes
from .batch import Batch
from .parts import Part, PooledPart
from .pooling import fit_pooled

_CHUNKS_PER_WORKER = 4  # so that one slow chunk does not leave the other workers idle
_ROWS_PER_CHUNK = 200_000  # which bounds what a worker holds, and what its death loses


def fit_batch(
    estimator: Model,
    X: Any,
    y: ArrayLike,
    *,
    by: Any,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    pooling: str | None = None,
    fallback: str | None = None,
    verbose: int = 0,
) -> Batch:
    """Fits a copy of `estimator` to the rows of each key.

    A segment that cannot be fitted is listed in the result's `report`, with one warning for all
    such segments. On Ctrl-C, the `KeyboardInterrupt` carries the finished models as `.batch`.

    Parameters
    ----------
    estimator : estimator
        Any of this package's, except those that cross-validate.
    X, y, sample_weight
        As in the estimator's `fit`.
    by : array, DataFrame, list of arrays, or names of columns of X
        Each row's key, in any order. Several columns make tuples. A missing key is None. Columns
        of X that are named here are not used as features.
    n_jobs : int, optional
        Threads, by default as many as ``joblib.parallel_config`` says, or one. If that names a
        backend of processes or a cluster, it is that backend's workers.
    pooling : "partial", optional
        By default each model is what a separate fit gives. With "partial", each is a shared model
        plus a departure, which is shrunk as far as the data warrant: far better for small segments.
        Variables, knots and C are then chosen once, on all rows, and the shared model is the
        fallback. It takes the linear, subset and additive estimators.
    fallback : "pooled", optional
        Also fit one model to all valid rows, to predict for failed and unknown keys.
    verbose : int
        Whether to show a progress bar.

    Returns
    -------
    Batch

    Examples
    --------
    >>> from bregman import LinearRegressor, fit_batch
    >>> X, y, store = [[0], [1], [0], [1]], [0, 1, 0, 3], ["a", "a", "b", "b"]
    >>> batch = fit_batch(LinearRegressor(C=1e9), X, y, by=store)
    >>> batch.predict([[2], [2]], by=["a", "b"]).round(3)
    array([2., 6.])
    """
    _check_options(estimator, pooling, fallback)
    n_jobs = check_jobs(n_jobs)
    estimator = estimator._blank_copy()
    check_same_order(X=X, y=y, sample_weight=sample_weight, by=by)
    X, by = split_keys(X, by)
    task = estimator._prepare(X, y, sample_weight)
    codes, index = learn_keys("by", by, len(task.y))
    segments = _segments_of(codes, len(index.keys))
    # Whether weights are shares is a matter for each separate fit.
    own_weights = None if pooling else estimator._weights(task.y, sample_weight, codes)
    del codes

    if pooling:
        part = _fit_together(estimator, task, segments, n_jobs, verbose)
    else:
        weighted = replace(task, sample_weight=own_weights)
        part = _fit_apart(estimator, weighted, segments, n_jobs, verbose)
    stopped_by, part.records.stopped_by = part.records.stopped_by, None
    batch = Batch(estimator, index, np.diff(segments.offsets), [part])
    try:
        if stopped_by:
            raise stopped_by
        if pooling:
            batch.fallback = part.context["shared"]
        elif fallback:
            _add_pooled_model(batch, task)
    except KeyboardInterrupt as interrupt:
        interrupt.batch = batch  # type: ignore[attr-defined]
        raise
    _warn_of_faults(batch, part)
    return batch


def _check_options(estimator: Any, pooling: Any, fallback: Any) -> None:
    if not isinstance(estimator, Model) or not estimator._fits_in_batches:
        raise ValueError(
            f"fit_batch cannot fit {estimator!r}. It takes one of bregman's own estimators "
            "that does no cross-validation."
        )
    check_choice("fallback", fallback, None, "pooled")
    if check_choice("pooling", pooling, None, "partial") and not has_basis(estimator):
        raise ValueError(
            f"pooling='partial' takes a linear, subset or additive estimator, not {estimator!r}. "
            "A Calibrator pools by itself, given segments."
        )


def _segments_of(codes: Array, count: int) -> Segments:
    if np.all(codes[1:] >= codes[:-1]):
        return Segments(np.searchsorted(codes, np.arange(count + 1)))
    return Segments(np.r_[0, np.cumsum(np.bincount(codes))], grouped_order(codes, count))


def _fit_together(
    estimator: Model, task: Task, segments: Segments, n_jobs: int | None, verbose: int
) -> Part:
    try:
        with batch_progress(verbose, None, "round") as progress:
            return PooledPart(*fit_pooled(estimator, task, segments, n_jobs, progress))
    except KeyboardInterrupt as interrupt:  # no model is finished before all are
        return Part(task.context, Records(len(segments.offsets) - 1, {}, {}, interrupt))


def _fit_apart(
    estimator: Model, task: Task, segments: Segments, n_jobs: int | None, verbose: int
) -> Part:
    segments = replace(segments, compact=sparse.issparse(task.X))
    with batch_progress(verbose, len(segments.offsets) - 1) as progress:
        if uses_other_processes():
            records = _solve_in_chunks(estimator, task, segments, n_jobs, progress)
        else:
            local = replace(segments, threads=local_threads(n_jobs), progress=progress)
            records = estimator._solve(task, local)
        if progress:
            progress(int(np.count_nonzero(~records.unreached())), np.nan, np.nan)
    return Part(task.context, records)


def _solve_in_chunks(
    estimator: Model, task: Task, segments: Segments, n_jobs: int | None, progress: Progress | None
) -> Records:
    count = len(segments.offsets) - 1
    wanted = max(_CHUNKS_PER_WORKER * effective_n_jobs(n_jobs), len(task.y) // _ROWS_PER_CHUNK)
    # Chunks are runs of segments with about equal rows, and a huge segment gets one to itself.
    cuts = np.searchsorted(segments.offsets, np.linspace(0, len(task.y), wanted + 1))
    huge = np.flatnonzero(np.diff(segments.offsets) * wanted > len(task.y))
    bounds = np.unique(np.r_[0, cuts, huge, count])

    def job(first: int, end: int) -> Any:
        offsets = segments.offsets[first : end + 1]
        rows = np.arange(offsets[0], offsets[-1])
        chunk = task.take(rows if segments.rows is None else segments.rows[rows])
        # Data inside the callable travel with the task. As arguments, Dask would scatter them to
        # one worker, and they would be lost with it.
        own = Segments(offsets - offsets[0], compact=segments.compact)
        return delayed(partial(estimator._solve, chunk, own))()

    parts: list[Records] = []
    stopped_by = None
    streaming = getattr(get_active_backend()[0], "supports_return_generator", False)
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if streaming else "list")
    try:
        for part in parallel(map(job, bounds[:-1], bounds[1:], strict=True)):
            parts.append(part)
            if part.stopped_by:  # Ctrl-C reached the worker
                break
            if progress:
                progress(int(bounds[len(parts)]), np.nan, np.nan)
    except KeyboardInterrupt as interrupt:
        stopped_by = interrupt
    return Records.join([*parts, Records(count - int(bounds[len(parts)]), {}, {}, stopped_by)])


def _add_pooled_model(batch: Batch, task: Task) -> None:
    valid = task.valid_rows()
    try:
        pooled = task if len(valid) == len(task.y) else task.take(valid)
        batch.fallback = batch.estimator._blank_copy()._fit_task(pooled)
    except ValueError as error:
        warnings.warn(f"The pooled fallback failed: {error}", FitFailedWarning, stacklevel=3)


def _warn_of_faults(batch: Batch, part: Part) -> None:
    faults, keys, records = [], batch._keys, part.records
    if records.errors:
        first, error = min(records.errors.items())
        faults.append(f"{len(records.errors)} failed (the first is {keys[first]!r}: {error})")
    if records.fields:
        statuses = part.statuses(batch.estimator)[0][records.fitted()].tolist()
        for status in sorted(set(statuses) - {"fitted", "pooled", "optimal", "heuristic"}):
            faults.append(f"{statuses.count(status)} ended with status '{status}'")
    if faults:
        warnings.warn(
            f"Of {len(keys)} models, {' and '.join(faults)}. See the batch's report.",
            FitFailedWarning if records.errors else ConvergenceWarning,
            stacklevel=3,
        )
