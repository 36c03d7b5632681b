"""pandas, polars and Arrow tables as input."""

import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import bregman
from zoo import INDEX_MODELS, LIBRARIES, numbers, output, table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
every_model = pytest.mark.parametrize("model", INDEX_MODELS.values(), ids=INDEX_MODELS)
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


@every_library
@pytest.mark.parametrize("classes", [2, 3])
def test_the_fit_is_that_of_an_encoding_by_hand(convert, classes):
    X, y = table(classes=classes)
    values = X.drop(columns=["home", "grade"]).astype(float)
    filled = values.fillna(values.mean())
    by_hand = np.column_stack(
        [
            (filled - filled.mean()) / filled.std(ddof=0),
            values.isna(),
            pd.get_dummies(X[["home", "grade"]], dummy_na=True),
        ]
    )
    expected = LogisticRegression(solver="newton-cg", tol=1e-10).fit(by_hand, y)
    model = bregman.LinearClassifier(tol=1e-10).fit(convert(X), y)
    assert_allclose(model.predict_proba(convert(X)), expected.predict_proba(by_hand), atol=1e-4)


@every_model
@every_library
def test_every_library_gives_the_same_model(model, convert):
    X, y = table()
    expected = output(clone(model).fit(X, y), X)
    model = clone(model).fit(convert(X), convert(pd.DataFrame({"y": y}))["y"])
    assert model.feature_names_in_.tolist() == list(X)
    assert model.n_features_in_ == X.shape[1]
    assert model.coef_.shape[-1] == len(model.coef_names_)
    assert_array_equal(output(model, convert(X)), expected)
    assert_array_equal(output(model, X), expected)


@every_model
def test_a_table_of_numbers_equals_its_array(model):
    X, y = numbers()
    frame = pd.DataFrame(X)
    expected = output(clone(model).fit(X, y), X)
    assert_allclose(output(clone(model).fit(frame, y), frame), expected, atol=1e-9)


def test_a_table_of_numbers_is_matched_by_name_too():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = bregman.LinearClassifier().fit(frame, y)
    assert_allclose(model.predict_proba(frame[list("badc")]), model.predict_proba(frame))
    with pytest.warns(UserWarning, match="'a'"):
        found = model.predict_proba(frame.assign(a=np.nan))
    assert_allclose(found, model.predict_proba(frame.assign(a=frame["a"].mean())))


TEXT = ["b", "a", None, "c", "a", "b", "c", None] * 5
TEXT_COLUMNS = {
    "object": lambda: pd.DataFrame({"x": pd.Series(TEXT, dtype=object)}),
    "string": lambda: pd.DataFrame({"x": pd.Series(TEXT, dtype="string")}),
    "arrow_backed": lambda: pd.DataFrame({"x": pd.Series(TEXT, dtype=pd.ArrowDtype(pa.string()))}),
    "empty_cells": lambda: pd.DataFrame({"x": [cell or "" for cell in TEXT]}),
    "unused_level": lambda: pd.DataFrame({"x": pd.Categorical(TEXT, categories=list("zcba"))}),
    "repeated_index": lambda: pd.DataFrame({"x": TEXT}, index=[7] * len(TEXT)),
    "polars_enum": lambda: pl.DataFrame({"x": pl.Series(TEXT, dtype=pl.Enum(list("zcba")))}),
    "polars_categorical": lambda: pl.DataFrame({"x": pl.Series(TEXT, dtype=pl.Categorical)}),
    "arrow_view": lambda: pa.table({"x": pa.array(TEXT, pa.string_view())}),
    "arrow_chunks": lambda: pa.table(
        {"x": pa.chunked_array([pa.array(t).dictionary_encode() for t in (TEXT[:3], TEXT[3:])])}
    ),
}


@pytest.mark.parametrize("make", TEXT_COLUMNS.values(), ids=TEXT_COLUMNS)
def test_every_way_to_hold_text_is_read_alike(make):
    plain, y = pd.DataFrame({"x": TEXT}), [0, 1, 1, 0, 1, 0, 1, 1] * 5
    model = bregman.LinearClassifier().fit(make(), y)
    assert model.coef_names_.tolist() == ["x=a", "x=b", "x=c", "x is missing"]
    expected = bregman.LinearClassifier().fit(plain, y).predict_proba(plain)
    assert_array_equal(model.predict_proba(make()), expected)


@every_library
@pytest.mark.parametrize("kind", [Decimal, float, bool])
def test_objects_that_are_numbers_are_numbers(convert, kind):
    cells, y = [0, 1, None, 1, 0, 1] * 5, [0, 1, 1, 1, 0, 0] * 5
    X = convert(
        pd.DataFrame(
            {"x": pd.Series([c and kind(c) if c != 0 else kind(0) for c in cells], dtype=object)}
        )
    )
    expected = bregman.LinearClassifier().fit(pd.DataFrame({"x": cells}), y)
    assert_array_equal(bregman.LinearClassifier().fit(X, y).coef_, expected.coef_)


