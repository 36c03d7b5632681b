"""Ridge-penalised linear models under any loss."""

from typing import Any

from .._data.schema import Schema
from .._engine.task import Context
from .._family.classifier import Classifier
from .._family.link import Link
from .._family.regressor import Regressor
from .._single_index.index_model import IndexModel
from .ridge import DEFAULT_MAX_ITER, DEFAULT_TOL, RidgeOutcome, RidgeSettings
from .signs import column_signs


class RidgeModel(IndexModel):
    """Linear terms with the ridge solver, for either family."""

    loss: Any
    C: float | str
    monotonic_cst: Any
    solver: str
    tol: float
    max_iter: int

    def _settings(self, schema: Schema) -> RidgeSettings:
        loss, signs = self._loss(self.loss), column_signs(schema, self.monotonic_cst)
        return RidgeSettings.checked(loss, self.C, signs, self.solver, self.tol, self.max_iter)

    def _outcome(self, context: Context) -> RidgeOutcome:
        return RidgeOutcome(context)


class LinearClassifier(Classifier, RidgeModel):
    """Minimises ``sum(weight * loss) + |coef|^2 / (2 * C)``, with a free intercept.

    With the default loss this is scikit-learn's logistic regression, on standardised columns.
    It stops when a dual bound proves that the objective is within `tol` of the optimum.

    Parameters
    ----------
    loss : {"logistic", "one_vs_each", "quadratic"} or Link
        With more than two classes, a link gives the one-vs-each loss over that link.
    C : float or "auto"
        The inverse strength of the ridge. "auto" chooses it by approximate leave-one-out loss.
    monotonic_cst : dict, or one of -1, 0 and 1 for each column, optional
        The chance of ``classes_[1]`` may only rise with a variable marked 1, and only fall with
        one marked -1. A dict's keys are names or indices. It needs two classes.
    solver : {"auto", "newton", "lbfgs", "dual"}
        "auto" chooses by the cost of a step. "dual" updates one row's dual variables at a time.
        It and "lbfgs" hand over to "auto" if the gap stops shrinking, as for a very large C.
    standardize : bool
        Whether the ridge applies to columns of unit variance. `coef_` is in your units either way.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's rows. Probabilities then speak of the reweighted
        classes.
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
    C_ : float
        The C that was used.
    objective_, lower_bound_, gap_ : float
        The objective reached, a proved bound on its optimum, and their relative difference.
    solver_ : {"dual", "primal"}
        Which kind of step finished the fit.
    n_iter_ : int

    Examples
    --------
    >>> X, y = [[1, 5], [2, 3], [3, 4], [4, 1]], ["stay", "stay", "leave", "leave"]
    >>> bregman.LinearClassifier().fit(X, y).predict([[0, 6], [5, 0]]).tolist()
    ['stay', 'leave']
    """

    def __init__(
        self,
        loss: str | Link = "logistic",
        *,
        C: float | str = 1.0,
        monotonic_cst: Any = None,
        solver: str = "auto",
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
    ) -> None:
        self._store_parameters(locals())


class LinearRegressor(Regressor, RidgeModel):
    """Ridge or Poisson regression: minimises ``sum(weight * loss) + |coef|^2 / (2 * C)``.

    With ``standardize=False``, the squared loss gives scikit-learn's ``Ridge(alpha=1 / C)``.
    For counts with exposures, y is the count over the exposure, and the weight is the exposure.

    Parameters
    ----------
    loss : {"squared", "poisson"}
        For a score z, ``(y - z)^2 / 2``, or ``y log(y / m) - y + m`` with the mean ``m = exp(z)``.
    C : float or "auto"
        The inverse strength of the ridge. "auto" chooses it by approximate leave-one-out loss.
        The squared loss also takes infinity, which is ordinary least squares.
    monotonic_cst : dict, or one of -1, 0 and 1 for each column, optional
        The prediction may only rise with a variable marked 1, and only fall with one marked -1.
        A dict's keys are names or indices.
    solver, standardize, tol, max_iter
        As in `LinearClassifier`.

    Attributes
    ----------
    coef_ : array of shape (n_columns,)
    intercept_ : float
    coef_names_, C_, objective_, lower_bound_, gap_, solver_, n_iter_
        As in `LinearClassifier`.

    Examples
    --------
    >>> claims, years = np.array([1, 1, 3, 5]), np.array([10, 10, 5, 15])
    >>> model = bregman.LinearRegressor("poisson", C=1e6)
    >>> model = model.fit([[0], [0], [1], [1]], claims / years, sample_weight=years)
    >>> model.predict([[0], [1]]).round(3).tolist()
    [0.1, 0.4]
    """

    def __init__(
        self,
        loss: str = "squared",
        *,
        C: float | str = 1.0,
        monotonic_cst: Any = None,
        solver: str = "auto",
        standardize: bool = True,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
    ) -> None:
        self._store_parameters(locals())
