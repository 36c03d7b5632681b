"""Additive models against independent answers, and on awkward input."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import bregman
import zoo
from bregman import AdditiveClassifier, AdditiveRegressor, plot

SHAPES = pytest.mark.parametrize("shape", ["smooth", "steps"])
KNOTS = [-1.5, -0.4, 0.3, 1.2]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def bends(rows=2000, columns=5, seed=0):
    """Rising in x0, U-shaped in x1, falling in x2, and then noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    score = 1.5 * np.tanh(2 * X[:, 0]) + np.minimum(X[:, 1] ** 2, 4) - 0.7 * X[:, 2] - 1
    return X, score, 1 * (rng.logistic(size=rows) < score)


def checks_of_repeats(estimator):
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    reason = "A Poisson weight is an exposure, in any unit, and so counts no rows."
    return dict.fromkeys(names, reason) if estimator.loss == "poisson" else {}


@parametrize_with_checks(
    [
        AdditiveClassifier(k=2, shape="steps"),
        AdditiveRegressor(shape="steps"),
        AdditiveRegressor(loss="poisson", shape="steps"),
    ],
    expected_failed_checks=checks_of_repeats,
)
def test_steps_pass_scikit_learn_s_checks(estimator, check):
    check(estimator)


@SHAPES
@pytest.mark.parametrize("loss", ["logistic", "three classes", "squared", "poisson"])
def test_a_weak_ridge_gives_the_plain_fit_on_expanded_columns(rng, shape, loss):
    X, score, y = bends(6000, 3)  # enough rows for the core to join variables' histograms
    X[:, 2] = X[:, 2].round()
    X[rng.random(X.shape) < 0.1] = np.nan
    X[::9, 0], weights = -9, rng.uniform(0.5, 2, len(y))
    knots = {0: KNOTS, 1: KNOTS, 2: [-1, 0, 1]}
    columns = [X[:, 0] == -9]
    for j, x in enumerate(np.where(X == -9, np.nan, X).T):
        columns.append(np.isnan(X[:, j]))
        ramps = [np.interp(x, knots[j], unit) for unit in np.eye(len(knots[j]))[1:]]
        columns += [x >= cut for cut in knots[j]] if shape == "steps" else ramps
    expanded = np.nan_to_num(np.array(columns, dtype=float).T)

    options = {"shape": shape, "knots": knots, "special": {0: [-9]}, "C": 1e9}
    exact = {"solver": "newton-cholesky", "tol": 1e-12}
    model, peer = AdditiveClassifier(**options), LogisticRegression(alpha=1e-7, **exact)
    if loss == "three classes":
        y = y + (rng.random(len(y)) < 0.3)
    elif loss == "squared":
        y = score + rng.normal(size=len(y))
        model, peer = AdditiveRegressor(**options | {"C": np.inf}), LinearRegression()
    elif loss == "poisson":
        y = rng.poisson(np.exp(score / 3))
        model, peer = AdditiveRegressor(loss=loss, **options), PoissonRegressor(alpha=0, **exact)
    found = zoo.output(model.fit(X, y, weights), X)
    assert_allclose(found, zoo.output(peer.fit(expanded, y, weights), expanded), atol=1e-4)


def test_a_monotone_curve_on_its_values_is_isotonic_regression(rng):
    x = np.repeat(np.arange(8.0), 30)
    y = np.sin(x) + 0.3 * x + rng.normal(size=len(x))
    model = AdditiveRegressor(C=1e9, knots={0: range(8)}, monotonic_cst=[1]).fit(x[:, None], y)
    expected = isotonic_regression(y.reshape(8, 30).mean(axis=1)).x
    assert_allclose(model.predict(np.arange(8.0)[:, None]), expected, atol=1e-4)


