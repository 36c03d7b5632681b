"""Calibration of one score, pooled and by segment."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression

from bregman import Calibrator, fit_batch

CURVES = {
    "calibrated": lambda z: z,
    "overconfident": lambda z: 0.4 * z - 0.5,
    "stepped": lambda z: 1.5 * np.tanh(4 * (z - 1)) + 1.5 * np.tanh(4 * (z + 1.5)),
}


def sample(rows, curve="overconfident", seed=0):
    """Margins, labels and the true probabilities."""
    rng = np.random.default_rng(seed)
    margins = rng.normal(scale=2, size=rows)
    truth = expit(CURVES[curve](margins))
    return margins, (rng.random(rows) < truth).astype(int), truth


def excess_loss(truth, chances):
    return np.mean(
        truth * np.log(truth / chances) + (1 - truth) * np.log((1 - truth) / (1 - chances))
    )


@pytest.mark.parametrize(
    "scores_of",
    [
        expit,
        np.positive,
        np.negative,
        lambda z: 575 - 35 * z,
        lambda z: 1e-12 * z,
        lambda z: 1.7e9 + z,
    ],
    ids=["probability", "margin", "falling", "points", "tiny", "offset"],
)
@pytest.mark.parametrize("curve", CURVES)
def test_recovers_the_truth_from_any_kind_of_score(curve, scores_of):
    (margins, y, _), (new, _, truth) = sample(4000, curve), sample(4000, curve, seed=1)
    model = Calibrator().fit(scores_of(margins), y)
    assert excess_loss(truth, model.predict(scores_of(new))) < 0.006
    assert model.scores_ == ("probability" if scores_of is expit else "margin")
    assert model.increasing_ == (scores_of(1.0) > scores_of(0.0))


def test_beats_isotonic_regression_on_small_samples():
    ours = theirs = 0
    new, _, truth = sample(2000, seed=99)
    for seed in range(10):
        margins, y, _ = sample(200, seed=seed)
        ours += excess_loss(truth, Calibrator().fit(margins, y).predict(new))
        steps = IsotonicRegression(y_min=0.01, y_max=0.99, out_of_bounds="clip").fit(margins, y)
        theirs += excess_loss(truth, steps.predict(new))
    assert ours < 0.7 * theirs


def test_band_leads_from_platt_scaling_to_isotonic_regression():
    margins, y, truth = sample(5000, "stepped")
    models = [Calibrator(band=band).fit(margins, y) for band in (1, 2, np.inf, "auto")]
    platt, between, widest, automatic = (model.predict(margins) for model in models)
    steps = IsotonicRegression().fit_transform(margins, y)
    distances = [np.abs(chances - steps).mean() for chances in (platt, between, widest)]
    assert distances[0] > distances[1] > distances[2]
    assert distances[2] < 0.015
    assert excess_loss(truth, automatic) < 0.3 * excess_loss(truth, platt)
    assert models[1].band_ == pytest.approx(2)
    assert models[3].band_ > Calibrator().fit(*sample(5000, "calibrated")[:2]).band_


@pytest.mark.parametrize("band", [1.5, 4])
def test_slopes_stay_within_the_band_around_platts(band):
    margins, y, _ = sample(3000, "stepped")
    grid = np.linspace(-8, 8, 400)
    line, curve = (Calibrator(band=b).fit(margins, y).decision_function(grid) for b in (1, band))
    ratios = np.diff(curve) / np.diff(line)
    assert (ratios.min(), ratios.max()) == pytest.approx((1 / band, band), rel=1e-6)


@given(
    st.lists(st.tuples(st.integers(0, 20), st.booleans(), st.integers(1, 50)), min_size=1),
    st.sampled_from([0.05, 1.0]),
    st.sampled_from(["auto", 1, 3, np.inf]),
)
def test_any_sample_gives_a_strictly_monotone_curve_inside_the_unit_interval(rows, unit, band):
    scores, y, weights = np.array(rows).T
    model = Calibrator("auto" if unit < 1 else "margin", band=band).fit(unit * scores, y, weights)
    grid = unit * np.linspace(-4, 24, 57)
    rises = np.diff(model.decision_function(grid)) * (1 if model.increasing_ else -1)
    assert (rises > 0).all() if np.ptp(scores) and np.ptp(y) else (rises == 0).all()
    chances = model.predict(grid if model.scores_ == "probability" else np.r_[-1e308, grid, 1e308])
    assert ((chances > 0) & (chances < 1)).all()


def test_a_separable_sample_stays_inside_and_keeps_rising():
    model = Calibrator().fit([0.1, 0.2, 0.3, 0.4], [0, 0, 1, 1])
    chances = model.predict([0, 0.01, 0.1, 0.2, 0.3, 0.4, 0.9, 0.99])
    assert (np.diff([0, *chances, 1]) > 0).all()


def test_scores_of_exactly_zero_and_one():
    y = np.r_[np.arange(500) < 100, np.arange(500) < 400]
    model = Calibrator().fit(np.repeat([0.0, 1.0], 500), y)
    assert_allclose(model.predict([0, 1]), [0.2, 0.8], atol=0.01)


def test_probabilities_that_clearly_fall_get_a_falling_curve():
    margins, y, truth = sample(1000)
    model = Calibrator().fit(expit(-margins), y)
    assert not model.increasing_
    assert excess_loss(truth, model.predict(expit(-margins))) < 0.01


@pytest.mark.parametrize("increasing", [True, False])
def test_a_given_direction_overrules_the_data(increasing):
    margins, y, _ = sample(300)
    model = Calibrator(increasing=increasing).fit(margins, y)
    assert (np.sign(np.diff(model.predict([-1, 0, 1]))) == (1 if increasing else -1)).all()


@pytest.mark.parametrize(
    ("scores", "y", "pos_label", "expected"),
    [
        ([0.3] * 4, [0, 0, 0, 1], None, 2 / 6),
        ([1, 2, 3], [0, 0, 0], None, 1 / 5),
        ([1, 2, 3], [True] * 3, None, 4 / 5),
        ([1, 2, 3], [1.0] * 3, None, 4 / 5),
        ([1, 2, 3], ["bad"] * 3, "bad", 4 / 5),
        ([1, 2, 3], ["good"] * 3, "bad", 1 / 5),
    ],
)
def test_one_score_or_one_class_gives_the_smoothed_base_rate(scores, y, pos_label, expected):
    assert_allclose(Calibrator(pos_label=pos_label).fit(scores, y).predict([0, 0.3, 1]), expected)


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series])
@pytest.mark.parametrize("labels", [(-1, 1), (1, 2), (False, True), ("no", "yes"), (0.0, 1.0)])
def test_any_two_labels_in_any_container(labels, container):
    margins, y, _ = sample(100)
    scores, named = container(margins.tolist()), container([labels[label] for label in y])
    expected = Calibrator().fit(margins, y).predict(margins)
    model = Calibrator().fit(scores, named)
    assert model.pos_label_ == labels[1]
    assert_array_equal(model.predict(scores), expected)
    assert_allclose(
        Calibrator(pos_label=labels[0]).fit(scores, named).predict(scores), 1 - expected
    )


def test_weights_are_counts_and_row_order_does_not_matter():
    margins, y, _ = sample(400, "stepped")
    margins, counts = margins.round(1), np.random.default_rng(0).integers(4, size=len(y))
    weighted = Calibrator().fit(margins, y, counts)
    repeated = Calibrator().fit(margins.repeat(counts)[::-1], y.repeat(counts)[::-1])
    assert_allclose(weighted.predict(margins), repeated.predict(margins), atol=1e-9)


def test_weights_that_add_up_to_one_are_shares():
    margins, y, _ = sample(2000)
    shared = Calibrator().fit(margins, y, np.full(2000, 1 / 2000))
    assert_allclose(shared.predict(margins), Calibrator().fit(margins, y).predict(margins))


@pytest.mark.parametrize("scores", [[5, 50, 99], [0.4, 2.5], [-3.0]])
def test_a_calibrator_of_probabilities_refuses_other_scores(scores):
    margins, y, _ = sample(200)
    model = Calibrator().fit(expit(margins), y)
    with pytest.raises(ValueError, match=f"between 0 and 1.* to {max(scores):g}"):
        model.predict(scores)
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit_batch(model, expit(margins), y, by=[0] * 200).predict(scores, by=[0] * len(scores))
    assert (np.diff(model.predict([-0.05, 0, 0.5, 1, 1.05])) > 0).all()
    assert Calibrator("margin").fit(expit(margins), y).predict(scores).all()


@pytest.mark.parametrize("shuffled", ["y", "sample_weight", "segments"])
def test_series_in_different_orders_are_refused(shuffled):
    margins, y, _ = sample(50)
    data = pd.DataFrame({"scores": margins, "y": y, "sample_weight": 1.0, "segments": y})
    with pytest.raises(ValueError, match="index"):
        Calibrator().fit(**dict(data.items()) | {shuffled: data[shuffled][::-1]})


def test_single_precision_and_strided_input_stays_unchanged():
    margins, y, _ = sample(200)
    scores = margins.astype(np.float32)[::-2]
    scores.flags.writeable = False
    exact = scores.astype(np.float64)
    chances = Calibrator().fit(scores, y[::-2]).predict(scores)
    assert_array_equal(chances, Calibrator().fit(exact, y[::-2].copy()).predict(exact))
    assert_array_equal(scores, exact)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_margins_at_any_scale(scale):
    margins, y, _ = sample(200)
    model = Calibrator("margin")
    scaled = model.fit(scale * margins, y).predict(scale * margins)
    assert_allclose(scaled, model.fit(margins, y).predict(margins), atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({}, {"scores": [0, np.nan, 1]}, "scores"),
        ({}, {"scores": [0, np.inf, 1]}, "scores"),
        ({}, {"scores": np.ones((3, 2, 2))}, "scores"),
        ({}, {"scores": [], "y": []}, "y must"),
        ({}, {"y": [0, np.nan, 1]}, r"\by\b"),
        ({}, {"y": [0, np.inf, 1]}, r"\by\b"),
        ({}, {"y": [0, 1]}, "y has 2"),
        ({}, {"y": [0, 1, 2]}, "CalibratedClassifier"),
        ({}, {"y": [2, 2, 2]}, "pos_label"),
        ({}, {"y": ["a"] * 3}, "pos_label"),
        ({}, {"sample_weight": [1, -1, 1]}, "sample_weight"),
        ({}, {"sample_weight": [1, np.inf, 1]}, "sample_weight"),
        ({}, {"segments": [1, 2]}, "segments"),
        ({"pos_label": 5}, {}, "pos_label"),
        ({"scores": "probability"}, {}, "margin"),
        ({"scores": "logit"}, {}, "scores"),
        ({"band": 0.5}, {}, "band"),
        ({"increasing": "yes"}, {}, "increasing"),
    ],
)
def test_bad_input_is_named(parameters, data, message):
    with pytest.raises(ValueError, match=message):
        Calibrator(**parameters).fit(**{"scores": [1, 2, 3], "y": [0, 1, 1]} | data)


def segmented(spread, seed=0):
    """Sixty segments of a hundred rows, whose offsets have the given spread."""
    margins, _, pooled = sample(6000, seed=seed)
    segments = np.arange(6000) % 60
    truth = expit(logit(pooled) + spread * np.random.default_rng(7).normal(size=60)[segments])
    return margins, np.random.default_rng(seed + 50).random(6000) < truth, segments, truth


@pytest.mark.parametrize(("spread", "share", "allowance"), [(0.8, 0.3, 0), (0, 1, 0.001)])
def test_segments_are_shrunk_by_as_much_as_the_data_ask(spread, share, allowance):
    (margins, y, segments, _), (new, _, _, truth) = segmented(spread), segmented(spread, seed=1)
    model = Calibrator().fit(margins, y, segments=segments)
    pooled = excess_loss(truth, model.predict(new))
    assert excess_loss(truth, model.predict(new, segments)) < share * pooled + allowance


def test_unknown_segments_get_the_pooled_curve():
    margins, y, segments, _ = segmented(0.8)
    model = Calibrator().fit(margins, y, segments=[f"store {s}" for s in segments])
    pooled = Calibrator().fit(margins, y).decision_function([0.5])[0]
    own = model.segments_.index("store 7")
    assert_allclose(
        model.decision_function([0.5, 0.5], ["new", "store 7"]),
        [pooled, model.segment_offsets_[own] + model.segment_slopes_[own] * pooled],
    )
    with pytest.raises(ValueError, match="fitted without"):
        model.fit(margins, y).predict([0.5], ["store 7"])
    assert not hasattr(model, "segments_")


def test_segments_match_by_name_and_by_meaning():
    margins, y, segments, _ = segmented(0.8)
    keys = pd.DataFrame({"store": segments // 8, "aisle": segments % 8})
    model, scores = Calibrator().fit(margins, y, segments=keys), pd.Series(margins)
    expected = model.predict(margins, keys)
    assert np.abs(expected - model.predict(margins)).mean() > 0.05
    for retyped in (keys[["aisle", "store"]], keys.astype(str), keys.astype(float)):
        assert_array_equal(model.predict(scores, retyped), expected)
    with pytest.warns(UserWarning, match="No segment"):
        assert_array_equal(model.predict(margins, keys + 100), model.predict(margins))
    with pytest.raises(ValueError, match="index"):
        model.predict(scores, keys[::-1])


def test_every_segment_keeps_the_ranking_however_odd():
    margins, y, segments, _ = segmented(0.8)
    y[segments == 0], y[segments == 1], segments[2] = True, margins[segments == 1] < 0, 60
    model = Calibrator().fit(margins, y, segments=segments)
    for segment in (0, 1, 60):
        chances = model.predict(np.linspace(-5, 5, 20), np.full(20, segment))
        assert (np.diff([0, *chances, 1]) > 0).all()


def test_segment_weights_are_counts():
    margins, y, segments, _ = segmented(0.8)
    counts = np.random.default_rng(0).integers(3, size=len(y))
    weighted = Calibrator().fit(margins, y, counts, segments)
    repeated = Calibrator().fit(
        *(a.repeat(counts) for a in (margins, y)), None, segments.repeat(counts)
    )
    assert_allclose(weighted.segment_offsets_, repeated.segment_offsets_, atol=1e-6)
    assert_allclose(weighted.segment_slopes_, repeated.segment_slopes_, atol=1e-6)
