"""Awkward but ordinary inputs, on every estimator that takes a matrix."""

import pickle
import pickletools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import bregman
from references import LOSSES, classification

CLASSIFIERS = {
    "linear": bregman.LinearClassifier(),
    "quadratic_dual": bregman.LinearClassifier("quadratic", solver="dual"),
    "learned_link": bregman.LearnedLinkClassifier(),
    "bregmantron": bregman.BregmanTronClassifier(max_iter=30),
    "subset": bregman.BestSubsetClassifier(3),
    "subset_link": bregman.BestSubsetClassifier(3, loss=LOSSES["log_odds_link"]),
    "cutting_plane": bregman.BestSubsetClassifier(3, method="cutting_plane"),
    "heuristic": bregman.BestSubsetClassifier(3, method="heuristic"),
    "subset_cv": bregman.BestSubsetClassifierCV(3, cv=2),
    "additive": bregman.AdditiveClassifier(),
    "additive_steps": bregman.AdditiveClassifier(3, shape="steps"),
    "calibrated": bregman.CalibratedClassifier(cv=2),
}
MODELS = CLASSIFIERS | {
    "slisotron": bregman.SLIsotronRegressor(max_iter=30),
    "additive_regressor": bregman.AdditiveRegressor(3),
    "ridge": bregman.LinearRegressor(),
    "poisson": bregman.LinearRegressor("poisson"),
    "squared_subset": bregman.BestSubsetRegressor(3),
    "poisson_subset": bregman.BestSubsetRegressor(3, loss="poisson"),
    "regression_cv": bregman.BestSubsetRegressorCV(3, cv=2),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


@pytest.fixture(params=CLASSIFIERS)
def classifier(request):
    return clone(CLASSIFIERS[request.param])


@pytest.fixture(params=[2, 3])
def data(request):
    return classification(90, 5, request.param, strength=2)


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def fitted_output(model, X, y, weights=None):
    return output(clone(model).fit(X, y, weights), X)


def assert_probabilities(chances):
    assert ((chances > 0) & (chances < 1)).all()
    assert_allclose(chances.sum(axis=1), 1)


def test_one_column(model, data):
    X, y = data
    assert np.ptp(fitted_output(model, X[:, :1], y), axis=0).max() > 0


@pytest.mark.parametrize("value", [0, 0.1, 1.7e9 + 0.1])
def test_a_constant_column_changes_nothing(model, data, value):
    X, y = data
    model.fit(np.insert(X, 2, value, axis=1), y)
    assert_allclose(
        output(model, np.insert(X, 2, 5, axis=1)), fitted_output(model, X, y), atol=1e-4
    )


def test_a_column_that_is_constant_among_the_weighted_rows_changes_nothing(model, data):
    X, y = data
    weights = 1.0 * (np.arange(len(y)) % 9 != 8)
    padded = np.column_stack([X, np.where(weights > 0, 0.3, 1e3 * y)])
    assert_allclose(
        fitted_output(model, padded, y, weights), fitted_output(model, X, y, weights), atol=1e-4
    )


def test_only_constant_columns_give_the_base_rate(classifier, data):
    _, y = data
    chances = fitted_output(classifier, np.ones((len(y), 2)), y)
    assert_allclose(chances[0], np.bincount(y) / len(y), atol=0.05)


def test_duplicate_columns_give_the_same_answer_every_run(model, data):
    X, y = np.tile(data[0], 2), data[1]
    assert_array_equal(fitted_output(model, X, y), fitted_output(model, X, y))


@pytest.mark.parametrize(("scale", "offset"), [(np.geomspace(1e-8, 1e8, 5), 0), (1, 1.7e9)])
def test_units_do_not_matter(model, data, scale, offset):
    X, y = data
    assert_allclose(
        fitted_output(model, X * scale + offset, y), fitted_output(model, X, y), atol=1e-3
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_with_a_weak_ridge(classifier, classes):
    X, y = classification(60, 5, classes)
    X[:, 1] += 100 * y
    weak = {"C": 1e6, "Cs": [1e6]}
    classifier.set_params(**{name: weak[name] for name in classifier.get_params().keys() & weak})
    assert_probabilities(classifier.fit(X, y).predict_proba(X))
    assert classifier.score(X, y) > 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_a_class_with_one_row(classifier, classes):
    X, _ = classification(40, 5)
    y = np.r_[np.arange(39) % (classes - 1), classes - 1]
    with warnings.catch_warnings(record=True, action="always") as caught:
        classifier.fit(X, y)
    assert len(caught) <= 1
    assert len(classifier.classes_) == classes
    assert_probabilities(classifier.predict_proba(X))


def test_a_far_row_gets_finite_probabilities(classifier, data):
    X, y = data
    far = 1000 * X.std(axis=0) * np.vstack([np.eye(5), -np.eye(5), X[:20]])
    assert_probabilities(classifier.fit(X, y).predict_proba(far))


def test_one_class_is_refused(classifier, data):
    X, y = data
    with pytest.raises(ValueError, match="one class"):
        classifier.fit(X, 0 * y)
    with pytest.raises(ValueError, match="one class"):
        classifier.fit(X, y, sample_weight=y == 1)


def test_integer_weights_are_repeated_rows(model, data):
    X, y = data
    counts = np.random.default_rng(0).integers(4, size=len(y))
    repeats, half = np.arange(len(y)).repeat(counts), np.arange(len(y)) % 2 == 0
    weighted, repeated = model, clone(model)
    if "cv" in model.get_params():
        for one, side in ((weighted, half), (repeated, half[repeats])):
            sides = np.flatnonzero(side), np.flatnonzero(~side)
            one.set_params(cv=[sides, sides[::-1]])
    weighted.fit(X, y, counts)
    assert_allclose(output(weighted, X), output(repeated.fit(X[repeats], y[repeats]), X), atol=1e-3)


@pytest.mark.parametrize("name", ["linear", "learned_link", "bregmantron", "subset"])
def test_class_weights_multiply_sample_weights(name, data):
    X, y = data
    model, weights = CLASSIFIERS[name], np.linspace(1, 2, len(y))
    totals = np.bincount(y, weights)
    for class_weight, factors in (
        ({1: 4}, 1 + 3 * (y == 1)),
        ("balanced", totals.mean() / totals[y]),
    ):
        by_class = clone(model).set_params(class_weight=class_weight)
        assert_allclose(
            fitted_output(by_class, X, y, weights),
            fitted_output(model, X, y, weights * factors),
            atol=1e-6,
        )


def test_layout_and_precision_do_not_matter_and_inputs_stay_unchanged(model, data):
    X, y = data[0].astype(np.float32), data[1]
    expected = fitted_output(model, X.astype(np.float64), y)
    for given in (X.copy(), np.asfortranarray(X, float), X[::-1].repeat(2, axis=1)[::-1, ::2]):
        given.flags.writeable = False
        assert_allclose(fitted_output(model, given, y), expected, atol=1e-4)
        assert_array_equal(given, X)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_values_that_are_not_finite_are_named_and_the_last_fit_is_kept(model, name, bad):
    if name == "X" and np.isnan(bad) and get_tags(model).input_tags.allow_nan:
        bad = -np.inf
    X, y = classification()
    before = output(model.fit(X, y), X)
    given = {"X": X.copy(), "y": y.astype(float), "sample_weight": np.ones(len(y))}
    given[name].flat[17] = bad
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        model.fit(**given)
    assert_array_equal(output(model, X), before)


def test_a_negative_weight_is_named(model):
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(*classification(80), np.r_[np.ones(79), -1])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model, X, y: make_pipeline(StandardScaler(), model),
        lambda model, X, y: GridSearchCV(model, {}, scoring="roc_auc", cv=2, error_score="raise"),
        lambda model, X, y: CalibratedClassifierCV(model, cv=2),
        lambda model, X, y: CalibratedClassifierCV(FrozenEstimator(model.fit(X, y)), cv=2),
    ],
    ids=["pipeline", "search", "calibrated", "frozen"],
)
def test_wrappers_keep_the_ranking(classifier, wrap):
    X, y = classification(120, 4, strength=3)
    labels = np.array(["yes", "no"])[y]
    wrapped = wrap(classifier, X, labels).fit(X, labels)
    assert roc_auc_score(labels == "yes", wrapped.predict_proba(X)[:, 1]) > 0.85
    assert getattr(wrapped, "best_score_", 1) > 0.8


