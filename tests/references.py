"""Slow, plain solvers that share no code with the package, and small problems to try them on."""

from itertools import combinations

import clarabel
import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp, softmax

from bregman import Link

# Neither link is symmetric, and the second has a level piece.
LOSSES = {
    "logistic": "logistic",
    "one_vs_each": "one_vs_each",
    "quadratic": "quadratic",
    "log_odds_link": Link([-2.0, -0.5, 1.0, 3.0], [-1.2, -0.6, 0.9, 1.3], "log_odds"),
    "probability_link": Link([-3.0, -1.0, -0.5, 0.5, 2.0], [0.0, 0.2, 0.2, 0.7, 1.0]),
}


def classification(rows=80, columns=7, classes=2, seed=0, strength=1.0):
    """Correlated columns of unequal scales, with noisy labels that depend on all of them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    scores = strength * X @ rng.normal(size=(columns, classes)) * (1.5 / np.sqrt(columns))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[: 2 * classes] = np.tile(np.arange(classes), 2)
    return X * rng.uniform(0.5, 3, columns) + rng.normal(size=columns), y


def standardized(X, weights=None):
    """Centred columns of unit variance, with zeros for a constant column."""
    centred = X - np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return centred / np.where(np.ptp(X, axis=0) > 0, spread, np.inf)


def solve_quadratic(P, q, A, b):
    """Minimises ``x @ P @ x / 2 + q @ x`` subject to ``A @ x <= b``, where b may be infinite."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    finite = np.isfinite(b)
    solver = clarabel.DefaultSolver(
        sparse.csc_matrix(np.triu(P)),
        q,
        sparse.csc_matrix(A[finite]),
        b[finite],
        [clarabel.NonnegativeConeT(int(finite.sum()))],
        settings,
    )
    solution = solver.solve()
    assert "Solved" in str(solution.status)
    return np.array(solution.x)


def slope_constraints(x, min_slope, max_slope, low=-np.inf, high=np.inf, first_high=np.inf):
    """A and b for a rising sequence at the sorted positions x."""
    rises, ends, gaps = np.diff(np.eye(len(x)), axis=0), np.eye(len(x))[[0, -1]], np.diff(x)
    most = np.where(gaps > 0, max_slope, 0) * gaps
    A = np.vstack([-rises, rises, -ends[0], ends[0], ends[1]])
    return A, np.r_[-min_slope * gaps, most, -low, first_high, high]


def isotonic(x, y, weights, *limits):
    """The weighted least-squares fit under `slope_constraints`."""
    return solve_quadratic(np.diag(weights), -weights * y, *slope_constraints(x, *limits))


def link_terms(link, z):
    """U(z), u(z) and u'(z), where U integrates u from minus infinity."""
    knots, values = link.knots, link.values
    slopes = np.diff(values) / np.diff(knots)
    piece = np.searchsorted(knots[1:-1], z)
    if link.scale == "probability":
        u, inside = np.interp(z, knots, values), np.clip(z, knots[0], knots[-1])
        areas = np.r_[0, np.cumsum(np.diff(knots) * (values[1:] + values[:-1]) / 2)]
        U = areas[piece] + (inside - knots[piece]) * (values[piece] + u) / 2 + (z - inside) * u
        return U, u, slopes[piece] * (z == inside)
    log_odds = values[piece] + slopes[piece] * (z - knots[piece])
    starts = np.r_[0, np.logaddexp(0, values[1:-1])]
    areas = np.r_[0, np.cumsum(np.diff(starts) / slopes[:-1])]
    U = areas[piece] + (np.logaddexp(0, log_odds) - starts[piece]) / slopes[piece]
    return U, expit(log_odds), slopes[piece] * expit(log_odds) * expit(-log_odds)


