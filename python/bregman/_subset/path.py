"""Choosing k and C from each fold's path of subsets."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from .._data.frames import take_rows
from .._data.schema import Schema, expecting_unseen_values
from .._data.splits import Split, splits_of
from .._engine.checks import Array, as_floats, as_vector, check_count, check_flag, check_number
from .._engine.progress import batch_progress
from .._engine.records import Record, Records, expect
from .._engine.rows import check_same_order
from .._engine.summary import Paragraphs
from .._engine.task import Context, Segments, Task
from .._engine.threads import local_threads
from .._family.loss import Loss
from .._linear.ridge import check_C
from .._single_index.index_model import IndexModel
from .certificate import Status
from .estimators import SubsetModel
from .outcome import SearchOutcome
from .search import PathSettings, SearchSettings

_PATH_COLUMNS = ("k", "C", "mean_score", "standard_error")
_C_RANGE = (1e-3, 10)  # for an integer Cs
_TIE = 1e-9  # scores this near to the best, as a share of it, differ only by rounding
# The fields that each point of a path has in equal measure.
_POINT_FIELDS = (
    *("coef", "intercept", "objectives", "chosen_count"),
    *("status", "lower_bound", "nodes", "trace"),
)


class ChosenOutcome(SearchOutcome):
    """A search whose k and C came from cross-validation."""

    def attributes(self, record: Record) -> dict[str, Any]:
        chosen = {f"{name}_": self.context[name] for name in ("k", "C", "path")}
        return super().attributes(record) | chosen

    def describe(self, record: Record) -> Paragraphs:
        k, C = self.context["k"], self.context["C"]
        return [*super().describe(record), f"Cross-validation chose k={k} and C={C:g}."]

    def check(self, records: Records) -> None:
        super().check(records)
        check_count("k", self.context["k"], 0)
        check_number("C", self.context["C"], 0)
        shapes = {self.context["path"][name].shape for name in _PATH_COLUMNS}
        expect(len(shapes) == 1, "the path's columns differ in length")


class CrossValidated(SubsetModel):
    """Replaces the `fit` of a classifier or a regressor that searches."""

    _fits_in_batches = False
    _own_scoring: str | None  # the value of `scoring` that stands for the family's own loss
    max_k: int
    Cs: Any
    cv: Any
    scoring: Any
    one_standard_error: bool

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Chooses k and C, then fits. Here `groups` labels rows that must stay in one fold."""
        cautious = check_flag("one_standard_error", self.one_standard_error)
        check_same_order(X=X, groups=groups)
        task = self._prepare(X, y, sample_weight)
        path = PathSettings.along(
            task.settings, _sizes(task.settings), self._strengths(task.settings)
        )
        # The quickest fit of all rows finds any fault in the data, before a splitter meets it.
        self._solve_one(replace(task, settings=replace(task.settings, k=0, prove=False)))
        splits = splits_of(self.cv, task.X, task.y, groups, classifier=is_classifier(self))
        along_path = replace(task, settings=path)
        folds = self._fit_folds(along_path, splits)
        table = _path_table(path, self._score_folds(along_path, X, splits, folds))
        k, C = _choose(table, cautious)
        context = task.context | {"k": k, "C": C, "path": table}
        final = replace(task, settings=replace(task.settings, k=k, C=C), context=context)
        return self._fit_and_warn(final, *_cut_short(folds))

    def _point_estimator(self, k: int, C: float) -> IndexModel:
        """The estimator that a scorer is given for one point of a path."""
        raise NotImplementedError

    def _settings(self, schema: Schema) -> SearchSettings:
        """The path and the final fit each replace this k and C."""
        return self._search(schema, check_count("max_k", self.max_k, 1), 1.0)

    def _outcome(self, context: Context) -> ChosenOutcome:
        return ChosenOutcome(context)

    def _strengths(self, settings: SearchSettings) -> list[float]:
        if isinstance(self.Cs, Integral):
            Cs = np.geomspace(*_C_RANGE, check_count("Cs", self.Cs, 2))
        else:
            Cs = np.unique(as_vector("Cs", np.atleast_1d(as_floats("Cs", self.Cs))))
        check_count("The length of Cs", len(Cs), 1)
        return [check_C("Cs", C, Loss(settings.loss)) for C in Cs]

    def _scorer(self) -> Any:
        """None stands for the family's own loss."""
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be one scorer or its name, not {self.scoring!r}.")
        return None if self.scoring == self._own_scoring else check_scoring(self, self.scoring)

    def _fit_folds(self, task: Task, splits: list[Split]) -> Records:
        self._scorer()  # a bad one is refused before the work
        folds = Segments.of_rows([train for train, _ in splits], local_threads(self.n_jobs))
        with batch_progress(self.verbose, len(splits)) as show:
            records = self._solve(task, replace(folds, progress=show))
        if records.stopped_by:
            raise records.stopped_by
        return records

    def _score_folds(self, task: Task, X: Any, splits: list[Split], folds: Records) -> Array:
        """A row for each fold that can be fitted and scored, and a column for each C and k."""
        scorer, scores = self._scorer(), []
        rows = task.X if task.context["schema"].variables is None else X
        for fold, (_, test) in enumerate(splits):
            test = _counted_rows(task, test)
            if fold in folds.errors or not len(test):
                continue
            held_out = task.take(test)
            models = self._path_models(task, folds[fold])
            if scorer is None:
                scores.append(_negative_losses(models, held_out))
            else:
                scores.append(_scores_by(scorer, models, take_rows(rows, test), held_out))
        if not scores:
            cause = next(iter(folds.errors.values()), "No held-out row has any weight.")
            raise ValueError(f"No fold could be fitted and scored. {cause}")
        if not np.isfinite(scores).all():
            raise ValueError("scoring gave NaN or infinity. A fold may hold out too few classes.")
        return np.array(scores)

    def _path_models(self, task: Task, fold: Record) -> Iterator[IndexModel]:
        points = list(product(task.settings.Cs, task.settings.ks))
        shared = {name: fold[name] for name in ("classes", "center") if name in fold}
        tables = {name: fold[name].reshape(len(points), -1) for name in _POINT_FIELDS}
        chosen = np.split(fold["chosen"], np.cumsum(fold["chosen_count"][:-1], dtype=np.intp))
        for point, (C, k) in enumerate(points):
            own = {name: table[point] for name, table in tables.items()}
            record = shared | own | {"chosen": chosen[point], "C": np.array([C])}
            yield self._point_estimator(k, C)._adopt(task.context, record)


