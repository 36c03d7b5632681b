"""Fitting one model for each key, on threads or through joblib."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .._data.keys import grouped_order, learn_keys, split_keys
from .._engine.checks import check_choice, check_jobs
from .._engine.model import Model
from .._engine.progress import batch_progress
from .._engine.records import Records
from .._engine.rows import check_same_order
from .._engine.task import Progress, Segments, Task
from .._engine.threads import local_threads, uses_other_processes
from .batch import Batch, Part

_CHUNKS_PER_WORKER = 4
_ROWS_PER_CHUNK = 200_000


def fit_batch(
    estimator: Model,
    X: Any,
    y: ArrayLike,
    *,
    by: Any,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    fallback: str | None = None,
    verbose: int = 0,
) -> Batch:
    """Fits a copy of `estimator` to the rows of each key, with the same result as separate fits.

    A segment that cannot be fitted is listed in the result's `report`, with one warning for all
    such segments. On Ctrl-C, the `KeyboardInterrupt` carries the finished models as `.batch`.

    Parameters
    ----------
    estimator : estimator
        Any of this package's, except `BestSubsetClassifierCV` and `CalibratedClassifier`.
    X, y, sample_weight
        As in the estimator's `fit`.
    by : array, DataFrame, list of arrays, or names of columns of X
        Each row's key, in any order. Several columns make tuples. A missing key is None. Columns
        of X that are named here are not used as features.
    n_jobs : int, optional
        Threads, by default as many as ``joblib.parallel_config`` says, or one. If that names a
        backend of processes or a cluster, it is that backend's workers.
    fallback : "pooled", optional
        Also fit one model to all valid rows, to predict for failed and unknown keys.
    verbose : int
        Whether to show a progress bar.
    """
    if not isinstance(estimator, Model) or not estimator._fits_in_batches:
        raise ValueError(
            f"fit_batch cannot fit {estimator!r}. It takes one of bregman's own estimators "
            "that does no cross-validation."
        )
    check_choice("fallback", fallback, None, "pooled")
    n_jobs = check_jobs(n_jobs)
    estimator = estimator._blank_copy()
    check_same_order(X=X, y=y, sample_weight=sample_weight, by=by)
    X, by = split_keys(X, by)
    task = estimator._prepare(X, y, sample_weight)
    codes, index = learn_keys("by", by, len(task.y))
    keys = index.keys
    if np.all(codes[1:] >= codes[:-1]):
        rows, offsets = None, np.searchsorted(codes, np.arange(len(keys) + 1))
    else:
        rows, offsets = grouped_order(codes, len(keys)), np.r_[0, np.cumsum(np.bincount(codes))]
    del codes

    with batch_progress(verbose, len(keys)) as progress:
        if uses_other_processes():
            records = _solve_in_chunks(estimator, task, Segments(offsets, rows), n_jobs, progress)
        else:
            segments = Segments(offsets, rows, local_threads(n_jobs), progress)
            records = estimator._solve(task, segments)
        stopped_by, records.stopped_by = records.stopped_by, None
        batch = Batch(estimator, index, np.diff(offsets), [Part(task.context, records)])
        if progress:
            progress(len(batch) + len(records.errors), np.nan, np.nan)

    try:
        if stopped_by:
            raise stopped_by
        if fallback:
            _add_pooled_model(batch, task)
    except KeyboardInterrupt as interrupt:
        interrupt.batch = batch  # type: ignore[attr-defined]
        raise
    _warn_of_faults(batch, keys, task.context, records)
    return batch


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
        return delayed(partial(estimator._solve, chunk, Segments(offsets - offsets[0])))()

    parts: list[Records] = []
    stopped_by = None
    streaming = getattr(get_active_backend()[0], "supports_return_generator", False)
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if streaming else "list")
    try:
        for part in parallel(map(job, bounds[:-1], bounds[1:])):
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


def _warn_of_faults(batch: Batch, keys: list[Any], context: Any, records: Records) -> None:
    faults = []
    if records.errors:
        first, error = min(records.errors.items())
        faults.append(f"{len(records.errors)} failed (the first is {keys[first]!r}: {error})")
    if records.fields:
        statuses = batch.estimator._statuses(context, records)[0][records.fitted()].tolist()
        for status in sorted(set(statuses) - {"fitted", "optimal", "heuristic"}):
            faults.append(f"{statuses.count(status)} ended with status '{status}'")
    if faults:
        warnings.warn(
            f"Of {len(keys)} models, {' and '.join(faults)}. See the batch's report.",
            FitFailedWarning if records.errors else ConvergenceWarning,
            stacklevel=3,
        )
