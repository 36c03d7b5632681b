"""A scorecard's table, its points and its SQL tell one story."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bregman
import zoo
from bregman import AdditiveClassifier, Scorecard


@pytest.fixture(scope="module")
def loans():
    rng, rows = np.random.default_rng(0), 6000
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.4, 0.5, rows).round(2),
            "use": rng.random(rows),
            "late": rng.choice([-9, 0, 1, 2, 3], rows),
            "<b>state's": rng.choice([f"s{i}" for i in range(30)], rows),
            "noise": rng.normal(size=rows),
        }
    )
    state = X["<b>state's"].str[1:].astype(int) % 3
    score = -4e-5 * X.income + 2 * X.use + 0.4 * X.late.abs().clip(0, 4) + 0.7 * state - 2
    X.loc[rng.random(rows) < 0.1, "use"] = np.nan
    return X, np.asarray(rng.logistic(size=rows) < score)


@pytest.fixture(scope="module")
def card(loans):
    options = {"monotonic_cst": {"income": -1, "use": 1}, "special": {"late": [-9]}}
    return Scorecard(AdditiveClassifier(k=4, shape="steps", **options).fit(*loans), 500, 20, 40)


def rows_in(label, column):
    """Reads a bin's label as a reviewer would."""
    if label == "missing":
        return column.isna()
    if label.startswith("code"):
        return column == float(label[5:])
    if label.startswith("s"):
        return column.isin(label.split(", "))
    cuts = list(map(float, re.findall(r"-?[\d.]+", label)))
    low, high = {"<": [-np.inf, *cuts], ">": [*cuts, np.inf], "[": cuts}[label[0]]
    return (column >= low) & (column < high) & (column != -9)


def by_the_table(card, X):
    points = pd.DataFrame(0, X.index, list(card.model.shapes_))
    for bin in pd.DataFrame(card.table).itertuples():
        points[bin.variable] += bin.points * rows_in(bin.bin, X[bin.variable])
    return points


def on_the_cuts(card, X):
    """Rows with a value on each cut, just below it, and far beyond the ends."""
    parts = []
    for name in ("income", "use", "late"):
        cuts = card.model.shapes_[name].knots
        values = [*cuts, *(cuts - 1e-9), -1e300, 1e300]
        parts.append(X[: len(values)].assign(**{name: values}))
    return pd.concat([X[:200], *parts], ignore_index=True)


def test_the_table_counts_the_training_rows(card, loans):
    X, y = loans
    for bin in pd.DataFrame(card.table).itertuples():
        inside = rows_in(bin.bin, X[bin.variable])
        assert_allclose([bin.rows, bin.events], [inside.sum(), y[inside].sum()])
        assert_allclose(bin.rate, y[inside].mean())


def test_bins_are_few_large_and_round(card):
    table = pd.DataFrame(card.table)
    assert set(table.variable) == {"income", "use", "late", "<b>state's"}
    assert table[table.bin != "missing"].groupby("variable").size().max() <= 6
    assert table.rows.min() >= 120
    assert (card.model.shapes_["income"].knots % 500 == 0).all()


def test_scores_are_the_table_s_on_the_model_s_scale(card, loans):
    X = on_the_cuts(card, loans[0])
    points = card.score(X)
    assert points.dtype.kind == "i"
    assert_array_equal(points, by_the_table(card, X).sum(axis=1))
    exact = 500 + 40 * np.log2(np.exp(-card.model.decision_function(X)) / 20)
    assert np.abs(points - exact).max() <= 2


def test_a_tiny_effect_for_each_dollar_keeps_its_points_and_direction(card):
    points = card.table["points"][card.table["variable"] == "income"]
    assert (np.diff(points) > 0).all()
    assert np.ptp(points) > 80


def test_sql_gives_the_same_points(engine, card, loans):
    X = on_the_cuts(card, loans[0])
    assert_array_equal(engine.score(card, X), card.score(X))