@SHAPES
@pytest.mark.parametrize("kind", [AdditiveClassifier, AdditiveRegressor])
def test_the_proved_subset_is_the_best_of_all(kind, shape):
    X, _, y = bends(400, 6)
    X[:, 5] += 2 * X[:, 0]
    model = kind(k=2, shape=shape, monotonic_cst={0: 1, 2: 1}, n_best=3).fit(X, y)
    forced = {
        subset: clone(model).set_params(k=size, include=list(subset), n_best=1).fit(X, y)
        for size in (1, 2)
        for subset in combinations(range(6), size)
    }
    ranked = sorted(forced, key=lambda subset: forced[subset].certificate_.objective)
    assert model.certificate_.status == "optimal"
    assert tuple(model.get_support(indices=True)) == ranked[0]
    assert model.certificate_.lower_bound <= forced[ranked[0]].certificate_.objective
    expected = [forced[subset].certificate_.objective for subset in ranked[:3]]
    assert_allclose([subset.objective for subset in model.subsets_], expected, rtol=2e-4)


def test_the_rules_of_a_subset_and_what_the_certificate_says():
    X, _, y = bends(1000)
    model = AdditiveClassifier(k=2, monotonic_cst="auto", exclusive=[[0, 1]]).fit(X, y)
    assert model.support_[:2].sum() == 1
    assert {"knots", "directions", "C"} <= set(model.certificate_.fixed)
    assert "fixed before the search" in " ".join(model.summary().split())
    assert list(AdditiveClassifier(k=1, groups=[[0, 4]], include=[4]).fit(X, y).shapes_) == [
        "x0",
        "x4",
    ]
    assert_allclose(AdditiveClassifier(k=0).fit(X, y).predict_proba(X)[:, 1], y.mean())
    with pytest.raises(ValueError, match="need a k"):
        AdditiveClassifier(exclusive=[[0, 1]]).fit(X, y)


@SHAPES
@pytest.mark.parametrize("k", [None, 2])
def test_an_excluded_variable_shapes_nothing(shape, k):
    X, _, y = bends(600)
    model = AdditiveClassifier(k, shape=shape)
    leaky = clone(model).set_params(exclude=[5]).fit(np.c_[X, y], y)
    assert_allclose(leaky.predict_proba(np.c_[X, 1 - y]), model.fit(X, y).predict_proba(X))


@SHAPES
def test_auto_chooses_only_the_directions_that_the_rows_show(shape):
    X, _, y = bends(4000)
    model = AdditiveClassifier(shape=shape, monotonic_cst="auto").fit(X, y)
    assert [shape.direction for shape in model.shapes_.values()] == [1, 0, -1, 0, 0]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(["smooth", "steps"]), st.sampled_from([None, 2]))
def test_directions_hold_and_contributions_add_up(seed, shape, k):
    X, _, y = bends(300, 3, seed)
    signs = np.random.default_rng(seed).choice([-1, 1], 3)
    model = AdditiveClassifier(k, shape=shape, monotonic_cst=signs).fit(X, y)
    grid = np.r_[-1e300, np.linspace(-4, 4, 200), 1e300][:, None].repeat(3, axis=1)
    assert (signs * np.diff(model.contributions(grid), axis=0) >= -1e-15).all()
    parts = model.contributions(X)
    assert_allclose(parts.sum(axis=1) + model.intercept_, model.decision_function(X), atol=1e-12)
    assert_allclose(parts.mean(axis=0), 0, atol=1e-8)


@SHAPES
def test_codes_and_missing_cells_stand_outside_the_constraint(rng, shape):
    months = rng.choice([-9, -7, np.nan, 0, 10, 20, 30], 20_000)
    special = [months == -9, months == -7, np.isnan(months)]
    rate = np.select(special, [0.8, 0.05, 0.6], 0.4 - months / 100)
    X, y = pd.DataFrame({"months": months}), rng.random(len(rate)) < rate
    options = {"special": {"months": [-9, -7, -1]}, "monotonic_cst": {"months": -1}}
    model = AdditiveClassifier(shape=shape, **options).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], rate, atol=0.03)
    fitted = model.shapes_["months"]
    assert fitted.special[-9] > fitted.missing > fitted.special[-7]
    assert fitted.special[-1] == 0
    assert fitted.knots.min() >= 0


