"""Additive models, on all variables or on the provably best k."""

from typing import Any

from .._family.classifier import Classifier
from .._family.link import Link
from .._family.regressor import Regressor
from .model import AdditiveModel


class AdditiveClassifier(Classifier, AdditiveModel):
    """A curve or steps for each number, and an effect for each category, all fitted jointly.

    Knots, cuts and the ridge come from the training rows, so nothing needs tuning. Missing cells
    get an effect of their own. With `k`, the best k variables are found and proved, for those
    knots and that ridge.

    Parameters
    ----------
    k : int, optional
        The most variables, or groups, to select. By default all are used.
    shape : {"smooth", "steps"}
        "smooth" gives piecewise-linear curves. "steps" gives each variable at most six bins with
        round cuts, and merges a category's levels likewise, as a `Scorecard` needs.
    C : float or "auto"
        The inverse strength of the ridge, around which each variable's own is learned. "auto"
        chooses it by leave-one-out loss.
    monotonic_cst : "auto", dict or list, optional
        1 where the score must rise with a number, -1 where it must fall, and 0 where it is free:
        by name or index, or one for each column. "auto" chooses a direction only where the rows
        clearly show one. It needs two classes.
    special : dict, optional
        For some numbers, the codes that are no amounts, such as ``{"months": [-9, -7]}``. Each gets
        its own effect, outside the curve and its constraint.
    knots : dict, optional
        For some numbers, the knots or the cuts to use, such as ``{"age": [25, 40, 65]}``.
    loss, solver, class_weight
        As in `LinearClassifier`.
    method, gap, time_limit, max_nodes, include, exclude, exclusive, groups, n_best, refit, \
n_jobs, verbose
        As in `BestSubsetClassifier`. Without `k`, only `exclude` and `groups` have an effect.

    Attributes
    ----------
    shapes_ : dict
        For each variable in use, its `kind`, `knots` or `levels`, `values`, `special`, `missing`
        and `direction`.
    intercept_ : array of shape (1 or n_classes,)
    support_ : boolean array of shape (n_features_in_,)
    certificate_, subsets_, trace_
        With `k`, as in `BestSubsetClassifier`.
    objective_, lower_bound_, gap_, n_iter_
        Without `k`, as in `LinearClassifier`.
    classes_, link_, C_
        As in `LinearClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 6))
    >>> y = X[:, 1] ** 2 - X[:, 4] + rng.logistic(size=2000) > 1
    >>> model = bregman.AdditiveClassifier(k=2, monotonic_cst="auto").fit(X, y)
    >>> {name: shape.direction for name, shape in model.shapes_.items()}
    {'x1': 0, 'x4': -1}
    >>> str(model.certificate_.status)
    'optimal'
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        shape: str = "smooth",
        C: float | str = "auto",
        monotonic_cst: Any = None,
        special: dict[Any, Any] | None = None,
        knots: dict[Any, Any] | None = None,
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
        n_best: int = 1,
        refit: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())


class AdditiveRegressor(Regressor, AdditiveModel):
    """The additive model of `AdditiveClassifier`, for amounts or for counts.

    Parameters
    ----------
    k, shape, C, monotonic_cst, special, knots
        As in `AdditiveClassifier`.
    loss, solver
        As in `LinearRegressor`. Under "poisson" the effects add up to the logarithm of the rate,
        and `sample_weight` is the exposure.
    method, gap, time_limit, max_nodes, include, exclude, exclusive, groups, n_best, n_jobs, verbose
        As in `AdditiveClassifier`.

    Attributes
    ----------
    intercept_ : float
    shapes_, support_, certificate_, subsets_, trace_, objective_, lower_bound_, gap_, n_iter_, C_
        As in `AdditiveClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, size=(1000, 4))
    >>> y = np.sin(X[:, 2]) + 0.1 * rng.normal(size=1000)
    >>> model = bregman.AdditiveRegressor(k=1).fit(X, y)
    >>> list(model.shapes_), model.score(X, y) > 0.95
    (['x2'], True)
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        shape: str = "smooth",
        C: float | str = "auto",
        monotonic_cst: Any = None,
        special: dict[Any, Any] | None = None,
        knots: dict[Any, Any] | None = None,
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
        n_best: int = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())