@every_library
def test_selection_speaks_of_variables(convert):
    X, y = table(600)

    def selected(**parameters):
        model = bregman.BestSubsetClassifier(**parameters).fit(convert(X), y)
        assert model.get_feature_names_out().tolist() == list(X.columns[model.support_])
        return list(X.columns[model.support_])

    assert selected(k=2) == ["home", "income"]
    assert selected(k=3, include=["grade"]) == ["home", "income", "grade"]
    assert selected(k=1, exclude=["home"]) == ["income"]
    assert selected(k=2, groups={"g": ["income", "phone"]}) == ["home", "income", "phone"]


@every_model
@every_library
def test_columns_are_matched_by_name(model, convert):
    X, y = table()
    model = clone(model).fit(X, y)
    shuffled = X[X.columns[::-1]].assign(opened=pd.Timestamp("2020-01-01"))
    assert_array_equal(output(model, convert(shuffled)), output(model, X))
    with pytest.raises(ValueError, match=r"lacks the columns \['income'\]"):
        model.predict(convert(X.drop(columns="income")))


@every_library
@pytest.mark.parametrize("name", ["subset", "subset_cv"])
def test_the_selected_columns_are_enough(name, convert):
    X, y = table(600)
    model = clone(INDEX_MODELS[name]).fit(X, y)
    selected = model.transform(convert(X))
    assert type(selected) is type(convert(X))
    assert selected.shape == (600, 2)
    assert_array_equal(model.predict_proba(selected), model.predict_proba(X))


@every_library
def test_a_model_of_no_variables_predicts_every_row(convert):
    X, y = table()
    model = bregman.BestSubsetClassifier(k=0).fit(X, y)
    assert_allclose(model.predict_proba(convert(X))[:, 1], np.full(len(y), y.mean()), atol=1e-4)


@every_model
@every_library
def test_one_row_with_missing_cells_is_predicted_as_among_others(model, convert):
    X, y = table()
    model = clone(model).fit(X, y)
    for name in ("home", "income", "grade", "insured"):
        row = int(X[name].isna().argmax())
        # A single missing cell gives a reader no type to infer.
        for nothing in (None, np.nan):
            alone = convert(X.iloc[[row]].assign(**{name: nothing}))
            assert_allclose(output(model, alone), output(model, X)[[row]], atol=1e-12)


@every_model
@every_library
def test_an_unseen_category_adds_nothing_and_warns_once(model, convert):
    X, y = table()
    model = clone(model).fit(X, y)
    new = X.dropna().assign(home="boat")
    with pytest.warns(UserWarning, match="'home' has .'boat'") as caught:
        found = output(model, convert(new))
    assert [warning.filename.endswith("zoo.py") for warning in caught] == [True]
    model.coef_[..., [name.startswith("home") for name in model.coef_names_]] = 0
    assert_allclose(found, output(model, new.assign(home="own")), atol=1e-12)


def test_a_first_missing_number_counts_as_the_mean():
    X, y = table()
    model = bregman.LinearClassifier().fit(X, y)
    with pytest.warns(UserWarning, match="'age'"):
        found = model.predict_proba(X.assign(age=np.nan))
    assert_allclose(found, model.predict_proba(X.assign(age=X["age"].mean())))


@pytest.mark.parametrize("read_as", [[1, 2], [1.0, 2.0]])
def test_codes_still_match_when_a_reader_makes_numbers_of_them(read_as):
    X = pd.DataFrame({"code": ["1", "2", "other"] * 10})
    model = bregman.LinearClassifier().fit(X, [0, 1, 1] * 10)
    found = model.predict_proba(pd.DataFrame({"code": read_as}))
    assert_array_equal(found, model.predict_proba(X[:2]))


@every_library
def test_integers_too_large_for_a_float_are_rounded(convert):
    X = pd.DataFrame({"x": pd.array([2**60 + 1, 2**61, None, 5] * 5)})
    model = bregman.LinearClassifier().fit(convert(X), [0, 1, 1, 0] * 5)
    assert_array_equal(model.coef_, clone(model).fit(X.astype(float), [0, 1, 1, 0] * 5).coef_)


def test_binned_numbers_are_categories():
    X, y = table()
    binned = pd.DataFrame(
        {"band": pd.cut(X["age"], [0, 30, 100]), "n": X["children"].astype("category")}
    )
    names = bregman.LinearClassifier().fit(binned, y).coef_names_.tolist()
    assert names == ["band=(0, 30]", "band=(30, 100]", "n=0", "n=1", "n=2", "n=3", "n is missing"]