@SHAPES
def test_mostly_zeros_and_few_values_get_useful_knots(rng, shape):
    amount = np.where(rng.random(20_000) < 0.95, 0, rng.uniform(1, 100, 20_000))
    X = np.c_[amount, rng.choice([1, 2, 50], 20_000), np.ones(20_000), np.full(20_000, np.nan)]
    mean = (amount > 0) + 2 * (amount > 50) + (X[:, 1] == 2)
    model = AdditiveRegressor(shape=shape).fit(X, mean + rng.normal(0, 0.3, len(mean)))
    assert all((np.diff(fitted.knots) > 0).all() for fitted in model.shapes_.values())
    rows = [[0, 1, 1, 0], [20, 2, 7, 0], [80, 50, 1, np.nan]]
    assert_allclose(model.predict(rows), [0, 2, 3], atol=0.2)


@SHAPES
def test_values_that_differ_by_rounding_are_one(rng, shape):
    y = rng.integers(2, size=400)
    X = (1 - y * 1e-7).astype(np.float32)[:, None]
    assert_allclose(AdditiveRegressor(shape=shape).fit(X, y).predict([[0.9], [1.1]]), y.mean())


def test_a_category_of_very_many_levels_gets_its_groups_means(rng):
    level = np.repeat(np.arange(1100), 2)
    X, y = pd.DataFrame({"item": pd.Categorical(level)}), level % 3 + rng.normal(0, 0.1, 2200)
    fitted = AdditiveRegressor(shape="steps", C=np.inf).fit(X, y).predict(X)
    assert 3 <= len(set(fitted)) <= 6
    assert_allclose(fitted, pd.Series(y).groupby(fitted).transform("mean"), atol=1e-8)


def test_units_and_a_sentinel_do_not_matter():
    X, _, y = bends()
    chances = AdditiveClassifier().fit(X, y).predict_proba(X)
    moved = X * [1e-8, 1e8, 1, 1, 1] + [0, 0, 1e6, 0, 0]
    assert_allclose(AdditiveClassifier().fit(moved, y).predict_proba(moved), chances, atol=1e-4)
    spoiled = X.copy()
    spoiled[X[:, 0].argmax(), 0] = 1e300
    assert_allclose(AdditiveClassifier().fit(spoiled, y).predict_proba(X), chances, atol=0.02)


@SHAPES
@pytest.mark.parametrize("k", [None, 1])
def test_awkward_targets(rng, shape, k):
    X = rng.integers(4, size=(400, 2)).astype(float)
    model = AdditiveRegressor(k, shape=shape)
    assert_allclose(model.fit(X, np.full(400, 3.0)).predict(X), 3)
    assert_allclose(model.fit(X, X[:, 0] + 1e9).predict(X) - 1e9, X[:, 0], atol=0.01)
    counts = rng.poisson(3e6 * (1 + X[:, 0]))
    model.set_params(loss="poisson")
    assert_allclose(model.fit(X, counts).predict(X), 3e6 * (1 + X[:, 0]), rtol=1e-3)
    with pytest.raises(ValueError, match="zero"):
        model.fit(X, np.zeros(400))
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, X[:, 0] - 1)


@SHAPES
def test_weights_are_repeated_rows(rng, shape):
    X, y = zoo.table(400)
    counts, model = rng.integers(3, size=400), AdditiveClassifier(shape=shape)
    rows = np.repeat(np.arange(400), counts)
    repeated = clone(model).fit(X.iloc[rows], y[rows]).predict_proba(X)
    assert_allclose(model.fit(X, y, counts).predict_proba(X), repeated, atol=2e-3)


@pytest.mark.parametrize("loss", ["quadratic", "one_vs_each", zoo.SKEWED])
@pytest.mark.parametrize(("k", "classes"), [(None, 2), (2, 2), (2, 3)])
def test_every_loss_finds_the_signal(loss, k, classes):
    X, y = zoo.table(400, classes)
    model = AdditiveClassifier(k, loss=loss).fit(X, y)
    assert k is None or list(model.shapes_) == ["home", "income"]
    assert model.score(X, y) > 0.7


@SHAPES
def test_a_batch_is_the_separate_fits(rng, shape, tmp_path):
    X, y = zoo.table(600, classes=3)
    key = rng.integers(3, size=600)
    y = np.where(key == 0, y.clip(0, 1), y)
    model = AdditiveClassifier(k=2, shape=shape)
    bregman.save(bregman.fit_batch(model, X, y, by=key, n_jobs=2), tmp_path / "batch.json")
    chances = bregman.load(tmp_path / "batch.json").predict_proba(X, by=key)
    for own in (key == value for value in range(3)):
        alone = clone(model).fit(X[own], y[own])
        assert_allclose(chances[own][:, alone.classes_], alone.predict_proba(X[own]), atol=1e-9)


