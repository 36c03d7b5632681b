"""Kamiya, Miyashiro and Takano's outer approximation (their Algorithm 1), on HiGHS.

The optimal objective is convex in the indicator vector z, and each dual solution gives a cut
``objective(z) >= constant - prices @ z``. The master problem minimises over all cuts so far.
Solving it costs as much as hundreds of cuts. So, unlike theirs, each round first walks by
swaps among the supports that no cut yet rules out, and cuts at each of them.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any

import highspy
import numpy as np

from .._engine.checks import Array

Support = tuple[int, ...]

# HiGHS works to tolerances of 1e-7, on cuts scaled to the incumbent. Its bound is lowered by this.
_MASTER_MARGIN = 2e-6
_TALLEST_CUT = 1e4  # in the same units; taller ones would outgrow those tolerances
_LEAST_COEFFICIENT = 1e-8  # HiGHS drops those under 1e-9
_SUPERSETS = 3  # cuts at supersets of each support
_MOST_EXTRAS = 64  # candidates that a superset adds
_LONGEST_WALK = 100  # supports in a round
_WALK_ENTRIES = 20_000  # on wide data, a limit on those supports times the candidates

# These two keep the master small however long a search runs. A solve that is cut short still gives
# a support and a bound, and forgetting a cut only weakens the master.
_MOST_CUTS = 4000
_MOST_MASTER_NODES = 10_000

_ENDINGS = (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kSolutionLimit)
_FEASIBLE = int(highspy.SolutionStatus.kSolutionStatusFeasible)

_OPTIONS: dict[str, Any] = {
    "mip_max_nodes": _MOST_MASTER_NODES,
    "threads": 1,
    "mip_rel_gap": 1e-5,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": 1e-7,
    # The master is small and dense, and plain branching solves it three times faster.
    "presolve": "off",
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pool_soft_limit": 1,
    "mip_lp_age_limit": 0,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


class _Master:
    """Minimise theta over binary z with `fewest` to `budget` ones. Theta is in units of `scale`."""

    def __init__(self, size: int, fewest: int, budget: int, scale: float) -> None:
        self.size, self.scale = size, scale
        self.highs = highs = highspy.Highs()
        highs.silent()
        for name, value in _OPTIONS.items():
            highs.setOptionValue(name, value)
        highs.addVars(size + 1, np.zeros(size + 1), np.r_[np.ones(size), np.inf])
        highs.changeColsIntegrality(
            size, np.arange(size), np.full(size, highspy.HighsVarType.kInteger)
        )
        highs.changeColCost(size, 1.0)
        self.add_row(np.arange(size), np.ones(size), fewest, budget)
        self.full = budget
        self.cut_rows: list[int] = []
        self.cancelled = cancelled = Event()
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(cancelled.is_set()))

    def add_row(self, columns: Any, values: Any, low: float, high: float = np.inf) -> None:
        self.highs.addRow(low, high, len(columns), np.asarray(columns), np.asarray(values, float))

    def add_cut(self, constant: float, prices: Array) -> None:
        # HiGHS drops tiny coefficients, which would make the cut invalid. Raising them is safe.
        values = prices / self.scale
        values[np.abs(values) < _LEAST_COEFFICIENT] = _LEAST_COEFFICIENT
        self.cut_rows.append(self.highs.getNumRow())
        self.add_row(np.arange(self.size + 1), np.r_[values, 1], constant / self.scale)

    def forget_cuts(self, count: int) -> None:
        """The oldest."""
        self.highs.deleteRows(count, np.array(self.cut_rows[:count], dtype=np.int32))
        self.cut_rows = [row - count for row in self.cut_rows[count:]]

    def rule_out(self, support: Support) -> None:
        """Leaves this one support out of every later solve."""
        others = [j for j in range(self.size) if j not in support and len(support) < self.full]
        values = np.r_[-np.ones(len(support)), np.ones(len(others))]
        self.add_row([*support, *others], values, 1 - len(support))

    def fix(self, positions: Array, value: float) -> None:
        values = np.full(len(positions), value)
        self.highs.changeColsBounds(len(positions), positions, values, values)

    def solve(self, oracle: Any, pool: ThreadPoolExecutor) -> tuple[Support | None, float]:
        """The next support, and a bound on all that are left. With no support, the bound is
        infinite if none is left, and zero if HiGHS failed."""
        # HiGHS runs on another thread so that this one can see Ctrl-C and the deadline.
        try:
            running = pool.submit(self.highs.run)
            while wait([running], timeout=0.02).not_done:
                oracle.check()
        except BaseException:
            self.cancelled.set()
            raise
        status = self.highs.getModelStatus()
        if status == highspy.HighsModelStatus.kInfeasible:
            return None, np.inf
        has_support = self.highs.getInfo().primal_solution_status == _FEASIBLE
        if not (status in _ENDINGS and has_support):
            return None, 0.0
        chosen = np.flatnonzero(np.array(self.highs.getSolution().col_value[:-1]) > 0.5)
        bound = (self.highs.getInfo().mip_dual_bound - _MASTER_MARGIN) * self.scale
        return tuple(chosen.tolist()), bound


class _OuterApproximation:
    """Every subset is either left in the master, or covered by `closed`, a dual bound."""

    def __init__(self, oracle: Any) -> None:
        self.oracle, self.budget = oracle, oracle.budget
        self.leaders = oracle.twins()  # for each candidate, the first with the same column
        self.size = len(self.leaders)
        # Under charges or exclusions, the best support may leave places empty.
        fewest = self.budget if oracle.fills_budget() else 0
        self.master = _Master(self.size, fewest, self.budget, max(oracle.best_objective, 1e-300))
        self.closed = np.inf
        self.seen: set[Support] = set()
        self.constants, self.prices = np.empty(0), np.empty((0, self.size))  # the master's cuts
        self.allowed, self.forced = np.ones(self.size, bool), np.zeros(self.size, bool)
        self.twins: dict[int, list[int]] = {}
        for position, leader in enumerate(self.leaders):  # equal columns are taken in order
            if earlier := self.twins.setdefault(leader, []):
                self.master.add_row([earlier[-1], position], [1, -1], 0)
            earlier.append(position)
            for rival in oracle.conflicts(position):
                if rival < position:
                    self.master.add_row([rival, position], [1, 1], 0, 1)

    def screen(self, constant: float, prices: Array) -> None:
        """Fixes each candidate that the cut rules out, or that it shows to be needed."""
        ranked = np.sort(np.append(prices.clip(0), 0))[::-1]  # an empty place has no price
        bound = constant - ranked[: self.budget].sum()
        self.oracle.record(bound)
        if_present = bound + np.maximum(ranked[self.budget - 1] - prices, 0)
        if_absent = bound + np.maximum(prices - ranked[self.budget], 0)
        undecided = self.allowed & ~self.forced
        for bounds, value in ((if_present, 0), (if_absent, 1)):
            decided = np.flatnonzero(undecided & (bounds >= self.oracle.cutoff))
            self.closed = min(self.closed, bounds[decided].min(initial=np.inf))
            self.master.fix(decided, value)
            (self.forced if value else self.allowed)[decided] = value

    def add_cut(self, constant: float, prices: Array) -> None:
        self.screen(constant, prices)
        floor = self.oracle.bound
        if constant <= floor:
            return
        # A large C makes cuts huge. No price need take the cut below a bound that is known, and a
        # cut stays valid when it is averaged with that bound.
        share = min(1, _TALLEST_CUT * self.master.scale / (constant - floor))
        charges = -np.sort(prices)[: self.budget].clip(None, 0).sum()
        prices = share * np.minimum(prices, constant - floor + charges)
        constant = floor + share * (constant - floor)
        self.master.add_cut(constant, prices)
        self.constants = np.append(self.constants, constant)
        self.prices = np.vstack([self.prices, prices])
        if len(self.constants) > _MOST_CUTS:
            old = _MOST_CUTS // 4
            self.master.forget_cuts(old)
            self.constants, self.prices = self.constants[old:], self.prices[old:]

    def cut_at(self, support: Support) -> Array:
        constant, prices = self.oracle.cut_at(support)
        if self.oracle.allows(support):  # it is now settled, so the master need not return to it
            self.seen.add(support)
            self.closed = min(self.closed, self.oracle.fitted_bound)
            self.master.rule_out(support)
        self.add_cut(constant, prices)
        return np.asarray(prices)

    def cut_around(self, support: Support) -> None:
        """Cuts at a support, then bisects for the largest superset that is still no good.

        A superset's cut bounds all of its subsets at once, however large C is.
        """
        cheapest_first = np.argsort(self.cut_at(support), kind="stable").tolist()
        outside = [j for j in cheapest_first if self.allowed[j] and j not in support]
        low, high = 0, min(len(outside), _MOST_EXTRAS)
        for _ in range(_SUPERSETS):
            if low < high:
                extras = (low + high + 1) // 2
                self.cut_at(tuple(sorted([*support, *outside[:extras]])))
                no_good = self.oracle.fitted_bound >= self.oracle.cutoff
                low, high = (extras, high) if no_good else (low, extras - 1)

    def descend(self, start: Support) -> Support | None:
        """A new support that the cuts so far do not rule out, if swaps from `start` reach one."""
        support, value = list(start), np.inf
        while len(self.constants):
            outside = np.setdiff1d(np.flatnonzero(self.allowed), support)
            movable = [j for j in support if not self.forced[j]]
            if not len(outside) or not movable:
                break
            heights = self.constants - self.prices[:, support].sum(axis=1)
            with_entrant = heights[:, None] - self.prices[:, outside]
            after_swap = np.empty((len(movable), len(outside)))
            for row, leaving in enumerate(movable):
                self.oracle.check()
                after_swap[row] = (with_entrant + self.prices[:, [leaving]]).max(axis=0)
            if after_swap.min() >= value:
                break
            value, (row, column) = after_swap.min(), divmod(int(after_swap.argmin()), len(outside))
            support[support.index(movable[row])] = int(outside[column])
        copies = Counter(self.leaders[j] for j in support)
        found = tuple(sorted(j for leader in copies for j in self.twins[leader][: copies[leader]]))
        is_new = found not in self.seen and self.oracle.allows(found)
        return found if is_new and value < self.oracle.cutoff else None

    def cut_along_walk(self, support: Support) -> None:
        self.cut_around(support)
        for _ in range(min(_LONGEST_WALK, _WALK_ENTRIES // self.size)):
            if self.is_proved() or (step := self.descend(support)) is None:
                return
            self.cut_around(support := step)

    def is_proved(self) -> bool:
        return bool(self.oracle.bound >= self.oracle.cutoff)

    def run(self, max_rounds: int, pool: ThreadPoolExecutor) -> bool:
        oracle = self.oracle
        self.add_cut(*oracle.cut_at_relaxation())
        support: Support | None = tuple(oracle.best_support())
        while not self.is_proved():
            if support is None or oracle.rounds == max_rounds:
                return False
            oracle.rounds += 1
            self.cut_along_walk(support)
            support, bound = self.master.solve(oracle, pool)
            oracle.record(min(bound, self.closed))
            if bound >= oracle.cutoff:
                break
        return True


def prove(oracle: Any, max_rounds: int) -> bool:
    """Raises the oracle's bound until it meets the incumbents. Returns whether it finished."""
    pool = ThreadPoolExecutor(1)
    try:
        return _OuterApproximation(oracle).run(max_rounds, pool)
    finally:
        pool.shutdown(wait=False)  # a cancelled solve ends by itself, at its next check
