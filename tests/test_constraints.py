"""`monotonic_cst`, `exclusive` and `C="auto"`, as the estimators take them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.base import clone, is_classifier

import bregman
from bregman import BestSubsetClassifier, BestSubsetRegressor, LinearClassifier, LinearRegressor
from zoo import table

FIXED_C = [LinearClassifier(), LinearRegressor("poisson")]
FIXED_C += [BestSubsetClassifier(3), BestSubsetRegressor(3)]
CROSS_VALIDATED = [bregman.BestSubsetClassifierCV(3, cv=2), bregman.BestSubsetRegressorCV(3, cv=2)]


def incomes(rows=300):
    """The chance rises with both forms of income, and falls with age."""
    rng = np.random.default_rng(0)
    log_income, age, noise = rng.normal(size=(3, rows))
    X = pd.DataFrame({"income": np.exp(log_income), "log_income": log_income, "age": age})
    score = log_income + 0.7 * X["income"] - age - 1
    return X.assign(noise=noise), 1 * (score + rng.logistic(size=rows) > 0)


@pytest.mark.parametrize("estimator", FIXED_C + CROSS_VALIDATED, ids=repr)
def test_a_sign_against_the_data_leaves_the_variable_out(estimator):
    X, y = incomes()
    signed = clone(estimator).set_params(monotonic_cst={"age": 1}).fit(X, y)
    without = clone(estimator).fit(X.drop(columns="age"), y)
    assert np.ravel(clone(estimator).fit(X, y).coef_)[2] < 0
    assert_allclose(np.ravel(signed.coef_), np.insert(without.coef_, 2, 0), atol=1e-3)


@pytest.mark.parametrize(
    "signs",
    [
        [-1, 0, 1, 0],
        np.array([-1.0, 0, 1, 0]),
        {"age": 1, "income": -1},
        {2: 1, 0: -1},
        pd.Series({"age": 1, "income": -1}),
        pd.Series([-1, 0, 1, 0]),
    ],
)
def test_every_form_of_signs_gives_bounded_least_squares(signs):
    X, y = incomes()
    bounds = [-np.inf, -np.inf, 0, -np.inf, -np.inf], [0, *[np.inf] * 4]
    expected = lsq_linear(X.assign(one=1.0).to_numpy(), y, bounds, method="bvls").x
    model = LinearRegressor(C=1e9, monotonic_cst=signs).fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], expected, atol=1e-5)


def test_a_sign_leaves_the_effect_of_a_missing_number_free():
    X, y = incomes()
    X.loc[(y == 0) & (X.index % 3 == 0), "log_income"] = np.nan
    model = LinearClassifier(monotonic_cst={"log_income": 1}).fit(X, y)
    assert dict(zip(model.coef_names_, model.coef_[0], strict=True))["log_income is missing"] < -1


@pytest.mark.parametrize(
    ("signs", "classes", "message"),
    [
        ({"age": 1}, 3, "needs two classes, but y has 3"),
        ({"home": 1}, 2, "'home'"),
        ({"Age": 1}, 2, "'Age'"),
        ({"age": 2}, 2, "not 2 for 'age'"),
        ({"age": "+"}, 2, "-1, 0 or 1"),
        ([1, 0], 2, "each of the 7 columns"),
        ("auto", 2, "must be a dict"),
    ],
)
@pytest.mark.parametrize("kind", [LinearClassifier, BestSubsetClassifier])
def test_bad_signs_are_named(kind, signs, classes, message):
    with pytest.raises(ValueError, match=f"monotonic_cst.*{message}"):
        kind(monotonic_cst=signs).fit(*table(classes=classes))


@pytest.mark.parametrize(
    "exclusive", [[["income", "log_income"]], ["income", "log_income"], {"pay": [0, 1]}]
)
@pytest.mark.parametrize("estimator", FIXED_C[2:] + CROSS_VALIDATED, ids=repr)
def test_exclusive_variables_are_never_both_selected(estimator, exclusive):
    X, y = incomes(1500)
    if not is_classifier(estimator):
        y = y + X["income"] / 3
    assert clone(estimator).fit(X, y).support_[:2].all()
    model = clone(estimator).set_params(exclusive=exclusive).fit(X, y)
    assert model.support_[:2].sum() == 1
    assert model.certificate_.status == "optimal"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"exclusive": [["age", "wealth"]]}, "exclusive names 'wealth'"),
        ({"exclusive": [[0, 1]], "include": [0, 1]}, "exclusive allows only one"),
        ({"exclusive": [[0, 1]], "groups": [[0, 1]]}, "one variable or group twice"),
    ],
)
def test_bad_exclusions_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        BestSubsetClassifier(3, **parameters).fit(*incomes())


@pytest.mark.parametrize("estimator", FIXED_C, ids=repr)
def test_an_automatic_C_is_reported_and_gives_the_fit_at_that_C(estimator):
    X, y = incomes()
    model = clone(estimator).set_params(C="auto").fit(X, y)
    fixed = clone(estimator).set_params(C=model.C_).fit(X, y)
    assert_allclose(model.coef_, fixed.coef_, atol=1e-3)
    assert "chosen by leave-one-out" in " ".join(model.summary().split())
    assert "leave-one-out" not in fixed.summary()
    if hasattr(model, "certificate_"):
        assert (model.certificate_.fixed, fixed.certificate_.fixed) == (("C",), ())


def test_each_segment_gets_its_own_automatic_C():
    X, y = incomes(600)
    by = np.arange(600) % 2
    y = y.where(by == 0, np.random.default_rng(1).permutation(y))
    batch = bregman.fit_batch(LinearClassifier(C="auto"), X, y, by=by)
    alone = [LinearClassifier(C="auto").fit(X[by == key], y[by == key]).C_ for key in (0, 1)]
    assert_array_equal([batch[0].C_, batch[1].C_], alone)
    assert alone[1] < alone[0]
