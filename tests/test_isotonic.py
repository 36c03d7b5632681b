"""Slope-bounded isotonic regression, against general solvers and by its properties."""

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import bregman
import references
from bregman import IsotonicRegression, isotonic_regression

SHAPES = {
    "noisy": lambda i, rng: i / len(i) + rng.normal(size=len(i)),
    "sorted": lambda i, rng: i,
    "nearly_sorted": lambda i, rng: i + rng.normal(size=len(i)),
    "reversed": lambda i, rng: -i,
    "constant": lambda i, rng: 0 * i,
    "zigzag": lambda i, rng: i * (-1) ** i,
    "binary": lambda i, rng: 1.0 * (rng.random(len(i)) < i / len(i)),
    "late_drop": lambda i, rng: np.where(i == i[-1], -(len(i) ** 2), i),
    "sawtooth": lambda i, rng: i % 97 + i / 50,
}


@st.composite
def problems(draw):
    """Sorted positions with ties, targets and weights, and feasible limits."""
    rows = draw(
        st.lists(
            st.tuples(st.integers(0, 40), st.integers(-50, 50), st.sampled_from([0.1, 1, 1, 7])),
            min_size=1,
            max_size=40,
        )
    )
    x, y, weights = np.array(sorted(rows), dtype=float).T / [[4], [10], [1]]
    min_slope = draw(st.sampled_from([0, 0, 0.1, 0.5]))
    y_min = draw(st.sampled_from([-np.inf, -3, 0]))
    room = min_slope * np.ptp(x) + draw(st.sampled_from([np.inf, 3, 0.01]))
    limits = {
        "min_slope": min_slope,
        "max_slope": min_slope + draw(st.sampled_from([np.inf, 2, 0.2, 0])),
        "y_min": y_min,
        "y_max": max(y_min, -4) + room,
    }
    return y, {"x": x, "sample_weight": weights, **limits}


def limits_of(arguments):
    return {name: arguments[name] for name in ("min_slope", "max_slope", "y_min", "y_max")}


@given(problems())
def test_agrees_with_a_general_solver(problem):
    y, arguments = problem
    x, weights, limits = arguments["x"], arguments["sample_weight"], limits_of(arguments).values()
    fit, expected = isotonic_regression(y, **arguments), references.isotonic(x, y, weights, *limits)
    A, b = references.slope_constraints(x, *limits)
    assert (A @ fit <= b + 1e-12).all()
    assert weights @ (fit - y) ** 2 <= weights @ (expected - y) ** 2 + 1e-7
    assert_allclose(fit, expected, atol=1e-4)


@given(problems())
def test_is_a_projection(problem):
    y, arguments = problem
    other = y[::-1] + np.cos(np.arange(len(y)))
    fit, other_fit = isotonic_regression(y, **arguments), isotonic_regression(other, **arguments)
    assert_allclose(isotonic_regression(fit, **arguments), fit, atol=1e-12)
    assert arguments["sample_weight"] @ ((y - fit) * (other_fit - fit)) <= 1e-10


@given(problems())
def test_falling_fit_mirrors_the_rising_one(problem):
    y, arguments = problem
    mirrored = arguments | {"y_min": -arguments["y_max"], "y_max": -arguments["y_min"]}
    falling = isotonic_regression(-y, increasing=False, **mirrored)
    assert_allclose(-falling, isotonic_regression(y, **arguments), atol=1e-12)


@given(problems(), st.booleans())
def test_estimator_agrees_with_the_function_in_any_row_order(problem, increasing):
    y, arguments = problem
    x, weights = arguments["x"], arguments["sample_weight"]
    order = np.random.default_rng(0).permutation(len(y))
    model = IsotonicRegression(increasing=increasing, **limits_of(arguments))
    model.fit(x[order], y[order], weights[order])
    expected = isotonic_regression(y, increasing=increasing, **arguments)
    assert_allclose(model.predict(x), expected, atol=1e-11)