@SHAPES
@pytest.mark.parametrize("kind", [AdditiveClassifier, AdditiveRegressor])
def test_files_and_sql_agree_with_python(engine, kind, shape, tmp_path):
    X, y = zoo.table(500)
    model = kind(shape=shape, special={"age": [18, 19]}).fit(X, y)
    expected = zoo.output(model, X)
    bregman.save(model, tmp_path / "model.json")
    assert_array_equal(zoo.output(bregman.load(tmp_path / "model.json"), X), expected)
    assert_allclose(engine.score(model, X), expected.reshape(len(y), -1)[:, -1], atol=1e-9)


def test_new_rows_need_only_the_chosen_columns_and_may_hold_new_levels():
    X, y = zoo.table()
    model = AdditiveClassifier(k=2).fit(X, y)
    with pytest.warns(match="'home'"):
        parts = model.contributions(pd.DataFrame({"income": [4e4], "home": ["boat"]}))
    assert np.flatnonzero(parts).tolist() == [2]


def test_sparse_and_single_precision_input():
    X, _, y = bends(300)
    X = X.clip(0).astype(np.float32)
    expected = AdditiveClassifier().fit(X.astype(float), y).predict_proba(X)
    for given_X in (X, sparse.csr_array(X)):
        assert_allclose(AdditiveClassifier().fit(given_X, y).predict_proba(given_X), expected)
    with pytest.raises(ValueError, match="every cell"):
        AdditiveClassifier().fit(sparse.csr_array((300, 10**7)), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "round"}, "shape must be"),
        ({"special": [-9]}, "must be a dict"),
        ({"special": {"agee": [-9]}}, "'agee'"),
        ({"special": {"age": [np.nan]}}, "finite numbers"),
        ({"knots": {"home": [1, 2]}}, "category"),
        ({"knots": {"age": [30, 30]}}, "a curve two"),
        ({"monotonic_cst": {"home": 1}}, "no order"),
        ({"monotonic_cst": "auto"}, "two classes"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AdditiveClassifier(**options).fit(*zoo.table(60, classes=3))


def test_infinity_is_refused():
    X, _, y = bends(100)
    model = AdditiveClassifier().fit(X, y)
    X[3, 1] = np.inf
    for call in (model.predict, lambda rows: model.fit(rows, y)):
        with pytest.raises(ValueError, match=r"(?s)(?=.*infinity).*olumn 1"):
            call(X)


def test_curves_come_near_the_true_chances():
    X, score, y = bends(8000)
    chances = AdditiveClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(chances - expit(score)).mean() < 0.025


@SHAPES
def test_the_summary_and_the_plot_show_each_variable(shape):
    from matplotlib.figure import Figure

    X, y = zoo.table(600)
    model = AdditiveClassifier(k=2, shape=shape).fit(X, y)
    assert all(word in model.summary() for word in ("income", "with parents", "missing", "effect"))
    panels = plot.shapes(model, ["income", "home"], Figure().subplots(2))
    assert [panel.get_title() for panel in panels] == ["income", "home"]
    drawn = np.concatenate([line.get_ydata() for line in panels[0].get_lines()])
    assert np.isin([*model.shapes_["income"].values, model.shapes_["income"].missing], drawn).all()
    with pytest.raises(ValueError, match="in use"):
        plot.shapes(model, ["age"])


@pytest.mark.parametrize("shape", ["smooth", "steps"])
def test_the_unit_of_exposure_changes_only_the_intercept(shape):
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(600, 3)), rng.uniform(0.5, 1.5, 600)
    counts = rng.poisson(years * np.exp(2 + 0.5 * X[:, 0]) * rng.gamma(4, 0.25, 600))
    by_year, by_day = (
        AdditiveRegressor(loss="poisson", shape=shape).fit(X, counts / exposure, exposure)
        for exposure in (years, 365 * years)
    )
    assert_allclose(365 * by_day.predict(X), by_year.predict(X), rtol=1e-3)
    assert "exposure" in str(by_day.summary())
