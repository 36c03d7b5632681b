"""IsotonicRegression as a replacement for scikit-learn's, and on awkward inputs."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import isotonic
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bregman import IsotonicRegression, isotonic_regression


def sample(rows=200, trend=1.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows).round(1)
    return x, trend * x + rng.normal(size=rows), rng.choice([0, 0.5, 2], rows)


@pytest.mark.parametrize("out_of_bounds", ["clip", "nan"])
@pytest.mark.parametrize("bounds", [{}, {"y_min": -0.5}, {"y_min": 0, "y_max": 0.7}])
@pytest.mark.parametrize("increasing", [True, False, "auto"])
@pytest.mark.parametrize("trend", [1, -1])
def test_agrees_with_scikit_learn(trend, increasing, bounds, out_of_bounds):
    parameters = {"increasing": increasing, "out_of_bounds": out_of_bounds, **bounds}
    ours = IsotonicRegression(**parameters).fit(*sample(trend=trend))
    theirs = isotonic.IsotonicRegression(**parameters).fit(*sample(trend=trend))
    queries = np.linspace(-4, 4, 101)
    assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-12)
    assert_allclose(ours.transform(queries[:, None]), theirs.transform(queries), atol=1e-12)
    assert_allclose(ours.f_([[0.0, 0.55]]), theirs.f_([[0.0, 0.55]]), atol=1e-12)
    for name in ("X_thresholds_", "y_thresholds_", "X_min_", "X_max_", "increasing_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)


def test_has_every_public_name_of_scikit_learns():
    ours, theirs = IsotonicRegression().fit(*sample()), isotonic.IsotonicRegression().fit(*sample())
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_direction_follows_ranks_rather_than_an_outlier():
    y = np.r_[np.arange(30.0), -1e6]
    assert IsotonicRegression(increasing="auto").fit(np.arange(31), y).increasing_


def test_queries_beyond_the_range():
    model = IsotonicRegression().fit([1, 2, 3], [1, 3, 5])
    assert_array_equal(model.predict([-1e300, 1, 3, 1e300]), [1, 1, 5, 5])
    model.set_params(out_of_bounds="raise")
    assert_array_equal(model.predict([1, 3]), [1, 5])
    for query, side in ((0.9, "below"), (3.1, "above")):
        with pytest.raises(ValueError, match=side):
            model.predict([2, query])


def test_one_distinct_position_gives_a_constant():
    assert_allclose(IsotonicRegression().fit([2, 2], [0, 1]).predict([-5, 2, 5]), 0.5)


def test_works_in_a_pipeline_and_a_search():
    x, y, _ = sample()
    search = GridSearchCV(
        make_pipeline(StandardScaler(), IsotonicRegression()),
        {"isotonicregression__max_slope": [0.01, 1.2]},
        cv=KFold(3),
    )
    assert search.fit(x[:, None], y).best_params_ == {"isotonicregression__max_slope": 1.2}


def test_pandas_output():
    x, y, _ = sample()
    model = IsotonicRegression().set_output(transform="pandas").fit(pd.DataFrame({"x": x}), y)
    assert isinstance(model.transform(x), pd.DataFrame)
    assert isinstance(model.predict(x), np.ndarray)


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_any_kind_of_column(column):
    model = IsotonicRegression().fit(column([3, 1, 2]), column([True, True, False]))
    assert_allclose(model.predict(column([1, 2, 3])), [0.5, 0.5, 1])
    with pytest.raises(ValueError, match=r"\by\b"):
        model.fit(column([3, 1, 2]), column([1, None, 0]))


def test_weights_of_ties_add_up():
    assert_allclose(IsotonicRegression().fit_transform([1, 2, 2, 2], [1, 0, 0, 0]), 0.25)
    assert_allclose(isotonic_regression([1, 0, 0, 0], x=[1, 2, 2, 2]), 0.25)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 1, 0], [1, 2, 0]])
def test_ties_in_any_row_order(order):
    x, y, expected = np.array([[1, 1, 2], [0, 1, 1], [0.5, 0.5, 1]])[:, order]
    model = IsotonicRegression()
    assert_allclose(model.fit_transform(x, y), expected)
    assert_allclose(model.predict(x), expected)


def test_a_zero_weight_drops_the_row():
    fit = IsotonicRegression().fit_transform([1, 2, 3], [0, 9, 1], sample_weight=[1, 0, 1])
    assert_allclose(fit, [0, 0.5, 1])


@pytest.mark.parametrize("y_type", [np.int32, np.float32, np.float64])
@pytest.mark.parametrize("x_type", [np.int64, np.float32, np.float64])
def test_dtypes_follow_scikit_learn_and_inputs_stay_unchanged(x_type, y_type):
    x, y, weights = sample()
    arrays = [(10 * x).astype(x_type)[::-2], (10 * y).astype(y_type)[::2], weights[::2]]
    copies = [array.astype(np.float64) for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    fit = IsotonicRegression().fit(*arrays).predict(arrays[0])
    assert fit.dtype == isotonic.IsotonicRegression().fit(*arrays).predict(arrays[0]).dtype
    assert_array_equal(fit, IsotonicRegression().fit(*copies).predict(copies[0]).astype(fit.dtype))
    assert_array_equal(arrays, copies)
    assert isotonic_regression(arrays[1]).dtype == isotonic.isotonic_regression(arrays[1]).dtype


@pytest.mark.parametrize(
    "x",
    [
        np.arange(4) * 5e-324,
        np.arange(4) * 1e-20,
        1 + np.arange(4) * np.finfo(float).eps,
        1.7e9 + np.arange(4) * 1e-6,
        np.array([-1.7e308, -1e308, 1e308, 1.7e308]),
        np.array([0, 1e-300, 1, 1e300]),
    ],
)
def test_only_exact_ties_merge_at_any_scale(x):
    model = IsotonicRegression().fit(x, [0, 1, 2, 3])
    assert_allclose(model.predict(x), [0, 1, 2, 3])
    between = model.predict(x[:-1] / 2 + x[1:] / 2)
    assert ((between >= [0, 1, 2]) & (between <= [1, 2, 3])).all()


def test_signed_zeros_are_a_tie():
    assert_allclose(IsotonicRegression().fit_transform([-0.0, 0.0], [0, 1]), 0.5)


@pytest.mark.parametrize("max_slope", [np.inf, 1.0])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_values_that_are_not_finite_are_named(name, bad, max_slope):
    data = dict(zip(("X", "y", "sample_weight"), sample(), strict=True))
    data["sample_weight"][77] = 1
    data[name][77] = bad
    with pytest.raises(ValueError, match=rf"(?i)\b{name}\b"):
        IsotonicRegression(max_slope=max_slope).fit(**data)


def test_infeasible_limits_give_both_numbers():
    with pytest.raises(ValueError, match=r"min_slope.*\b6\b.*y_max - y_min.*\b5\b"):
        IsotonicRegression(min_slope=2, y_min=0, y_max=5).fit([0, 1, 3], [0, 1, 2])


def test_other_bad_input():
    with pytest.raises(ValueError, match="sample_weight"):
        IsotonicRegression().fit([0, 1], [0, 1], [1, -1])
    with pytest.raises(ValueError, match="1 feature"):
        IsotonicRegression().fit(np.ones((3, 2)), [0, 1, 2])
    with pytest.raises(ValueError, match="0 samples"):
        IsotonicRegression().fit([], [])
    with pytest.raises(ValueError, match="out_of_bounds"):
        IsotonicRegression(out_of_bounds="wrap").fit([0, 1], [0, 1])
    with pytest.raises(ValueError, match="NaN"):
        IsotonicRegression().fit([0, 1], [0, 1]).predict([np.nan])


DAYS = pd.Series(pd.date_range("2020", periods=3))


@pytest.mark.parametrize(
    "times",
    [DAYS, DAYS.dt.tz_localize("UTC"), DAYS.dt.date, DAYS - DAYS[0], DAYS.to_numpy("M8[D]")],
)
def test_times_are_refused_since_their_numbers_depend_on_their_unit(times):
    fitted = IsotonicRegression().fit([0, 1, 2], [0, 1, 2])
    for call in (lambda: IsotonicRegression().fit(times, [0, 1, 2]), lambda: fitted.predict(times)):
        with pytest.raises(ValueError, match="dates"):
            call()


def test_series_in_different_orders_are_refused():
    x, fitted = pd.Series([0.0, 1, 2]), IsotonicRegression().fit([0, 1], [0, 1])
    for call in (IsotonicRegression().fit, fitted.score):
        with pytest.raises(ValueError, match="index"):
            call(x, x[::-1])