def test_reasons_are_the_largest_shortfalls(card, loans):
    X = loans[0][:300]
    best = pd.DataFrame(card.table).groupby("variable").points.max()
    earned = by_the_table(card, X)
    for names, (_, row) in zip(card.reasons(X, n=5), earned.iterrows(), strict=True):
        costs = (best[row.index] - row).sort_values(ascending=False, kind="stable")
        expected = costs.index[costs > 0].tolist()
        assert names.tolist() == expected + [None] * (5 - len(expected))


def test_a_bin_without_events_is_finite_and_the_safest():
    x = np.repeat([0.0, 1, 2], 500)[:, None]
    y = np.arange(1500) % 10 < np.repeat([0, 1, 4], 500)
    table = Scorecard(AdditiveClassifier(shape="steps").fit(x, y)).table
    assert table["events"].tolist() == [0, 50, 200]
    assert 1000 > table["points"][0] > table["points"][1] > table["points"][2]


def test_a_card_is_saved_shown_and_outlives_a_refit(card, loans, tmp_path):
    X, y = loans
    bregman.save(card, tmp_path / "card.json")
    loaded = bregman.load(tmp_path / "card.json")
    assert repr(loaded) == repr(card)
    assert "&lt;b&gt;state" in card._repr_html_()
    assert "<b>" not in card.table._repr_html_()
    later = Scorecard(loaded.model, 500, 20, 40)
    loaded.model.fit(X[:500], ~y[:500])
    assert_array_equal(later.score(X), card.score(X))


def test_an_unseen_level_and_an_empty_card(card, loans):
    X, y = loans
    row = X[:1].assign(**{"<b>state's": "elsewhere"})
    with pytest.warns(match="elsewhere"):
        assert card.score(row) == by_the_table(card, row).sum(axis=1)[0] + card.neutral_points
    empty = Scorecard(AdditiveClassifier(k=0, shape="steps").fit(X, y), odds=1 / y.mean() - 1)
    assert empty.score(row).tolist() == [600]
    assert empty.reasons(row, n=1).tolist() == [[None]]


@pytest.mark.parametrize(
    ("model", "classes", "message"),
    [
        (bregman.LinearClassifier(), 2, "AdditiveClassifier"),
        (AdditiveClassifier(), 2, "steps"),
        (AdditiveClassifier(shape="steps"), 3, "two classes"),
        (AdditiveClassifier(shape="steps", loss="quadratic"), 2, "log-odds"),
    ],
)
def test_other_models_are_refused(model, classes, message):
    with pytest.raises(ValueError, match=message):
        Scorecard(model.fit(*zoo.numbers(100, classes)))


def test_a_card_says_when_its_odds_or_counts_are_not_those_of_its_rows(card, loans):
    model = AdditiveClassifier(shape="steps", class_weight="balanced")
    X, y = loans[0][["use"]], loans[1]
    batch = bregman.fit_batch(model, X, y, by=np.arange(len(y)) % 2, pooling="partial")
    for caveat in ("reweighted", "partially"):
        assert caveat in str(Scorecard(batch[0]))
        assert caveat not in str(card)


def test_naming_the_first_class_as_the_event_equals_recoding_y(loans, tmp_path):
    X, bad = loans
    model = AdditiveClassifier(k=3, shape="steps")
    recoded = Scorecard(model.fit(X, bad))
    bregman.save(
        Scorecard(model.fit(X, np.where(bad, "bad", "good")), pos_label="bad"), tmp_path / "c.json"
    )
    named = bregman.load(tmp_path / "c.json")
    assert_array_equal(named.score(X), recoded.score(X))
    assert_array_equal(named.reasons(X[:50]), recoded.reasons(X[:50]))
    assert_allclose(named.table["events"], recoded.table["events"])
    assert "An event is 'bad'" in " ".join(str(named).split())
    with pytest.raises(ValueError, match="not among the labels"):
        Scorecard(model, pos_label="late")
