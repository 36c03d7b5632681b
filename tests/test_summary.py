"""summary(), as text and as HTML."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import bregman
from zoo import CASES, fitted, numbers, table


def tables(summary):
    """The cells of each table. Parsing fails unless the HTML is well formed."""
    root = ElementTree.fromstring(summary._repr_html_())
    return [[[cell.text for cell in row] for row in found] for found in root.iter("table")]


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("case", CASES)
def test_text_and_html_say_the_same(case):
    model, _ = fitted(case)
    summary = model.summary()
    assert summary.startswith(type(model).__name__)
    assert repr(summary) == str(summary)
    html = pickle.loads(pickle.dumps(summary))._repr_html_()
    assert words(" ".join(ElementTree.fromstring(html).itertext())) == words(summary)


def test_a_row_can_be_scored_by_hand_from_the_summary():
    model, X = fitted("subset-table-2")
    terms = {name: float(value) for name, value in tables(model.summary())[0][1:]}
    assert not any(name.startswith("age") for name in terms)
    rows = pd.DataFrame({"home": ["rent", None], "income": [25_000, None]})
    by_hand = terms["(intercept)"] + np.array(
        [
            terms["home=rent"] + 25_000 * terms["income"],
            terms["home is missing"]
            + X["income"].mean() * terms["income"]
            + terms["income is missing"],
        ]
    )
    assert by_hand == pytest.approx(model.decision_function(rows), abs=1e-4)
    assert "The probability of 1 is the sigmoid of the score" in model.summary()


def test_each_class_has_a_column():
    X, y = numbers(classes=3)
    model = bregman.LinearClassifier().fit(X, np.array(["low", "mid", "top"])[y])
    header, _, first, *_ = tables(model.summary())[0]
    assert header == ["term", "low", "mid", "top"]
    assert first[0] == "x0"
    assert list(map(float, first[1:])) == pytest.approx(model.coef_[:, 0], rel=1e-5)


@pytest.mark.parametrize(
    "case", ["learned_link-table-2", "bregmantron-table-2", "slisotron-table-2"]
)
def test_the_link_is_shown(case):
    model, _ = fitted(case)
    scores, values = np.array(tables(model.summary())[1][1:], dtype=float).T
    assert len(scores) > 2
    assert values == pytest.approx(model.link_(scores), abs=1e-4)


@pytest.mark.parametrize(
    ("parameters", "verdict"),
    [
        ({}, "Proved optimal."),
        ({"method": "heuristic"}, "Not proved optimal"),
        ({"time_limit": 0}, "Not proved optimal"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_certificate_is_put_in_words(parameters, verdict):
    text = words(bregman.BestSubsetClassifier(k=2, **parameters).fit(*table()).summary())
    assert verdict in text
    assert "does not prove" in text


def test_names_categories_and_labels_stay_text():
    name, levels = "<b>&\"größe'", ["</td><script>", "東京"]
    y = np.array(["<i>", "a&b"])[np.arange(20) % 2]
    summary = bregman.BestSubsetClassifier().fit(pd.DataFrame({name: levels * 10}), y).summary()
    assert [row[0] for row in tables(summary)[0][2:]] == [f"{name}={level}" for level in levels]
    assert f"{name}={levels[0]}" in summary
    assert not any(tag in summary._repr_html_() for tag in ("<script>", "<b>", "<i>"))


def test_a_wide_model_is_cut_short_and_says_so():
    X = np.random.default_rng(0).normal(size=(20, 500))
    summary = bregman.LinearClassifier().fit(X, np.arange(20) % 2).summary()
    assert "200 of 500" in words(summary)
    assert len(tables(summary)[0]) == 202


def test_an_unfitted_model_has_no_summary():
    with pytest.raises(NotFittedError):
        bregman.LinearClassifier().summary()


def test_rows_events_and_C_are_given():
    X, y = numbers()
    labels, weights = np.where(np.arange(300) < 40, "bad", "good"), np.r_[0, np.full(299, 2.0)]
    plain = words(bregman.LinearClassifier(C=0.5).fit(X, labels).summary())
    assert "Fitted on 300 rows: 40 of 'bad', 260 of 'good'. C is 0.5." in plain
    assert "weight" not in plain
    weighted = words(bregman.BestSubsetClassifier(2).fit(X, labels, weights).summary())
    assert "299 rows: 39 of 'bad', 260 of 'good'. Their weights add up to 78.0 of 'bad'" in weighted
    counts = words(bregman.LinearRegressor("poisson").fit(X, y / 2, np.full(300, 2)).summary())
    assert f"300 rows, with {y.sum()} events in an exposure of 600." in counts


@pytest.mark.parametrize(
    ("class_weight", "shown"), [("balanced", "'balanced'"), ({1: 4}, "{0: 1.0, 1: 4.0}")]
)
def test_class_weights_are_given_with_their_effect(class_weight, shown):
    text = words(bregman.LinearClassifier(class_weight=class_weight).fit(*numbers()).summary())
    assert f"class weights are {shown}, so the probabilities speak of the reweighted" in text


def test_the_gap_is_given_in_units_of_loss_and_of_the_gain():
    proof = bregman.Certificate(
        bregman.Status.TIME_LIMIT, 13_000, 12_903.91, 96.09 / 13_000, "logistic", 5, 1.0, 13_112
    )
    assert "more than 96.1 (0.74%) below it" in proof.explain()
    assert "85.8% of the 112 that it gains over the intercept alone" in proof.explain()


def test_charges_and_the_intercepts_objective_are_in_the_certificate():
    model, _ = fitted("subset-table-2")
    proof, events = model.certificate_, np.bincount(table(600)[1])
    assert proof.null_objective == pytest.approx(-events @ np.log(events / 600))
    assert proof.charges["home"] > 0
    assert set(proof.charges) <= {"home", "income"}
    assert f"{proof.charges['home']:.3g} for home" in words(model.summary())
    assert fitted("subset-array-3")[0].certificate_.charges == {}