ROWS = np.arange(3000)
DAYS = pd.date_range("2020-01-01", periods=30)[ROWS % 30]
UNUSABLE = {
    "question_mark": (np.where(ROWS % 9, (ROWS % 70).astype(str), "?"), r"numbers as text.*'\?'"),
    "few_numbers": (np.array(["1", "2", "3", "?"])[ROWS % 4], r"numbers as text.*'\?'"),
    "decimal_commas": ([f"{i % 7},5" for i in ROWS], "numbers as text.*'0,5'"),
    "currency": ([f"${i % 50},000.00" for i in ROWS], "numbers as text"),
    "identifier": ([f"C{i}" for i in ROWS], "identifier"),
    "repeated_identifier": ([f"C{i % 1400}" for i in ROWS], "identifier"),
    "timestamp": (DAYS, "dates"),
    "date": ([datetime.date(2020, 1, 1 + i % 9) for i in ROWS], "dates"),
    "iso_text": (DAYS.strftime("%Y-%m-%d"), "dates"),
    "local_text": (DAYS.strftime("%d/%m/%Y %H:%M"), "dates"),
    "worded_text": (DAYS.strftime("%b %d, %Y"), "dates"),
    "months": (DAYS.strftime("%b-20%d"), "dates"),
    "lists": ([[i] for i in ROWS], "lists|single values"),
}


@every_library
@pytest.mark.parametrize(("cells", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_column_is_named_with_its_cause(convert, cells, cause):
    X = convert(pd.DataFrame({"fine": ROWS, "odd": cells}))
    for model in INDEX_MODELS.values():
        with pytest.raises(ValueError, match=f"'odd'.*({cause})"):
            clone(model).fit(X, ROWS % 2)
    with pytest.raises(ValueError, match=f"'odd'.*({cause})"):
        bregman.fit_batch(bregman.LinearClassifier(), X, ROWS % 2, by=ROWS % 3)


def test_a_categorical_dtype_is_taken_at_its_word():
    X = pd.DataFrame({"postcode": pd.Categorical((ROWS % 1500).astype(str))})
    assert bregman.LinearClassifier().fit(X, ROWS % 2).coef_.shape == (1, 1500)


@pytest.mark.parametrize("name", ["linear", "learned_link", "bregmantron"])
def test_rare_categories_do_not_overfit(name):
    X, y = table(4000)
    noisy = X.assign(town=[f"t{i}" for i in np.random.default_rng(1).zipf(1.3, len(y)) % 300])

    def held_out_loss(data, kind=name):
        model = clone(INDEX_MODELS[kind]).fit(data[:1000], y[:1000])
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return log_loss(y[1000:], model.predict_proba(data[1000:]))

    allowed = 1.1 if name == "learned_link" else 1.04  # a curve gains less from noisier scores
    assert held_out_loss(noisy) < allowed * held_out_loss(X)
    if name == "learned_link":
        assert held_out_loss(noisy) < held_out_loss(X, "linear")


@pytest.mark.parametrize(
    "model",
    [
        bregman.CalibratedClassifier(cv=2),
        bregman.BestSubsetClassifierCV(7, cv=2, scoring="roc_auc"),
    ],
)
def test_a_category_that_a_fold_lacks_gives_no_warning(model):
    X, y = table()
    X.loc[0, "home"] = "boat"
    assert np.isfinite(clone(model).fit(X, y).predict_proba(X)).all()


@every_model
def test_empty_and_constant_columns_change_nothing(model):
    X, y = table()
    padded = X.assign(empty=np.nan, blank=None, same="x")
    expected = output(clone(model).fit(X, y), X)
    assert_allclose(output(clone(model).fit(padded, y), padded), expected, atol=1e-4)


@every_model
def test_the_table_is_left_unchanged(model):
    X, y = table()
    clone(model).fit(X, y).predict(X)
    pd.testing.assert_frame_equal(X, table()[0])


def test_faulty_tables_are_refused():
    X, y = table()
    model = bregman.LinearClassifier().fit(X, y)
    for faulty, message in [
        (X[:0], "a row and a column"),
        (X[[]], "a row and a column"),
        (X[["age", "age"]], "distinct"),
        (X.rename(columns={"age": 1, "home": "1"}), "distinct"),
        (X.assign(income=np.inf), "infinity"),
        (X.assign(income=1j), "'income'"),
        (pl.from_pandas(X).lazy(), "collect"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).fit(faulty, y)
    for faulty, message in [
        (X.assign(income="?"), "'income' held numbers"),
        (X.assign(income=np.inf), "infinity"),
        (X[:0], "a row"),
        (X.to_numpy(), "fitted on a table"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(faulty)


def test_an_array_after_a_table_is_matched_by_position_with_a_warning():
    X, y = numbers()
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.loc[0, "b"] = np.nan
    model = bregman.LinearClassifier().fit(frame, y)
    with pytest.warns(UserWarning, match="by position"):
        assert_allclose(model.predict_proba(X[1:]), model.predict_proba(frame[1:]))


def test_a_header_with_other_spaces_or_case_is_pointed_out():
    X, y = table()
    with pytest.raises(ValueError, match=r"It has \['Income '\]"):
        bregman.LinearClassifier().fit(X, y).predict(X.rename(columns={"income": "Income "}))
