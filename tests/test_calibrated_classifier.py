"""Calibration around other classifiers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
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


def test_grouped_splits_keep_copies_of_a_row_together():
    X, y = classification(150, strength=0)
    X, y, groups = np.tile(X, (3, 1)), np.tile(y, 3), np.tile(np.arange(150), 3)
    memoriser = KNeighborsClassifier(1)
    leaky = CalibratedClassifier(memoriser, cv=KFold(3)).fit(X, y)
    grouped = CalibratedClassifier(memoriser, cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert grouped.predict_proba(X).max() < 0.7 < 0.95 < leaky.predict_proba(X).max()


@pytest.mark.parametrize("base", [GaussianNB(), RidgeClassifier(), LinearClassifier()])
@pytest.mark.parametrize("classes", [3, 4])
def test_a_fold_that_lacks_a_class_does_not_misalign_the_columns(classes, base):
    rng = np.random.default_rng(0)
    y = np.r_[rng.integers(classes, size=100), rng.integers(1, classes, size=200)]
    X, names = 4 * np.eye(classes)[y] + rng.normal(size=(300, classes)), np.array(list("abcd"))[y]
    rows = np.arange(300)  # the first fold trains without class "a"
    splits = [(rows[100:], rows[:100]), (rows[::2], rows[1::2])]
    model = CalibratedClassifier(base, cv=splits).fit(X, names)
    chances = model.predict_proba(4 * np.eye(classes))
    assert_allclose(chances.sum(axis=1), 1)
    assert (np.diag(chances) > 0.7).all()
    assert_array_equal(model.predict(4 * np.eye(classes)), list("abcd")[:classes])


def test_splits_need_not_cover_every_row():
    X, y = classification(200, strength=3)
    assert CalibratedClassifier(cv=TimeSeriesSplit(3)).fit(X, y).score(X, y) > 0.8


def test_a_precomputed_kernel_is_split_both_ways():
    X, y = classification()
    by_kernel = CalibratedClassifier(SVC(kernel="precomputed")).fit(X @ X.T, y)
    direct = CalibratedClassifier(SVC(kernel="linear")).fit(X, y)
    assert_allclose(by_kernel.predict_proba(X[:9] @ X.T), direct.predict_proba(X[:9]), atol=1e-2)


def test_weights_follow_metadata_routing():
    X, y = classification(300, strength=0)
    with config_context(enable_metadata_routing=True):
        base = make_pipeline(LinearClassifier().set_fit_request(sample_weight=True))
        model = CalibratedClassifier(base).fit(X, y, np.where(y == 1, 9, 1))
    assert model.estimator_.predict_proba(X)[:, 1].mean() > 0.8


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
        (SVC(decision_function_shape="ovo"), None, "each pair"),
        (KNeighborsClassifier(), np.ones(80), "takes no sample_weight"),
    ],
)
def test_unsuitable_classifiers_are_explained(base, weights, message):
    with pytest.raises(ValueError, match=message):
        CalibratedClassifier(base).fit(*classification(classes=4), weights)