def _sizes(settings: SearchSettings) -> list[int]:
    most = min(settings.k, settings.n_groups - len(settings.exclude))
    return list(range(min(max(len(settings.include), 1), most), most + 1))


def _cut_short(folds: Records) -> list[str]:
    statuses, offsets = folds.fields["status"]
    stopped = np.flatnonzero(statuses == list(Status).index(Status.TIME_LIMIT))
    if not len(stopped):
        return []
    numbers = np.unique(np.searchsorted(offsets, stopped, side="right")).tolist()
    return [
        f"time_limit cut short the searches in folds {numbers} of {folds.count}, so k and C were "
        "chosen from unfinished models."
    ]


def _counted_rows(task: Task, rows: Array) -> Array:
    """Those with weight. A rate without exposure may be NaN, which a scorer could not skip."""
    return rows if task.sample_weight is None else rows[task.sample_weight[rows] > 0]


def _negative_losses(models: Iterator[IndexModel], held_out: Task) -> list[float]:
    results, matrix = [], None
    for model in models:
        coefficients = model._coefficients()
        if matrix is None:
            matrix = held_out.filled(coefficients.center)
        scores = coefficients.scores(matrix)
        losses = model._fitted_family().held_out_losses(scores, held_out.y, held_out.context)
        results.append(-float(np.average(losses, weights=held_out.sample_weight)))
    return results


def _scores_by(scorer: Any, models: Iterator[IndexModel], X: Any, held_out: Task) -> list[float]:
    classes, weights = held_out.context.get("classes"), held_out.sample_weight
    y = held_out.y if classes is None else classes[held_out.y]
    extra = {} if weights is None else {"sample_weight": weights}
    with expecting_unseen_values():
        return [scorer(model, X, y, **extra) for model in models]


def _path_table(path: PathSettings, scores: Array) -> dict[str, Array]:
    Cs, ks = np.array(list(product(path.Cs, path.ks))).T
    error = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    columns = ks.astype(np.int64), Cs, scores.mean(axis=0), error
    return dict(zip(_PATH_COLUMNS, columns, strict=True))


def _choose(table: dict[str, Array], cautious: bool) -> tuple[int, float]:
    """The least k, then the least C, among the points that are as good as the best."""
    ks, Cs, mean, error = (table[name] for name in _PATH_COLUMNS)
    slack = error[mean.argmax()] * cautious + _TIE * abs(mean.max())
    good = mean >= mean.max() - slack
    k, C = min(zip(ks[good].tolist(), Cs[good].tolist(), strict=True))
    return k, C
