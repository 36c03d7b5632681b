"""The regressors, against scikit-learn, least squares and enumeration."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.metrics import mean_poisson_deviance, mean_squared_error
from sklearn.model_selection import KFold

import bregman
from bregman import BestSubsetRegressor, BestSubsetRegressorCV, LinearRegressor

LOSSES = ["squared", "poisson"]
METHODS = ["auto", "cutting_plane", "heuristic"]


def claims(rows=200, columns=5, seed=0, level=0.0):
    """Rates and their exposures. Only the first two columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    exposure = rng.uniform(0.1, 2, rows)
    return X, rng.poisson(exposure * np.exp(level + X[:, :2] @ [0.6, -0.4])) / exposure, exposure


def reference(loss, C, X, y, weights):
    if loss == "squared":
        return Ridge(alpha=1 / C).fit(X, y, weights)
    alpha = 1 / (C * weights.sum())
    return PoissonRegressor(alpha=alpha, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)


def deviance(loss, y, predictions, weights):
    measure = mean_squared_error if loss == "squared" else mean_poisson_deviance
    return measure(y, predictions, sample_weight=weights)


def objective(loss, C, model, X, y, weights):
    summed = weights.sum() * deviance(loss, y, model.predict(X), weights)
    return (summed + model.coef_ @ model.coef_ / C) / 2


@pytest.fixture(
    params=[LinearRegressor(), BestSubsetRegressor(2), BestSubsetRegressorCV(2, cv=2)], ids=repr
)
def regressor(request):
    return clone(request.param)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("C", [0.01, 10])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_fit_is_scikit_learns(loss, C, form):
    X, y, weights = claims()
    ours = LinearRegressor(loss, C=C, standardize=False, tol=1e-10).fit(form(X), y, weights)
    theirs = reference(loss, C, X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-5)
    assert_allclose(ours.predict(form(X)), theirs.predict(X), atol=1e-4, rtol=1e-4)
    assert ours.objective_ == pytest.approx(objective(loss, C, theirs, X, y, weights))
    assert ours.score(form(X), y, weights) == pytest.approx(theirs.score(X, y, weights), abs=1e-5)
    assert ours.C_ == C


def test_an_infinite_C_is_least_squares_and_suits_no_other_loss():
    X, y, _ = claims()
    expected = np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y, rcond=None)[0]
    model = LinearRegressor(C=np.inf).fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], expected, atol=1e-8)
    with pytest.raises(ValueError, match="C must be"):
        model.set_params(loss="poisson").fit(X, y)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", LOSSES)
def test_the_subset_is_the_best_of_all(loss, method):
    X, y, weights = claims(columns=6)
    objectives = {
        subset: objective(loss, 1, reference(loss, 1, part, y, weights), part, y, weights)
        for subset in combinations(range(6), 3)
        for part in [X[:, subset]]
    }
    model = BestSubsetRegressor(3, loss=loss, method=method, standardize=False).fit(X, y, weights)
    assert tuple(model.get_support(indices=True)) == min(objectives, key=objectives.get)
    assert model.certificate_.objective == pytest.approx(min(objectives.values()), rel=1e-6)
    assert model.certificate_.lower_bound <= min(objectives.values())
    assert model.certificate_.loss == loss


@pytest.mark.parametrize("loss", LOSSES)
def test_cross_validation_scores_the_deviance_of_separate_fits(loss):
    X, y, weights = claims()
    model = BestSubsetRegressorCV(3, Cs=[0.1], cv=3, loss=loss).fit(X, y, weights)
    for k, score in zip(model.path_["k"], model.path_["mean_score"], strict=True):
        deviances = []
        for train, test in KFold(3).split(X):
            fold = BestSubsetRegressor(k, C=0.1, loss=loss).fit(X[train], y[train], weights[train])
            deviances.append(deviance(loss, y[test], fold.predict(X[test]), weights[test]))
        assert score == pytest.approx(-np.mean(deviances), rel=1e-4)
    name = {"squared": "neg_mean_squared_error", "poisson": "neg_mean_poisson_deviance"}[loss]
    named = clone(model).set_params(scoring=name).fit(X, y, weights)
    assert_allclose(named.path_["mean_score"], model.path_["mean_score"])


def test_counts_in_the_millions(regressor):
    X, y, exposure = claims(level=16)
    regressor.set_params(loss="poisson").fit(X, y, exposure)
    assert_allclose([regressor.intercept_, *regressor.coef_[:2]], [16, 0.6, -0.4], atol=1e-3)


@pytest.mark.parametrize(("rates", "cause"), [(np.zeros(200), "zero"), (np.arange(-1, 199), "neg")])
def test_rates_that_are_all_zero_or_negative_are_refused(regressor, rates, cause):
    with pytest.raises(ValueError, match=cause):
        regressor.set_params(loss="poisson").fit(claims()[0], rates)


