"""What the two best-subset estimators share."""

import math
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin

from .._data.schema import Schema, as_frame
from .._engine.checks import (
    LARGEST_COUNT,
    Array,
    check_choice,
    check_count,
    check_flag,
    check_jobs,
    check_number,
)
from .._engine.progress import search_progress
from .._engine.records import Record, Records, as_columns, expect
from .._engine.summary import Table
from .._engine.task import Context, Progress, Task
from .._family.link import Link
from .._family.loss import LOSS_NAMES, SURROGATES, check_solver, resolve_loss
from .._linear.estimators import FixedLinkClassifier
from .certificate import Certificate, Status, Subset, relative_gap
from .selection import Selection

_STATUSES = list(Status)
_SMALLEST_GAP = 1e-9  # bounds carry a rounding margin, so they can come no closer


class SubsetModel(SelectorMixin, FixedLinkClassifier):
    _core_function = "fit_subset"
    loss: str | Link
    method: str
    solver: str
    gap: float
    time_limit: float | None
    max_nodes: int | None
    include: Any
    exclude: Any
    groups: Any
    n_best: int
    refit: bool
    n_jobs: int | None
    verbose: int

    def transform(self, X: Any) -> Any:
        """The selected columns of X, in the kind of container that X is."""
        self._require_fitted()
        schema, chosen = self._context["schema"], np.flatnonzero(self.support_)
        frame = as_frame(X)
        if frame is None or schema.variables is None:
            return super().transform(X)
        return frame[:, [series.name for series in schema.find(frame, chosen).values()]].to_native()

    def _get_support_mask(self) -> Array:
        self._require_fitted()
        return self.support_

    def _search_settings(self, schema: Schema, k: int) -> dict[str, Any]:
        method = check_choice(
            "method", self.method, "auto", "branch_and_bound", "cutting_plane", "heuristic"
        )
        name, link = resolve_loss(self.loss)
        selection = Selection.resolve(schema, self.groups, self.include, self.exclude, k)
        gap = max(check_number("gap", self.gap, 0, 0.999), _SMALLEST_GAP)
        nodes = (
            LARGEST_COUNT if self.max_nodes is None else check_count("max_nodes", self.max_nodes, 0)
        )
        seconds = math.inf if self.time_limit is None else self.time_limit
        loop = None
        if method == "cutting_plane":
            from .cutting_planes import prove

            loop = partial(prove, max_rounds=nodes)
        return {
            "k": k,
            "link": link,
            "loss": name,
            "refit": check_flag("refit", self.refit) and name in SURROGATES,
            "selection": selection,
            "group_of": selection.group_of[schema.owners],
            "n_groups": selection.n_groups,
            "include": selection.include,
            "exclude": selection.exclude,
            "solver": check_solver(self.solver),
            "tol": min(1e-7, gap / 10),
            "max_iter": 10_000,
            "gap": gap,
            "n_best": check_count("n_best", self.n_best, 1),
            "max_nodes": nodes,
            "time_limit": check_number("time_limit", seconds, 0),
            "prove": method != "heuristic",
            "cutting_planes": loop,
            # A batch keeps these two; a single fit changes them.
            "threads": 1,
            "trace": False,
        }

    def _threads(self) -> int:
        return int(effective_n_jobs(check_jobs(self.n_jobs)))

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        task = super()._prepare(X, y, sample_weight)
        task.context.update({name: task.settings[name] for name in ("loss", "refit", "selection")})
        return task

    def _fit_task(self, task: Task, progress: Progress | None = None) -> Self:
        task.settings.update(threads=self._threads(), trace=True)
        with search_progress(self.verbose) as show:
            super()._fit_task(task, show)
            if show:
                show(1, self.certificate_.objective, self.certificate_.lower_bound)
        return self

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        objectives = record["objectives"].tolist()
        chosen = record["chosen"].reshape(len(objectives), int(record["chosen_count"][0]))
        self.subsets_ = list(map(Subset, map(context["selection"].mask, chosen), objectives))
        self.support_: Array = self.subsets_[0].support
        self.trace_ = as_columns(record["trace"], ["seconds", "objective", "lower_bound"])
        bound = float(record["lower_bound"][0])
        self.certificate_ = Certificate(
            status=_STATUSES[int(record["status"][0])],
            objective=objectives[0],
            lower_bound=bound,
            gap=float(relative_gap(objectives[0], bound)),
            loss=context["loss"],
            nodes=int(record["nodes"][0]),
            seconds=float(self.trace_["seconds"][-1]),
        )

    def _warn_if_unfinished(self) -> None:
        status, gap = self.certificate_.status, self.certificate_.gap
        if status not in (Status.OPTIMAL, Status.HEURISTIC):
            warnings.warn(
                f"The search ended with status '{status}' at a gap of {gap:.2%}. The model is the "
                "best found, but is not proved optimal.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _statuses(self, context: Context, records: Records) -> tuple[Array, Array]:
        names = np.array([str(status) for status in Status], dtype=object)
        gaps = relative_gap(records.first("objectives"), records.first("lower_bound"))
        return names[np.nan_to_num(records.first("status")).astype(np.intp)], gaps

    def _check_records(self, context: Context, records: Records) -> None:
        super()._check_records(context, records)
        selection, variables = context["selection"], context["schema"].count
        check_choice("loss", context["loss"], *LOSS_NAMES)
        check_flag("refit", context["refit"])
        expect(selection.group_of.shape == (variables,), "groups do not match the columns")
        for groups, end in (
            (selection.group_of, variables),
            (selection.include, selection.n_groups),
        ):
            expect(
                groups.dtype.kind == "i" and np.all((groups >= 0) & (groups < end)),
                "a group is unknown",
            )
        records.expect_sizes(status=1, lower_bound=1, nodes=1, chosen_count=1)
        records.expect_sizes(chosen=records.sizes("objectives") * records.values("chosen_count"))
        records.expect_integers("chosen", 0, selection.n_groups - 1)
        records.expect_integers("status", 0, len(Status) - 1)
        trace = records.sizes("trace")
        expect(
            (records.sizes("objectives") > 0) & (trace > 0) & (trace % 3 == 0),
            "the search is missing",
        )
        bounds, best = records.values("lower_bound"), records.first("objectives")[records.fitted()]
        expect((bounds >= 0) & (bounds <= best) & np.isfinite(best), "the bound is invalid")

    def _describe(self) -> list[str | Table]:
        columns = self._context["schema"].columns

        def names(subset: Subset) -> str:
            return ", ".join(columns[j].name for j in np.flatnonzero(subset.support)) or "none"

        parts = [
            *super()._describe(),
            f"Selected from {len(columns)} variables: {names(self.subsets_[0])}.",
        ]
        parts.append(self.certificate_.explain())
        if self._context["refit"]:
            parts.append("The coefficients are a logistic refit on the selected variables.")
        if len(self.subsets_) > 1:
            parts.append(
                Table(["subset", "objective"], [(names(s), s.objective) for s in self.subsets_])
            )
        return parts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
