"""A bad parameter gives a ValueError that names it."""

import numpy as np
import pytest

import bregman
from references import classification

BAD_VALUES = {
    "C": [0, -1, np.nan, -np.inf, 1e40, "1", None],
    "Cs": [[], [0], [np.nan], 0, "many", None, [[1, 2], [3, 4]]],
    "band": [0.5, "wide", None],
    "class_weight": ["heavy", {0: -1}, {"none": 2}, [1, 2]],
    "exclusive": [[[5]], [["a", "b"]], [[0, 0]]],
    "gap": [-0.1, 1, None],
    "increasing": ["up", None],
    "k": [-1, 1.5, True, None],
    "learning_rate": [0, -1, "fast", None],
    "loss": ["hinge", None, [bregman.Link.sigmoid()] * 3],
    "max_iter": [0, 1.5, None],
    "max_k": [0, 1.5],
    "max_nodes": [-1, 0.5],
    "max_slope": [-1, np.nan, "steep", []],
    "method": ["greedy", None],
    "min_slope": [-1, np.nan, "flat", [], None],
    "monotonic_cst": [1, [2], {"a": 1}, [1, 1]],
    "n_best": [0, 1.5],
    "n_jobs": [0, 1.5, "all"],
    "one_standard_error": ["yes"],
    "out_of_bounds": ["wrap"],
    "refit": ["yes"],
    "scores": ["logit"],
    "scoring": ["nonsense", ["accuracy", "roc_auc"], 3],
    "solver": ["saga", None],
    "stability": [0.1, (0.1,), (-1, 0), (0, 2), ("a", "b"), (0, [1, 2])],
    "standardize": ["yes", None],
    "target": ["next"],
    "time_limit": [-1, np.nan, "1"],
    "tol": [-1, np.nan, None],
    "y_max": [np.nan, "1"],
    "y_min": [np.nan, np.inf],
}
ESTIMATORS = [
    bregman.AdditiveClassifier,
    bregman.AdditiveRegressor,
    bregman.BestSubsetClassifier,
    bregman.BestSubsetClassifierCV,
    bregman.BestSubsetRegressor,
    bregman.BestSubsetRegressorCV,
    bregman.BregmanTronClassifier,
    bregman.CalibratedClassifier,
    bregman.Calibrator,
    bregman.IsotonicRegression,
    bregman.LearnedLinkClassifier,
    bregman.LinearClassifier,
    bregman.LinearRegressor,
    bregman.SLIsotronRegressor,
]


@pytest.mark.parametrize(
    ("estimator", "name"),
    [(e, name) for e in ESTIMATORS for name in e().get_params() if name in BAD_VALUES],
)
def test_bad_values_are_named(estimator, name):
    X, y = classification(30, 1)
    for value in BAD_VALUES[name]:
        if value is None and estimator().get_params()[name] is None:
            continue
        with pytest.raises(ValueError, match=rf"\b{name}\b"):
            estimator(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"min_slope": [0.1, 2]}, "min_slope <= max_slope"),
        ({"target": "previous", "min_slope": 0}, "positive min_slope"),
        ({"learning_rate": "theorem"}, "nearly linear"),
        ({"learning_rate": 1e300}, "learning_rate is too large"),
    ],
)
def test_bregmantron_explains_parameters_that_conflict(parameters, message):
    with pytest.raises(ValueError, match=message):
        bregman.BregmanTronClassifier(**parameters).fit(*classification())


def test_numpy_scalars_are_good_parameters():
    model = bregman.BestSubsetClassifier(
        np.int32(2), C=np.float32(1), method=np.str_("heuristic"), refit=np.True_, n_jobs=np.int8(1)
    )
    assert model.fit(*classification()).support_.sum() == 2
