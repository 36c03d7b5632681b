"""The best k variables, with a proof."""

from typing import Any

from .._data.schema import Schema
from .._engine.checks import check_count
from .._engine.task import Context
from .._family.link import Link
from .._single_index.index_classifier import IndexClassifier
from .outcome import SearchOutcome
from .search import SearchSettings
from .selector import Selector


class BestSubsetClassifier(Selector, IndexClassifier):
    """The linear classifier on at most k variables with the least penalised training loss.

    The objective is that of `LinearClassifier`. The result comes with a certificate, whose bound
    holds for every allowed subset. Stopped by a limit, the search keeps its best model and gives
    one `ConvergenceWarning`. Stopped by Ctrl-C, it keeps that model too, and then re-raises.

    Parameters
    ----------
    k : int
        How many variables, or groups, to select. Those in `include` count.
    C : float
        The inverse strength of the ridge. A smaller C makes proofs faster.
    loss : {"logistic", "one_vs_each", "quadratic"} or Link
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
    groups : list of lists, dict of lists, or one label for each column, optional
        Variables that are selected whole and counted once. Any that is not listed, or whose label
        is None, stands alone.
    n_best : int
        How many of the best subsets to find.
    refit : bool
        Whether to refit the logistic model after selecting with "one_vs_each" or "quadratic".
    standardize : bool
    class_weight : dict or "balanced", optional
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
    coef_, intercept_, coef_names_, classes_, link_
        As in `LinearClassifier`.
    """

    def __init__(
        self,
        k: int = 5,
        *,
        C: float = 1.0,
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

    def _settings(self, schema: Schema) -> SearchSettings:
        loss, k = self._loss(self.loss), check_count("k", self.k, 0)
        return SearchSettings.of(self, schema, loss, k=k, C=self.C, refit=self.refit)

    def _outcome(self, context: Context) -> SearchOutcome:
        return SearchOutcome(context)
