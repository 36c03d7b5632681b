"""Ridge-penalised linear classifiers under any loss."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.schema import Schema
from .._engine.checks import Array, check_count, check_number
from .._engine.records import Record, Records
from .._engine.summary import Table
from .._engine.task import Context, Task
from .._family.link import SIGMOID, Link
from .._family.loss import check_solver, resolve_loss
from .._single_index.index_classifier import Coupling, IndexClassifier
from .._subset.certificate import relative_gap


class FixedLinkClassifier(IndexClassifier):
    """A classifier whose link is given by its loss."""

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        task = super()._prepare(X, y, sample_weight)
        own_link = None if task.settings.get("refit") else task.settings["link"]
        task.context["link"] = own_link or SIGMOID
        return task

    def _coupling(self, context: Context) -> Coupling:
        return "softmax" if context["link"].is_sigmoid else "one_vs_each"


class LinearClassifier(FixedLinkClassifier):
    """Minimises ``sum(weight * loss) + |coef|^2 / (2 * C)``, with a free intercept.

    With the default loss this is scikit-learn's logistic regression, on standardised columns.
    It stops when a dual bound proves that the objective is within `tol` of the optimum.

    Parameters
    ----------
    loss : {"logistic", "one_vs_each", "quadratic"} or Link
        With more than two classes, a link gives the one-vs-each loss over that link.
    C : float
        The inverse strength of the ridge.
    solver : {"auto", "newton", "lbfgs", "dual"}
        "auto" takes Newton steps when a Hessian costs less than the passes that it saves, and
        preconditioned L-BFGS steps otherwise. "dual" updates one row's dual variables at a time.
        It and "lbfgs" hand over to "auto" if the gap stops shrinking, as for a very large C.
    standardize : bool
        Whether the ridge applies to columns of unit variance. `coef_` is in your units either way.
    class_weight : dict or "balanced", optional
    tol : float
        The relative duality gap to reach.
    max_iter : int
        The limit on steps, or on passes over the rows for "dual".

    Attributes
    ----------
    coef_ : array of shape (1 or n_classes, n_columns)
    intercept_ : array of shape (1 or n_classes,)
    coef_names_ : array of shape (n_columns,)
        For a DataFrame, the name of each encoded column.
    classes_ : array
    link_ : Link
    objective_, lower_bound_, gap_ : float
        The objective reached, a proved bound on its optimum, and their relative difference.
    solver_ : {"dual", "primal"}
        Which kind of step finished the fit.
    n_iter_ : int
    """

    _core_function = "fit_linear"

    def __init__(
        self,
        loss: str | Link = "logistic",
        *,
        C: float = 1.0,
        solver: str = "auto",
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-7,
        max_iter: int = 10_000,
    ) -> None:
        self._store_parameters(locals())

    def _settings(self, schema: Schema) -> dict[str, Any]:
        return {
            "link": resolve_loss(self.loss)[1],
            "C": check_number("C", self.C, 1e-30, 1e30),
            "solver": check_solver(self.solver),
            # The bound is rounded down, so it cannot come closer than this.
            "tol": max(check_number("tol", self.tol, 0, 1), 1e-10),
            "max_iter": check_count("max_iter", self.max_iter, 1),
        }

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        task = super()._prepare(X, y, sample_weight)
        task.context["tol"] = task.settings["tol"]
        return task

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        self.objective_ = float(record["objective"][0])
        self.lower_bound_ = float(record["lower_bound"][0])
        self.gap_ = float(relative_gap(self.objective_, self.lower_bound_))
        self.solver_ = "dual" if record["by_dual"][0] else "primal"
        self.n_iter_ = int(record["n_iter"][0])

    def _warn_if_unfinished(self) -> None:
        if self.gap_ > self._context["tol"]:
            warnings.warn(
                f"The solver stopped after {self.n_iter_} iterations at a duality gap of "
                f"{self.gap_:.2g}, above tol. Raise max_iter, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _statuses(self, context: Context, records: Records) -> tuple[Array, Array]:
        gaps = relative_gap(records.first("objective"), records.first("lower_bound"))
        return np.where(gaps <= context["tol"], "optimal", "not_converged").astype(object), gaps

    def _check_records(self, context: Context, records: Records) -> None:
        super()._check_records(context, records)
        check_number("tol", context["tol"], 0, 1)
        records.expect_sizes(objective=1, lower_bound=1, by_dual=1, n_iter=1)

    def _describe(self) -> list[str | Table]:
        outcome = f"The objective is {self.objective_:.6g}, within {self.gap_:.1g} of its optimum."
        return [*super()._describe(), outcome]
