"""The covariance of a fitted model's coefficients, from the curvature of its objective."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._engine.checks import Array

_ROWS_AT_ONCE = 1024  # a centred block of them stays in cache
_NULL_CURVATURE = 1e-12  # relative to the largest; below it, the rows cannot tell terms apart


@dataclass(frozen=True)
class RowTerms:
    """One row's loss has these derivatives in its scores. With many classes, the second is
    ``diag(curvature) - outer(curvature, curvature)``."""

    gradient: Array  # rows by scores
    curvature: Array


@dataclass(frozen=True)
class Centred:
    """Columns less their centres, after a column of ones."""

    columns: Any
    center: Array

    def gram(self, weights: Array) -> Array:
        """The sum over rows of ``weight * outer(x, x)``."""
        if sparse.issparse(self.columns):
            return self._sparse_gram(weights)
        size, sign = 1 + len(self.center), -1 if weights.min() < 0 else 1
        if (sign * weights).min() < 0:
            return self.gram(weights.clip(0)) + self.gram(weights.clip(None, 0))
        total, roots = np.zeros((size, size)), np.sqrt(sign * weights)
        for first in range(0, len(weights), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            block = np.ones((len(roots[rows]), size))
            np.subtract(self.columns[rows], self.center, out=block[:, 1:])
            block *= roots[rows, None]
            total += block.T @ block  # BLAS fills one triangle of such a product
        return sign * total

    def _sparse_gram(self, weights: Array) -> Array:
        ones = sparse.csr_array(np.ones((len(weights), 1)))
        block = sparse.hstack([ones, self.columns], "csr")
        block = block - ones @ sparse.csr_array(np.r_[0, self.center][None])
        gram: Array = (block.T @ (sparse.diags_array(weights) @ block)).toarray()
        return gram

    def hessian(self, terms: RowTerms, weights: Array) -> Array:
        """In the differences of each class's weights from the first class's."""
        own = terms.curvature
        if own.shape[1] == 1:
            return self.gram(weights * own[:, 0])
        return self._blocks(own.shape[1], lambda c, e: weights * own[:, c] * ((c == e) - own[:, e]))

    def gradient_squares(self, terms: RowTerms, weights: Array) -> Array:
        own = terms.gradient
        if own.shape[1] == 1:
            return self.gram(weights * own[:, 0] ** 2)
        return self._blocks(own.shape[1], lambda c, e: weights * own[:, c] * own[:, e])

    def _blocks(self, classes: int, weights_of: Any) -> Array:
        others = range(1, classes)
        lower = {(c, e): self.gram(weights_of(c, e)) for c in others for e in others if e <= c}
        return np.block([[lower[max(c, e), min(c, e)] for e in others] for c in others])


class Curvature:
    """The objective's Hessian, ready to be inverted on whatever the rows can determine."""

    def __init__(self, hessian: Array) -> None:
        self._scale = 1 / np.sqrt(np.maximum(hessian.diagonal(), 1e-300))
        values, vectors = np.linalg.eigh(hessian * np.outer(self._scale, self._scale))
        known = values > _NULL_CURVATURE * values[-1]
        self._null = vectors[:, ~known]
        self._root = self._scale[:, None] * vectors[:, known] / np.sqrt(values[known])

    def freedom(self, of_loss: Array) -> float:
        """The effective number of parameters, given the loss's share of the Hessian."""
        return float(np.vdot(self._root, of_loss @ self._root))

    def variances(self, contrasts: Array, middle: Array | None) -> Array:
        """Of ``contrasts @ weights``, under the inverse Hessian or its sandwich around `middle`."""
        left = contrasts @ self._root
        right = left if middle is None else left @ (self._root.T @ middle @ self._root)
        scaled = contrasts * self._scale
        lengths = (scaled * scaled).sum(axis=1)
        undetermined = ((scaled @ self._null) ** 2).sum(axis=1) > _NULL_CURVATURE * lengths
        variances: Array = np.where(undetermined, np.inf, (left * right).sum(axis=1).clip(0))
        return variances
