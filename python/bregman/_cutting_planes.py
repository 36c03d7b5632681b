"""Kamiya, Miyashiro and Takano's outer approximation (their Algorithm 1), on HiGHS.

The optimal objective is convex in the indicator vector z, and each dual solution gives a cut
``objective(z) >= constant - prices @ z``. The master problem minimises over all cuts so far.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any

import highspy
import numpy as np

from ._checks import Array

Support = tuple[int, ...]

# HiGHS works to tolerances of 1e-7, on cuts scaled to the incumbent. Its bound is lowered by this.
_MASTER_MARGIN = 2e-6
_EXTRA_CUTS = 6  # in each round, beside the master's own solution


class _Master:
    """Minimise theta over binary z with `budget` ones. Theta is in units of `scale`."""

    def __init__(self, size: int, budget: int, scale: float) -> None:
        self.size, self.scale = size, scale
        self.highs = highs = highspy.Highs()
        highs.silent()
        options = {
            "threads": 1,
            "presolve": "off",
            "mip_rel_gap": 1e-5,
            "mip_abs_gap": 0.0,
            "mip_feasibility_tolerance": 1e-7,
            "mip_heuristic_effort": 0.0,
        }
        for name, value in options.items():
            highs.setOptionValue(name, value)
        highs.addVars(size + 1, np.zeros(size + 1), np.r_[np.ones(size), np.inf])
        highs.changeColsIntegrality(
            size, np.arange(size), np.full(size, highspy.HighsVarType.kInteger)
        )
        highs.changeColCost(size, 1.0)
        self.add_row(np.arange(size), np.ones(size), budget, budget)
        self.cancelled = cancelled = Event()
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(cancelled.is_set()))

    def add_row(self, columns: Any, values: Any, low: float, high: float = np.inf) -> None:
        self.highs.addRow(low, high, len(columns), np.asarray(columns), np.asarray(values, float))

    def add_cut(self, constant: float, prices: Array) -> None:
        # HiGHS drops tiny coefficients, which would make the cut invalid. Raising them is safe.
        values = np.r_[np.maximum(prices / self.scale, 1e-8), 1]
        self.add_row(np.arange(self.size + 1), values, constant / self.scale)

    def fix(self, positions: Array, value: float) -> None:
        values = np.full(len(positions), value)
        self.highs.changeColsBounds(len(positions), positions, values, values)

    def solve(self, oracle: Any, pool: ThreadPoolExecutor) -> tuple[Support | None, float]:
        """The next support, or None if there is none, and a bound on all that are left."""
        # HiGHS runs on another thread so that this one can see Ctrl-C and the deadline.
        running = pool.submit(self.highs.run)
        try:
            while wait([running], timeout=0.02).not_done:
                oracle.check()
        except BaseException:
            self.cancelled.set()
            raise
        status = self.highs.getModelStatus()
        if status == highspy.HighsModelStatus.kInfeasible:
            return None, np.inf
        if status != highspy.HighsModelStatus.kOptimal:
            return None, 0.0
        chosen = np.flatnonzero(np.array(self.highs.getSolution().col_value[:-1]) > 0.5)
        bound = (self.highs.getInfo().mip_dual_bound - _MASTER_MARGIN) * self.scale
        return tuple(chosen.tolist()), bound


class _OuterApproximation:
    """Every subset is either left in the master, or covered by `closed`, a dual bound."""

    def __init__(self, oracle: Any) -> None:
        self.oracle, self.budget = oracle, oracle.budget
        twins = oracle.twins()
        self.size = len(twins)
        self.master = _Master(self.size, self.budget, max(oracle.best_objective, 1e-300))
        self.closed = np.inf
        self.seen: set[Support] = set()
        self.allowed, self.forced = np.ones(self.size, bool), np.zeros(self.size, bool)
        latest: dict[int, int] = {}
        for position, leader in enumerate(twins):  # equal columns are taken in order
            if leader in latest:
                self.master.add_row([latest[leader], position], [1, -1], 0)
            latest[leader] = position

    def add_cut(self, constant: float, prices: Array) -> None:
        ranked = np.sort(prices)[::-1]
        bound, cutoff = constant - ranked[: self.budget].sum(), self.oracle.cutoff
        self.oracle.record(bound)
        # Screening: the bound with a candidate forced in, and with it forced out.
        if_present = bound + np.maximum(ranked[self.budget - 1] - prices, 0)
        if_absent = bound + np.maximum(prices - ranked[self.budget], 0)
        undecided = self.allowed & ~self.forced
        for bounds, value in ((if_present, 0), (if_absent, 1)):
            decided = np.flatnonzero(undecided & (bounds >= cutoff))
            self.closed = min(self.closed, bounds[decided].min(initial=np.inf))
            self.master.fix(decided, value)
            (self.forced if value else self.allowed)[decided] = value
        # A large C makes prices huge. None need take the cut below a bound that is already known.
        if constant > self.oracle.bound:
            self.master.add_cut(constant, np.minimum(prices, constant - self.oracle.bound))

    def cut_at(self, support: Support) -> Array | None:
        if support in self.seen:
            return None
        self.seen.add(support)
        constant, prices = self.oracle.cut_at(support)
        if len(support) == self.budget:  # it is now settled, so the master need not return to it
            self.closed = min(self.closed, self.oracle.fitted_bound)
            self.master.add_row(support, -np.ones(self.budget), 1 - self.budget)
        self.add_cut(constant, prices)
        return np.asarray(prices)

    def cut_around(self, support: Support) -> None:
        """Cuts at a support, at some swaps, and at the largest superset that is still no good."""
        prices = self.cut_at(support)
        if prices is None:
            return
        outside = [j for j in np.argsort(-prices).tolist() if self.allowed[j] and j not in support]
        if not outside:
            return
        movable = sorted((j for j in support if not self.forced[j]), key=prices.__getitem__)
        for dropped in movable[: _EXTRA_CUTS // 2]:
            self.cut_at(tuple(sorted({*support, outside[0]} - {dropped})))
        # A superset's cut bounds all of its subsets at once, however large C is.
        low, high = 0, min(len(outside), 64)
        for _ in range(_EXTRA_CUTS // 2):
            if low < high:
                extra = (low + high + 1) // 2
                self.cut_at(tuple(sorted([*support, *outside[-extra:]])))
                pruned = self.oracle.fitted_bound >= self.oracle.cutoff
                low, high = (extra, high) if pruned else (low, extra - 1)

    def run(self, max_rounds: int) -> bool:
        oracle = self.oracle
        self.add_cut(*oracle.cut_at_relaxation())
        support: Support | None = tuple(oracle.best_support())
        pool = ThreadPoolExecutor(1)
        try:
            while support is not None and oracle.bound < oracle.cutoff:
                if oracle.rounds == max_rounds:
                    return False
                oracle.rounds += 1
                self.cut_around(support)
                support, bound = self.master.solve(oracle, pool)
                oracle.record(min(bound, self.closed))
                if bound >= oracle.cutoff:
                    break
        finally:
            pool.shutdown(wait=False)  # a cancelled solve ends by itself, at its next check
        return True


def prove(oracle: Any, max_rounds: int) -> bool:
    """Raises the oracle's bound until it meets the incumbents. Returns whether it finished."""
    return _OuterApproximation(oracle).run(max_rounds)
