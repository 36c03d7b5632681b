"""Calibration of a matrix of scores."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, rel_entr, softmax

import bregman
from bregman import Calibrator

DISTORTIONS = {
    "none": lambda z: z,
    "overconfident": lambda z: 5 * z,
    "biased": lambda z: 2 * z + np.linspace(-2, 2, z.shape[1]),
    "leaking": lambda z: z + 0.5 * np.roll(z, 1, axis=1),
    "heavy_tails": lambda z: np.sinh((z - z.max(axis=1, keepdims=True)) / 2),
}


def sample(rows, classes=4, distortion="biased", seed=0):
    """Logits, labels and the true probabilities."""
    rng = np.random.default_rng(seed)
    true = rng.normal(scale=2, size=(rows, classes))
    y = (true + rng.gumbel(size=true.shape)).argmax(axis=1)
    return DISTORTIONS[distortion](true), y, softmax(true, axis=1)


def excess_loss(truth, chances):
    return rel_entr(truth, chances).sum(axis=1).mean()


def temperature_scaled(logits, y, new):
    def loss(log_slope):
        return -log_softmax(np.exp(log_slope) * logits, axis=1)[np.arange(len(y)), y].sum()

    return softmax(np.exp(minimize_scalar(loss, bounds=(-6, 3)).x) * new, axis=1)


@pytest.mark.parametrize("kind", ["margin", "probability"])
@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_recovers_the_truth(distortion, kind):
    (logits, y, _), (new, _, truth) = (sample(3000, 4, distortion, seed) for seed in (0, 1))
    given = (lambda z: softmax(z, axis=1)) if kind == "probability" else np.positive
    model = Calibrator().fit(given(logits), y)
    assert model.scores_ == kind
    assert excess_loss(truth, model.predict(given(new))) < 0.008


@pytest.mark.parametrize("classes", [3, 20, 40, 200])
def test_beats_a_temperature_on_bias_and_ties_it_otherwise(classes):
    for distortion, share, allowance in [("biased", 0.8, 0), ("overconfident", 1, 0.01)]:
        (logits, y, _), (new, _, truth) = (sample(2500, classes, distortion, s) for s in (0, 1))
        ours = excess_loss(truth, Calibrator().fit(logits, y).predict(new))
        assert ours < share * excess_loss(truth, temperature_scaled(logits, y, new)) + allowance


@pytest.mark.parametrize("classes", [3, 14, 130])
def test_predictions_follow_the_documented_formula(classes):
    logits, y, _ = sample(301, classes)
    model = Calibrator().fit(logits, y)
    _, _, bend, slope = model._record["scale"]
    bent = -slope * bend * np.arcsinh((logits.max(axis=1, keepdims=True) - logits) / bend)
    levels, roots = bent - bent.mean(axis=1, keepdims=True), np.sqrt(softmax(bent, axis=1))
    sources = model._record["sources"].astype(int).reshape(classes, -1)
    weights = model._record["weights"].reshape(classes, -1)
    features = np.concatenate([levels[:, sources], roots[:, sources]], axis=2)
    expected = levels + weights[:, 0] + (features * weights[:, 1:]).sum(axis=2)
    assert_allclose(model.predict(logits), softmax(expected, axis=1), rtol=1e-9)
    assert_allclose(model.predict(logits[-1:]), model.predict(logits)[-1:], rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_and_offsets_of_logits_do_not_matter(unit):
    logits, y, _ = sample(300)
    moved = unit * (logits + np.arange(300)[:, None])
    expected = Calibrator().fit(logits, y).predict(logits)
    assert_allclose(Calibrator("margin").fit(moved, y).predict(moved), expected, atol=1e-7)


def test_weights_are_counts_and_row_order_does_not_matter():
    logits, y, _ = sample(300)
    counts = np.random.default_rng(0).integers(4, size=len(y))
    repeated = Calibrator().fit(logits.repeat(counts, axis=0)[::-1], y.repeat(counts)[::-1])
    weighted = Calibrator().fit(logits, y, counts)
    assert_allclose(weighted.predict(logits), repeated.predict(logits), atol=1e-9)


@given(
    arrays(float, (12, 3), elements=st.sampled_from([0, 1e-90, 0.1, 0.5, 1])),
    st.lists(st.integers(0, 2), min_size=11, max_size=11),
    st.sampled_from([1, -1e6]),
)
def test_any_sample_gives_probabilities_inside_the_unit_interval(scores, y, unit):
    model = Calibrator("probability" if unit == 1 else "margin").fit(unit * scores, [0, *y])
    chances = model.predict(unit * np.r_[scores, np.eye(3), np.zeros((1, 3))])
    assert ((chances > 0) & (chances < 1)).all()
    assert_allclose(chances.sum(axis=1), 1)


def test_a_sample_without_an_error_leaves_room_for_one():
    y = np.arange(90) % 3
    confidence = Calibrator().fit(np.eye(3)[y], y).predict(np.eye(3)).diagonal()
    assert ((confidence > 0.97) & (confidence < 0.999)).all()


def test_scores_without_information_give_the_base_rates():
    y = np.repeat([0, 1, 2], [1400, 400, 200])
    for scores in (np.full((2000, 3), 1 / 3), sample(2000, 3)[0]):
        chances = Calibrator().fit(scores, y).predict(scores)
        assert np.abs(chances - [0.7, 0.2, 0.1]).mean() < 0.02


@pytest.mark.parametrize("as_probabilities", [False, True])
def test_two_columns_get_the_curve(as_probabilities):
    pair, y, _ = sample(300, 2)
    pair = softmax(pair, axis=1) if as_probabilities else pair
    score = pair[:, 1] if as_probabilities else pair[:, 1] - pair[:, 0]
    expected = Calibrator().fit(score, y).predict(score)
    assert_allclose(Calibrator().fit(pair, y).predict(pair), np.c_[1 - expected, expected])


def test_columns_are_paired_with_labels_by_order_name_or_number():
    logits, y, _ = sample(300, 3)
    names, expected = np.array(["a", "b", "c"]), Calibrator().fit(logits, y).predict(logits)
    assert_array_equal(Calibrator().fit(logits, names[y]).predict(logits), expected)
    assert_array_equal(Calibrator().fit(pd.DataFrame(logits), y + 1).predict(logits), expected)

    table = pd.DataFrame(logits, columns=names)
    model = Calibrator().fit(table[["c", "a", "b"]], names[y])
    assert model.classes_.tolist() == ["c", "a", "b"]
    assert_allclose(model.predict(table), expected[:, [2, 0, 1]], atol=1e-9)

    for absent in range(3):
        seen = y != absent
        numbered = Calibrator().fit(logits[seen], y[seen]).predict(logits)
        assert_array_equal(Calibrator().fit(table[seen], names[y[seen]]).predict(table), numbered)
        assert numbered[:, absent].mean() < expected[:, absent].mean() / 2
    for ambiguous in (names[y[y < 2]], y[y < 2] + 1):
        with pytest.raises(ValueError, match="cannot be paired"):
            Calibrator().fit(logits[y < 2], ambiguous)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_batch_is_its_separate_fits_and_survives_saving(classes, tmp_path):
    logits, y, _ = sample(400, classes)
    by = np.arange(400) % 3
    bregman.save(bregman.fit_batch(Calibrator(), logits, y, by=by), tmp_path / "batch.json")
    chances = bregman.load(tmp_path / "batch.json").predict(logits, by=by)
    for key in range(3):
        own = by == key
        assert_allclose(chances[own], Calibrator().fit(logits[own], y[own]).predict(logits[own]))


@pytest.mark.parametrize("kind", ["margin", "probability"])
@pytest.mark.parametrize("classes", [2, 3, 14])
def test_a_saved_model_and_its_sql_predict_alike(classes, kind, tmp_path):
    logits, y, _ = sample(200, classes)
    scores = softmax(logits, axis=1).round(2) if kind == "probability" else logits
    table = pd.DataFrame(scores).add_prefix("s")
    model = Calibrator().fit(table, y)
    bregman.save(model, tmp_path / "model.json")
    loaded = bregman.load(tmp_path / "model.json")
    assert str(loaded.summary()) == str(model.summary())

    rows = table[:20].copy()
    rows.iloc[0] *= 1 if kind == "probability" else 1000
    expected = model.predict(rows)[:, 1]
    rows.iloc[1, 0] = expected[1] = np.nan
    if kind == "probability":
        rows.iloc[2, 1], expected[2] = 50, np.nan
    database = sqlite3.connect(":memory:")
    rows.to_sql("t", database)
    found = database.execute(f"SELECT {bregman.to_sql(loaded, 1, table='t')} FROM t").fetchall()
    database.close()
    assert_allclose(np.array(found, dtype=float).ravel(), expected, atol=1e-9)


def test_sql_for_too_many_classes_is_refused():
    with pytest.raises(ValueError, match="SQL"):
        bregman.to_sql(Calibrator().fit(*sample(100, 1000)[:2]), 0)


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({}, {"scores": np.diag([1, np.nan, 1])}, "scores contains NaN"),
        ({}, {"scores": np.diag([1, -np.inf, 1])}, "scores contains NaN"),
        ({}, {"y": [0, np.nan, 1]}, r"\by\b"),
        ({}, {"y": [0, 1, 5, 6], "scores": np.ones((4, 3))}, "3 columns, but y holds 4"),
        ({}, {"sample_weight": [0, 0, 0]}, "sample_weight"),
        ({}, {"segments": [1, 2, 3]}, "fit_batch"),
        ({"pos_label": 1}, {}, "pos_label"),
        ({"band": 2}, {}, "band"),
        ({"scores": "probability"}, {"scores": 100 * np.eye(3)}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(parameters, data, message):
    with pytest.raises(ValueError, match=message):
        Calibrator(**parameters).fit(**{"scores": np.eye(3), "y": [0, 1, 2]} | data)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.ones(3), "3 classes"),
        (np.eye(4), "3 classes"),
        (100 * np.eye(3), "percentages"),
        (np.diag([1, np.nan, 1]), "NaN"),
    ],
)
def test_other_scores_than_those_fitted_are_refused(scores, message):
    with pytest.raises(ValueError, match=message):
        Calibrator().fit(np.eye(3), [0, 1, 2]).predict(scores)


def graded():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(300, 3))
    winners = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return logits, np.array(["low", "medium", "high"])[winners]


@pytest.mark.parametrize("pattern", ["p_{}", "{} risk", "P({})", "predict_proba_{}"])
def test_a_column_may_hold_its_class_in_a_longer_name(pattern):
    logits, y = graded()
    plain = pd.DataFrame(logits, columns=["low", "medium", "high"])
    longer = plain.rename(columns=pattern.format)
    calibrator = Calibrator().fit(longer, y)
    assert calibrator.classes_.tolist() == list(plain)
    assert_array_equal(calibrator.predict(longer), Calibrator().fit(plain, y).predict(plain))


def test_names_that_contradict_their_positions_are_refused():
    logits, y = graded()
    with pytest.raises(ValueError, match="name only some of the classes"):
        Calibrator().fit(pd.DataFrame(logits, columns=["low", "med", "high"]), y)


def test_probabilities_after_logits_give_a_warning():
    logits, y = graded()
    with pytest.warns(UserWarning, match="are probabilities, but those in fitting were not"):
        Calibrator().fit(logits, y).predict(softmax(logits, axis=1))
