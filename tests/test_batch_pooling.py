"""fit_batch(pooling="partial"), against the joint optimum, a mixed model and known truths."""

import pickle
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

import bregman
from bregman import LinearClassifier, LinearRegressor, fit_batch, join_batches
from bregman._batch import pooled_problem, rounds, shared_model
from zoo import output, table

pytestmark = pytest.mark.filterwarnings("error")
FAMILIES = {
    "binary": LinearClassifier(),
    "classes": LinearClassifier(),
    "squared": LinearRegressor(),
    "poisson": LinearRegressor("poisson"),
}
every_family = pytest.mark.parametrize("family", FAMILIES)


def pooled(model, X, y, by, **options):
    return fit_batch(model, X, y, by=by, pooling="partial", **options)


def segmented(family, segments=60, rows=25, spread=0.5, columns=3):
    """Training rows, and new labels for the same rows."""
    rng, scores = np.random.default_rng(0), 4 if family == "classes" else 1
    by = rng.permutation(segments * rows) % segments
    X = rng.normal(size=(len(by), columns))
    own = rng.normal(0, 0.5, (columns + 1, scores))
    own = own + rng.normal(0, spread, (segments, columns + 1, scores))
    z = np.einsum("ij,ijc->ic", np.insert(X, 0, 1, axis=1), own[by])
    draw = {
        "binary": lambda: 1 * (z[:, 0] + rng.logistic(size=len(z)) > 0),
        "classes": lambda: (z + rng.gumbel(size=z.shape)).argmax(axis=1),
        "squared": lambda: rng.normal(z[:, 0], 2),
        "poisson": lambda: rng.poisson(np.exp(z[:, 0] / 2)),
    }[family]
    return X, draw(), by, draw()


def held_out_loss(family, y, predictions):
    losses = {"squared": mean_squared_error, "poisson": mean_poisson_deviance}
    return losses.get(family, log_loss)(y, predictions)


@pytest.fixture
def exact():
    """Rounds go on until nothing moves, and the last shared model is kept for the test."""
    update = mock.patch.object(
        shared_model.SharedModel,
        "update",
        autospec=True,
        side_effect=shared_model.SharedModel.update,
    )
    tolerances = mock.patch.multiple(shared_model, _TOLERANCE=1e-10, _ROW_TOLERANCE=0)
    with tolerances, mock.patch.object(rounds, "MOST_ROUNDS", 2000), update as spy:
        yield lambda: spy.call_args.args[0]


def joint_optimum(family, X, y, by, variance, signs=None):
    """Every segment's scores at the optimum of the whole objective, by a general optimiser."""
    Z = np.insert((X - X.mean(axis=0)) / X.std(axis=0), 0, 1, axis=1)
    shape = (by.max() + 2, Z.shape[1], 4 if family == "classes" else 1)
    ridge = np.r_[0, np.ones(X.shape[1])][:, None]

    # Without signs the optimiser works on departures in units of their spread, which suits it.
    carry, unit = (0, 1) if signs else (1, np.sqrt(variance)[:, None])

    def unpack(flat):
        shared = flat.reshape(shape)[0]
        return shared, carry * shared + unit * flat.reshape(shape)[1:]

    def objective(flat):
        shared, own = unpack(flat)
        z, target = np.einsum("ij,ijc->ic", Z, own[by]), y[:, None]
        if family == "classes":
            target = target == np.arange(4)
            potential, mean = special.logsumexp(z, axis=1), special.softmax(z, axis=1)
        else:
            z = z.clip(max=300)  # for the optimiser's wildest trials
            potential, mean = {
                "binary": (np.logaddexp(0, z), special.expit(z)),
                "squared": (z**2 / 2, z),
                "poisson": (np.exp(z), np.exp(z)),
            }[family]
        pull = (own - shared) / variance[:, None]
        value = potential.sum() - (target * z).sum()
        value += (pull * (own - shared)).sum() / 2 + (ridge * shared**2).sum() / 2
        gradient = np.concatenate([[ridge * shared - pull.sum(axis=0)], pull])
        np.add.at(gradient, by + 1, Z[:, :, None] * (mean - target)[:, None])
        gradient[0] += carry * gradient[1:].sum(axis=0)
        gradient[1:] *= unit
        return value, gradient.ravel()

    sign = np.broadcast_to(np.r_[0, signs or [0] * X.shape[1]][:, None], shape).ravel()
    bounds = optimize.Bounds(np.where(sign > 0, 0, -np.inf), np.where(sign < 0, 0, np.inf))
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 10_000}
    found = optimize.minimize(
        objective, np.zeros(sign.size), jac=True, bounds=bounds, method="L-BFGS-B", options=options
    )
    z = np.einsum("ij,ijc->ic", Z, unpack(found.x)[1][by])
    if family == "classes":
        return special.softmax(z, axis=1)
    return {"binary": special.expit(z * [-1, 1]), "squared": z[:, 0]}.get(family, np.exp(z[:, 0]))


