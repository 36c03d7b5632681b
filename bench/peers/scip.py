"""Outer approximation in a single SCIP tree, with cuts added lazily at integer points."""

import warnings
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from pyscipopt import SCIP_RESULT, Conshdlr, Model, quicksum
from sklearn.exceptions import ConvergenceWarning

from ..data import Array, Data
from ..logistic import refit


class LazyCuts(Conshdlr):
    """Keeps `bound` at or above the objective of the columns that `chosen` selects."""

    def __init__(self, data: Data, C: float, chosen: list[Any], bound: Any) -> None:
        self.chosen, self.bound = chosen, bound

        @cache
        def cut(support: tuple[int, ...]) -> tuple[float, Array]:
            value, residuals = refit(data.X[:, list(support)], data.y, C)
            return value, C / 2 * ((data.X.T @ residuals) ** 2).sum(axis=1)

        self.cut = cut

    def support(self, solution: Any) -> tuple[int, ...]:
        return tuple(
            j for j, z in enumerate(self.chosen) if self.model.getSolVal(solution, z) > 0.5
        )

    def holds(self, solution: Any) -> bool:
        value = self.cut(self.support(solution))[0]
        return self.model.getSolVal(solution, self.bound) >= value * (1 - 1e-5)

    def add_cut(self, support: tuple[int, ...]) -> None:
        value, gains = self.cut(support)
        top = value + gains[list(support)].sum()
        gains = np.minimum(gains, top)  # valid because the objective is positive
        total = quicksum(gain * z for gain, z in zip(gains, self.chosen, strict=True))
        self.model.addCons(self.bound + total >= top)

    def conscheck(self, constraints: Any, solution: Any, *flags: Any) -> dict[str, Any]:
        return {"result": SCIP_RESULT.FEASIBLE if self.holds(solution) else SCIP_RESULT.INFEASIBLE}

    def consenfolp(self, *arguments: Any) -> dict[str, Any]:
        if self.holds(None):
            return {"result": SCIP_RESULT.FEASIBLE}
        self.add_cut(self.support(None))
        return {"result": SCIP_RESULT.CONSADDED}

    consenfops = consenfolp

    def conslock(self, constraint: Any, kind: Any, down: int, up: int) -> None:
        for variable in (*self.chosen, self.bound):
            self.model.addVarLocksType(variable, kind, down + up, down + up)


def subset(data: Data, k: int, C: float, limit: float) -> SimpleNamespace:
    model, columns = Model(), data.X.shape[1]
    model.hideOutput()
    model.setParams({"limits/time": limit, "limits/gap": 1e-4, "misc/usesymmetry": 0})
    chosen, bound = [model.addVar(vtype="B") for _ in range(columns)], model.addVar(obj=1)
    model.addCons(quicksum(chosen) <= k)
    cuts = LazyCuts(data, C, chosen, bound)
    model.includeConshdlr(cuts, "cuts", "", enfopriority=-1, chckpriority=-1, needscons=False)

    greedy: tuple[int, ...] = ()
    for _ in range(k):
        cuts.add_cut(greedy)
        ranked = np.argsort(-cuts.cut(greedy)[1]).tolist()
        greedy = tuple(sorted([*greedy, next(j for j in ranked if j not in greedy)]))
    start = model.createSol()
    for j in greedy:
        model.setSolVal(start, chosen[j], 1)
    model.setSolVal(start, bound, cuts.cut(greedy)[0])
    model.addSol(start)

    model.optimize()
    if model.getStatus() not in ("optimal", "gaplimit"):
        gap = 1 - max(model.getDualbound(), 0) / model.getPrimalbound()
        warnings.warn(
            f"{model.getStatus()} at a gap of {gap:.2%}", ConvergenceWarning, stacklevel=1
        )
    return SimpleNamespace(support_=np.isin(np.arange(columns), cuts.support(model.getBestSol())))