@pytest.mark.parametrize(
    "estimator", [*MODELS.values(), bregman.IsotonicRegression(), bregman.Calibrator()], ids=repr
)
def test_a_pickle_holds_only_arrays_and_python_values(estimator):
    X, y = classification()
    X = X if estimator in MODELS.values() else X[:, 0]
    model = clone(estimator).fit(X, y)
    pickled = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert not [text for text in texts if text.startswith(("bregman._core", "highspy", "pybind"))]
    assert_array_equal(output(pickle.loads(pickled), X), output(model, X))


def shares_of(weights):
    return weights / weights.sum()


@pytest.mark.parametrize("total", [1, 0.8, 1.003, 1e-200, 2])
def test_weights_with_a_small_total_are_shares(model, data, total):
    X, y = data
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    effective_rows = weights.sum() ** 2 / (weights @ weights)
    assert_allclose(
        fitted_output(model, X, y, total * shares_of(weights)),
        fitted_output(model, X, y, effective_rows * shares_of(weights)),
        atol=1e-4,
    )


def test_equal_shares_are_no_weights_and_small_counts_stay_counts():
    X, y = classification(2000, 3)
    model = bregman.LinearClassifier()
    assert_allclose(fitted_output(model, X, y, np.full(2000, 1 / 2000)), fitted_output(model, X, y))
    assert_allclose(
        fitted_output(model, X, y, np.full(2000, 0.06)),
        fitted_output(bregman.LinearClassifier(C=0.06), X, y),
        atol=1e-5,
    )