@given(problems())
def test_integer_weights_are_repeats(problem):
    y, arguments = problem
    counts = np.ceil(arguments["sample_weight"]).astype(int)
    weighted = isotonic_regression(y, **arguments | {"sample_weight": counts})
    repeated = isotonic_regression(
        y.repeat(counts), x=arguments["x"].repeat(counts), **limits_of(arguments)
    )
    assert_allclose(weighted.repeat(counts), repeated, atol=1e-11)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_agrees_with_scipy_at_every_size(shape, weighted):
    rng = np.random.default_rng(0)
    for rows in (1, 2, 3, 31, 256, 1023, 1025, 4097, 50_000):
        y = SHAPES[shape](np.arange(float(rows)), rng)
        weights = rng.uniform(0.1, 10, rows) if weighted else None
        expected = optimize.isotonic_regression(y, weights=weights).x
        for max_slope in (np.inf, 10 * np.ptp(y) + 1):
            fit = isotonic_regression(y, sample_weight=weights, max_slope=max_slope)
            assert_allclose(fit, expected, rtol=1e-9, atol=1e-9 * np.abs(y).max())


@pytest.mark.parametrize("max_slope", [1e-4, 0.02, 3.0])
@pytest.mark.parametrize("decades", [0, 8])
@pytest.mark.parametrize("shape", SHAPES)
def test_long_fits_meet_the_optimality_conditions(shape, decades, max_slope):
    """A rise's multiplier is the residual so far, and is zero unless that rise is at a limit."""
    rng = np.random.default_rng(1)
    y, gaps = SHAPES[shape](np.arange(20_000.0), rng), rng.uniform(0.1, 2, 20_000)
    weights, min_slope = 10 ** rng.uniform(0, decades, len(y)), max_slope / 10
    fit = isotonic_regression(
        y, x=gaps.cumsum(), sample_weight=weights, min_slope=min_slope, max_slope=max_slope
    )
    rises, multipliers = np.diff(fit), np.cumsum(weights * (fit - y))
    rounding = 1e-11 * max(np.abs(fit).max(), 1)
    slack = 1e-12 * weights @ (np.abs(y) + np.abs(fit) + 1)
    above_least, below_most = rises - min_slope * gaps[1:], max_slope * gaps[1:] - rises
    assert min(above_least.min(), below_most.min()) >= -rounding
    assert abs(multipliers[-1]) <= slack
    assert (above_least[multipliers[:-1] < -slack] <= rounding).all()
    assert (below_most[multipliers[:-1] > slack] <= rounding).all()


def test_value_bounds_are_not_a_clip_when_slopes_are_bounded():
    assert_allclose(isotonic_regression([0, 0, 9], max_slope=1), [2, 3, 4])
    assert_allclose(isotonic_regression([0, 0, 9], max_slope=1, y_max=1), [0, 0, 1], atol=1e-12)


def test_equal_slope_bounds_give_a_line():
    x, y = np.array([0, 1, 3, 7.0]), np.array([5, -1, 2, 4.0])
    assert_allclose(
        isotonic_regression(y, x=x, min_slope=2, max_slope=2), 2 * x + np.mean(y - 2 * x)
    )


def test_a_zero_weight_gets_the_interpolated_value():
    fit = isotonic_regression([7, 0, 9, 3, -5], x=[0, 1, 2, 4, 5], sample_weight=[0, 1, 0, 1, 0])
    assert_allclose(fit, [0, 0, 1, 3, 3])


