"""Additive models under partial pooling and in a coefficient table, which see them as linear."""

import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import bregman
from bregman import AdditiveClassifier, AdditiveRegressor, coefficient_table, fit_batch
from zoo import output, table

pytestmark = pytest.mark.filterwarnings("error")
MODELS = {
    "smooth": AdditiveClassifier(special={"children": [0]}),
    "steps": AdditiveClassifier(shape="steps", class_weight="balanced"),
    "selected": AdditiveClassifier(2),
    "intercept": AdditiveClassifier(0),
    "squared": AdditiveRegressor(),
    "poisson": AdditiveRegressor(2, loss="poisson", shape="steps"),
}


@pytest.mark.parametrize(("classes", "levels"), [(2, 2), (3, 2), (2, 200)])
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_pooled_batch_predicts_as_its_members_do(model, classes, levels, tmp_path):
    X, y = table(600, classes=classes)
    X = X.assign(item=pd.Categorical(np.arange(600) // 3 % levels), same=1.0)
    by = np.arange(600) % 6
    y = np.where(by == 0, y.max() - y, y)
    batch = fit_batch(model, X, y, by=by, pooling="partial")
    bregman.save(batch, tmp_path / "batch.json")
    loaded = bregman.load(tmp_path / "batch.json")
    odd = X.assign(age=np.where(by % 2, np.nan, 1e9), item=np.where(by < 3, 0, 999), same=2.0)
    assert np.ptp([output(member, X[:1]) for member in batch.values()], axis=0).max() > 0.005
    for new in (X, odd):
        with warnings.catch_warnings(action="ignore"):  # of values that fitting never met
            found = output(loaded, new, by=by)
            assert_array_equal(found, output(batch, new, by=by))
            for key, member in batch.items():
                assert_allclose(output(member, new)[by == key], found[by == key], atol=1e-10)


def curved(segments=80, rows=40):
    rng = np.random.default_rng(0)
    by = np.arange(segments * rows) % segments
    X = rng.uniform(-2, 2, (len(by), 3))
    steepness, level = rng.lognormal(0, 0.5, segments), rng.normal(0, 0.7, segments)
    z = steepness[by] * np.tanh(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + level[by] - 1
    return X, *(z + rng.logistic(size=(2, len(z))) > 0), by


@pytest.mark.parametrize("shape", ["smooth", "steps"])
def test_pooled_curves_share_knots_keep_directions_and_predict_better(shape):
    X, y, new, by = curved()
    model = AdditiveClassifier(shape=shape, monotonic_cst=[1, 0, -1])
    batch = fit_batch(model, X, y, by=by, pooling="partial")
    for member in batch.values():
        assert_array_equal(member.shapes_["x0"].knots, batch.fallback.shapes_["x0"].knots)
        assert (np.diff(member.shapes_["x0"].values) >= 0).all()
        assert (np.diff(member.shapes_["x2"].values) <= 0).all()
    with warnings.catch_warnings(action="ignore"):  # a segment may have one class
        apart = fit_batch(model, X, y, by=by, fallback="pooled")
    losses = [log_loss(new, output(apart, X, by=by)), log_loss(new, output(apart.fallback, X))]
    assert log_loss(new, output(batch, X, by=by)) < 0.98 * min(losses)


@pytest.mark.parametrize("shape", ["smooth", "steps"])
def test_a_table_of_rises_equals_a_logistic_regression_on_ramps(shape):
    sm = pytest.importorskip("statsmodels.api")
    X, y, _, _ = curved()
    x, knots = X[:, :1], np.array([-1, 0, 0.5, 1.5])
    model = AdditiveClassifier(shape=shape, knots={0: knots}, C=1e10).fit(x, y)
    columns = ((x - knots[:-1]) / np.diff(knots)).clip(0, 1) if shape == "smooth" else x >= knots
    expected = sm.Logit(y, sm.add_constant(columns - columns.mean(axis=0))).fit(disp=0)
    found = coefficient_table(model, x, y)
    assert found["term"][1] == ("x0 from -1 to 0" if shape == "smooth" else "x0 >= -1")
    assert_allclose([found["coef"], found["standard_error"]], [expected.params, expected.bse], 1e-4)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_basis_has_the_fits_own_scores_and_ridge(model):
    X, y = table(600)
    model = clone(model).set_params(class_weight=None) if hasattr(model, "refit") else clone(model)
    basis = model.fit(X, y)._basis()
    columns = basis.expand(basis.encode(X))
    assert_allclose(columns @ basis.coef.T + basis.intercept, model._scores(X), atol=1e-10)
    # At the optimum, the ridge's gradient cancels the loss's.
    residuals = output(model, X).reshape(600, -1)[:, -1] - y
    pull = basis.prior(np.ones(columns.shape[1])).ridge @ basis.coef[0]
    is_number = basis.level_sets < 0  # centring a category changes its penalty
    assert_allclose((columns.T @ residuals + pull)[is_number], 0, atol=0.02)
    assert np.isfinite(coefficient_table(model, X, y)["standard_error"]).all()


def test_validation_places_the_knots_anew():
    X, y, _, _ = curved(10)
    solve, found = AdditiveClassifier._solve, []

    def spy(self, task, segments):
        found.append(solve(self, task, segments))
        return found[-1]

    with mock.patch.object(AdditiveClassifier, "_solve", spy):
        result = bregman.validate(AdditiveClassifier(2), X, y, n_resamples=4, random_state=0)
    assert len({found[-1][index]["edges"].tobytes() for index in range(4)}) == 4
    assert result.corrected["auc"] < result.apparent["auc"]
    assert result.selected["x0"] == 1
