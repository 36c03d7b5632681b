"""Every solver on every loss with one score, with and without signs, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

from bregman import LinearClassifier, LinearRegressor
from ridge_reference import LOSSES, Ridge

SOLVERS = ["auto", "newton", "lbfgs", "dual"]


def assert_optimal(model, problem):
    optimum = problem.optimum()
    assert model.objective_ == pytest.approx(problem.objective_of(model), rel=1e-9)
    assert model.lower_bound_ <= optimum
    assert model.objective_ <= optimum * (1 + 1.01 * model.tol)
    assert model.gap_ <= model.tol
    assert problem.signs is None or (problem.signs * model.coef_ >= 0).all()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("C", [1e-3, 1.0, 1e4])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_optimum_is_reached(loss, C, signed, solver):
    problem = Ridge.random(loss, signed=signed, C=C)
    assert_optimal(problem.fit(solver=solver), problem)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_dual_updates_need_no_help(loss, signed, convert):
    problem = Ridge.random(loss, 60, 150, signed=signed, C=0.05)
    problem.X[np.abs(problem.X) < 1] = 0
    model = problem.fit(convert, solver="dual")
    assert model.solver_ == "dual"
    assert_optimal(model, problem)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_that_is_cut_short_keeps_its_signs_and_its_bound(loss, signed, solver):
    problem = Ridge.random(loss, seed=1, signed=signed)
    optimum = problem.optimum()
    for steps in (1, 2, 4):
        model = problem.fit(solver=solver, max_iter=steps)
        assert 0 <= model.lower_bound_ <= optimum
        assert model.objective_ == pytest.approx(problem.objective_of(model), rel=1e-9)
        assert not signed or (problem.signs * model.coef_ >= 0).all()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", [(1500, 120), (80, 600)])
def test_many_rising_steps(loss, shape):
    """Neighbouring steps are nearly the same column, and most end at zero."""
    problem = Ridge.random(loss, shape[0], 3, C=4.0)
    cuts = np.linspace(-2, 2, shape[1] // 3)
    problem.X = (problem.X[:, :, None] > cuts).reshape(shape).astype(float)
    problem.signs = np.repeat([1, -1, 1], len(cuts))
    model = problem.fit()
    assert_optimal(model, problem)
    assert (model.coef_ == 0).mean() > 0.3


@pytest.mark.parametrize("loss", LOSSES)
def test_auto_takes_dual_updates_on_wide_data(loss):
    # With fewer rows, their Gram matrix solves least squares at once.
    rows, columns = (700, 6000) if loss == "squared" else (100, 1500)
    problem = Ridge.random(loss, rows, columns, C=0.01)
    problem.X = np.random.default_rng(0).normal(size=problem.X.shape)
    model = problem.fit()
    assert model.solver_ == "dual"
    assert_optimal(model, problem)


@pytest.mark.parametrize("loss", LOSSES)
def test_wide_and_correlated_columns_take_few_steps(loss):
    """Dual updates and L-BFGS both crawl here, so the rows' Gram matrix takes over."""
    problem, rng = Ridge.random(loss, 60, 40, C=100.0), np.random.default_rng(0)
    problem.X = problem.X * 0.8 ** np.arange(40) @ rng.normal(size=(40, 2000))
    model = problem.fit()
    assert model.gap_ <= model.tol
    assert model.objective_ == pytest.approx(problem.objective_of(model), rel=1e-8)
    left, lengths, _ = np.linalg.svd(problem.X, full_matrices=False)
    rotated = Ridge(loss, left * lengths, problem.y, problem.weights, problem.C)
    assert model.lower_bound_ <= rotated.optimum()
    assert model.n_iter_ < 60 < problem.fit(solver="lbfgs").n_iter_


def test_regressors_agree_with_scikit_learn():
    problem = Ridge.random("poisson", C=0.5)
    data = problem.X, problem.y, problem.weights
    alpha = 2 / problem.weights.sum()
    poisson = linear_model.PoissonRegressor(alpha=alpha, solver="newton-cholesky", tol=1e-12)
    for loss, peer in (("squared", linear_model.Ridge(alpha=2)), ("poisson", poisson)):
        ours = LinearRegressor(loss=loss, C=0.5, standardize=False).fit(*data)
        assert_allclose(ours.coef_, peer.fit(*data).coef_, atol=1e-8)
        assert_allclose(ours.intercept_, peer.intercept_, atol=1e-8)


@pytest.mark.parametrize("level", [1e-9, 1e6, 1e12])
def test_counts_and_rates_of_any_size(level):
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(500, 3)), np.full(500, max(1, 10 / level))
    y = rng.poisson(exposure * level * np.exp(X @ [1, -0.5, 0])) / exposure
    model = LinearRegressor(loss="poisson").fit(X, y, exposure)
    assert model.gap_ <= model.tol
    assert_allclose(model.coef_, [1, -0.5, 0], atol=0.05)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-8)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_an_offset_in_the_target_costs_no_digits(C):
    problem = Ridge.random("squared", C=C)
    problem.y = np.round(problem.y * 1024) / 1024
    plain = problem.fit()
    problem.y += 2.0**40
    shifted = problem.fit()
    assert_allclose(shifted.coef_, plain.coef_, rtol=1e-9)
    assert shifted.objective_ == pytest.approx(plain.objective_, rel=1e-10)
    assert shifted.gap_ <= shifted.tol


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("C", [1.0, "auto"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_constant_target_is_fitted_exactly(loss, C, solver):
    X = Ridge.random(loss).X
    model = LinearRegressor(loss=loss, C=C, solver=solver).fit(X, np.full(len(X), 0.1))
    assert model.objective_ == model.lower_bound_ == 0
    assert_allclose(model.predict(X), 0.1)


@pytest.mark.parametrize("loss", LOSSES)
def test_integer_weights_are_repeated_rows_under_signs(loss):
    problem = Ridge.random(loss, signed=True)
    problem.weights = counts = np.arange(len(problem.y)) % 3
    X, y = (np.repeat(part, counts, axis=0) for part in (problem.X, problem.y))
    repeated = Ridge(loss, X, y, np.ones(len(y)), signs=problem.signs)
    assert_allclose(problem.fit().coef_, repeated.fit().coef_, atol=1e-9)


@pytest.mark.parametrize("loss", ["logistic", "one_vs_each"])
@pytest.mark.parametrize("rows, classes", [(14_000, 20), (6000, 30)])
def test_newton_needs_no_table_of_rows_by_pairs_of_classes(loss, rows, classes):
    """That table is made in parts for the first, and never for the second."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 2))
    y = (X @ rng.normal(size=(2, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    newton, lbfgs = (LinearClassifier(loss, solver=s).fit(X, y) for s in ("newton", "lbfgs"))
    assert newton.objective_ == pytest.approx(lbfgs.objective_, rel=1e-7)
    assert newton.n_iter_ <= 8
