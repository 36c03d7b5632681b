"""Outer approximation in a single SCIP tree, with lazy cuts at whole and fractional points."""

import warnings
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from pyscipopt import SCIP_PARAMSETTING, SCIP_RESULT, Conshdlr, Model, quicksum
from sklearn.exceptions import ConvergenceWarning

from ..harness.data import Array, Data
from ..harness.logistic import refit

Point = tuple[float, ...]  # how much of each column is selected


class LazyCuts(Conshdlr):
    """Keeps `bound` at or above the objective of the columns that `chosen` selects."""

    def __init__(self, data: Data, C: float, chosen: list[Any], bound: Any) -> None:
        self.chosen, self.bound = chosen, bound

        @cache
        def cut(point: Point) -> tuple[float, Array]:
            """The objective and its slopes. A fraction of a column gets that much more ridge."""
            z = np.array(point)
            value, residuals = refit(data.X[:, z > 0] * np.sqrt(z[z > 0]), data.y, C)
            return value, C / 2 * ((data.X.T @ residuals) ** 2).sum(axis=1)

        self.cut = cut

    def point(self, solution: Any, digits: int = 0) -> Point:
        return tuple(round(self.model.getSolVal(solution, z), digits) for z in self.chosen)

    def holds(self, solution: Any) -> bool:
        value = self.cut(self.point(solution))[0]
        return self.model.getSolVal(solution, self.bound) >= value * (1 - 1e-5)

    def add_cut(self, point: Point) -> None:
        value, gains = self.cut(point)
        top = value + gains @ point
        gains = np.minimum(gains, top)  # valid because the objective is positive
        total = quicksum(gain * z for gain, z in zip(gains, self.chosen, strict=True))
        self.model.addCons(self.bound + total >= top)

    def conscheck(self, constraints: Any, solution: Any, *flags: Any) -> dict[str, Any]:
        return {"result": SCIP_RESULT.FEASIBLE if self.holds(solution) else SCIP_RESULT.INFEASIBLE}

    def consenfolp(self, *arguments: Any) -> dict[str, Any]:
        if self.holds(None):
            return {"result": SCIP_RESULT.FEASIBLE}
        self.add_cut(self.point(None))
        return {"result": SCIP_RESULT.CONSADDED}

    consenfops = consenfolp

    def conssepalp(self, *arguments: Any) -> dict[str, Any]:
        point = self.point(None, 3)
        if self.model.getSolVal(None, self.bound) >= self.cut(point)[0] * 0.99:
            return {"result": SCIP_RESULT.DIDNOTFIND}
        self.add_cut(point)
        return {"result": SCIP_RESULT.CONSADDED}

    def conslock(self, constraint: Any, kind: Any, down: int, up: int) -> None:
        for variable in (*self.chosen, self.bound):
            self.model.addVarLocksType(variable, kind, down + up, down + up)


def subset(data: Data, k: int, C: float, limit: float) -> SimpleNamespace:
    model, columns = Model(), data.X.shape[1]
    model.hideOutput()
    # SCIP's general tools only slow it down here, where all the structure is in the cuts.
    for choose in (model.setPresolve, model.setSeparating, model.setHeuristics):
        choose(SCIP_PARAMSETTING.OFF)
    model.setParams({"limits/time": limit, "limits/gap": 1e-4, "misc/usesymmetry": 0})
    chosen, bound = [model.addVar(vtype="B") for _ in range(columns)], model.addVar(obj=1)
    model.addCons(quicksum(chosen) <= k)
    cuts = LazyCuts(data, C, chosen, bound)
    model.includeConshdlr(
        cuts, "cuts", "", enfopriority=-1, chckpriority=-1, sepafreq=1, needscons=False
    )

    greedy = np.zeros(columns)
    for _ in range(k):
        greedy[np.argmax(np.where(greedy, -1, cuts.cut(tuple(greedy))[1]))] = 1
        cuts.add_cut(tuple(greedy))
    start = model.createSol()
    for variable, value in zip(
        [*chosen, bound], [*greedy, cuts.cut(tuple(greedy))[0]], strict=True
    ):
        model.setSolVal(start, variable, value)
    model.addSol(start)

    model.optimize()
    if model.getStatus() not in ("optimal", "gaplimit"):
        gap = 1 - max(model.getDualbound(), 0) / model.getPrimalbound()
        warnings.warn(
            f"{model.getStatus()} at a gap of {gap:.2%}", ConvergenceWarning, stacklevel=1
        )
    return SimpleNamespace(support_=np.array(cuts.point(model.getBestSol())) > 0)
