"""LearnedLinkClassifier, and the transfer of learned losses."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import log_loss

from bregman import (
    BestSubsetClassifier,
    BregmanTronClassifier,
    LearnedLinkClassifier,
    LinearClassifier,
    SLIsotronRegressor,
)
from references import Problem


def bent(z):
    """Log-odds that are steep around zero and nearly level elsewhere."""
    return 2.5 * np.tanh(2 * z) + 0.1 * z


def sample(rows, classes=2, log_odds=bent, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    if classes == 2:
        return X, (rng.random(rows) < expit(log_odds(X @ [1, -1, 0.5, 0.3, 0]))).astype(int)
    return X, (log_odds(X[:, :classes]) + rng.gumbel(size=(rows, classes))).argmax(axis=1)


@cache
def fitted(classes):
    return LearnedLinkClassifier().fit(*sample(4000, classes))


def held_out_ratio(model, train, test):
    ours, logistic = (
        log_loss(test[1], m.predict_proba(test[0])) for m in (model, LinearClassifier().fit(*train))
    )
    return ours / logistic


@pytest.mark.parametrize("classes", [2, 3])
def test_beats_logistic_regression_where_the_link_is_bent(classes):
    model = fitted(classes)
    assert not model.link_.is_sigmoid
    assert model.gain_ > 0
    assert held_out_ratio(model, sample(4000, classes), sample(8000, classes, seed=1)) < 0.96


@pytest.mark.parametrize("classes", [2, 3])
def test_stays_logistic_where_the_truth_is_logistic(classes):
    straight = stayed = 0
    for seed in range(10):
        X, y = sample(300, classes, np.positive, seed)
        model = LearnedLinkClassifier().fit(X, y)
        straight += len(model.link_.knots) == 2
        if model.link_.is_sigmoid:
            stayed += 1
            assert model.gain_ == 0
            assert_allclose(model.coef_, LinearClassifier().fit(X, y).coef_, atol=2e-3)
    assert straight >= 8
    assert stayed >= 3


@pytest.mark.parametrize("seed", range(4))
def test_the_weights_that_a_curve_frees_are_no_evidence_for_it(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(5000, 20))
    y = (X @ rng.normal(0, 0.3, (20, 5)) + rng.gumbel(size=(5000, 5))).argmax(axis=1)
    assert LearnedLinkClassifier().fit(X, y).gain_ == 0


def test_undoes_the_overconfidence_of_many_columns_for_the_rows():
    X, y = sample(4200, log_odds=np.positive)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(len(y), 50))])
    train, test = (X[:200], y[:200]), (X[200:], y[200:])
    assert held_out_ratio(LearnedLinkClassifier().fit(*train), train, test) < 0.95


def test_many_columns_get_a_curve_on_the_logistic_weights():
    X, y = sample(8000)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(len(y), 140))])
    train, test = (X[:3000], y[:3000]), (X[3000:], y[3000:])
    model, logistic = LearnedLinkClassifier().fit(*train), LinearClassifier().fit(*train)
    assert len(model.link_.knots) > 2
    assert np.corrcoef(model.coef_[0], logistic.coef_[0])[0, 1] > 0.9999
    assert held_out_ratio(model, train, test) < 0.96


def test_undoes_the_overconfidence_of_thousands_of_sparse_columns():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(sparse.random(4000, 1500, density=0.01, random_state=rng))
    z = X @ rng.normal(size=X.shape[1])
    y = rng.random(len(z)) < expit(z - z.mean())
    model = LearnedLinkClassifier().fit(X[:2000], y[:2000])
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < np.log(2)


def test_sharpens_the_chances_of_separated_classes():
    X, y = load_wine(return_X_y=True)
    train, test = (X[::2], y[::2]), (X[1::2], y[1::2])
    model = LearnedLinkClassifier().fit(*train)
    assert model.link_.is_sigmoid
    assert model.gain_ > 0
    assert held_out_ratio(model, train, test) < 0.95


def test_does_not_overfit_a_nearly_separable_table():
    X, y = load_breast_cancer(return_X_y=True)
    train, test = (X[::2], y[::2]), (X[1::2], y[1::2])
    assert held_out_ratio(LearnedLinkClassifier().fit(*train), train, test) < 1.1


@pytest.mark.parametrize("classes", [2, 3])
def test_log_odds_rise_with_a_slope_of_at_most_one(classes):
    link = fitted(classes).link_
    slopes = np.diff(link.values) / np.diff(link.knots)
    assert link.scale == "log_odds"
    assert 0 < slopes.min() < slopes.max() <= 1 + 1e-9


def test_probabilities_rise_strictly_beyond_the_fitted_range():
    model = fitted(2)
    X = np.linspace(-15, 15, 200)[:, None] * model.coef_ / np.linalg.norm(model.coef_)
    chances = model.predict_proba(X)[:, 1]
    assert (np.diff(model.decision_function(X)) > 0).all()
    assert (np.diff(chances) >= 0).all()
    assert 0 < chances[0] < chances[50] < chances[150] < chances[-1] < 1
    assert_allclose(chances, model.link_(X @ model.coef_.ravel() + model.intercept_))


def test_the_link_of_many_classes_gives_a_tied_pair_even_odds():
    assert fitted(3).link_(0) == pytest.approx(0.5)


def test_many_classes_share_one_curve():
    model, (X, _) = fitted(3), sample(50, 3)
    log_odds = model.link_.log_odds(X @ model.coef_.T + model.intercept_)
    assert_allclose(model.predict_proba(X), softmax(log_odds, axis=1))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_learned_link_treats_weights_as_repeats(classes):
    X, y = sample(2000, classes)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    weighted = LearnedLinkClassifier().fit(X, y, counts)
    repeated = LearnedLinkClassifier().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert not weighted.link_.is_sigmoid
    assert np.abs(weighted.predict_proba(X) - repeated.predict_proba(X)).mean() < 2e-3


@cache
def learned_by(source):
    return source().fit(*sample(1500)).link_


SOURCES = [LearnedLinkClassifier, BregmanTronClassifier, SLIsotronRegressor]


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "dual"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("source", SOURCES)
def test_a_learned_loss_trains_a_linear_model_on_another_task(source, classes, solver):
    link, (X, y) = learned_by(source), sample(100, classes, seed=5)
    model = LinearClassifier(link, solver=solver).fit(X, y)
    assert model.objective_ == pytest.approx(Problem(X, y, link.as_loss()).optimum(), rel=1e-6)


@pytest.mark.parametrize("method", ["branch_and_bound", "cutting_plane"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("source", SOURCES)
def test_a_best_subset_under_a_learned_loss(source, classes, method):
    link, (X, y) = learned_by(source), sample(100, classes, seed=5)
    optimum, support = Problem(X, y, link.as_loss()).ranking(2)[0]
    model = BestSubsetClassifier(2, loss=link, method=method).fit(X, y)
    assert (model.certificate_.status, model.certificate_.loss) == ("optimal", "link")
    assert model.certificate_.lower_bound <= optimum
    assert model.certificate_.objective == pytest.approx(optimum, rel=1e-6)
    assert np.flatnonzero(model.support_).tolist() == support


def test_a_transferred_loss_helps_on_a_small_sample_of_the_same_kind():
    train, test = sample(300, seed=2), sample(8000, seed=3)
    assert held_out_ratio(LinearClassifier(fitted(2).link_).fit(*train), train, test) < 0.98
