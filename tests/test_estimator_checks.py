"""scikit-learn's own checks of the estimator protocol."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

import bregman

ESTIMATORS = [
    bregman.LinearClassifier(),
    bregman.LinearRegressor(),
    bregman.LinearRegressor("poisson"),
    bregman.LearnedLinkClassifier(),
    bregman.BregmanTronClassifier(),
    bregman.SLIsotronRegressor(),
    bregman.BestSubsetClassifier(k=2),
    bregman.BestSubsetClassifierCV(max_k=2, Cs=[1.0], cv=3),
    bregman.BestSubsetRegressor(k=2),
    bregman.BestSubsetRegressor(k=2, loss="poisson"),
    bregman.BestSubsetRegressorCV(max_k=2, Cs=[1.0], cv=3),
    bregman.AdditiveClassifier(),
    bregman.AdditiveClassifier(k=2, shape="steps"),
    bregman.AdditiveRegressor(),
    bregman.CalibratedClassifier(cv=3),
    bregman.IsotonicRegression(),
    bregman.Calibrator(),
]


@parametrize_with_checks(ESTIMATORS)
def test_estimator_passes(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "parameter"),
    [
        (bregman.IsotonicRegression(max_slope=0.5), "max_slope=0.5"),
        (bregman.Calibrator(band=2), "band=2"),
    ],
)
def test_protocol_of_the_one_variable_estimators(estimator, parameter):
    """scikit-learn's checks skip an estimator that takes no matrix."""
    x, y = np.arange(8.0), np.array([0, 0, 1, 0, 1, 0, 1, 1])
    model = clone(estimator)
    assert repr(model) == f"{type(model).__name__}({parameter})"
    assert vars(model) == model.get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(NotFittedError):
        model.predict(x)

    assert model.fit(x, y) is model
    check_is_fitted(model)
    assert model.get_params() == estimator.get_params()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))
    assert vars(clone(model)) == vars(estimator)
    assert_array_equal(model.fit(x + 3, y).predict(x), clone(model).fit(x + 3, y).predict(x))
