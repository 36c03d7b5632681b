"""Links, and the losses that they define."""

import copy
import pickle

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import expit, xlogy
from sklearn.metrics import brier_score_loss

from bregman import LinearClassifier, Link
from references import LOSSES, classification, link_terms

LINKS = {
    "sigmoid": Link.sigmoid(),
    "clipped_line": Link([-2.5, 2.5], [0, 1]),
    "log_odds": LOSSES["log_odds_link"],
    "probability": LOSSES["probability_link"],
}
SCORES = np.linspace(-6, 6, 83) + 0.003  # none is a knot
CHANCES = np.linspace(0.01, 0.99, 23)


@pytest.fixture(params=LINKS)
def link(request):
    return LINKS[request.param]


def slope_of(function, at):
    return (function(at + 1e-6) - function(at - 1e-6)) / 2e-6


def test_values_match_the_definition(link):
    terms = link.potential(SCORES), link(SCORES), link.derivative(SCORES)
    assert_allclose(terms, link_terms(link, SCORES), atol=1e-13)


def test_derivatives_match_finite_differences(link):
    assert_allclose(slope_of(link.potential, SCORES), link(SCORES), atol=1e-8)
    assert_allclose(slope_of(link, SCORES), link.derivative(SCORES), atol=1e-8)
    assert_allclose(slope_of(link.conjugate, CHANCES), link.inverse(CHANCES), atol=1e-6)
    for y in (0, 0.3, 1):
        slope = slope_of(lambda z, y=y: link.loss(y, z), SCORES)
        assert_allclose(slope, link(SCORES) - y, atol=1e-8)


def test_conjugate_is_the_maximum_that_defines_it(link):
    for p in (0, 0.05, 0.2, 0.5, 0.93, 1):
        best = minimize_scalar(
            lambda z, p=p: link.potential(z) - p * z, bounds=(-150, 150), options={"xatol": 1e-9}
        )
        assert link.conjugate(p) == pytest.approx(-best.fun, abs=1e-8)
    assert_array_equal(link.conjugate([-0.01, 1.01, np.inf]), np.inf)


def test_inverse_undoes_the_link(link):
    assert_allclose(link(link.inverse(CHANCES)), CHANCES)
    assert_allclose(link(link.inverse([0, 1]).clip(-1e6, 1e6)), [0, 1], atol=1e-15)


def test_loss_is_zero_only_at_the_right_score(link):
    assert_allclose(link.loss(CHANCES, link.inverse(CHANCES)), 0, atol=1e-13)
    assert (link.loss(CHANCES, link.inverse(CHANCES) + 0.1) > 1e-6).all()


def test_partial_losses_make_a_proper_loss(link):
    if_zero, if_one = link.partial_losses(CHANCES)
    expected = np.outer(1 - CHANCES, if_zero) + np.outer(CHANCES, if_one)
    assert_array_equal(expected.argmin(axis=1), np.arange(len(CHANCES)))
    if_zero, if_one = link.partial_losses([0, 1])
    assert_allclose([if_zero[0], if_one[1]], 0, atol=1e-13)
    assert min(if_zero[1], if_one[0]) > 1


def test_known_losses():
    sigmoid, line = LINKS["sigmoid"], LINKS["clipped_line"]
    assert_allclose(sigmoid.partial_losses(CHANCES), [-np.log1p(-CHANCES), -np.log(CHANCES)])
    assert_allclose(sigmoid.partial_losses([0, 1]), [[0, np.inf], [np.inf, 0]], atol=1e-15)
    assert_allclose(
        sigmoid.conjugate(CHANCES), xlogy(CHANCES, CHANCES) + xlogy(1 - CHANCES, 1 - CHANCES)
    )
    assert_allclose(line.partial_losses(CHANCES), [2.5 * CHANCES**2, 2.5 * (1 - CHANCES) ** 2])


def test_quadratic_loss_is_the_least_squares_fit_to_the_entropy():
    p = (np.arange(10_000) + 0.5) / 10_000
    square, linear, _ = np.polyfit(p, Link.sigmoid().conjugate(p), 2)
    link = LinearClassifier("quadratic").fit(*classification()).link_
    assert_allclose(link.conjugate(p), linear * p + square * p**2, atol=1e-4)


def test_extreme_scores_stay_finite(link):
    far = np.array([-1e300, -1e4, 1e4, 1e300])
    assert_allclose(link(far), [0, 0, 1, 1], atol=1e-15)
    assert_allclose(link.loss([0, 0, 1, 1], far), 0, atol=1e-9)
    assert np.isfinite(link.loss([1, 1, 0, 0], far)).all()
    assert (link.loss([1, 1, 0, 0], far) > 1e3).all()


