"""The rows of a partially pooled batch, in the coordinates that its rounds work in."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._data.labels import balancing_factors
from .._engine.basis import Basis, centre_levels, measure_columns
from .._engine.checks import Array
from .._engine.task import Task

# Below this share of rows a column overlaps the others too little to repay a place in a Hessian.
_RARE_SHARE = 0.01
_CELLS_AT_ONCE = 2**16  # a block of rows that stays in cache
_MOST_HESSIAN_CELLS = 2**20  # over all scores; the least frequent columns beyond count as rare


@dataclass(frozen=True)
class Coordinates:
    """Column 0 is all ones, and column j + 1 is ``(basis column order[j] - center[j]) * unit[j]``.

    Constants are left out. The first `common` columns are frequent, and the rest are rare.
    """

    order: Array
    center: Array
    unit: Array
    common: int
    ridge: Any
    signs: Array
    shares: Array  # the mean of each of the basis's columns

    @classmethod
    def of(cls, basis: Basis, columns: Any, weights: Array | None) -> Self:
        center, inverse_spread = measure_columns(columns, weights)
        prior, frequency = basis.prior(inverse_spread), _frequencies(columns, weights)
        varying = np.flatnonzero(prior.unit)
        by_frequency = varying[np.argsort(-frequency[varying], kind="stable")]
        most = int(np.sqrt(_MOST_HESSIAN_CELLS / len(basis.intercept)))
        common = min(int(np.sum(frequency[varying] >= _RARE_SHARE)), most)
        order = np.r_[np.sort(by_frequency[:common]), np.sort(by_frequency[common:])]
        # A column that is mostly zero keeps its zeros, so a segment without it has no departure.
        shift = np.where(frequency[order] > 0.5, center[order], 0)
        scale = sparse.diags_array(prior.unit[order])
        ridge = sparse.block_diag([[[0.0]], scale @ prior.ridge[order][:, order] @ scale], "csr")
        signs = np.r_[0, prior.signs[order]]
        return cls(order, shift, prior.unit[order], 1 + common, ridge, signs, center)

    def matrix(self, columns: Any, rows: Array) -> Any:
        if isinstance(columns, np.ndarray):
            result = np.ones((len(rows), 1 + len(self.order)))
            whole = np.array_equal(self.order, np.arange(columns.shape[1]))
            step = 1 + _CELLS_AT_ONCE // result.shape[1]
            for first in range(0, len(rows), step):
                chosen, out = columns[rows[first : first + step]], result[first : first + step, 1:]
                np.subtract(chosen if whole else chosen[:, self.order], self.center, out=out)
                out *= self.unit
            return result
        ones = sparse.csr_array(np.ones((len(rows), 1)))
        result = sparse.hstack([ones, sparse.csr_array(columns)[rows][:, self.order]], "csr")
        result = result - ones @ sparse.csr_array(np.r_[0, self.center][None])
        result.data *= np.r_[1, self.unit][result.indices]
        return result

    def weights_of(self, basis: Basis) -> Array:
        """The basis's model, as columns by scores."""
        coef = basis.coef[:, self.order]
        return np.vstack([basis.intercept + coef @ self.center, (coef / self.unit).T])

    def coefficients_of(self, basis: Basis, weights: Array) -> tuple[Array, Array]:
        """The reverse, with each category's effects centred as a fit's are."""
        model = np.zeros((1 + basis.coef.shape[1], weights.shape[1]))
        model[1 + self.order] = weights[1:] * self.unit[:, None]
        model[0] = weights[0] - self.center @ model[1 + self.order]
        centre_levels(model, basis.level_sets, self.shares)
        return model[1:].T, model[0]


def _frequencies(columns: Any, weights: Array | None) -> Array:
    """The share of the weight in which each column is not zero."""
    weights = np.ones(columns.shape[0]) if weights is None else weights
    shares: Array = (columns != 0).T @ weights / weights.sum()
    return shares


def with_plain_weights(task: Task, classes: Array | None) -> Task:
    """Folds the class weights into the rows', and renumbers the `classes` that have any."""
    if classes is None or task.class_weight is None:
        return task
    factors, weights = task.class_weight, task.sample_weight
    if task.balanced:
        factors = balancing_factors(task.y, weights, len(factors))
    if np.any(factors != 1):
        weights = factors[task.y] * (1 if weights is None else weights)
    codes = np.zeros(len(factors), dtype=np.int64)
    codes[classes] = np.arange(len(classes))
    ones = np.ones(len(classes))
    return replace(task, y=codes[task.y], sample_weight=weights, class_weight=ones, balanced=False)
