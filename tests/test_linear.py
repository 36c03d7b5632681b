"""LinearClassifier, against an independent solver and scikit-learn."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from bregman import LinearClassifier, LinearRegressor, Link
from references import LOSSES, Problem, classification, loss_terms, standardized

SOLVERS = ["auto", "newton", "lbfgs", "dual"]


@cache
def solved(classes, loss, C):
    X, y = classification(120, 6, classes, seed=classes)
    weights = np.random.default_rng(1).choice([0, 0.5, 1, 3], len(y))
    problem = Problem(X, y, LOSSES[loss], C, weights)
    return problem, problem.optimum()


def fit(problem, **parameters):
    model = LinearClassifier(problem.loss, C=problem.C, **parameters)
    return model.fit(problem.X, problem.y, problem.weights)


def assert_optimal(model, problem, optimum):
    assert model.objective_ == pytest.approx(problem.objective_of(model), rel=1e-9)
    assert model.objective_ == pytest.approx(optimum, rel=1.01 * model.tol)
    assert model.lower_bound_ <= optimum
    assert 0 <= model.gap_ <= model.tol


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_reference_gradient_matches_its_loss(loss, width):
    rng = np.random.default_rng(0)
    scores, change = rng.normal(scale=2, size=(2, 50, width))
    y = rng.integers(max(width, 2), size=50)
    above, below = (loss_terms(LOSSES[loss], scores + h * change, y)[0] for h in (1e-6, -1e-6))
    gradient = loss_terms(LOSSES[loss], scores, y)[1]
    assert_allclose((above - below) / 2e-6, (gradient * change).sum(axis=1), atol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("C", [1e-3, 1.0, 1e6])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_loss_and_solver_reaches_the_optimum(classes, loss, C, solver):
    problem, optimum = solved(classes, loss, C)
    assert_optimal(fit(problem, solver=solver), problem, optimum)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("C", [0.01, 1.0])
@pytest.mark.parametrize("data", ["tall", "classes", "wide", "wine", "cancer"])
def test_dual_updates_converge_without_help(data, C, loss):
    X, y = {
        "tall": lambda: classification(300, 8),
        "classes": lambda: classification(200, 8, 5),
        "wide": lambda: classification(40, 150, 3),
        "wine": lambda: load_wine(return_X_y=True),
        "cancer": lambda: load_breast_cancer(return_X_y=True),
    }[data]()
    model = LinearClassifier(LOSSES[loss], C=C, solver="dual").fit(X, y)
    primal = LinearClassifier(LOSSES[loss], C=C).fit(X, y)
    assert (model.solver_, primal.solver_) == ("dual", "primal")
    assert model.objective_ == pytest.approx(primal.objective_, rel=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("C", [1.0, 1e4])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 4])
def test_bound_holds_when_cut_short(classes, loss, C, solver):
    problem, optimum = solved(classes, loss, C)
    for steps in (1, 2, 5):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = fit(problem, solver=solver, max_iter=steps)
        assert 0 <= model.lower_bound_ <= optimum <= model.objective_ * (1 + 1e-12)
        assert model.objective_ == pytest.approx(problem.objective_of(model), rel=1e-9)
        assert model.n_iter_ <= steps
        assert [w.category for w in caught] == [ConvergenceWarning] * (model.gap_ > model.tol)
        assert caught or steps > 1


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_with_a_weak_ridge(classes, loss, solver):
    X, _ = classification(45, 4)
    problem = Problem(X, np.argsort(np.argsort(X[:, 0])) * classes // 45, LOSSES[loss], 1e6)
    model = fit(problem, solver=solver)
    assert_optimal(model, problem, problem.optimum())
    assert model.score(X, problem.y) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
@pytest.mark.parametrize("classes", [2, 3])
def test_without_standardising_it_is_logistic_regression(classes, class_weight):
    X, y = classification(150, 5, classes)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    shared = {"class_weight": class_weight, "tol": 1e-10}
    ours = LinearClassifier(C=0.5, standardize=False, **shared).fit(X, y, weights)
    theirs = LogisticRegression(alpha=2, solver="newton-cg", **shared).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_standardising_reports_coefficients_in_the_callers_units():
    X, y = classification(150, 5)
    model = LinearClassifier(tol=0).fit(X, y)
    scaled = LogisticRegression(solver="newton-cg", tol=1e-10).fit(standardized(X), y)
    assert_allclose(model.coef_ * X.std(axis=0), scaled.coef_, atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_link_gives_the_probability(loss):
    problem, _ = solved(2, loss, 1.0)
    model = fit(problem)
    chances = model.predict_proba(problem.X)[:, 1]
    assert_allclose(
        chances, model.link_(problem.X @ model.coef_.ravel() + model.intercept_), atol=1.01e-6
    )
    assert_allclose(model.decision_function(problem.X), np.log(chances / (1 - chances)), atol=1e-8)
    assert (model.predict(problem.X) == (chances > 0.5)).all()


@pytest.mark.parametrize("loss", ["logistic", "one_vs_each"])
def test_sigmoid_losses_predict_by_softmax(loss):
    problem, _ = solved(4, loss, 1.0)
    model = fit(problem)
    scores = problem.X @ model.coef_.T + model.intercept_
    assert_allclose(model.predict_proba(problem.X), softmax(scores, axis=1))


@pytest.mark.parametrize("loss", LOSSES)
def test_many_class_probabilities_estimate_the_truth(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    truth = softmax(0.6 * X, axis=1)
    y = (0.6 * X + rng.gumbel(size=X.shape)).argmax(axis=1)
    assert np.abs(LinearClassifier(LOSSES[loss]).fit(X, y).predict_proba(X) - truth).mean() < 0.05


def test_a_link_in_other_units_is_stretched_to_a_loss():
    X, y = classification()
    in_dollars = LinearClassifier(Link([-1, 0, 2], [10, 40, 50])).fit(X, y)
    assert in_dollars.link_ == Link([-1, 0, 2], [0, 0.75, 1])
    assert in_dollars.objective_ == LinearClassifier(in_dollars.link_).fit(X, y).objective_


def test_wide_many_class_data_need_no_full_hessian():
    """A Hessian would have 40,000 rows and take 13 GB."""
    X, y = classification(60, 4000, 10)
    model = LinearClassifier().fit(X, y)
    assert model.gap_ <= model.tol
    assert model.objective_ == pytest.approx(Problem(X, y).objective_of(model))


def test_a_view_of_lagged_values_fits_as_its_copy_does():
    """Both of its strides are one value long."""
    series = np.random.default_rng(0).normal(size=220)
    lags = np.lib.stride_tricks.sliding_window_view(series, 12)
    y, weight = lags[:, 0] > lags[:, 5], 1.0 * (np.arange(len(lags)) != 7)
    of_view, of_copy = (LinearRegressor().fit(X, y, weight) for X in (lags, lags.copy()))
    assert_allclose(of_view.coef_, of_copy.coef_, atol=1e-12)
