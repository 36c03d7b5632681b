"""C=inf: the shortest least-squares fit, against LAPACK, with a bound that holds."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import lsq_linear

from bregman import LinearRegressor
from ridge_reference import Ridge


def problem_of(kind, seed=0):
    rng = np.random.default_rng(seed)
    shape = {"wide": (30, 80), "square": (24, 23)}.get(kind, (120, 8))
    problem = Ridge.random("squared", *shape, seed=seed, C=np.inf)
    X = problem.X
    if kind == "twins":
        X[:, 5], X[:, 6] = X[:, 0], -3 * X[:, 1]
    elif kind == "indicators":
        X[:, 2:5], X[:, 5:] = (np.eye(3)[rng.integers(3, size=120)] for _ in range(2))
    elif kind == "faint":
        X[:, 7] = X[:, 0] + 1e-6 * rng.normal(size=120)
        X[:, 6] = X[:, 7] - X[:, 1]
    elif kind == "scales":
        X *= np.logspace(-4, 4, 8)
    return problem


KINDS = ["plain", "wide", "square", "twins", "indicators", "faint", "scales"]


def centred(problem):
    root = np.sqrt(problem.weights)
    X, y = (v - np.average(v, axis=0, weights=problem.weights) for v in (problem.X, problem.y))
    return root[:, None] * X, root * y


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", KINDS)
def test_it_is_the_shortest_fit(kind, convert):
    problem = problem_of(kind)
    A, b = centred(problem)
    shortest = np.linalg.lstsq(A, b, rcond=1e-12)[0]
    least = np.sum((A @ shortest - b) ** 2) / 2
    model = problem.fit(convert)
    assert_allclose(model.coef_, shortest, rtol=1e-5, atol=1e-8 * np.abs(shortest).max())
    assert problem.objective_of(model) == pytest.approx(least, rel=1e-8, abs=1e-18)
    assert model.lower_bound_ <= least
    assert model.gap_ <= model.tol


@settings(max_examples=100, derandomize=True, deadline=None)
@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 10**6))
def test_signs_agree_with_bounded_least_squares(kind, seed):
    problem = problem_of(kind, seed)
    problem.signs = signs = np.random.default_rng(seed).integers(-1, 2, problem.X.shape[1])
    A, b = centred(problem)
    limits = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    witness = np.clip(lsq_linear(A, b, limits, method="bvls", tol=1e-14).x, *limits)
    reached = np.sum((A @ witness - b) ** 2) / 2
    with warnings.catch_warnings(action="ignore" if kind == "faint" else "error"):
        model = problem.fit()
    assert (signs * model.coef_ >= 0).all()
    if np.abs(witness).max() < 1e10:  # beyond that, it has fitted the rounding of dependent columns
        assert model.lower_bound_ <= reached * (1 + 1e-9)
        assert problem.objective_of(model) <= reached * (1 + 1e-7) + 1e-15


def test_powers_of_one_number():
    """The Gram matrix's condition number is far beyond a double's."""
    x = np.linspace(1, 2, 200)
    y = np.sin(9 * x) + 0.01 * np.random.default_rng(0).normal(size=200)
    least = np.sum((np.polynomial.Chebyshev.fit(x, y, 8)(x) - y) ** 2) / 2
    with warnings.catch_warnings(action="ignore"):
        model = LinearRegressor(C=np.inf).fit(x[:, None] ** np.arange(1, 9), y)
    assert model.objective_ == pytest.approx(least, rel=1e-6)
    assert least * (1 - 1e-4) <= model.lower_bound_ <= least


@pytest.mark.parametrize("dtype, offset", [(np.float32, 0), (np.float64, 1e7)])
def test_a_total_is_dependent_in_spite_of_its_rounding(dtype, offset):
    rng = np.random.default_rng(0)
    parts = (rng.normal(size=(200, 2)) + offset).astype(dtype)
    y = parts[:, 0] - offset + rng.normal(size=200)
    model = LinearRegressor(C=np.inf).fit(np.c_[parts, parts.sum(axis=1)], y)
    assert np.abs(model.coef_).max() < 2


@pytest.mark.parametrize("offset", [0, 1e9])
def test_an_exact_fit_has_no_gap(offset):
    X = problem_of("plain").X
    model = LinearRegressor(C=np.inf).fit(X, X @ np.arange(8) + offset)
    assert model.objective_ == model.lower_bound_ == model.gap_ == 0
    assert_allclose(model.coef_, np.arange(8), atol=1e-6)


def test_a_factor_that_would_not_fit_is_refused():
    with pytest.raises(ValueError, match="finite C"):
        LinearRegressor(C=np.inf).fit(sparse.eye_array(20_000, format="csr"), np.arange(20_000))