@every_family
@pytest.mark.parametrize("route", ["columns", "rows", "rare", "sparse"])
def test_the_models_are_the_joint_optimum(family, route, exact):
    few_rows = (20, 25, 0.5, 3) if route != "rows" else (20, 4, 0.3, 33)
    X, y, by, _ = segmented(family, *few_rows)
    cells = 4 if route == "rare" else pooled_problem._MOST_HESSIAN_CELLS
    with mock.patch.object(pooled_problem, "_MOST_HESSIAN_CELLS", cells):
        batch = pooled(FAMILIES[family], sparse.csr_array(X) if route == "sparse" else X, y, by)
    expected = joint_optimum(family, X, y, by, exact().variance)
    assert_allclose(output(batch, X, by=by), expected, atol=5e-4, rtol=5e-4)


@pytest.mark.parametrize("family", ["binary", "squared", "poisson"])
def test_signs_hold_in_every_segment_at_the_joint_optimum(family, exact):
    (X, y, by, _), signs = segmented(family, 20), [1, 1, -1]
    batch = pooled(clone(FAMILIES[family]).set_params(monotonic_cst=signs), X, y, by)
    coef = np.array([model.coef_.ravel() for model in (*batch.values(), batch.fallback)]) * signs
    assert coef.min() == 0 < coef.max()
    expected = joint_optimum(family, X, y, by, exact().variance, signs)
    assert_allclose(output(batch, X, by=by), expected, atol=5e-4, rtol=5e-4)


def test_least_squares_gives_a_mixed_models_maximum_likelihood(exact):
    statsmodels = pytest.importorskip("statsmodels.api")
    X, y, by, _ = segmented("squared", columns=1)
    X = X - X.mean()
    design = statsmodels.add_constant(X)
    independent = statsmodels.regression.mixed_linear_model.MixedLMParams.from_components(
        np.ones(2), np.eye(2)
    )
    mixed = statsmodels.MixedLM(y, design, by, design).fit(reml=False, free=independent)
    batch = pooled(LinearRegressor(C=np.float64(1e9)), X, y, by)
    assert_allclose(batch.spread["spread"], np.sqrt(mixed.cov_re.diagonal()), rtol=2e-3)
    assert_allclose(exact().dispersion, mixed.scale, rtol=2e-3)
    assert_allclose(batch.predict(X, by=by), mixed.fittedvalues, atol=2e-3)


@every_family
@pytest.mark.parametrize(("spread", "most"), [(0, 1.005), (0.5, 0.995), (2, 1.005)])
def test_pooling_matches_or_beats_both_extremes(family, spread, most):
    model, (X, y, by, new) = FAMILIES[family], segmented(family, 100, 30, spread)
    with warnings.catch_warnings(action="ignore"):  # some segments have one class
        apart = fit_batch(model, X, y, by=by, fallback="pooled")
    best = min(
        held_out_loss(family, new, p) for p in (output(apart, X, by=by), output(apart.fallback, X))
    )
    assert held_out_loss(family, new, output(pooled(model, X, y, by), X, by=by)) < most * best


def test_the_spread_is_estimated_in_the_columns_units():
    X, y, by, _ = segmented("binary", 300, 100)
    spread = pooled(LinearClassifier(), X * [1, 10, 1e-3], y, by).spread
    assert spread["term"].tolist() == ["(intercept)", "x0", "x1", "x2"]
    assert_allclose(spread["spread"], [0.5, 0.5, 0.05, 500], rtol=0.15)


