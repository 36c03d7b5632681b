"""Choosing k and C by cross-validation."""

from typing import Any

from .._family.classifier import Classifier
from .._family.link import Link
from .._family.regressor import Regressor
from .estimators import BestSubsetClassifier, BestSubsetRegressor
from .path import CrossValidated


class BestSubsetClassifierCV(CrossValidated, Classifier):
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
        An integer gives that many stratified folds, without shuffling.
    scoring : str or callable
        Any scikit-learn scorer; greater is better. In a weighted fit it gets `sample_weight`.
    one_standard_error : bool
        Whether to take the least k, then the least C, within a standard error of the best score.
    time_limit : float or None
        In seconds, for each search.
    n_jobs : int, optional
        Threads for the folds, and then for the proof.
    loss, method, solver, gap, max_nodes, include, exclude, exclusive, groups, \
monotonic_cst, n_best, refit, standardize, class_weight, verbose
        As in `BestSubsetClassifier`.

    Attributes
    ----------
    k_ : int
    C_ : float
    path_ : dict of arrays
        A table with the columns "k", "C", "mean_score" and "standard_error".
    support_, certificate_, subsets_, trace_, coef_, intercept_, coef_names_, classes_, link_
        As in `BestSubsetClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = bregman.BestSubsetClassifierCV(max_k=3).fit(*load_wine(return_X_y=True))
    >>> model.k_, model.C_
    (3, 1.0)
    """

    _own_scoring = "neg_log_loss"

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

    def _point_estimator(self, k: int, C: float) -> BestSubsetClassifier:
        return BestSubsetClassifier(k, C=C, loss=self.loss, method="heuristic")


class BestSubsetRegressorCV(CrossValidated, Regressor):
    """`BestSubsetRegressor` with k and C chosen by cross-validation.

    The folds and the final proof are as in `BestSubsetClassifierCV`.

    Parameters
    ----------
    max_k, Cs, one_standard_error, time_limit, n_jobs
        As in `BestSubsetClassifierCV`. With the squared loss, `Cs` may hold infinity.
    cv : int, splitter or iterable of splits
        An integer gives that many folds, without shuffling.
    scoring : str or callable
        Any scikit-learn scorer; greater is better. "neg_deviance" follows `loss`: it is the
        negative of the mean squared error, or of the mean Poisson deviance.
    loss, method, solver, gap, max_nodes, include, exclude, exclusive, groups, monotonic_cst, \
n_best, standardize, verbose
        As in `BestSubsetRegressor`.

    Attributes
    ----------
    k_, C_, path_
        As in `BestSubsetClassifierCV`.
    support_, certificate_, subsets_, trace_, coef_, intercept_, coef_names_
        As in `BestSubsetRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bregman.BestSubsetRegressorCV(max_k=3).fit(X, y).k_
    3
    """

    _own_scoring = "neg_deviance"

    def __init__(
        self,
        max_k: int = 10,
        *,
        Cs: Any = (0.01, 0.1, 1.0),
        cv: Any = 5,
        scoring: Any = "neg_deviance",
        one_standard_error: bool = False,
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

    def _point_estimator(self, k: int, C: float) -> BestSubsetRegressor:
        return BestSubsetRegressor(k, C=C, loss=self.loss, method="heuristic")
