"""The rule for a column's scale, and the validity of bounds on badly scaled data."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from bregman import BestSubsetClassifier, BestSubsetRegressor, LinearClassifier, LinearRegressor
from ridge_reference import LOSSES, Ridge

FORMS = [np.asarray, sparse.csr_array]


def scale_of(x, weights=None, form=np.asarray):
    """A ridge fit of x on itself has the slope v / (v + scale^2 / C), for a sum of squares v."""
    squares = np.cov(x, aweights=weights, ddof=0) * (len(x) if weights is None else weights.sum())
    C = 1e-20
    slope = LinearRegressor(C=C).fit(form(x[:, None]), x, weights).coef_[0]
    return np.sqrt(C * squares * (1 / slope - 1))


ORDINARY = {
    "normal": lambda rng, n: rng.normal(size=n),
    "offset": lambda rng, n: 1.7e9 + rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(sigma=2, size=n),
    "pareto": lambda rng, n: rng.pareto(1.5, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "mostly_zero": lambda rng, n: rng.lognormal(8, 1.5, n) * (rng.random(n) < 0.03),
    "one_in_all": lambda rng, n: 1e6 * (np.arange(n) == 7),
    "nearly_all": lambda rng, n: 1.0 * (np.arange(n) != 7),
    "counts": lambda rng, n: 1.0 * rng.poisson(0.05, n),
    "two_clusters": lambda rng, n: rng.normal(size=n) + 1e6 * (rng.random(n) < 0.3),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_column_keeps_its_standard_deviation(kind, form):
    for seed in range(5):
        x = ORDINARY[kind](np.random.default_rng(seed), 2001)
        assert scale_of(x, form=form) == pytest.approx(x.std(), rel=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["normal", "counts", "nearly_all"])
@pytest.mark.parametrize(
    "remote", [[999_999], [-999_999] * 40, [999_999, -999_999], [99_999, 999_999, 9_999_999]]
)
def test_remote_cells_do_not_set_the_scale(remote, kind, form):
    x = ORDINARY[kind](np.random.default_rng(0), 1001)
    assert scale_of(np.r_[remote, x], form=form) == pytest.approx(x.std(), rel=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_a_zero_among_timestamps_is_remote(form):
    x = ORDINARY["offset"](np.random.default_rng(0), 500)
    y = np.r_[0, x - 1.7e9 > 0]
    model = LinearClassifier().fit(form(np.r_[0, x][:, None]), y)
    clean = LinearClassifier().fit(x[:, None], y[1:])
    assert_allclose(model.coef_, clean.coef_, rtol=1e-3)


@pytest.mark.parametrize("count", [3, 100])
def test_weights_count_as_rows_in_deciding_what_is_remote(count):
    x = np.r_[9999, np.random.default_rng(0).normal(size=200)]
    counts = np.r_[count, 1 + np.arange(200) % 3]
    repeated = np.repeat(x, counts)
    expected = repeated.std() if count == 100 else repeated[count:].std()
    assert scale_of(x, counts) == pytest.approx(expected, rel=1e-6)
    assert scale_of(repeated) == pytest.approx(expected, rel=1e-6)


def test_a_missing_cell_is_filled_without_the_remote_ones():
    problem = Ridge.random("logistic", 400, 1)
    x, y = problem.X[:, 0], problem.y
    x[0], x[1] = np.nan, 999_999 * np.sign(np.cov(x, y)[0, 1]) * (2 * y[1] - 1)
    model = LinearClassifier().fit(pd.DataFrame({"x": x}), y)
    clean = LinearClassifier().fit(x[2:, None], y[2:])
    assert model.coef_[0, 0] == pytest.approx(clean.coef_[0, 0], rel=0.02)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("standardize", [False, True])
def test_a_cell_that_would_erase_the_others_is_refused(form, standardize):
    problem = Ridge.random("logistic")
    problem.X[problem.weights.argmax(), 2] = 1e20
    with pytest.raises(ValueError, match="column 2"):
        problem.fit(form, standardize=standardize)


def test_a_constant_is_judged_in_its_own_precision():
    rng = np.random.default_rng(0)
    noise = rng.dirichlet([1] * 5, 300).astype(np.float32).sum(axis=1)
    y = rng.normal(size=300)
    assert np.ptp(noise) > 0
    assert LinearRegressor().fit(noise[:, None], y).coef_[0] == 0
    table = pd.DataFrame({"single": noise, "double": noise.astype(float)})
    assert list(LinearRegressor().fit(table, y).coef_ != 0) == [False, True]


@st.composite
def badly_scaled(draw):
    """A problem, and the same without its wild cell, whose optimum is a witness for both."""
    loss, seed = draw(st.sampled_from(LOSSES)), draw(st.integers(0, 10**6))
    C = draw(st.sampled_from([1e-2, 1.0, 1e4]))
    problem = Ridge.random(loss, 90, 4, seed, signed=draw(st.booleans()), C=C)
    rng = np.random.default_rng(seed)
    problem.X *= rng.random(problem.X.shape) < rng.choice([0.3, 1], 4)
    problem.X += 10.0 ** rng.integers(12, size=4) * (rng.random(4) < 0.3)
    problem.X *= 10.0 ** rng.integers(-8, draw(st.sampled_from([1, 9, 17])), size=4)
    witnesses = [problem.solve()]
    if draw(st.booleans()):
        # On the side where the witness explains it, the cell costs that witness nothing.
        row = np.flatnonzero((problem.weights > 0) & (problem.y == problem.y.min()))[:1]
        size = 10.0 ** draw(st.integers(4, 18)) * problem.X[:, 0].std()
        problem.X[row, 0] -= np.sign(witnesses[0][0][0]) * size
        witnesses.append(problem.solve())
    return problem, min(problem.objective(*witness) for witness in witnesses)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    case=badly_scaled(),
    form=st.sampled_from(FORMS),
    solver=st.sampled_from(["auto", "lbfgs", "dual", "subset"]),
)
def test_no_bound_passes_a_witness(case, form, solver):
    problem, reached = case
    try:
        with warnings.catch_warnings(action="ignore"):
            if solver == "subset":
                bound = search(problem, form).certificate_.lower_bound
            else:
                bound = problem.fit(form, solver=solver, max_iter=300).lower_bound_
    except ValueError as error:
        assert "standard deviations from the others in column 0" in str(error)
    else:
        assert bound <= reached * (1 + 1e-13)


def search(problem, form):
    """For the best 4 of 5 columns, which are at least as good as the problem's own."""
    kind = BestSubsetClassifier if problem.loss == "logistic" else BestSubsetRegressor
    signs = None if problem.signs is None else np.r_[problem.signs, 0]
    model = kind(4, loss=problem.loss, C=problem.C, standardize=False, monotonic_cst=signs)
    X = np.c_[problem.X, np.arange(len(problem.y)) % 2]
    return model.fit(form(X), problem.y, problem.weights)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_margin_leaves_ordinary_units_their_proof(loss, form):
    problem = Ridge.random(loss, 2000, 5)
    problem.X = problem.X * [1e-8, 1, 1e3, 1e7, 1] + [0, 1.7e9, 0, 0, 2020]
    model = problem.fit(form)
    assert model.gap_ <= model.tol
    assert model.objective_ == pytest.approx(problem.optimum(), rel=1e-7)