MODELS = {
    "linear": LinearClassifier(),
    "auto": LinearClassifier(C="auto", class_weight="balanced"),
    "quadratic": LinearClassifier("quadratic", standardize=False),
    "one_vs_each": LinearClassifier("one_vs_each"),
    "subset": bregman.BestSubsetClassifier(2),
    "refitted": bregman.BestSubsetClassifier(2, loss="quadratic", refit=True),
    "intercept": bregman.BestSubsetClassifier(0),
    "squared": LinearRegressor(),
    "poisson": bregman.BestSubsetRegressor(2, loss="poisson"),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_the_result_is_an_ordinary_batch(model, classes, tmp_path):
    X, y = table(600, classes=classes)
    by = np.arange(600) % 12
    y = np.where(by < 3, y.max() - y, y)
    batch = pooled(model, X, y, by)
    expected = output(batch, X, by=by)
    assert set(batch.report["status"]) == {"pooled"}
    assert np.ptp([output(member, X[:1]) for member in batch.values()], axis=0).max() > 0.01
    for key, member in batch.items():
        assert type(member) is type(model)
        assert_allclose(output(member, X)[by == key], expected[by == key], atol=1e-12)
        if hasattr(member, "support_"):
            assert_array_equal(member.support_, clone(model).fit(X, y).support_)
    path = tmp_path / "saved.json"
    bregman.save(batch, path)
    for copy in (bregman.load(path), pickle.loads(pickle.dumps(batch))):
        assert_array_equal(output(copy, X, by=by), expected)
    bregman.save(batch[0], path)
    assert_array_equal(output(bregman.load(path), X), output(batch[0], X))
    unknown = output(batch, X, by=np.where(by == 0, 99, by))
    assert_allclose(unknown[by == 0], output(batch.fallback, X[by == 0]))


@every_family
def test_a_segment_of_one_row_or_one_value_gets_a_sensible_model(family):
    X, y, by, _ = segmented(family)
    by[0], y[by == 5] = 99, 0
    batch = pooled(FAMILIES[family], X, y, by)
    shared, alone, zeros = (output(model, X) for model in (batch.fallback, batch[99], batch[5]))
    assert np.abs(alone - shared).mean() < np.abs(zeros - shared).mean() / 2
    if is_classifier(batch.estimator):
        assert shared[by == 5, 0].mean() < zeros[by == 5, 0].mean() < 0.99
    else:
        assert 0.01 < abs(zeros[by == 5].mean()) < np.abs(shared[by == 5]).mean()


def test_many_levels_are_pooled_and_an_unseen_one_is_average():
    rng = np.random.default_rng(0)
    by, level = rng.integers(40, size=8000), rng.zipf(1.3, 8000) % 500
    z = (
        rng.normal(size=500)[level]
        + rng.normal(size=40)[by]
        + rng.normal(0, 0.5, (40, 500))[by, level]
    )
    X, (y, new) = pd.DataFrame({"item": pd.Categorical(level)}), rng.normal(z, 1, (2, 8000))
    batch = pooled(LinearRegressor(), X, y, by)
    dummies = X.assign(store=pd.Categorical(by))
    additive = LinearRegressor().fit(dummies, y).predict(dummies)
    assert mean_squared_error(new, batch.predict(X, by=by)) < 0.95 * mean_squared_error(
        new, additive
    )
    with pytest.warns(UserWarning, match="'item'"):
        unseen = batch.fallback.predict(pd.DataFrame({"item": [777]}))
    assert_allclose(unseen, batch.fallback.predict(X).mean())


@pytest.mark.parametrize("family", ["binary", "classes", "squared"])
def test_integer_weights_are_repeated_rows(family, exact):
    X, y, by, _ = segmented(family, 20)
    weights = np.where(by == 3, 0, np.arange(len(y)) % 3)
    rows, kept = np.arange(len(y)).repeat(weights), by != 3
    weighted = pooled(FAMILIES[family], X, y, by, sample_weight=weights)
    repeated = pooled(FAMILIES[family], X[rows], y[rows], by[rows])
    expected = output(repeated, X[kept], by=by[kept])
    assert_allclose(output(weighted, X[kept], by=by[kept]), expected, atol=1e-3)
    assert_allclose(output(weighted[3], X), output(weighted.fallback, X))


@pytest.mark.parametrize("family", ["squared", "poisson"])
def test_the_units_of_x_and_y_do_not_matter(family):
    X, y, by, _ = segmented(family)
    model, offset = clone(FAMILIES[family]).set_params(C=1e9), 1e9 * (family == "squared")
    moved = np.column_stack([X * [1e-6, 1, 1e6] + [0, 1.7e9, 0], np.ones(len(y))])
    found = (pooled(model, moved, 1000 * y + offset, by).predict(moved, by=by) - offset) / 1000
    assert_allclose(found, pooled(model, X, y, by).predict(X, by=by), atol=1e-3)


def test_targets_without_noise():
    X, _, by, _ = segmented("squared")
    for y in (np.full(len(X), 3.0), X[:, 0], X[:, 0] * by + by):
        assert_allclose(pooled(LinearRegressor(), X, y, by).predict(X, by=by), y, atol=0.01)


def test_separable_segments_stay_finite():
    X, _, by, _ = segmented("binary")
    X[0, 0] = 999_999
    for y in (by % 2, 1 * (X[:, 0] > 0), (by % 2) ^ (X[:, 1] > 0)):
        assert np.mean(pooled(LinearClassifier(), X, y, by).predict(X, by=by) == y) > 0.97


@pytest.mark.parametrize("fault", ["X", "y", "sample_weight"])
def test_a_bad_segment_is_left_out_and_gets_the_shared_model(fault):
    X, y, by, _ = segmented("binary")
    data, good = {"X": X.copy(), "y": 1.0 * y, "sample_weight": np.ones(len(y))}, by != by[0]
    data[fault][0] = np.nan
    with pytest.warns(FitFailedWarning, match="1 failed.*NaN"):
        batch = pooled(LinearClassifier(), **data, by=by)
    clean = pooled(LinearClassifier(), X[good], y[good], by[good])
    assert_allclose(batch.predict_proba(X, by=by), clean.predict_proba(X, by=by), atol=1e-6)


def test_rounds_that_run_out_give_a_warning():
    X, y, by, _ = segmented("binary")
    with mock.patch.object(rounds, "MOST_ROUNDS", 1), pytest.warns(ConvergenceWarning):
        assert set(pooled(LinearClassifier(), X, y, by).report["status"]) == {"not_converged"}


def test_joined_batches_keep_their_own_shared_models():
    X, y, by, _ = segmented("binary")
    parts = [pooled(LinearClassifier(), X[rows], y[rows], by[rows]) for rows in (by < 9, by >= 9)]
    expected = np.where(by[:, None] < 9, *(part.predict_proba(X, by=by) for part in parts))
    assert_allclose(join_batches(parts).predict_proba(X, by=by), expected)


def test_a_hundred_thousand_segments():
    X, y, by, new = segmented("binary", 100_000, 3, 1, columns=1)
    batch = pooled(LinearClassifier(), X, y, by, n_jobs=2)
    assert len(batch) == 100_000
    losses = [log_loss(new, p) for p in (batch.predict_proba(X, by=by), output(batch.fallback, X))]
    assert losses[0] < 0.97 * losses[1]


@pytest.mark.parametrize(
    ("model", "pooling"),
    [
        (bregman.IsotonicRegression(), "partial"),
        (bregman.LearnedLinkClassifier(), "partial"),
        (LinearClassifier(), True),
    ],
)
def test_what_cannot_be_pooled_is_refused(model, pooling):
    X, y, by, _ = segmented("binary")
    with pytest.raises(ValueError, match="pooling"):
        fit_batch(model, X, y, by=by, pooling=pooling)


def claims():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    return X, rng.poisson(np.exp(-1 - X[:, 0])).astype(float), np.arange(600) % 30


def test_a_rate_without_exposure_fails_no_segment():
    X, y, by = claims()
    exposure = np.r_[0, np.ones(599)]
    options = {"by": by, "sample_weight": exposure, "pooling": "partial"}
    batches = (
        fit_batch(LinearRegressor("poisson"), X, np.r_[first, y[1:]], **options)
        for first in (np.nan, 0)
    )
    assert_allclose(*(batch.predict(X, by=by) for batch in batches))


def test_remote_cells_do_not_blow_up_pooled_rates():
    X, y, by = claims()
    dirty = X.copy()
    dirty[:3, 0], y[:3] = 99999, [0, 0, 1]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        batch = fit_batch(LinearRegressor("poisson"), dirty, y, by=by, pooling="partial")
    assert mean_poisson_deviance(y, batch.predict(X, by=by)) < mean_poisson_deviance(
        y, np.full(600, y.mean())
    )
    assert batch.spread["spread"].max() < 10
