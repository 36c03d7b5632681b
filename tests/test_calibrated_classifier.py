"""Calibration around other classifiers."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bregman import CalibratedClassifier, Calibrator, LinearClassifier
from references import classification

NAMES = np.array(list("abcd"))


@pytest.mark.parametrize("classes", [2, 4])
def test_repairs_an_overconfident_classifier(classes):
    X, y = classification(3000, 4, classes)
    X = np.tile(X, 5)  # naive Bayes counts each copy as new evidence
    raw, calibrated = (
        log_loss(y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:]))
        for model in (GaussianNB(), CalibratedClassifier(GaussianNB()))
    )
    assert calibrated < 0.8 * raw


def test_calibrates_out_of_fold_scores_and_keeps_the_ranking():
    X, y = classification(200)
    model = CalibratedClassifier(RidgeClassifier(), cv=KFold(4)).fit(X, y)
    held_out = cross_val_predict(RidgeClassifier(), X, y, cv=KFold(4), method="decision_function")
    scores = RidgeClassifier().fit(X, y).decision_function(X)
    chances = model.predict_proba(X)[:, 1]
    assert_allclose(chances, Calibrator("margin").fit(held_out, y).predict(scores))
    assert_array_equal(chances.argsort(), scores.argsort())


def test_a_frozen_classifier_is_not_refitted():
    X, y = classification(200)
    base = RidgeClassifier().fit(X[:50], y[:50])
    scores = base.decision_function(X[50:])
    model = CalibratedClassifier(FrozenEstimator(base), band=2).fit(X[50:], y[50:])
    expected = Calibrator("margin", band=2).fit(scores, y[50:]).predict(scores)
    assert_allclose(model.predict_proba(X[50:])[:, 1], expected)


def test_a_frozen_classifier_keeps_a_class_that_calibration_lacks():
    X, y = classification(300, classes=3, strength=3)
    frozen = FrozenEstimator(LinearClassifier().fit(X, y))
    model = CalibratedClassifier(frozen).fit(X[y != 1], y[y != 1])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert model.score(X[y != 1], y[y != 1]) > 0.8
    with pytest.raises(ValueError, match=r"\[3\]"):
        model.fit(X, y + 1)


@pytest.mark.parametrize("cv", [GroupKFold(3), 3, None])
def test_grouped_splits_keep_copies_of_a_row_together(cv):
    X, y = classification(150, strength=0)
    X, y, groups = np.tile(X, (3, 1)), np.tile(y, 3), np.tile(np.arange(150), 3)
    memoriser = KNeighborsClassifier(1)
    leaky = CalibratedClassifier(memoriser, cv=KFold(3)).fit(X, y)
    grouped = CalibratedClassifier(memoriser, cv=cv).fit(X, y, groups=groups)
    assert grouped.predict_proba(X).max() < 0.7 < 0.95 < leaky.predict_proba(X).max()
    with pytest.raises(ValueError, match="both sides"), warnings.catch_warnings(action="ignore"):
        leaky.fit(X, y, groups=groups)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fold_that_lacks_a_class_is_named(classes):
    X, y = classification(90, classes=classes)
    order = np.argsort(y)
    with pytest.raises(ValueError, match="no row of the class 'a'"):
        CalibratedClassifier(GaussianNB(), cv=[(order[70:], order[:70])]).fit(X, NAMES[y])


@pytest.mark.parametrize("band", ["auto", 3])
@pytest.mark.parametrize("base", [GaussianNB(), RidgeClassifier()])
def test_many_classes_are_calibrated_together_unless_a_band_is_given(base, band):
    X, y = classification(300, classes=3)
    method = "predict_proba" if hasattr(base, "predict_proba") else "decision_function"
    held_out = cross_val_predict(base, X, y, cv=KFold(3), method=method)
    scores = getattr(clone(base).fit(X, y), method)(X)
    if band == "auto":
        expected = Calibrator().fit(held_out, y).predict(scores)
    else:
        curves = [Calibrator(band=band).fit(held_out[:, c], y == c) for c in range(3)]
        expected = np.column_stack([curves[c].predict(scores[:, c]) for c in range(3)])
        expected /= expected.sum(axis=1, keepdims=True)
    model = CalibratedClassifier(base, cv=KFold(3), band=band).fit(X, NAMES[y])
    assert_allclose(model.predict_proba(X), expected)
    assert_array_equal(model.predict(X), NAMES[expected.argmax(axis=1)])


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    "wrap", [clone, make_pipeline, lambda svc: GridSearchCV(svc, {"C": [1]}, cv=2)]
)
def test_scores_for_pairs_of_classes_are_refused(wrap, classes):
    X, y = classification(classes=classes)
    base = wrap(SVC(decision_function_shape="ovo"))
    for given in (base, FrozenEstimator(clone(base).fit(X, y))):
        with pytest.raises(ValueError, match="ovo"):
            CalibratedClassifier(given).fit(X, y)


@pytest.mark.parametrize("shuffled", ["y", "sample_weight", "groups"])
def test_series_in_different_orders_are_refused(shuffled):
    X, y = classification()
    rows = pd.DataFrame({"y": y, "sample_weight": 1.0, "groups": range(len(y))})
    with pytest.raises(ValueError, match="index"):
        CalibratedClassifier().fit(
            pd.DataFrame(X), **dict(rows.items()) | {shuffled: rows[shuffled][::-1]}
        )


def test_folds_on_threads_leave_the_warning_filters_alone():
    X, y = classification(200, 2)
    table = pd.DataFrame({"a": X[:, 0], "b": ["rare", *["x", "y"] * 99, "x"]})
    with parallel_config("threading"):
        model = CalibratedClassifier(n_jobs=4).fit(table, y)
    assert not [rule for rule in warnings.filters if rule[1] and rule[1].match("Values not seen")]
    with pytest.warns(UserWarning, match="not seen"):
        model.predict(table.assign(b="new"))


def test_splits_need_not_cover_every_row():
    X, y = classification(200, strength=3)
    assert CalibratedClassifier(cv=TimeSeriesSplit(3)).fit(X, y).score(X, y) > 0.8


def test_a_precomputed_kernel_is_split_both_ways():
    X, y = classification()
    by_kernel = CalibratedClassifier(SVC(kernel="precomputed")).fit(X @ X.T, y)
    direct = CalibratedClassifier(SVC(kernel="linear")).fit(X, y)
    assert_allclose(by_kernel.predict_proba(X[:9] @ X.T), direct.predict_proba(X[:9]), atol=1e-2)


@pytest.mark.parametrize("wrap", [clone, make_pipeline])
@pytest.mark.parametrize("wanted", [True, False])
def test_weights_follow_metadata_routing(wanted, wrap):
    X, y = classification(300, strength=0)
    with config_context(enable_metadata_routing=True):
        base = wrap(LinearClassifier().set_fit_request(sample_weight=wanted))
        model = CalibratedClassifier(base).fit(X, y, np.where(y == 1, 9, 1))
    assert (model.estimator_.predict_proba(X)[:, 1].mean() > 0.8) == wanted
    assert model.predict_proba(X)[:, 1].mean() > 0.8


@pytest.mark.parametrize(
    "base",
    [
        make_pipeline(StandardScaler(), make_pipeline(LinearClassifier())),
        GridSearchCV(LinearClassifier(), {"C": [0.1, 1]}, cv=2),
    ],
)
def test_weights_reach_a_nested_classifier_and_the_calibrator(base):
    X, y = classification(300, strength=0)
    model = CalibratedClassifier(base).fit(X, y, np.where(y == 1, 9, 1))
    assert model.estimator_.predict_proba(X)[:, 1].mean() > 0.8
    assert model.predict_proba(X)[:, 1].mean() > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_tables_pass_through(frame):
    X, y = classification(100, 2)
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    model = CalibratedClassifier().fit(table, y)
    assert_array_equal(model.feature_names_in_, ["a", "b"])
    assert_allclose(model.predict_proba(table), CalibratedClassifier().fit(X, y).predict_proba(X))


@pytest.mark.process
def test_folds_in_parallel_give_the_same_model():
    X, y = classification(100, classes=3)
    alone, parallel = (CalibratedClassifier(n_jobs=jobs).fit(X, y) for jobs in (None, 2))
    assert_allclose(alone.predict_proba(X), parallel.predict_proba(X))


@pytest.mark.parametrize(
    ("base", "weights", "message"),
    [
        (LinearRegression(), None, "predict_proba or decision_function"),
        (KNeighborsClassifier(), np.ones(80), "takes no sample_weight"),
    ],
)
def test_unsuitable_classifiers_are_explained(base, weights, message):
    with pytest.raises(ValueError, match=message):
        CalibratedClassifier(base).fit(*classification(classes=4), weights)
