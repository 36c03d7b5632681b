"""Partial pooling: each segment's model is a shared one plus a shrunken departure."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._engine.basis import Basis
from .._engine.checks import Array
from .._engine.compact import coef_entries
from .._engine.progress import Progress
from .._engine.records import Records
from .._engine.task import Context, Segments, Task
from .._family.loss import Loss
from .._linear.ridge import RidgeSettings
from .pooled_problem import Coordinates, with_plain_weights
from .rounds import run_rounds
from .shared_model import Noise, SharedModel

_FAULTY_ROW = "A row of X, y or sample_weight contains NaN, infinity or a negative weight."
_DISPERSION_MARGIN = 2  # over a constant's, which is itself an estimate
# Noise below these shares of y's spread and mean is rounding. The last is for y = 0.
_NOISE_OF_SPREAD, _NOISE_OF_MEAN, _LEAST_NOISE = 1e-7, 1e-12, 1e-200


def fit_pooled(
    estimator: Any, task: Task, segments: Segments, n_jobs: int | None, progress: Progress | None
) -> tuple[Context, Records]:
    """The context holds the `shared` model, and the records each segment's departure from it."""
    task, rows, offsets, failed = _usable_rows(task, segments)
    if hasattr(task.settings, "coarsened") and len(task.context.get("classes", ())) > 2:
        # With a curve for each class, every segment pays for every knot.
        task = replace(task, settings=task.settings.coarsened())
    start = estimator._blank_copy()._fit_and_warn(task)
    basis, loss = start._basis(for_pooling=True), _final_loss(task.settings)
    classes = start._record["classes"].astype(np.intp) if "classes" in start._record else None
    weighted = with_plain_weights(task, classes)
    if weighted.sample_weight is not None:
        kept = weighted.sample_weight[rows] > 0
        rows, offsets = rows[kept], np.r_[0, np.cumsum(kept)][offsets]

    columns = basis.expand(task.X)
    coordinates = Coordinates.of(basis, columns, weighted.sample_weight)
    problem = replace(
        replace(weighted, X=weighted.y).take(rows),
        X=coordinates.matrix(columns, rows),
        settings=RidgeSettings.checked(loss, 1.0, coordinates.signs.astype(np.int64)),
        context={},
        scaled=np.zeros(len(coordinates.signs), dtype=bool),
        precision=None,
    )
    # Under the Poisson loss a weight is an exposure, and a row is one observation.
    repeats = task.sample_weight is not None and loss.name != "poisson"
    counts = task.sample_weight[rows] if repeats else None  # type: ignore[index]
    noise = _noise(problem, counts, int(np.count_nonzero(np.diff(offsets))))
    shared = SharedModel(coordinates, coordinates.weights_of(basis), noise)
    last_round, converged = run_rounds(problem, counts, offsets, shared, n_jobs, progress)

    record = basis.record_with(*coordinates.coefficients_of(basis, shared.weights))
    model = estimator._blank_copy()._adopt(start._context | {"pooled": True}, record)
    context = {"shared": model, "spread": _spreads(basis, shared), "converged": converged}
    if classes is not None:
        context["classes"] = model.classes_
    return context, _in_basis_units(last_round, basis, coordinates, failed)


def _usable_rows(task: Task, segments: Segments) -> tuple[Task, Array, Array, Array]:
    """Leaves out each segment with a faulty row. Returns the others' task, and its rows in order
    of segment, with the offsets of all segments and a mask of those left out."""
    rows = np.arange(len(task.y)) if segments.rows is None else segments.rows
    sizes, valid = np.diff(segments.offsets), task.valid_rows()
    failed = np.zeros(len(sizes), dtype=bool)
    if len(valid) < len(rows):
        failed = np.logical_or.reduceat(~np.isin(rows, valid), segments.offsets[:-1])
    if not failed.any() or failed.all():  # with none left, the fit will name the fault
        return task, rows, segments.offsets, failed
    kept = rows[np.repeat(~failed, sizes)]
    return task.take(kept), np.arange(len(kept)), np.r_[0, np.cumsum(sizes * ~failed)], failed


def _final_loss(settings: Any) -> Loss:
    is_refitted = getattr(settings, "refit", False)
    return Loss("logistic") if is_refitted else Loss(settings.loss, settings.link)


def _noise(problem: Task, counts: Array | None, segments: int) -> Noise:
    y, weights, loss = problem.y, problem.sample_weight, problem.settings.loss
    observations = len(y) if counts is None else counts.sum()
    size = (len(y) if weights is None else weights.sum()) / segments
    if problem.class_weight is not None:
        # Class weights add noise. Less than the likelihood's own is only a sign of overfitting.
        classes, shares = len(problem.class_weight), np.bincount(y, weights) / (size * segments)
        most = 1 if weights is None and loss == "logistic" else np.inf
        return Noise(
            len(y), observations * (classes - 1), 1, most, size * shares @ (1 - shares) / classes
        )
    mean = np.average(y, weights=weights)
    variance = np.average((y - mean) ** 2, weights=weights)
    least = _NOISE_OF_SPREAD**2 * variance + (_NOISE_OF_MEAN * mean) ** 2 + _LEAST_NOISE
    if loss == "squared":
        return Noise(len(y), observations, least, np.inf, size)
    if len(y) < 2 * segments:  # too few repeats to tell overdispersion from differing segments
        return Noise(len(y), observations, 1, 1, size * mean)
    # One event where the rate is almost zero would make Pearson's ratio, and with it every
    # tolerance, as large as it pleased. No model leaves more noise than a constant does.
    of_constant = (variance + least) / mean * size * segments / len(y)
    most = max(_DISPERSION_MARGIN * of_constant, least / mean)
    return Noise(len(y), observations, least / mean, most, size * mean)


def _spreads(basis: Basis, shared: SharedModel) -> Array:
    """The standard deviation of the departures, for the intercept and then each column."""
    spreads, coordinates = np.zeros(1 + basis.coef.shape[1]), shared.coordinates
    found = np.sqrt(shared.variance * shared.dispersion) * np.r_[1, coordinates.unit]
    spreads[np.r_[0, 1 + coordinates.order]] = found
    return spreads


def _in_basis_units(
    last_round: Records, basis: Basis, coordinates: Coordinates, failed: Array
) -> Records:
    """Compact records, from the blocks' tables of columns by scores."""
    scores, width = basis.coef.shape
    table = last_round.values("departures").reshape(-1, scores)
    position = last_round.values("columns").astype(np.intp)
    segment = np.repeat(np.arange(len(failed)), last_round.values("column_counts").astype(np.intp))
    table = table * np.r_[1, coordinates.unit][position, None]
    levels = table * np.r_[1, -coordinates.center][position, None]
    intercept = np.column_stack([np.bincount(segment, part, len(failed)) for part in levels.T])

    slopes = np.flatnonzero(position)
    segment, column = segment[slopes], coordinates.order[position[slopes] - 1]
    order = np.argsort(segment * width + column, kind="stable")
    offsets = np.searchsorted(segment, np.arange(len(failed) + 1))
    fields = {
        "columns": (column[order].astype(float), offsets),
        "intercept": (intercept[~failed].ravel(), scores * np.r_[0, np.cumsum(~failed)]),
    }
    errors = dict.fromkeys(np.flatnonzero(failed).tolist(), _FAULTY_ROW)
    records = Records(len(failed), fields, errors)
    score, entry = coef_entries(records)
    fields["coef"] = table[slopes[order][entry], score % scores], scores * offsets
    return records