@pytest.mark.parametrize("by", [None, np.zeros(3000)])
def test_shares_may_add_up_to_one_in_each_class_or_to_a_hundred(by):
    X, y = classification(3000, 3)

    def coefficients(weights):
        model = bregman.LinearClassifier()
        if by is None:
            return model.fit(X, y, weights).coef_
        return bregman.fit_batch(model, X, y, by=by, sample_weight=weights)[0].coef_

    in_each_class = 1 / np.bincount(y)[y]
    assert_allclose(coefficients(in_each_class), coefficients(shares_of(in_each_class)))
    assert_allclose(coefficients(np.full(3000, 100 / 3000)), coefficients(None), atol=1e-6)


@pytest.mark.parametrize("shuffled", ["y", "sample_weight"])
def test_the_same_index_in_another_order_is_refused(model, shuffled):
    X, y = classification(60, 3)
    given = {"X": pd.DataFrame(X), "y": pd.Series(y), "sample_weight": pd.Series(np.ones(60))}
    model.fit(**given)
    given[shuffled] = given[shuffled][::-1]
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=f"X and {shuffled} have the same index"):
            method(**given)


def test_score_reads_labels_as_fit_does():
    X, y = classification(60, 3)
    labels = np.array(["good", "bad"])[y]
    model = bregman.LinearClassifier().fit(X, labels)
    assert model.score(X, [f"{label} " for label in labels]) == np.mean(model.predict(X) == labels)


def with_a_category(classes):
    X, y = classification(300, 2, classes, strength=2)
    home = np.array(["own", "rent", None])[np.digitize(X[:, 0], np.quantile(X[:, 0], [0.6, 0.85]))]
    return pd.DataFrame({"home": home, "x": X[:, 1]}), y


