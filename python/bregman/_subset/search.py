"""The search for the best subset: its settings."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self

from .._data.schema import Schema
from .._engine.checks import (
    LARGEST_COUNT,
    Array,
    check_choice,
    check_count,
    check_flag,
    check_jobs,
    check_number,
)
from .._engine.progress import Progress, search_progress
from .._engine.task import Context
from .._engine.threads import local_threads
from .._family.loss import SURROGATES, Loss
from .._linear.ridge import DEFAULT_TOL, RidgeSettings
from .selection import Selection
lazy from .cutting_planes import prove  # it loads HiGHS

_METHODS = ("auto", "branch_and_bound", "cutting_plane", "heuristic")
_SMALLEST_GAP = 1e-9  # bounds carry a rounding margin, so they can come no closer
_FIT_SHARE_OF_GAP = 0.1  # each subset's own fit may use up this much of the search's gap


class SearchParameters(Protocol):
    """The parameters of every estimator that searches, as the user gave them."""

    method: Any
    solver: Any
    gap: Any
    time_limit: Any
    max_nodes: Any
    include: Any
    exclude: Any
    exclusive: Any
    groups: Any
    n_best: Any
    n_jobs: Any
    verbose: Any


@dataclass(frozen=True)
class SearchSettings(RidgeSettings):
    """Those of each subset's fit, then the rules of a subset, then the search's own."""

    core_function = "fit_subset"

    k: int
    selection: Selection
    variable_of: Array  # for each encoded column
    group_of: Array  # for each encoded column
    n_groups: int
    include: Array
    exclude: Array
    exclusive: list[Array]

    refit: bool
    gap: float
    n_best: int
    max_nodes: int
    time_limit: float
    prove: bool
    cutting_planes: Callable[..., bool] | None
    n_jobs: int | None
    verbose: bool
    bounds: str = "auto"  # tests name one source of bounds, to check it alone
    # A batch keeps these two, and `alone` changes them.
    threads: int = 1
    trace: bool = False

    @classmethod
    def of(
        cls,
        given: SearchParameters,
        schema: Schema,
        loss: Loss,
        *,
        k: int,
        C: Any,
        signs: Array | None = None,
        refit: Any = False,
    ) -> Self:
        method = check_choice("method", given.method, *_METHODS)
        selection = Selection.resolve(
            schema, given.groups, given.include, given.exclude, given.exclusive, k
        )
        gap = max(check_number("gap", given.gap, 0, 0.999), _SMALLEST_GAP)
        tol = min(DEFAULT_TOL, _FIT_SHARE_OF_GAP * gap)
        nodes = LARGEST_COUNT if given.max_nodes is None else given.max_nodes
        seconds = math.inf if given.time_limit is None else given.time_limit
        owners = schema.owners
        return cls(
            **vars(RidgeSettings.checked(loss, C, signs, given.solver, tol)),
            k=k,
            selection=selection,
            variable_of=owners,
            group_of=selection.group_of[owners],
            n_groups=selection.n_groups,
            include=selection.include,
            exclude=selection.exclude,
            exclusive=list(selection.exclusive),
            refit=check_flag("refit", refit) and loss.name in SURROGATES,
            gap=gap,
            n_best=check_count("n_best", given.n_best, 1),
            max_nodes=check_count("max_nodes", nodes, 0),
            time_limit=check_number("time_limit", seconds, 0),
            prove=method != "heuristic",
            cutting_planes=partial(prove, max_rounds=nodes) if method == "cutting_plane" else None,
            n_jobs=check_jobs(given.n_jobs),
            verbose=bool(given.verbose),
        )

    def context(self) -> Context:
        final = Loss("logistic") if self.refit else Loss(self.loss, self.link)
        searched = {"loss": self.loss, "refit": self.refit, "selection": self.selection}
        return final.context() | searched | {"auto_C": self.C is None}

    def alone(self) -> tuple[Self, AbstractContextManager[Progress | None]]:
        changes: dict[str, Any] = {"threads": local_threads(self.n_jobs), "trace": True}
        return type(self)(**vars(self) | changes), search_progress(self.verbose)


@dataclass(frozen=True, kw_only=True)
class PathSettings(SearchSettings):
    """The heuristic's one best subset, at every C and every k."""

    core_function = "fit_subset_path"

    ks: list[int]
    Cs: list[float]

    @classmethod
    def along(cls, search: SearchSettings, ks: list[int], Cs: list[float]) -> Self:
        return cls(**vars(replace(search, n_best=1)), ks=ks, Cs=Cs)