@pytest.mark.parametrize(
    "method", ["__call__", "log_odds", "derivative", "inverse", "potential", "conjugate"]
)
def test_shapes_are_kept(link, method):
    function, grid = getattr(link, method), np.linspace(0.1, 0.9, 6).reshape(2, 3)
    assert_array_equal(function(grid.T), function(grid.ravel()).reshape(2, 3).T)
    assert isinstance(function(0.1), float)
    assert function(0.1) == function(grid)[0, 0]
    assert function([]).shape == (0,)


@pytest.mark.parametrize("points", [3, 10, 100])
def test_approximation_bound_covers_any_link_that_agrees_at_the_scores(link, points):
    scores = np.random.default_rng(points).uniform(-4, 4, points)
    ends, grid = np.sort(scores), np.linspace(-8, 8, 20_001)
    # The farthest rising function takes, in each gap, the value at one of its ends.
    widest_area = np.diff(ends) @ np.diff(link(ends))
    steepest = link.derivative(grid).max()
    assert widest_area <= link.approximation_bound(scores)
    assert link.approximation_bound(scores) == pytest.approx(
        steepest * (np.diff(ends) ** 2).sum(), rel=1e-3
    )


def test_is_an_immutable_value(link):
    knots = link.knots.copy()
    twin = Link(knots, link.values.tolist(), link.scale)
    knots[0] -= 1
    for same in (twin, pickle.loads(pickle.dumps(link)), copy.deepcopy(link)):
        assert same == link
        assert hash(same) == hash(link)
        with pytest.raises(ValueError, match="read-only"):
            same.values[0] = 0
        with pytest.raises(AttributeError):
            same.scale = "log_odds"
    assert link != Link(knots, link.values, link.scale)


@pytest.mark.parametrize(
    "arguments",
    [
        ([0], [0]),
        ([], []),
        ([0, 1], [0, 0.5, 1]),
        ([1, 0], [0, 1]),
        ([0, 0], [0, 1]),
        ([0, 1], [1, 0]),
        ([0, np.nan], [0, 1]),
        ([0, 1], [0, 0], "log_odds"),
        ([0, 1], [0, 1], "probit"),
    ],
)
def test_invalid_curves_are_refused(arguments):
    with pytest.raises(ValueError, match=r"knots|scale"):
        Link(*arguments)


def test_a_constant_link_is_no_loss():
    with pytest.raises(ValueError, match="constant"):
        Link([0, 1], [0.3, 0.3]).as_loss()


def test_objective_gives_the_gradient_and_a_positive_hessian(link):
    y, weights = np.arange(len(SCORES)) % 2, np.linspace(1, 2, len(SCORES))
    gradient, hessian = link.objective(y, SCORES, weights)
    assert_allclose(gradient, weights * slope_of(lambda z: link.loss(y, z), SCORES), atol=1e-7)
    curved = link.derivative(SCORES) > 0
    assert_allclose(hessian[curved], (weights * link.derivative(SCORES))[curved])
    assert (hessian > 0).all()
    with pytest.raises(ValueError, match="two classes"):
        link.objective(y, np.tile(SCORES, (3, 1)).T)


BOOSTING = {"num_leaves": 4, "num_threads": 1, "verbose": -1, "deterministic": True}


@pytest.mark.parametrize("weighted", [False, True])
def test_lightgbm_with_the_sigmoid_is_its_own_logistic_objective(weighted):
    X, y = classification(400, 4)
    weights = np.linspace(0.5, 2, len(y)) if weighted else None
    settings = BOOSTING | {"boost_from_average": False}
    ours, theirs = (
        lightgbm.train(settings | {"objective": given}, lightgbm.Dataset(X, y, weight=weights), 10)
        for given in (Link.sigmoid().objective, "binary")
    )
    wrapped = lightgbm.LGBMRegressor(
        objective=Link.sigmoid().objective, n_estimators=10, **settings
    )
    assert_allclose(expit(ours.predict(X)), theirs.predict(X), atol=1e-5)
    assert_allclose(expit(wrapped.fit(X, y, weights).predict(X)), theirs.predict(X), atol=1e-5)


def test_lightgbm_learns_under_any_link(link):
    X, y = classification(2000, 4, strength=2)
    model = lightgbm.LGBMClassifier(objective=link.objective, n_estimators=60, **BOOSTING)
    scores = model.fit(X[:1000], y[:1000]).predict(X[1000:], raw_score=True)
    assert brier_score_loss(y[1000:], link(scores)) < 0.75 * y.var()
