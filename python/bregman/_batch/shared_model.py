"""The step between two rounds of partial pooling: new shared weights, spreads and dispersion.

docs/batches.md derives it, and cpp/bregman/pooling/departure.hpp defines the totals.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.checks import Array
from .._engine.records import Record
from .pooled_problem import Coordinates

# A gain in log-likelihood that is not worth a round: in all, or else for each row.
_TOLERANCE, _ROW_TOLERANCE = 0.05, 1e-5
_SEGMENT_TOLERANCE = 0.5  # within this gain of its optimum, a segment's loss is nearly quadratic
# A column's variance is drawn towards the columns' common one, as if by so many more segments.
_BORROWED_SEGMENTS = 16
_LARGEST_FALL, _LARGEST_RISE = 10, 30  # of a variance in one round, over which curvature moves
# A variance times a typical segment's curvature. Beyond these limits nothing changes but rounding.
_LEAST_VARIANCE, _FIRST_VARIANCE, _MOST_VARIANCE = 1e-8, 0.5, 1e8
_LEAST_DAMPING = 0.05  # enough for twenty categories of rare levels, which each repeat a step
_LARGEST_SPEEDUP = 2  # of the damping in one round, since one pair of slopes is a rough guide
_LEAST_FREEDOM = 1e-3  # of the observations, for segments with no more rows than weights
_JITTER = 1e-7  # of a Hessian's diagonal: far above rounding, and far below any real curvature
_LEAVING = 0.25  # of a weight, in one step
_RECOVERY = 1.3  # of the pace; its square is below 2, so that any cycle of three dies away


@dataclass(frozen=True)
class Noise:
    """What the family says of the rows' variance, as a multiple of the loss's curvature."""

    rows: int
    observations: float  # counting repeats, and each free score
    least: float
    most: float
    curvature: float  # of a typical segment's loss in one score


class SharedModel:
    """Variances are in the objective's units, as C is. Times `dispersion` they are the weights'."""

    def __init__(self, coordinates: Coordinates, weights: Array, noise: Noise) -> None:
        self.coordinates, self.weights, self.noise = coordinates, weights, noise
        self.variance = np.full(len(weights), _FIRST_VARIANCE / noise.curvature)
        self.dispersion = noise.least
        scores = weights.shape[1]
        # Among equally likely classes, each score's own curvature is this share of the whole.
        self._damping = self._most_damping = 1 - 1 / scores if scores > 1 else 1.0
        self._last: tuple[Array, float] | None = None  # a step, and the slope along it
        self._last_change, self._pace = np.zeros(len(weights)), np.ones(len(weights))

    def for_core(self) -> dict[str, Any]:
        return {
            "weights": self.weights.ravel(order="F"),
            "spread": np.sqrt(self.variance),
            "common": self.coordinates.common,
            "tolerance": _SEGMENT_TOLERANCE * self.dispersion,
        }

    def update(self, totals: Record, move: bool = True) -> bool:
        """Moves unless there is too little to gain, and returns whether there was."""
        self.dispersion = self._dispersion(totals)
        gradient = self._gradient(totals)
        step = self._newton_step(totals, gradient)
        variance, variance_gain = self._variances(totals)
        weight_gain = self._weight_gain(totals, gradient, step) / self.dispersion
        converged = bool(
            weight_gain + variance_gain <= max(_TOLERANCE, _ROW_TOLERANCE * self.noise.rows)
        )
        if move and not converged:
            self._take(step, gradient)
            self._approach(variance)
        return converged

    def _dispersion(self, totals: Record) -> float:
        left = max(1 - totals["freedom"].sum() / self.noise.observations, _LEAST_FREEDOM)
        found = totals["noise"][0] / max(totals["expected_noise"][0], 1e-300) / left
        return float(np.clip(found, self.noise.least, self.noise.most))

    def _table(self, values: Array) -> Array:
        return values.reshape(self.weights.shape, order="F")

    def _gradient(self, totals: Record) -> Array:
        pull = self._table(totals["departure"]) / np.sqrt(self.variance)[:, None]
        gradient: Array = self.coordinates.ridge @ self.weights - pull
        return gradient

    def _newton_step(self, totals: Record, gradient: Array) -> Array:
        """On the objective with every departure at its optimum, in units of the spreads."""
        common, ridge = self.coordinates.common, self.coordinates.ridge
        spread = np.sqrt(self.variance)[:, None]
        slope = gradient * spread
        diagonal = self._table(totals["rare_schur"]) + ridge.diagonal()[:, None] * spread**2
        step = slope / np.maximum(diagonal, 1e-300)
        hessians = totals["schur"].reshape(-1, common, common)
        hessians = hessians + ridge[:common, :common].toarray() * np.outer(*[spread[:common]] * 2)
        # Without a ridge, a category's indicators repeat the intercept.
        hessians += (_JITTER * hessians + _JITTER**2) * np.eye(common)
        step[:common] = np.linalg.solve(hessians, slope[:common].T[..., None])[..., 0].T
        if step.shape[1] > 1:  # only differences between scores matter
            step -= step.mean(axis=1, keepdims=True)
        result: Array = -step * spread
        return result

    def _weight_gain(self, totals: Record, gradient: Array, step: Array) -> float:
        """Segments that a sign holds at zero stiffen a weight only until it has pulled them off,
        so one that is fast leaving zero is judged without them."""
        signs = self.coordinates.signs
        leaving = (signs * step[:, 0] > _LEAVING * np.abs(self.weights[:, 0])) & (signs != 0)
        slopes = gradient[leaving, 0] ** 2 * self.variance[leaving]
        freed = slopes / np.maximum(totals["freedom"][leaving], 1e-300)
        return float(freed.sum() - np.vdot(gradient, step)) / 2

    def _take(self, step: Array, gradient: Array) -> None:
        """The slope at both ends of the last step shows how far it overshot."""
        if self._last is not None:
            last_step, slope = self._last
            left = np.vdot(gradient, last_step) / slope if slope < 0 else 0
            wanted = self._damping / max(1 - left, 1 / _LARGEST_SPEEDUP)
            self._damping = float(np.clip(wanted, _LEAST_DAMPING, self._most_damping))
        moved = self.weights + self._damping * step
        moved[self.coordinates.signs[:, None] * moved < 0] = 0
        self._last = moved - self.weights, float(np.vdot(gradient, moved - self.weights))
        self.weights = moved

    def _approach(self, variance: Array) -> None:
        """A variance that turns back has overshot, and then moves more slowly."""
        change = np.log(variance / self.variance)
        turned = change * self._last_change < 0
        self._pace = np.where(turned, self._pace / 2, np.minimum(self._pace * _RECOVERY, 1))
        self._last_change = change
        self.variance = self.variance * np.exp(self._pace * change)

    def _variances(self, totals: Record) -> tuple[Array, float]:
        """One step of Fisher scoring, and the gain that it promises."""
        old, information = self.variance, np.maximum(totals["information"], 1e-300)
        excess = totals["squares"] / self.dispersion - totals["freedom"]
        evidence = old * (information + excess)  # each column's own estimate, times its information
        wanted = evidence / information
        if len(old) > 1:
            total = information[1:] + _BORROWED_SEGMENTS
            typical = max((evidence[1:] / total).sum() / (information[1:] / total).sum(), 0)
            wanted[1:] = (evidence[1:] + _BORROWED_SEGMENTS * typical) / total
        wanted = wanted.clip(*np.array([_LEAST_VARIANCE, _MOST_VARIANCE]) / self.noise.curvature)
        # Where a sign starts to bind the totals jump, so a variance may settle without a root.
        gain = float(information @ (self._pace * (wanted / old - 1)) ** 2 / 4)
        return wanted.clip(old / _LARGEST_FALL, old * _LARGEST_RISE), gain