def loss_terms(loss, scores, y):
    """Each row's loss, with its gradient and Hessian in that row's scores."""
    rows, width = scores.shape
    truth = np.eye(max(width, 2))[y]
    if loss == "logistic" and width > 1:
        p = softmax(scores, axis=1)
        hessian = p[:, :, None] * (np.eye(width) - p[:, None, :])
        return logsumexp(scores - scores[np.arange(rows), y, None], axis=1), p - truth, hessian
    named = {"quadratic": Link([-2.5, 2.5], [0.0, 1.0])}
    link = loss if isinstance(loss, Link) else named.get(loss, Link.sigmoid())
    if width == 1:  # the loss of the label 1 integrates 1 - u, from the right
        top = 1.0 if link.scale == "probability" else 0.0
        mirror = Link(-link.knots[::-1], top - link.values[::-1], link.scale)
        U, u, slope = np.where(
            y == 1, link_terms(mirror, -scores[:, 0]), link_terms(link, scores[:, 0])
        )
        return U, (u * (1 - 2 * y))[:, None], slope[:, None, None]
    U, u, slope = link_terms(link, scores - scores[np.arange(rows), y, None])
    pairs = np.eye(width) - truth[:, None, :]  # row, other class, score
    hessian = np.einsum("is,isa,isb->iab", slope, pairs, pairs)
    return (U * (1 - truth)).sum(axis=1), np.einsum("is,isa->ia", u, pairs), hessian


class Problem:
    """The penalised objective of the linear and subset estimators."""

    def __init__(self, X, y, loss="logistic", C=1.0, weights=None, standardize=True):
        self.X, self.y, self.loss, self.C = X, y, loss, C
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        self.design = standardized(X, weights) if standardize else X - X.mean(axis=0)
        self.spread = np.ptp(X, axis=0) / np.maximum(np.ptp(self.design, axis=0), 1e-300)
        self.width = 1 if y.max() == 1 else y.max() + 1

    def objective_of(self, model):
        """Recomputed from the model's public coefficients."""
        losses = loss_terms(self.loss, self.X @ model.coef_.T + model.intercept_, self.y)[0]
        return self.weights @ losses + ((model.coef_ * self.spread) ** 2).sum() / (2 * self.C)

    def optimum(self, columns=slice(None)):
        """By damped Newton steps. It is the value at a point, so no valid bound exceeds it."""
        A = np.column_stack([np.ones(len(self.y)), self.design[:, columns]])
        ridge = np.repeat(np.r_[0, np.full(A.shape[1] - 1, 1 / self.C)], self.width)

        def terms(w):
            losses, gradient, hessian = loss_terms(self.loss, A @ w.reshape(-1, self.width), self.y)
            return self.weights @ losses + ridge @ w**2 / 2, gradient, hessian

        w, weighted = np.zeros(len(ridge)), A.T * self.weights
        value, gradient, hessian = terms(w)
        for _ in range(500):
            g = (weighted @ gradient).ravel() + ridge * w
            H = np.tensordot(weighted[:, None] * A.T, hessian, 1).transpose(0, 2, 1, 3)
            H = H.reshape(len(w), -1) + np.diag(ridge + 1e-6 / max(self.C, 1e3))
            step = np.linalg.solve(H, g)
            if g @ step <= 1e-13 * value:
                return value
            while (trial := terms(w - step))[0] > value - 1e-4 * (g @ step):
                step /= 2
            w, (value, gradient, hessian) = w - step, trial
        raise AssertionError("The reference solver did not converge.")

    def ranking(self, k, groups=None, include=(), exclude=()):
        """Every allowed choice of k groups, as (objective, columns), the best first."""
        groups = groups or [[j] for j in range(self.X.shape[1])]
        fixed = [group for group in groups if set(group) & set(include)]
        free = [group for group in groups if not set(group) & {*include, *exclude}]
        supports = [
            sorted(j for group in (*fixed, *chosen) for j in group)
            for chosen in combinations(free, min(k - len(fixed), len(free)))
        ]
        return sorted((self.optimum(support), support) for support in supports)