def linear_scores(model, X):
    """The scores of rows with a category and a number, from the public attributes."""
    terms = dict(zip(model.coef_names_, np.atleast_2d(model.coef_).T, strict=True))
    names = ["home is missing" if pd.isna(home) else f"home={home}" for home in X["home"]]
    effects = np.array([terms.get(name, 0 * terms["x"]) for name in names])
    return model.intercept_ + effects + np.outer(X["x"], terms["x"])


@pytest.mark.parametrize(
    "name", [name for name in MODELS if not name.startswith(("calibrated", "additive"))]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_an_unseen_category_has_the_average_effect(name, classes):
    X, y = with_a_category(classes)
    weights = np.linspace(0.5, 2, len(y))
    model = clone(MODELS[name]).fit(X, y, weights)
    seen, unseen = linear_scores(model, X), linear_scores(model, X.assign(home="boat"))
    assert np.ptp(seen - unseen) > 0.05
    assert_allclose(weights @ seen, weights @ unseen, atol=1e-8)


@pytest.mark.parametrize("name", ["additive", "additive_steps", "additive_regressor"])
def test_an_unseen_category_has_the_average_effect_in_an_additive_model(name):
    X, y = with_a_category(2)
    model = clone(MODELS[name]).fit(X, y | (X["home"] == "rent"))
    scores = getattr(model, "decision_function", model.predict)
    with pytest.warns(match="'home'"):
        unseen = scores(X.assign(home="boat"))
    assert np.ptp(scores(X) - unseen) > 0.05
    assert unseen.mean() == pytest.approx(scores(X).mean())


def test_centring_leaves_the_training_rows_as_they_were():
    X, y = with_a_category(3)
    dummies = pd.get_dummies(X, dummy_na=True, dtype=float).to_numpy()
    model = bregman.LinearClassifier(standardize=False)
    assert_allclose(fitted_output(model, X, y), fitted_output(model, dummies, y), atol=1e-6)


def test_a_level_that_only_other_segments_saw_has_the_average_effect():
    X, y = with_a_category(2)
    by = np.where(X["home"] == "rent", 0, np.arange(len(y)) % 2)
    batch, rows = bregman.fit_batch(bregman.LinearClassifier(), X, y, by=by), X[by == 1]
    with warnings.catch_warnings(action="ignore"):
        chances = batch.predict_proba(rows.assign(home="rent"), by=by[by == 1])
    log_odds = np.log(chances[:, 1] / chances[:, 0])
    assert log_odds.mean() == pytest.approx(batch[1].decision_function(rows).mean())


def test_an_error_of_the_core_names_the_column(model):
    X, y = with_a_category(2)
    X.loc[7, "x"] = np.inf if get_tags(model).input_tags.allow_nan else 1e200
    with pytest.raises(ValueError, match="'x'"):
        model.fit(X, y)


def test_weights_of_128_bits():
    X, y = classification()
    model, weights = bregman.LinearClassifier(), 1 + np.arange(len(y)) % 3
    wide = pl.Series(weights).cast(pl.Int128)
    assert_array_equal(fitted_output(model, X, y, wide), fitted_output(model, X, y, weights))


@pytest.mark.parametrize("table", [False, True])
def test_a_float32_column_that_is_constant_but_for_rounding(model, table):
    X, y = classification(200, 2)
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 200).astype(np.float32)
    total = shares[:, 0] + shares[:, 1] + shares[:, 2]

    def with_total(values):
        if table:
            return pd.DataFrame(X, columns=["a", "b"]).assign(total=values)
        return np.column_stack([X, values]).astype(np.float32)

    assert np.ptp(total) > 0
    model.fit(with_total(total), y)
    assert_allclose(output(model, with_total(0.999 * total)), output(model, with_total(total)))


def test_each_segments_shares_are_rescaled_as_in_a_fit_of_its_own():
    X, y = classification(200, 3)
    by, model = np.arange(200) % 2, bregman.LinearClassifier()
    batch = bregman.fit_batch(model, X, y, by=by, sample_weight=np.full(200, 1 / 100))
    assert_allclose(batch[0].coef_, model.fit(X[::2], y[::2]).coef_, atol=1e-6)
