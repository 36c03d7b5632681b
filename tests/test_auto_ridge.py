"""C="auto", against leave-one-out by refitting and against new rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from bregman import LinearClassifier, LinearRegressor, fit_batch
from references import loss_terms
from ridge_reference import LOSSES, Ridge, draw_target, estimator, row_losses

GRID = 10.0 ** (np.arange(-8, 5) / 2)


def losses_of(model, X, y):
    scores = X @ np.atleast_2d(model.coef_).T + model.intercept_
    if scores.shape[1] > 1:
        return loss_terms(model.loss, scores, y)[0]
    return row_losses(model.loss, y, scores[:, 0])


def left_out_loss(model, X, y):
    """Each segment of one batch leaves out one row."""
    left_out, rows = np.nonzero(1 - np.eye(len(y)))
    batch = fit_batch(model, X[rows], y[rows], by=left_out)
    return sum(losses_of(batch[i], X[[i]], y[[i]])[0] for i in range(len(y)))


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_choice_is_near_the_best_by_refitting(loss, signed):
    problem = Ridge.random(loss, 60, 12, seed=2, signed=signed)
    model = estimator(loss, C="auto", monotonic_cst=problem.signs).fit(problem.X, problem.y)
    true = [left_out_loss(clone(model).set_params(C=C), problem.X, problem.y) for C in GRID]
    assert np.isclose(GRID, model.C_).sum() == 1
    assert true[np.isclose(GRID, model.C_).argmax()] <= 1.03 * min(true) < max(true) / 1.04
    fixed = clone(model).set_params(C=model.C_).fit(problem.X, problem.y)
    assert_allclose(model.coef_, fixed.coef_, atol=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "rows, columns, density", [(600, 400, 1), (150, 1000, 1), (1500, 3000, 0.005)]
)
def test_large_and_wide_problems_do_well_on_new_rows(loss, rows, columns, density):
    """Here leverages are estimated, or taken from the rows' Gram matrix."""
    rng = np.random.default_rng(0)
    if density < 1:
        X = sparse.random_array((rows + 2000, columns), density=density, rng=rng, format="csr")
        X = sparse.csr_array(X * np.arange(1, columns + 1) ** -0.3)
    else:
        X = rng.normal(size=(rows + 2000, 20)) @ rng.normal(size=(20, columns)) / 4
        X += rng.normal(size=X.shape)
    z = X @ rng.normal(size=columns)
    y = draw_target(loss, (z - z.mean()) / z.std(), rng)

    def new_loss(C):
        model = estimator(loss, C=C).fit(X[:rows], y[:rows])
        return losses_of(model, X[rows:], y[rows:]).mean()

    fixed = [new_loss(C) for C in 10.0 ** np.arange(-4, 4)]
    assert new_loss("auto") <= 1.04 * min(fixed) < max(fixed) / 1.04


def five_classes(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    scores = X @ rng.normal(size=(columns, 5)) * 2 / columns**0.5
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize("loss", ["logistic", "one_vs_each"])
def test_many_classes_are_near_the_best_by_refitting(loss):
    X, y = five_classes(100, 12)
    true = {C: left_out_loss(LinearClassifier(loss, C=C), X, y) for C in GRID[4:10]}
    chosen = LinearClassifier(loss, C=LinearClassifier(loss, C="auto").fit(X, y).C_)
    assert left_out_loss(chosen, X, y) <= 1.03 * min(true.values()) < max(true.values()) / 1.04


@pytest.mark.parametrize("loss", ["logistic", "one_vs_each"])
def test_many_classes_and_columns_do_well_on_new_rows(loss):
    X, y = five_classes(3700, 300)

    def new_loss(C):
        return losses_of(LinearClassifier(loss, C=C).fit(X[:700], y[:700]), X[700:], y[700:]).mean()

    assert new_loss("auto") <= 1.04 * min(map(new_loss, GRID[2:9]))


def test_separable_classes_keep_a_ridge():
    x = np.r_[-np.arange(5, 25), np.arange(5, 25)][:, None]
    assert 1 < LinearClassifier(C="auto").fit(x, x[:, 0] > 0).C_ < 200


# Under the Poisson loss a weight is an exposure, in any unit, and so counts no rows.
@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "poisson"])
def test_integer_weights_choose_as_repeated_rows_do(loss):
    problem = Ridge.random(loss, 60, 15)
    counts = np.arange(60) % 4
    weighted = estimator(loss, C="auto").fit(problem.X, problem.y, counts)
    repeated = clone(weighted).fit(*(np.repeat(v, counts, axis=0) for v in (problem.X, problem.y)))
    assert weighted.C_ == repeated.C_


def test_the_choice_follows_the_units_and_the_noise():
    problem = Ridge.random("squared", 100, 10)
    X, y, model = problem.X, problem.y, LinearRegressor(C="auto", standardize=False)
    C = clone(model).fit(X, y).C_
    assert pytest.approx(1e-8 * C) == clone(model).fit(1e4 * X, 1e-3 * y).C_
    assert_allclose(clone(model).fit(X, X[:, 0]).predict(X), X[:, 0], atol=1e-4)
    assert clone(model).fit(X, np.random.default_rng(1).normal(size=100)).C_ < C / 5
