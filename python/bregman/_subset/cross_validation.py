"""Choosing k and C by cross-validation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from .._data.labels import aligned
from .._data.schema import Schema
from .._engine.checks import Array, as_floats, as_vector, check_count, check_flag, check_number
from .._engine.native import core
from .._engine.progress import batch_progress
from .._engine.records import Record, Records, expect
from .._engine.summary import Table
from .._engine.task import Context, Segments, Task
from .._family.link import Link
from .base import SubsetModel
from .estimators import BestSubsetClassifier

_PATH_COLUMNS = ("k", "C", "mean_score", "standard_error")


class BestSubsetClassifierCV(SubsetModel):
    """`BestSubsetClassifier` with k and C chosen by cross-validation.

    Each fold runs the heuristic along a warm-started path, and learns its scaling and its stand-ins
    for missing values from its own training rows. The final model, on all rows, gets the proof.
    A fold whose training rows hold only one class is left out. Ctrl-C during the folds leaves
    the estimator as it was, since there is no k yet; during the proof, it keeps the best model.

    Parameters
    ----------
    max_k : int
        Every k up to this is tried, from 1 or from the length of `include`.
    Cs : list of float, or int
        An integer gives that many values from 0.001 to 10, evenly spaced in their logarithm.
    cv : int, splitter or iterable of splits
    scoring : str or callable
        Any scikit-learn scorer; greater is better. In a weighted fit it gets `sample_weight`.
    one_standard_error : bool
        Whether to take the least k, then the least C, within a standard error of the best score.
    time_limit : float or None
        In seconds, for each search.
    n_jobs : int, optional
        Threads for the folds, and then for the proof.
    loss, method, solver, gap, max_nodes, include, exclude, groups, n_best, refit, standardize, \
