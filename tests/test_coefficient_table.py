"""coefficient_table, against statsmodels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

import bregman
from bregman import LinearClassifier, LinearRegressor, coefficient_table

sm = pytest.importorskip("statsmodels.api")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
WEAK = {"C": 1e10, "tol": 1e-10}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3)) * [1, 100, 0.01] + [0, 5000, 0]
Z = (X - X.mean(axis=0)) / X.std(axis=0) @ [0.8, -0.5, 0]
DESIGN = sm.add_constant(X)
EVENTS, COUNTS = 1 * (Z + RNG.logistic(size=400) > 0.5), RNG.poisson(np.exp(Z))
AMOUNTS, WEIGHTS = RNG.normal(Z, 1 + (Z > 0)), RNG.integers(1, 4, 400)
FAMILIES = {
    "logistic": (LinearClassifier(**WEAK), EVENTS, sm.families.Binomial()),
    "poisson": (LinearRegressor("poisson", **WEAK), COUNTS, sm.families.Poisson()),
    "squared": (LinearRegressor(**WEAK), AMOUNTS, sm.families.Gaussian()),
}


def table_of(model, X, y, weights=None, **options):
    return coefficient_table(model.fit(X, y, weights), X, y, weights, **options)


def assert_agrees(table, result, level=0.95):
    found = [table[name] for name in ("coef", "standard_error", "lower", "upper")]
    ends = np.asarray(result.conf_int(1 - level)).reshape(-1, 2).T
    expected = [np.ravel(result.params, "F"), np.ravel(result.bse, "F"), *ends]
    assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", FAMILIES)
def test_it_equals_a_generalised_linear_model(name, weights, form):
    model, y, family = FAMILIES[name]
    result = sm.GLM(y, DESIGN, family, freq_weights=weights).fit(use_t=name == "squared")
    assert_agrees(table_of(model, form(X), y, weights, level=0.9), result, 0.9)


@pytest.mark.parametrize("name", FAMILIES)
def test_robust_errors_are_the_sandwich(name):
    model, y, family = FAMILIES[name]
    assert_agrees(table_of(model, X, y, robust=True), sm.GLM(y, DESIGN, family).fit(cov_type="HC0"))


@pytest.mark.parametrize("robust", [False, True])
def test_a_weight_is_an_exposure(robust):
    exposure = np.linspace(0.1, 3, 400)
    reference = sm.GLM(COUNTS, DESIGN, sm.families.Poisson(), exposure=exposure)
    table = table_of(FAMILIES["poisson"][0], X, COUNTS / exposure, exposure, robust=robust)
    assert_agrees(table, reference.fit(cov_type="HC0" if robust else "nonrobust"))
    assert_allclose(table["rate_ratio_upper"], np.exp(table["upper"]))
    assert any("Poisson counts" in note for note in table.notes) != robust


def test_class_weights_add_no_rows():
    table = table_of(LinearClassifier(class_weight="balanced", **WEAK), X, EVENTS)
    weights = 1 / np.bincount(EVENTS)[EVENTS]
    reference = sm.GLM(EVENTS, DESIGN, sm.families.Binomial(), var_weights=weights)
    assert_agrees(table, reference.fit(cov_type="HC0"))


def test_many_classes_are_compared_with_the_first():
    y = np.array(list("abc"))[np.digitize(Z + np.random.default_rng(1).normal(size=400), [-1, 0.5])]
    table = table_of(LinearClassifier(**WEAK), X, y)
    assert table["class"].tolist() == [*"bbbb", *"cccc"]
    assert_agrees(table, sm.MNLogit(y, DESIGN).fit(disp=0))


def test_robust_errors_of_many_classes():
    y = np.digitize(AMOUNTS, [-1, 0.5])
    result = sm.MNLogit(y, DESIGN).fit(disp=0, cov_type="HC0")
    assert_agrees(table_of(LinearClassifier(**WEAK), X, y, robust=True), result)


def test_a_ridge_gives_the_posterior_of_its_prior():
    model = LinearClassifier(C=0.01, standardize=False)
    errors, p = table_of(model, X, EVENTS)["standard_error"], model.predict_proba(X).prod(axis=1)
    hessian = DESIGN.T @ (p[:, None] * DESIGN) + np.diag([0, 100, 100, 100])
    assert_allclose(errors, np.sqrt(np.linalg.inv(hessian).diagonal()), rtol=1e-6)


@pytest.mark.parametrize("levels", [3, 30])
def test_levels_are_compared_with_their_average(levels):
    codes = np.arange(400) ** 2 // 7 % levels
    frame = pd.DataFrame({"x": X[:, 0], "home": pd.Categorical(codes)})
    dummies = pd.get_dummies(frame["home"], dtype=float).to_numpy()
    shares, count = dummies.mean(axis=0), dummies.shape[1]
    contrasts = np.zeros((2 + count, 1 + count))
    contrasts[0, 1:], contrasts[1, 0], contrasts[2:, 1:] = shares, 1, np.eye(count) - shares
    expected = sm.OLS(AMOUNTS, np.c_[X[:, 0], dummies]).fit().t_test(contrasts)
    table = table_of(LinearRegressor(C=1e8), frame, AMOUNTS)
    assert_allclose([table["coef"], table["standard_error"]], [expected.effect, expected.sd], 1e-4)


def test_an_offset_column_keeps_its_error():
    moved = table_of(LinearClassifier(), np.add(X, [1.7e9, 0, 0]), EVENTS)["standard_error"]
    assert_allclose(moved[1:], table_of(LinearClassifier(), X, EVENTS)["standard_error"][1:], 1e-5)


def test_a_selected_model_lists_its_own_terms_and_says_what_is_ignored():
    frame, model = (
        pd.DataFrame(X, columns=["<a>", "b", "c"]),
        bregman.BestSubsetClassifier(2, C=1e8),
    )
    table = coefficient_table(model.fit(frame, EVENTS), frame[["b", "<a>"]], EVENTS)
    assert table["term"].tolist() == ["(intercept)", "<a>", "b"]
    assert_agrees(table, sm.Logit(EVENTS, DESIGN[:, :3]).fit(disp=0))
    assert_allclose(table["odds_ratio"], np.exp(table["coef"]))
    assert "ignore the selection" in repr(table)
    assert "&lt;a&gt;" in table._repr_html_()
    assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (3, 8)


def test_terms_without_an_interval():
    padded = np.c_[X[:, :2], np.ones(400)]
    table = table_of(LinearClassifier(monotonic_cst=[0, 1, 0], **WEAK), padded, EVENTS)
    assert np.isnan(table["standard_error"]).tolist() == [False, False, True, True]
    assert_allclose(table["standard_error"][:2], sm.Logit(EVENTS, DESIGN[:, :2]).fit().bse, 1e-4)
    twins = table_of(LinearRegressor(C=np.inf), X[:, [0, 0, 1]], AMOUNTS)["standard_error"]
    assert np.isinf(twins).tolist() == [False, True, True, False]


@pytest.mark.parametrize("loss", ["logistic", "quadratic"])
def test_intervals_cover_the_truth(loss):
    rng, covered = np.random.default_rng(0), []
    model = LinearClassifier(loss)
    link = model.fit(X, EVENTS).link_ if loss == "quadratic" else special.expit
    for _ in range(150):
        rows = rng.uniform(-1, 1, (300, 3))
        table = table_of(model, rows, rng.random(300) < link(rows @ [0.3, -0.2, 0]))
        covered.append(
            (table["lower"] <= [0, 0.3, -0.2, 0]) & (table["upper"] >= [0, 0.3, -0.2, 0])
        )
    assert 0.93 < np.mean(covered) < 0.97


def test_what_has_no_table_is_refused():
    model, by = LinearClassifier().fit(X, EVENTS), np.arange(400) % 2
    pooled = bregman.fit_batch(LinearClassifier(), X, EVENTS, by=by, pooling="partial")
    for arguments, message in [
        ((LinearClassifier(), X, EVENTS), "not fitted"),
        ((bregman.LearnedLinkClassifier().fit(X, EVENTS), X, EVENTS), "takes a linear"),
        ((pooled[0], X, EVENTS), "pooled"),
        ((LinearClassifier("quadratic").fit(X, WEIGHTS), X, WEIGHTS), "logistic loss"),
        ((model, X, EVENTS + 1), "labels beyond"),
        ((model, X, EVENTS[1:]), "inconsistent"),
        ((model, X * np.nan, EVENTS), "NaN"),
        ((model, X, EVENTS, -WEIGHTS), "negative"),
        ((model, X[:300], EVENTS[:300]), "fitted on 400 rows"),
        ((model, X, EVENTS, WEIGHTS), "weights"),
        ((model, pd.DataFrame(X)[::-1], pd.Series(EVENTS)), "index"),
    ]:
        with pytest.raises(ValueError, match=message):
            coefficient_table(*arguments)
    with pytest.raises(ValueError, match="level"):
        coefficient_table(model, X, EVENTS, level=95)


def test_a_rate_without_exposure_is_dropped():
    X, y, exposure = np.arange(6.0)[:, None], np.array([np.nan, 1, 0, 2, 5, 3]), np.r_[0, [1] * 5]
    found, expected = (
        coefficient_table(LinearRegressor("poisson").fit(*data), *data)["standard_error"]
        for data in ((X, y, exposure), (X[1:], y[1:]))
    )
    assert_allclose(found, expected)


def test_the_notes_say_whose_odds_they_are():
    X, y = [[0], [1], [2], [3]], ["bad", "good", "bad", "good"]
    table = coefficient_table(LinearClassifier().fit(X, y), X, y)
    assert "'good' is compared with 'bad'." in table.notes


@pytest.mark.parametrize("model", [LinearClassifier(), LinearRegressor()])
def test_another_target_is_refused(model):
    X, y = np.arange(5.0)[:, None], np.array([0, 1, 0, 1, 1])
    with pytest.raises(ValueError, match="y is not the one"):
        coefficient_table(model.fit(X, y), X, 1 - y)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *((model, y) for model, y, _ in FAMILIES.values()),
        (LinearClassifier(), EVENTS + (Z > 1)),
        (bregman.BestSubsetClassifier(2), EVENTS),
        (bregman.AdditiveClassifier(monotonic_cst={0: 1}), EVENTS),
    ],
)
def test_rows_in_another_order_or_unit_are_refused(model, y):
    expected = table_of(model, X, y)["standard_error"]
    through_a_file = coefficient_table(model, X.round(4), y)["standard_error"]
    assert_allclose(through_a_file, expected, rtol=0.01)
    for other_X, other_y in [(X, np.sort(y)), (X * [3, 1, 1], y)]:
        with pytest.raises(ValueError, match="Pass the training rows"):
            coefficient_table(model, other_X, other_y)


def test_a_scorecard_is_told_to_pass_its_model():
    card = bregman.Scorecard(bregman.AdditiveClassifier(shape="steps").fit(X, EVENTS))
    with pytest.raises(ValueError, match=r"not Scorecard\. Pass its model\.$"):
        coefficient_table(card, X, EVENTS)


@pytest.mark.parametrize("y", [np.full(400, 0.1), X @ [1, 2, 3] + 1e9])
def test_the_rows_of_an_exact_fit_are_accepted(y):
    assert table_of(LinearRegressor(C=np.inf), X, y)["standard_error"][0] < 1e-5
