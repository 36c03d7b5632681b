"""BregmanTron and SLIsotron. Lemmas and equations are those of Nock and Menon's supplement."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import ShuffleSplit, cross_val_score

import references
from bregman import (
    BregmanTronClassifier,
    IsotonicRegression,
    LinearClassifier,
    Link,
    SLIsotronRegressor,
)
from references import classification, link_terms, standardized


@dataclass
class Iterate:
    scores: np.ndarray
    link: Link

    @property
    def fitted(self):
        return self.link(self.scores)


def iterates(model, X, y, rounds, weights=None):
    """The start, which is a clipped line through the mean, then the state after each round."""
    mean, slope = np.average(y, weights=weights), np.ravel(model.max_slope)[0]
    states = [Iterate(np.zeros(len(y)), Link(np.array([-mean, 1 - mean]) / slope, [0, 1]))]
    for count in range(1, rounds + 1):
        model.set_params(max_iter=count, tol=0).fit(X, y, weights)
        assert model.n_iter_ == count
        states.append(Iterate(X @ model.coef_.ravel() + model.intercept_, model.link_))
    return states


def design(X, weights=None):
    return np.column_stack([np.ones(len(X)), standardized(X, weights)])


def project_previous(before, order, shares, A, b):
    """Step 3 by SLSQP. The divergence is ``U*(f) - f * inverse(last fit)`` plus a constant."""
    link = before.link
    anchor = np.interp(before.fitted, link.values, link.knots)[order]

    def divergence(fit):
        z = np.interp(fit, link.values, link.knots)
        return shares @ (fit * (z - anchor) - link_terms(link, z)[0]), shares * (z - anchor)

    finite = np.isfinite(b)
    result = minimize(
        divergence,
        np.sort(before.fitted),
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(A[finite], ub=b[finite]),
        options={"ftol": 1e-15, "maxiter": 500},
    )
    return result.x


@pytest.mark.parametrize("target", ["labels", "previous"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_slope": 0.2, "max_slope": 0.6, "learning_rate": 0.7},
        {"min_slope": [0.3, 0.1, 0.05], "max_slope": [1.0, 0.5, 2.0]},
        {"min_slope": 0.1, "stability": (0.05, 0.1)},
    ],
)
def test_each_round_replays_with_a_general_solver(target, parameters):
    X, y = classification(25, 3, seed=1)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = BregmanTronClassifier(target=target, **parameters)
    states, shares = iterates(model, X, y, 6, weights), weights / weights.sum()
    history, A = model.history_, design(X, weights)
    for t, (before, after) in enumerate(pairwise(states)):
        gradient = A.T @ (shares * (y - before.fitted))  # Lemma E
        scores = before.scores + history["learning_rate"][t] * A @ gradient
        assert_allclose(after.scores, scores, atol=1e-10)

        order = np.argsort(scores)
        first = before.link(scores.min())
        alpha, beta = model.stability or (None, 1)
        slopes = history["min_slope"][t], history["max_slope"][t]
        limits = (*slopes, (1 - beta) * first, 1, np.inf if alpha is None else (1 + alpha) * first)
        if target == "labels":
            fit = references.isotonic(scores[order], y[order], shares[order], *limits)
        else:
            constraints = references.slope_constraints(scores[order], *limits)
            fit = project_previous(before, order, shares[order], *constraints)
        assert_allclose(after.fitted[order], fit, atol=1e-5)
        assert history["loss"][t] == pytest.approx(shares @ after.link.loss(y, after.scores))
        assert history["squared_error"][t] == pytest.approx(shares @ (y - after.fitted) ** 2)


@pytest.mark.parametrize("max_slope", [1.0, 0.25])
def test_automatic_step_and_least_slope(max_slope):
    X, y = classification(200, 5)
    model = BregmanTronClassifier(max_slope=max_slope)
    states = iterates(model, X, y, 10)
    ranges = np.array([np.ptp(state.scores) for state in states[1:]])
    gradients = np.array([design(X).T @ (y - state.fitted) / len(y) for state in states[:-1]])
    along = ((gradients @ design(X).T) ** 2).mean(axis=1) / (gradients**2).sum(axis=1)
    rates, safe = model.history_["learning_rate"], 1 / np.maximum.accumulate(along.clip(1))
    safe, bold = safe / max_slope, safe / (max_slope * y.var())
    falls = -np.diff(gradients, axis=0)
    secants = rates[:-1] * (gradients[:-1] * falls).sum(axis=1) / (falls**2).sum(axis=1)
    expected = np.where(secants > 0, secants, np.inf).clip(safe[1:], 10 * bold[1:])
    assert_allclose(rates, [bold[0], *expected], rtol=1e-3)
    assert_allclose(model.history_["min_slope"], np.minimum(max_slope / 100, 0.02 / ranges))


@pytest.mark.parametrize("rounds", [3, 25, 40, 41, 60])
def test_a_link_that_starts_from_the_last_round_is_the_one_fitted_afresh(rounds):
    X, y = classification(2000, 8)
    model = BregmanTronClassifier(learning_rate=1.0, max_iter=rounds, tol=0).fit(X, y)
    scores = X @ model.coef_.ravel() + model.intercept_
    least = model.history_["min_slope"][-1]
    afresh = IsotonicRegression(min_slope=least, max_slope=1, y_min=0, y_max=1).fit(scores, y)
    assert_allclose(model.link_(scores), afresh.predict(scores), atol=1e-9)


def test_secant_steps_need_a_fraction_of_the_rounds():
    X, y = classification(500, 6, strength=3)
    X[:, 1:] += 2 * X[:, :1]
    quick = BregmanTronClassifier(max_iter=20, tol=0).fit(X, y).history_
    largest = np.linalg.eigvalsh(design(X).T @ design(X) / len(y))[-1]
    safe = BregmanTronClassifier(learning_rate=1 / largest, max_iter=200, tol=0)
    assert quick["squared_error"][-1] <= safe.fit(X, y).history_["squared_error"][-1]


def test_the_last_slope_bound_serves_later_rounds():
    model = BregmanTronClassifier(min_slope=[0.03, 0.01], max_slope=[1, 2, 3], max_iter=4)
    history = model.fit(*classification()).history_
    assert_array_equal(history["min_slope"], [0.03, 0.01, 0.01, 0.01])
    assert_array_equal(history["max_slope"], [1, 2, 3, 3])


@pytest.mark.parametrize("target", ["labels", "previous"])
def test_a_least_slope_that_cannot_be_met_is_lowered(target):
    X, y = classification(strength=3)
    model = BregmanTronClassifier(target=target, min_slope=1.0, max_iter=20).fit(X, y)
    assert model.history_["min_slope"][-1] == pytest.approx(1 / np.ptp(X @ model.coef_.ravel()))
    assert model.history_["min_slope"][-1] < 1


@pytest.mark.parametrize("target", ["labels", "previous"])
@pytest.mark.parametrize("stability", [None, (0.2, 0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_lemma_a_bounds_slopes_and_divergences(seed, stability, target):
    model = BregmanTronClassifier(target=target, max_slope=[1, 0.4], stability=stability)
    states = iterates(model, *classification(60, 4, seed=seed), 8)
    p, q = np.random.default_rng(seed).random((2, 200))
    bounds = zip(model.history_["min_slope"], model.history_["max_slope"], strict=True)
    for state, (least, most) in zip(states[1:], bounds, strict=True):
        link = state.link
        assert link.range == (0, 1)
        rises, gaps = np.diff(link.values), np.diff(link.knots)
        assert ((least * gaps - 1e-12 <= rises) & (rises <= most * gaps + 1e-12)).all()  # (23)
        divergence = link.loss(p, link.inverse(q))  # (25)
        assert ((p - q) ** 2 / (2 * most) <= divergence + 1e-12).all()
        assert (divergence <= (p - q) ** 2 / (2 * least) + 1e-12).all()


LEAST, MOST, ALPHA, BETA = 0.3, 0.5, 0.1, 0.15


@cache
def unclipped_rounds(seed):
    """Rounds with constant slope bounds whose scores all lie where the last link is not level."""
    X, y = classification(60, 4, seed=seed)
    model = BregmanTronClassifier(
        target="previous",
        min_slope=LEAST,
        max_slope=MOST,
        stability=(ALPHA, BETA),
        learning_rate=0.05,
    )
    rounds = [
        (before, after)
        for before, after in pairwise(iterates(model, X, y, 12))
        if before.link.knots[0] < after.scores.min() and after.scores.max() < before.link.knots[-1]
    ]
    assert len(rounds) > 5
    return y, rounds


@pytest.mark.parametrize("seed", range(4))
def test_lemma_b_bounds_the_change_of_link(seed):
    for before, after in unclipped_rounds(seed)[1]:
        ratios = after.fitted / before.link(after.scores)
        assert 1 - BETA - 1e-9 <= ratios[after.scores.argmin()] <= 1 + ALPHA + 1e-9
        assert min(1 - BETA, LEAST / MOST) - 1e-9 <= ratios.min()
        assert ratios.max() <= max(1 + ALPHA, MOST / LEAST) + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_lemma_d_bounds_the_change_of_loss(seed):
    y, rounds = unclipped_rounds(seed)
    for before, after in rounds:
        under_last_link = before.link.loss(y, before.link.inverse(after.fitted)).mean()
        assert after.link.loss(y, after.scores).mean() <= MOST / LEAST * under_last_link + 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_lemma_f_makes_the_cross_term_non_negative(seed):
    for before, after in unclipped_rounds(seed)[1]:
        pulled_back = before.scores - before.link.inverse(after.fitted)
        assert np.mean(pulled_back * (after.fitted - before.link(after.scores))) >= -1e-12


@pytest.mark.parametrize("slack", [1e-3, 1e-2])
def test_theorem_5_gives_its_step_and_the_decrease_of_equation_102(slack):
    y = np.arange(60) % 2
    X = (y + np.random.default_rng(0).uniform(-0.2, 0.2, 60))[:, None]
    least = 1 / (1 + slack)
    model = BregmanTronClassifier(
        target="previous", min_slope=least, stability=(slack, slack), learning_rate="theorem"
    )
    states, A = iterates(model, X, y, 8), design(X)
    radius, delta = np.linalg.norm(A, axis=1).max(), slack / (1 - slack)
    holds = model.history_["theorem_holds"]
    assert holds.dtype == bool
    assert holds[0]
    for t, (before, after) in enumerate(pairwise(states)):
        norm = np.linalg.norm(A.T @ (y - before.fitted) / len(y))
        p_star = max(y.mean(), before.link(after.scores).mean())
        step = (1 - delta * (2 + delta) / (1 + delta) ** 2 * p_star * radius / norm) / 2 / radius**2
        assert model.history_["learning_rate"][t] == pytest.approx(step)  # (77)
        nearly_linear = model.history_["min_slope"][t] == least  # (78)
        assert holds[t] == (nearly_linear and norm / radius >= 2 * np.sqrt(p_star * delta))  # (75)
        decrease = np.mean(before.link.loss(y, before.scores) - after.link.loss(y, after.scores))
        assert not holds[t] or decrease >= slack**2 * p_star / least


@pytest.mark.parametrize("target", ["labels", "previous"])
def test_the_theorem_is_not_claimed_at_the_defaults(target):
    model = BregmanTronClassifier(target=target, stability=(0.1, 0.1), max_iter=20)
    assert not model.fit(*classification()).history_["theorem_holds"].any()


def test_fitting_the_labels_matches_logistic_regression_and_the_previous_fit_only_ranks():
    X, y = classification(3000, 5)
    labels, previous, logistic = (
        model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]
        for model in (
            BregmanTronClassifier(),
            BregmanTronClassifier(target="previous"),
            LinearClassifier(),
        )
    )
    assert brier_score_loss(y[1000:], labels) < 1.03 * brier_score_loss(y[1000:], logistic)
    assert roc_auc_score(y[1000:], labels) > roc_auc_score(y[1000:], logistic) - 0.005
    assert roc_auc_score(y[1000:], previous) > 0.7


def test_convergence_ends_the_fit():
    X, y = classification(300, 3)
    model = BregmanTronClassifier(tol=0.05).fit(X, y)
    assert model.converged_
    assert len(model.history_["loss"]) == model.n_iter_ < model.max_iter
    fitted = model.link_(X @ model.coef_.ravel() + model.intercept_)
    last, first = (np.linalg.norm(design(X).T @ (y - fit)) for fit in (fitted, y.mean()))
    assert last <= 0.05 * first
    assert not model.set_params(max_iter=2).fit(X, y).converged_


def test_probabilities_follow_the_link_but_stay_inside():
    X, y = classification(strength=10)
    model = BregmanTronClassifier().fit(X, y)
    by_link = model.link_(3 * X @ model.coef_.ravel() + model.intercept_)
    chances = model.predict_proba(3 * X)
    assert (by_link.min(), by_link.max()) == (0, 1)
    assert ((chances > 0) & (chances < 1)).all()
    assert_allclose(chances[:, 1], by_link, atol=1.01e-6)


@pytest.mark.parametrize("model", [BregmanTronClassifier(), LinearClassifier(loss="quadratic")])
def test_scores_beyond_the_ends_of_a_link_keep_their_order(model):
    X, y = classification()
    far = np.outer([-5000, -42, -41, -40, 40, 41, 42, 5000], model.fit(X, y).coef_)
    assert (np.diff(model.decision_function(far)) > 0).all()


def test_many_classes_go_one_against_the_rest():
    X, y = classification(150, 4, classes=3)
    model = BregmanTronClassifier(max_iter=30).fit(X, y)
    apart = [clone(model).fit(X, y == label) for label in range(3)]
    assert_allclose(model.coef_, np.vstack([one.coef_ for one in apart]), atol=1e-9)
    for history, one in zip(model.history_, apart, strict=True):
        assert_allclose(history["loss"], one.history_["loss"])
    chances = np.column_stack([one.predict_proba(X)[:, 1] for one in apart])
    assert_allclose(model.predict_proba(X), chances / chances.sum(axis=1, keepdims=True), atol=1e-8)


def regression(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    return X, expit(3 * X @ [1, -1, 0.5, 0]) + 0.05 * rng.normal(size=rows)


@pytest.mark.parametrize("max_slope", [0.5, np.inf])
def test_slisotron_replays_with_a_general_solver(max_slope):
    X, y = regression(30)
    y = (y - y.min()) / np.ptp(y)
    scores, fitted = np.zeros(30), np.full(30, y.mean())
    for rounds in range(1, 6):
        scores = scores + 0.8 * design(X) @ design(X).T @ (y - fitted) / 30
        order = np.argsort(scores)
        fitted[order] = references.isotonic(scores[order], y[order], np.ones(30), 0, max_slope)
        model = SLIsotronRegressor(max_slope=max_slope, learning_rate=0.8, max_iter=rounds)
        assert_allclose(model.fit(X, y).predict(X), fitted, atol=1e-6)
        assert model.history_["loss"][-1] == pytest.approx(np.mean((y - fitted) ** 2), rel=1e-5)


def test_slisotron_recovers_a_curved_link():
    X, y = regression(1500)
    ours, line = (m.fit(X[:500], y[:500]) for m in (SLIsotronRegressor(), LinearRegression()))
    assert 1 - ours.score(X[500:], y[500:]) < 0.3 * (1 - line.score(X[500:], y[500:]))
    assert_allclose(ours.coef_ / ours.coef_[0], [1, -1, 0.5, 0], atol=0.05)
    assert_allclose(ours.predict(X), ours.link_(X @ ours.coef_ + ours.intercept_))


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, -3e9), (1, 1e6)])
def test_slisotron_takes_targets_on_any_scale(scale, offset):
    X, y = regression(100)
    model = SLIsotronRegressor(max_iter=30)
    moved = model.fit(X, scale * y + offset).predict(X)
    assert_allclose((moved - offset) / scale, model.fit(X, y).predict(X), atol=1e-6)


def test_slisotron_on_a_constant_target():
    X, _ = regression(10)
    assert_array_equal(SLIsotronRegressor().fit(X, np.full(10, 7)).predict(2 * X), 7)


@pytest.mark.parametrize("events", [5, 500])
@pytest.mark.parametrize("rare", [0, 1])
def test_rare_events_are_predicted_at_their_rate(rare, events):
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    X[:events, 0] += 2
    y = np.where(np.arange(len(X)) < events, rare, 1 - rare)
    model = BregmanTronClassifier(max_iter=30).fit(X, y)
    assert model.predict_proba(X)[:, rare].sum() == pytest.approx(events, rel=0.1)


def test_long_steps_do_not_overfit_a_small_table_that_nearly_separates():
    X, y = load_wine(return_X_y=True)
    splits = ShuffleSplit(20, test_size=0.25, random_state=0)
    learned, logistic = (
        -cross_val_score(model, X, y % 2, cv=splits, scoring="neg_log_loss").mean()
        for model in (BregmanTronClassifier(), LinearClassifier())
    )
    assert learned < logistic


def test_a_few_numbers_are_fitted_as_closely_as_many_repeats_of_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 6)) @ (np.eye(6) + 0.5 * rng.normal(size=(6, 6)))
    score = X @ rng.normal(size=6)
    y = np.tanh(score / score.std())
    few, many = (SLIsotronRegressor().fit(X, y, np.full(50, count)) for count in (1, 1024))
    assert_allclose(few.predict(X), many.predict(X), atol=1e-9)
