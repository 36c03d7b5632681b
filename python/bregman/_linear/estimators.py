"""Ridge-penalised linear classifiers under any loss."""

from typing import Any

from .._data.schema import Schema
from .._engine.task import Context
from .._family.link import Link
from .._single_index.index_classifier import IndexClassifier
from .ridge import RidgeOutcome, RidgeSettings


class LinearClassifier(IndexClassifier):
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

    def _settings(self, schema: Schema) -> RidgeSettings:
        loss = self._loss(self.loss)
        return RidgeSettings.checked(loss, self.C, None, self.solver, self.tol, self.max_iter)

    def _outcome(self, context: Context) -> RidgeOutcome:
        return RidgeOutcome(context)