@pytest.mark.parametrize("rate", [np.nan, np.inf, 1e6])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_row_without_exposure_is_dropped_whatever_its_rate(regressor, loss, rate):
    """A count over an exposure of zero is NaN or infinity."""
    X, y, exposure = claims()
    halves = np.arange(100), np.arange(100, 200)
    regressor.set_params(loss=loss)
    if "cv" in regressor.get_params():
        regressor.set_params(cv=[halves, halves[::-1]])
    exposure[7] = 0
    expected = regressor.fit(X, y, exposure).predict(X)
    y[7] = rate
    assert_allclose(regressor.fit(X, y, exposure).predict(X), expected)
    assert 0 < regressor.score(X, y, exposure) < 1


def test_exposures_in_a_large_unit_are_not_shares():
    X, y, exposure = claims()
    model = LinearRegressor("poisson", C=0.01)
    expected = model.fit(X, y, exposure).coef_
    assert_allclose(model.fit(X, 1e6 * y, exposure / 1e6).coef_, expected, atol=1e-6)
    equal_shares = model.fit(X, y, np.full(200, 1 / 200)).coef_
    assert_allclose(equal_shares, model.fit(X, y).coef_, atol=1e-6)


def test_a_segment_with_little_exposure_keeps_it():
    X, y, exposure = claims(level=3)
    by = np.arange(200) < 4
    y[by], exposure[by] = 10 * y[by], exposure[by] / 10
    batch = bregman.fit_batch(LinearRegressor("poisson"), X, y, by=by, sample_weight=exposure)
    standard = (X[by] - np.average(X[by], 0, exposure[by])) / np.sqrt(
        np.diag(np.cov(X[by].T, aweights=exposure[by], ddof=0))
    )
    expected = reference("poisson", 1, standard, y[by], exposure[by]).predict(standard)
    assert_allclose(batch[True].predict(X[by]), expected, rtol=1e-3)


TARGETS = {
    "constant": lambda X, y: np.full(len(y), 3.3),
    "exact": lambda X, y: 1 + X[:, :2] @ [2, -1],
    "rounded": lambda X, y: np.round(1 + X[:, :2] @ [2, -1], 8),
    "offset": lambda X, y: y + 1e9,
}


@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("target", TARGETS)
def test_a_degenerate_target_gets_a_valid_certificate(target, C):
    X, y, _ = claims()
    y = TARGETS[target](X, y)
    subset, linear = BestSubsetRegressor(2, C=C).fit(X, y), LinearRegressor(C=C).fit(X, y)
    proof = subset.certificate_
    assert proof.status == "optimal"
    assert 0 <= proof.lower_bound <= proof.objective
    assert 0 <= proof.gap <= 1e-4
    assert 0 <= linear.gap_ <= 1e-7
    assert "nan" not in subset.summary() + linear.summary()
    if target == "constant":
        assert_allclose([subset.predict(X), linear.predict(X)], 3.3)
    else:
        assert_array_equal(subset.get_support(indices=True), [0, 1])


def test_an_offset_moves_the_predictions_and_nothing_else(regressor):
    X, y, _ = claims()
    expected = regressor.fit(X, y).predict(X)
    assert_allclose(regressor.fit(X, y + 1e9).predict(X) - 1e9, expected, atol=1e-4)


def test_a_far_row_gets_a_finite_positive_rate():
    X, y, exposure = claims()
    rates = LinearRegressor("poisson").fit(X, y, exposure).predict(1e4 * X)
    assert ((rates > 0) & np.isfinite(rates)).all()


@pytest.mark.parametrize("loss", ["logistic", bregman.Link.sigmoid(), None])
def test_a_loss_for_classes_is_refused(regressor, loss):
    with pytest.raises(ValueError, match="loss must be one of 'squared', 'poisson'"):
        regressor.set_params(loss=loss).fit(*claims())


@pytest.mark.parametrize("unit", [12, 365])
def test_a_poisson_choice_does_not_depend_on_the_unit_of_exposure(unit):
    rng, rows = np.random.default_rng(0), 1500
    X = pd.DataFrame({"strong": rng.normal(size=rows), "weak": rng.normal(size=rows)})
    X["noise"] = rng.choice([f"level {i}" for i in range(40)], rows)
    years = rng.uniform(0.5, 1.5, rows)
    overdispersion = rng.gamma(4, 0.25, rows)
    counts = rng.poisson(years * np.exp(3 + 0.5 * X.strong + 0.04 * X.weak) * overdispersion)
    model = BestSubsetRegressor(2, loss="poisson", C="auto", include=["noise"])
    in_years = clone(model).fit(X, counts / years, years)
    in_units = clone(model).fit(X, counts / (unit * years), unit * years)
    assert in_units.C_ == in_years.C_
    assert in_units.certificate_.charges == pytest.approx(in_years.certificate_.charges)
    chosen = model.set_params(include=None).fit(X, counts / (unit * years), unit * years)
    assert list(chosen.get_feature_names_out()) == ["strong", "weak"]
