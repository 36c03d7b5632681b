"""The ridge fit of every column: its settings, and its outcome."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from .._engine.checks import Array, check_choice, check_count, check_number, is_auto
from .._engine.gap import gap_of_record, gaps_of_records
from .._engine.outcome import Outcome
from .._engine.records import Record, Records
from .._engine.settings import Settings
from .._engine.summary import Paragraphs
from .._engine.task import Context
from .._family.link import Link
from .._family.loss import Loss

DEFAULT_TOL = 1e-7
DEFAULT_MAX_ITER = 10_000
_SMALLEST_TOL = 1e-10  # the bound is rounded down, so it cannot come closer


def check_C(name: str, C: Any, loss: Loss) -> float:
    """Only least squares has a finite optimum without a ridge, whatever the data."""
    if loss.name == "squared" and isinstance(C, Real) and math.inf == C:
        return math.inf
    return check_number(name, C, 1e-30, 1e30)


@dataclass(frozen=True)
class RidgeSettings(Settings):
    core_function = "fit_linear"

    loss: str
    link: Link | None
    C: float | None  # None is chosen from the data
    signs: Array | None  # -1, 0 or 1 for each encoded column
    solver: str
    tol: float
    max_iter: int

    @classmethod
    def checked(
        cls,
        loss: Loss,
        C: Any,
        signs: Array | None = None,
        solver: Any = "auto",
        tol: Any = DEFAULT_TOL,
        max_iter: Any = DEFAULT_MAX_ITER,
    ) -> Self:
        return cls(
            loss.name,
            loss.link,
            None if is_auto("C", C) else check_C("C", C, loss),
            signs,
            check_choice("solver", solver, "auto", "newton", "lbfgs", "dual"),
            max(check_number("tol", tol, 0, 1), _SMALLEST_TOL),
            check_count("max_iter", max_iter, 1),
        )

    def context(self) -> Context:
        return Loss(self.loss, self.link).context() | {"tol": self.tol, "auto_C": self.C is None}

    def check_targets(self, context: Context) -> None:
        if self.signs is not None and (count := len(context.get("classes", ()))) > 2:
            raise ValueError(f"monotonic_cst needs two classes, but y has {count}.")


class RidgeOutcome(Outcome):
    def attributes(self, record: Record) -> dict[str, Any]:
        return {
            "objective_": float(record["objective"][0]),
            "lower_bound_": float(record["lower_bound"][0]),
            "gap_": _gap(record),
            "solver_": "dual" if record["by_dual"][0] else "primal",
            "n_iter_": int(record["n_iter"][0]),
        }

    def faults(self, record: Record) -> list[str]:
        if _gap(record) <= self.context["tol"]:
            return []
        advice = "Raise max_iter, or lower C."
        if record["C"][0] == math.inf:
            advice = "Some columns are nearly dependent, so use a finite C."
        return [
            f"The solver stopped after {record['n_iter'][0]:.0f} iterations at a duality gap of "
            f"{_gap(record):.2g}, above tol. {advice}"
        ]

    def describe(self, record: Record) -> Paragraphs:
        objective = record["objective"][0]
        return [f"The objective is {objective:.6g}, within {_gap(record):.1g} of its optimum."]

    def statuses(self, records: Records) -> tuple[Array, Array]:
        gaps = gaps_of_records(records, "objective")
        names = np.array(["not_converged", "optimal"], dtype=object)
        return names[(gaps <= self.context["tol"]).astype(np.intp)], gaps

    def check(self, records: Records) -> None:
        check_number("tol", self.context["tol"], 0, 1)
        records.expect_sizes(objective=1, lower_bound=1, by_dual=1, n_iter=1)
        if "null_objective" in records.fields:
            records.expect_sizes(null_objective=1)


def _gap(record: Record) -> float:
    return gap_of_record(record, "objective")
