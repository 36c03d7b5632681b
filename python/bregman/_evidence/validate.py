"""Harrell's bootstrap: how much better a model looks on its own rows than on new ones."""

import warnings
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .._engine.checks import Array, check_count
from .._engine.model import Model
from .._engine.progress import batch_progress
from .._engine.rows import check_same_order
from .._engine.threads import local_threads
from .judge import Judge, Verdict
from .measures import Measures
from .resamples import Refitter, fit_weighted
from .validation import Validation, variable_names

# The error on a resample's left-out rows, over the corrected error. It is near 1 for a model of few
# parameters, and e for one that recalls every row.
_MEMORISING = 1.5
_EXACT_FIT = 1 - 1e-9  # of the variance explained; beyond it, both errors are rounding


def validate(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    n_resamples: int = 200,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Validation:
    """Estimates an estimator's measures on new rows, without holding any out.

    The fit, with its choice of variables and knots, is repeated on each bootstrap resample. The
    optimism is how much better those models do on their resamples than on the original rows
    (Harrell, Lee and Mark, 1996). ``C="auto"`` is chosen once, on the original rows.

    Parameters
    ----------
    estimator : classifier or regressor
        It is copied, and need not be fitted. It may also be a pipeline or another library's.
    X, y
        As in the estimator's `fit`. Rows must be independent of each other.
    sample_weight : array, optional
        Whole numbers count repeated rows, and the repeats are resampled. An exposure under the
        Poisson loss, or any other weight, stays with its row.
    n_resamples : int
        The optimism is averaged over so many.
    random_state : int, Generator or RandomState, optional
        It draws the resamples.
    n_jobs : int, optional
        Threads. The result does not depend on them.
    verbose : int
        Whether to show a progress bar.

    Returns
    -------
    Validation
        A classifier's measures are "log_loss", "brier", "auc" and "calibration_slope". A
        regressor's are "mean_squared_error" and "r2", or "poisson_deviance" and "d2", with the
        slope.

    Examples
    --------
    >>> from bregman import BestSubsetClassifier, validate
    >>> X = np.random.default_rng(0).normal(size=(100, 20))
    >>> noise = np.arange(100) % 2
    >>> found = validate(BestSubsetClassifier(3), X, noise, n_resamples=20, random_state=0)
    >>> found.corrected["auc"] < found.apparent["auc"] - 0.05
    True
    """
    _check_estimator(estimator)
    n_resamples, threads = check_count("n_resamples", n_resamples, 1), local_threads(n_jobs)
    is_generator = isinstance(random_state, np.random.Generator)
    rng = random_state if is_generator else check_random_state(random_state)
    check_same_order(X=X, y=y, sample_weight=sample_weight)
    model = fit_weighted(clone(estimator), X, y, sample_weight)
    judge = Judge.of(model, X, y, sample_weight)
    bootstrap = judge.bootstrap()
    refitter = Refitter(
        _with_own_ridge(estimator, model), (X, y, sample_weight), bootstrap, threads
    )

    outcomes = []
    with batch_progress(verbose, n_resamples, "resample") as progress:
        for outcome in refitter.map(judge.verdict, bootstrap.draws(n_resamples, rng)):
            outcomes.append(outcome)
            if progress:
                progress(len(outcomes), np.nan, np.nan)
    apparent = judge.measure(judge.predict(model), judge.weights)
    verdicts = _sound_verdicts(outcomes)
    result = _result(model, apparent, verdicts)
    _warn_of_memorising(result, verdicts, judge.error_name)
    return result


def _check_estimator(estimator: Any) -> None:
    if isinstance(estimator, FrozenEstimator):
        raise ValueError("validate repeats the fit, which a FrozenEstimator would skip. Unwrap it.")
    if hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type):
        gives_chances = is_classifier(estimator) and hasattr(estimator, "predict_proba")
        if gives_chances or is_regressor(estimator):
            return
    given = repr(estimator).splitlines()[0]  # a scorecard's is its whole table
    raise ValueError(
        f"validate takes a regressor, or a classifier with predict_proba, not {given}."
    )


def _with_own_ridge(estimator: Any, model: Any) -> Any:
    """In a resample, a row that is left out has copies that stay in. C="auto" would then choose
    far too weak a ridge, and the optimism would be that of a worse method."""
    prefix = ""
    while isinstance(model, Pipeline):
        prefix, model = f"{prefix}{model.steps[-1][0]}__", model[-1]
    is_chosen = isinstance(model, Model) and model._context.get("auto_C")
    return clone(estimator).set_params(**{f"{prefix}C": model.C_}) if is_chosen else estimator


def _sound_verdicts(outcomes: list[Verdict | str]) -> list[Verdict]:
    """Leaves out the failures, with one warning for them and one for unfinished fits."""
    verdicts = [outcome for outcome in outcomes if isinstance(outcome, Verdict)]
    errors = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if not verdicts:
        raise ValueError(f"No resample could be fitted: {errors[0]}")
    faults = [verdict.faults[0] for verdict in verdicts if verdict.faults]
    for found, what, kind in (
        (errors, "failed and were left out", FitFailedWarning),
        (faults, "were left unfinished", ConvergenceWarning),
    ):
        if found:
            message = f"Of {len(outcomes)} resamples, {len(found)} {what}. The first: {found[0]}"
            warnings.warn(message, kind, stacklevel=3)
    return verdicts


def _warn_of_memorising(result: Validation, verdicts: list[Verdict], measure: str) -> None:
    """A resample holds 63% of the original rows, which flatter a model that can recall them."""
    errors = [verdict.left_out for verdict in verdicts if np.isfinite(verdict.left_out)]
    is_exact = result.corrected.get("r2", result.corrected.get("d2", 0)) > _EXACT_FIT
    if errors and not is_exact and np.mean(errors) > _MEMORISING * result.corrected[measure]:
        warnings.warn(
            f"This estimator nearly memorises its rows, so the corrected measures are still too "
            f"good: {measure} is {result.corrected[measure]:.3g}, but {np.mean(errors):.3g} on "
            "the rows that each resample left out. Use cross-validation instead.",
            stacklevel=3,
        )


def _result(model: Any, apparent: Measures, verdicts: list[Verdict]) -> Validation:
    on_resample = {name: np.array([v.on_resample[name] for v in verdicts]) for name in apparent}
    on_original = {name: np.array([v.on_original[name] for v in verdicts]) for name in apparent}
    subsets = [verdict.subset for verdict in verdicts if verdict.subset is not None]
    return Validation(
        model=model,
        apparent=apparent,
        corrected={
            name: _corrected(name, value, on_resample[name], on_original[name])
            for name, value in apparent.items()
        },
        selected=_shares(variable_names(model), subsets) if subsets else {},
        n_subsets=len(set(subsets)),
        on_resample=on_resample,
        on_original=on_original,
        n_resamples=len(verdicts),
    )


def _shares(names: list[str], subsets: list[tuple[int, ...]]) -> dict[str, float]:
    times = np.bincount(np.fromiter(chain(*subsets), np.intp), minlength=len(names))
    return {names[j]: float(times[j] / len(subsets)) for j in np.argsort(-times, kind="stable")}


def _corrected(name: str, apparent: float, on_resample: Array, on_original: Array) -> float:
    # A slope is a factor, and grows without limit where a resample's classes separate.
    is_factor = name == "calibration_slope"
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = on_original / on_resample if is_factor else on_original - on_resample
    known = changes[np.isfinite(changes)]
    if not len(known):
        return np.nan
    return float(apparent * known.mean() if is_factor else apparent + known.mean())
