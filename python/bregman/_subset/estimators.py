"""The best k variables, with a proof."""

from typing import Any

from .._data.schema import Schema
from .._engine.checks import check_count
from .._engine.task import Context
from .._family.classifier import Classifier
from .._family.link import Link
from .._family.regressor import Regressor
from .._linear.signs import column_signs
from .._single_index.index_model import IndexModel
from .outcome import SearchOutcome
from .search import SearchSettings
from .selector import Selector


class SubsetModel(Selector, IndexModel):
    """Linear terms with the subset search, for either family."""

    k: int
    C: float | str
    loss: Any
    monotonic_cst: Any
    refit: bool = False

    def _settings(self, schema: Schema) -> SearchSettings:
        return self._search(schema, check_count("k", self.k, 0), self.C)

    def _search(self, schema: Schema, k: int, C: Any) -> SearchSettings:
        loss, signs = self._loss(self.loss), column_signs(schema, self.monotonic_cst)
        return SearchSettings.of(self, schema, loss, k=k, C=C, signs=signs, refit=self.refit)

    def _outcome(self, context: Context) -> SearchOutcome:
        return SearchOutcome(context)


class BestSubsetClassifier(Classifier, SubsetModel):
    """The linear classifier on at most k variables with the least penalised training loss.

    The objective is that of `LinearClassifier`, plus a charge for each selected variable that
    takes several columns, such as a category. The result comes with a certificate, whose bound
    holds for every allowed subset. Stopped by a limit, the search keeps its best model and gives
    one `ConvergenceWarning`. Stopped by Ctrl-C, it keeps that model too, and then re-raises.

    Parameters
    ----------
    k : int
        The most variables, or groups, to select. Those in `include` count.
    C : float or "auto"
        The inverse strength of the ridge. A smaller C makes proofs faster. "auto" chooses it by
        approximate leave-one-out loss, before the search.
    loss, monotonic_cst, standardize, class_weight
        As in `LinearClassifier`.
    method : {"auto", "branch_and_bound", "cutting_plane", "heuristic"}
        "auto" is branch and bound. "heuristic" is forward selection and swaps, with no proof.
    solver : {"auto", "newton", "lbfgs", "dual"}
        How each candidate subset is fitted.
    gap : float
        The relative gap that counts as proof. Values below 1e-9 mean 1e-9.
    time_limit : float or None
        In seconds.
    max_nodes : int, optional
        The limit on nodes, or on rounds of cutting planes.
    include, exclude : list of int or str, optional
        Variables that must, or must not, be selected: indices, names or names of groups.
    exclusive : list of lists, optional
        Sets of variables or groups, such as two forms of one quantity. A subset holds at most one
        of each set.
    groups : list of lists, dict of lists, or one label for each column, optional
        Variables that are selected whole and counted once. Any that is not listed, or whose label
        is None, stands alone.
    n_best : int
        How many of the best subsets to find.
    refit : bool
        Whether to refit the logistic model after selecting with "one_vs_each" or "quadratic".
    n_jobs : int, optional
        Threads for branch and bound. With one, every run gives the same result.
    verbose : int
        Whether to show a bar with the incumbent, the bound and the gap.

    Attributes
    ----------
    support_ : boolean array of shape (n_features_in_,)
    certificate_ : Certificate
    subsets_ : list of Subset
        The `n_best` subsets, the best first. If the status is "optimal", no other subset beats
        the last of them by more than `gap`.
    trace_ : dict of arrays
        "seconds", "objective" and "lower_bound" as the search went on.
    coef_, intercept_, coef_names_, classes_, link_, C_
        As in `LinearClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = bregman.BestSubsetClassifier(k=2).fit(*load_wine(return_X_y=True))
    >>> model.get_support(indices=True).tolist(), str(model.certificate_.status)
    ([0, 6], 'optimal')
    """

    def __init__(
        self,
        k: int = 5,
        *,
        C: float | str = 1.0,
        loss: str | Link = "logistic",
        method: str = "auto",
        solver: str = "auto",
        gap: float = 1e-4,
        time_limit: float | None = 30.0,
        max_nodes: int | None = None,
        include: Any = None,
        exclude: Any = None,
        exclusive: Any = None,
        groups: Any = None,
        monotonic_cst: Any = None,
        n_best: int = 1,
        refit: bool = True,
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())


class BestSubsetRegressor(Regressor, SubsetModel):
    """The ridge, least-squares or Poisson regression on at most k variables that fits best.

    The objective is that of `LinearRegressor`. Charges, the certificate, limits and Ctrl-C are as
    in `BestSubsetClassifier`.

    Parameters
    ----------
    k : int
        The most variables, or groups, to select. Those in `include` count.
    C, loss, monotonic_cst, standardize
        As in `LinearRegressor`. ``C=np.inf`` gives the classical best subset by least squares.
    method, solver, gap, time_limit, max_nodes, include, exclude, exclusive, groups, n_best, \
n_jobs, verbose
        As in `BestSubsetClassifier`.

    Attributes
    ----------
    support_, certificate_, subsets_, trace_
        As in `BestSubsetClassifier`.
    coef_, intercept_, coef_names_, C_
        As in `LinearRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = bregman.BestSubsetRegressor(k=3, C=np.inf).fit(X, y)
    >>> model.get_support(indices=True).tolist(), str(model.certificate_.status)
    ([2, 3, 8], 'optimal')
    """

    def __init__(
        self,
        k: int = 5,
        *,
        C: float | str = 1.0,
        loss: str = "squared",
        method: str = "auto",
        solver: str = "auto",
        gap: float = 1e-4,
        time_limit: float | None = 30.0,
        max_nodes: int | None = None,
        include: Any = None,
        exclude: Any = None,
        exclusive: Any = None,
        groups: Any = None,
        monotonic_cst: Any = None,
        n_best: int = 1,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())