def test_no_rows_give_no_values():
    assert_array_equal(isotonic_regression([]), [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [0, 2, 1]}, "sorted"),
        ({"x": [0, 1]}, "x has 2"),
        ({"x": [0, 1, np.inf]}, r"\bx\b"),
        ({"y": [0, np.nan, 1]}, r"\by\b"),
        ({"y": [[0, 1], [2, 3]]}, "1d array"),
        ({"y": ["a", "b"]}, "only numbers"),
        ({"y": [1j, 2]}, "Complex"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight"),
        ({"sample_weight": [1, np.nan, 1]}, "sample_weight"),
        ({"sample_weight": [0, 0, 0]}, "weight"),
        ({"min_slope": -1}, "min_slope"),
        ({"max_slope": np.nan}, "max_slope"),
        ({"min_slope": 2, "max_slope": 1}, "min_slope <= max_slope"),
        ({"y_min": 2, "y_max": 1}, "y_min"),
        ({"increasing": "auto"}, "increasing"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        isotonic_regression(**{"y": [1, 3, 2]} | arguments)


@pytest.mark.parametrize("max_slope", [np.inf, 6e149])
def test_the_limit_on_y_applies_before_the_least_rise_is_subtracted(max_slope):
    slopes = {"min_slope": 5e149, "max_slope": max_slope}
    assert_allclose(isotonic_regression([0, -9e149], **slopes), [-7e149, -2e149])
    with pytest.raises(ValueError, match="beyond 1e150"):
        isotonic_regression([0, 1.2e150], **slopes)


def long_sample(kind, seed, rows=3000):
    """Sorted positions, targets and weights, for the paths that only long inputs take."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=rows))
    y, weights = np.tanh(x) + rng.normal(size=rows), None
    if kind == "labels":
        y = 1.0 * (rng.logistic(size=rows) < 8 * x - 4)
    elif kind == "ties":
        x = x.round(2)
    elif kind == "skewed":
        x, y = np.exp(3 * x), y + rng.standard_cauchy(rows)
    elif kind == "weighted":
        weights = rng.lognormal(0, 3, rows)
    elif kind == "offset":
        y += 1e6
    elif kind == "exact":
        y = x.clip(-1, 1)
    return x, y, weights


LONG_KINDS = ["noisy", "labels", "ties", "skewed", "weighted", "offset", "exact"]


@pytest.mark.parametrize("kind", LONG_KINDS)
@pytest.mark.parametrize("slopes", [(0, 0.3), (0, 5), (0.01, 1)])
@pytest.mark.parametrize("limits", [(-np.inf, np.inf), (0, 1)])
def test_a_long_fit_is_feasible_and_meets_the_optimality_conditions(limits, slopes, kind):
    """A step's multiplier is the sum of the residuals before it, plus the first value's."""
    x, y, weights = long_sample(kind, 0)
    (least, most), (low, high) = np.divide(slopes, max(1, np.ptp(x) / 10)), limits
    fit = isotonic_regression(
        y, x=x, sample_weight=weights, min_slope=least, max_slope=most, y_min=low, y_max=high
    )
    weights, slack = np.ones(len(y)) if weights is None else weights, 1e-13 * np.abs(y).max()
    above_least = np.r_[fit[0] - low, np.diff(fit) - least * np.diff(x), high - fit[-1]]
    below_most = np.r_[np.inf, most * np.diff(x) - np.diff(fit), np.inf]
    assert min(above_least.min(), below_most.min()) >= -slack
    sums = np.r_[0, np.cumsum(weights * (fit - y))]
    could_shrink, could_grow = sums[above_least > slack], sums[below_most > slack]
    assert could_grow.max() <= could_shrink.min(initial=np.inf) + slack * weights.sum()


@pytest.mark.parametrize("kind", LONG_KINDS)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rows", [1100, 30_000])
def test_the_estimator_on_many_unsorted_rows_is_scipys_fit(rows, sign, kind):
    x, y, weights = long_sample(kind, 1, rows)
    counted = np.ones(rows) if weights is None else weights * (np.arange(rows) % 7 > 0)
    at, group = np.unique(x[counted > 0], return_inverse=True)
    totals, sums = (np.bincount(group, part[counted > 0]) for part in (counted, counted * y))
    expected = scipy.optimize.isotonic_regression(sums / totals, weights=totals).x
    order = np.random.default_rng(0).permutation(rows)
    model = bregman.IsotonicRegression(increasing=sign > 0)
    model.fit(x[order], sign * y[order], None if weights is None else counted[order])
    assert_allclose(sign * model.predict(x), np.interp(x, at, expected), rtol=1e-11, atol=1e-11)