class_weight, verbose
        As in `BestSubsetClassifier`.

    Attributes
    ----------
    k_ : int
    C_ : float
    path_ : dict of arrays
        A table with the columns "k", "C", "mean_score" and "standard_error".
    support_, certificate_, subsets_, trace_, coef_, intercept_, coef_names_, classes_, link_
        As in `BestSubsetClassifier`.
    """

    _fits_in_batches = False

    def __init__(
        self,
        max_k: int = 10,
        *,
        Cs: Any = (0.01, 0.1, 1.0),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        one_standard_error: bool = False,
        loss: str | Link = "logistic",
        method: str = "auto",
        solver: str = "auto",
        gap: float = 1e-4,
        time_limit: float | None = 30.0,
        max_nodes: int | None = None,
        include: Any = None,
        exclude: Any = None,
        groups: Any = None,
        n_best: int = 1,
        refit: bool = True,
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Chooses k and C, then fits. Here `groups` labels the rows, for a grouped splitter."""
        cautious = check_flag("one_standard_error", self.one_standard_error)
        task = self._prepare(X, y, sample_weight)
        # The quickest fit of all rows finds any fault in the data, before a splitter meets it.
        self._solve_one(replace(task, settings=task.settings | {"k": 0, "C": 1.0, "prove": False}))
        splitter = check_cv(self.cv, task.y, classifier=True)
        scores = self._fold_scores(task, X, list(splitter.split(task.X, task.y, groups)))

        Cs, ks = np.array(list(product(task.settings["Cs"], task.settings["ks"]))).T
        mean = scores.mean(axis=0)
        error = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
        # Scores within rounding of the best are ties, which go to the simpler model.
        slack = error[mean.argmax()] * cautious + 1e-9 * abs(mean.max())
        chosen = min(np.flatnonzero(mean >= mean.max() - slack), key=lambda i: (ks[i], Cs[i]))
        task.settings.update(k=int(ks[chosen]), C=float(Cs[chosen]))
        path = dict(zip(_PATH_COLUMNS, (ks.astype(np.int64), Cs, mean, error), strict=True))
        task.context.update(k=task.settings["k"], C=task.settings["C"], path=path)
        self._fit_task(task)
        self._warn_if_unfinished()
        return self

    def _settings(self, schema: Schema) -> dict[str, Any]:
        settings = self._search_settings(schema, check_count("max_k", self.max_k, 1))
        most = min(settings["k"], settings["n_groups"] - len(settings["exclude"]))
        ks = list(range(min(max(len(settings["include"]), 1), most), most + 1))
        if isinstance(self.Cs, Integral):
            Cs = np.geomspace(1e-3, 10, check_count("Cs", self.Cs, 2))
        else:
            Cs = np.unique(as_vector("Cs", np.atleast_1d(as_floats("Cs", self.Cs))))
        check_count("The length of Cs", len(Cs), 1)
        return settings | {"ks": ks, "Cs": [check_number("Cs", C, 1e-30, 1e30) for C in Cs]}

    def _fold_scores(self, task: Task, X: Any, splits: list[Any]) -> Array:
        """A row for each fold that can be fitted and scored, and a column for each C and k."""
        scorer = self._scorer()
        check_count("The number of splits in cv", len(splits), 1)
        everything = np.arange(len(task.y))
        folds = Segments.of_rows([everything[train] for train, _ in splits], self._threads())
        with batch_progress(self.verbose, len(splits)) as show:
            settings = task.settings | {"n_best": 1}
            records = Records(*core.fit_subset_path(task, replace(folds, progress=show), settings))
        if records.stopped_by:
            raise records.stopped_by

        scores, rows = [], task.X if task.context["schema"].variables is None else X
        for fold, (_, test) in enumerate(splits):
            held_out = task.take(test)
            weights = held_out.sample_weight
            if fold in records.errors or not (
                len(held_out.y) if weights is None else weights.any()
            ):
                continue
            models = self._path_models(task, records[fold])
            if scorer is None:
                scores.append(_negative_log_losses(models, held_out))
                continue
            data = _safe_indexing(rows, test), task.context["classes"][held_out.y]
            extra = {} if weights is None else {"sample_weight": weights}
            scores.append([scorer(model, *data, **extra) for model in models])
        if not scores:
            cause = next(iter(records.errors.values()), "No held-out row has any weight.")
            raise ValueError(f"No fold could be fitted and scored. {cause}")
        if not np.isfinite(scores).all():
            raise ValueError("scoring gave NaN or infinity. A fold may hold out too few classes.")
        return np.array(scores)

    def _scorer(self) -> Any:
        """None stands for our own log loss."""
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be one scorer or its name, not {self.scoring!r}.")
        return None if self.scoring == "neg_log_loss" else check_scoring(self, self.scoring)

    def _path_models(self, task: Task, fold: Record) -> Iterator[BestSubsetClassifier]:
        counts = fold["chosen_count"].astype(np.intp)
        supports = np.split(fold["chosen"], np.cumsum(counts)[:-1])
        for point, (C, k) in enumerate(product(task.settings["Cs"], task.settings["ks"])):
            record = {
                name: values
                if name in ("classes", "center")
                else values.reshape(len(counts), -1)[point]
                for name, values in fold.items()
                if name != "chosen"
            }
            model = BestSubsetClassifier(k, C=C, loss=self.loss, method="heuristic")
            yield model._adopt(task.context, record | {"chosen": supports[point]})

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        self.k_, self.C_, self.path_ = context["k"], context["C"], context["path"]

    def _check_records(self, context: Context, records: Records) -> None:
        super()._check_records(context, records)
        check_count("k", context["k"], 0)
        check_number("C", context["C"], 0)
        shapes = {context["path"][name].shape for name in _PATH_COLUMNS}
        expect(len(shapes) == 1, "the path's columns differ in length")

    def _describe(self) -> list[str | Table]:
        return [*super()._describe(), f"Cross-validation chose k={self.k_} and C={self.C_:g}."]


def _negative_log_losses(models: Iterator[BestSubsetClassifier], held_out: Task) -> list[float]:
    """Unlike scikit-learn's scorer, this allows either side of a split to lack a class."""
    scores, matrix = [], None
    for model in models:
        if matrix is None:
            matrix = held_out.filled(model._record["center"])
        chances = aligned(model._probabilities(matrix), model.classes_, held_out.context["classes"])
        of_truth = np.maximum(chances[np.arange(len(chances)), held_out.y], np.finfo(float).eps)
        scores.append(float(np.average(np.log(of_truth), weights=held_out.sample_weight)))
    return scores
