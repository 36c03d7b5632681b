"""to_sql, run on real engines. It must give Python's answer, NULL or an error."""

import datetime
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

import bregman
from bregman import to_sql
from engines import Engine, connect
from zoo import CASES, INDEX_MODELS, fitted, labels, numbers, output, table

pytestmark = pytest.mark.filterwarnings("ignore:Values not seen")


def assert_agrees(engine, model, X, **options):
    expected = output(model, X)
    if not is_classifier(model):
        assert_allclose(engine.score(model, X, **options), expected, rtol=1e-9, atol=1e-9)
        return
    found = engine.score(model, X, model.classes_[0], **options)
    assert_allclose(found, expected[:, 0], rtol=0, atol=1e-9)


def results_or_null(engine, model, X, **options):
    """An engine's own error counts as NULL."""
    expression = to_sql(model, dialect=engine.dialect, **options)
    try:
        return engine.run(expression, X)
    except Exception as error:
        assert type(error).__module__.lstrip("_").startswith(("sqlite", "duck", "psyc", "pymysql"))
        return np.full(len(X), np.nan)


def model_of_levels(levels):
    """Each level has a rate of its own."""
    codes = np.repeat(np.arange(len(levels)), 40)
    y = np.tile(np.arange(40), len(levels)) < 2 + 3 * codes + (codes == 0)
    column = pd.Series([levels[code] for code in codes], dtype=object).astype("category")
    return bregman.LinearClassifier().fit(pd.DataFrame({"v": column}), y)


@pytest.mark.parametrize("case", CASES)
def test_sql_agrees_on_ordinary_extreme_missing_and_unseen_values(case, engine):
    model, X = fitted(case)
    X = X[:20]
    if isinstance(X, np.ndarray):
        is_bounded = getattr(model, "scores_", None) == "probability"
        rows = X if is_bounded else np.concatenate([X, 1e4 * X, -1e9 * X, 0 * X])
        assert_agrees(engine, model, rows)
        return
    changes = [{}, {"income": 1e12}, {"income": -1e7}, {"home": "boat"}, {"home": ""}]
    changes += [{"age": np.nan}, {"grade": "Z"}, {"home": "\tRENT\xa0"}]
    assert_agrees(engine, model, pd.concat([X.assign(**change) for change in changes]))


@pytest.mark.parametrize("name", ["learned_link", "bregmantron", "slisotron"])
def test_sql_agrees_at_and_beside_every_knot_of_a_link(name, engine):
    X, y = numbers(2000)
    model = clone(INDEX_MODELS[name]).fit(X[:, :1], y)
    assert len(model.link_.knots) > 2
    at = (model.link_.knots - model.intercept_) / model.coef_.item()
    assert_agrees(engine, model, np.r_[at, at - 1e-12, at + 1e-12][:, None])


@pytest.mark.parametrize("out_of_bounds", ["clip", "nan"])
@pytest.mark.parametrize("rows", [1, 2, 25, 26, 700])
def test_sql_agrees_on_a_curve_of_any_length(rows, out_of_bounds, engine):
    x = np.sort(np.random.default_rng(0).normal(size=rows))
    model = bregman.IsotonicRegression(increasing=False, out_of_bounds=out_of_bounds)
    assert_agrees(engine, model.fit(x, -(x**3)), np.r_[x, x - 1e-3, np.nextafter(x, 9), 1e300])


@pytest.mark.parametrize("sign", [1, -1])
def test_sql_agrees_on_calibrated_probabilities(sign, engine):
    X, y = numbers()
    model = bregman.Calibrator().fit(1 / (1 + np.exp(sign * X[:, 0])), y)
    assert_agrees(engine, model, np.r_[np.linspace(0, 1, 200), 1e-300])


def test_sql_agrees_on_margins_whose_square_overflows(engine):
    X, y = numbers()
    model = bregman.Calibrator().fit(X[:, 3], y)
    assert_agrees(engine, model, np.array([1e200, -1e200, 1e-200]))


def test_sql_agrees_on_calibration_by_segment(engine):
    X, y = numbers(2000)
    data = pd.DataFrame(
        {"s": X[:, 0], "a": np.where(X[:, 2] > 0, "o'k", None), "b": y * 0 + (X[:, 3] > 0)}
    )
    model = bregman.Calibrator().fit(data["s"], y, segments=data[["a", "b"]])
    assert np.ptp(model.segment_offsets_) > 0.1
    data = data[:60].copy()
    data.loc[:20, "a"] = "unknown"
    expected = model.predict(data["s"], data[["a", "b"]])
    for rows in (data, data.assign(a=data["a"].str.upper(), b=data["b"].map("0{}".format))):
        assert_allclose(engine.score(model, rows, columns=list(data)), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["linear", "bregmantron"])
@pytest.mark.parametrize("qualifier", [None, "t"])
def test_names_and_categories_stay_text(name, qualifier, engine):
    cells = ["O'Brien", '"x"', "'); DROP TABLE t; --", "東京", "a\\", "A", "a", "%s {}", "?", "\\'"]
    cells += ["END)", "É", "e", "İzmir", "😀", "😁"]
    rng = np.random.default_rng(0)
    codes, x = rng.integers(len(cells), size=300), rng.normal(size=(300, 6))
    X = pd.DataFrame(x, columns=["select", "v1_0", "größe (m²)", "V1", "a`b", "2019"])
    X['it\'s "quoted"'] = pd.Categorical(np.array(cells)[codes])
    model = clone(INDEX_MODELS[name]).fit(X, labels(codes / 4 + x.sum(axis=1), 2, rng))
    assert_agrees(engine, model, X, table=qualifier)


DAY, NOON = datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 12)
LONG = 2**60
# The levels of a fit, and cells that SQL must match as Python does.
RETYPED = {
    "case_and_spaces": (["own", "rent", None], ["OWN", " Rent\r", "boat", " ", None]),
    "codes_as_integers": (["01", "02", "2A"], [1, 2, 3, None]),
    "codes_as_floats": (["1", "2", "X", None], [1.0, 2.0, 2.5, None]),
    "integers_as_text": ([1, 2, -3], ["01", " 2.0\t", "-3", "+1", "1x", "x", "1e0", ""]),
    "words_as_booleans": (["false", "true", "unsure"], [True, False, None]),
    "booleans_as_words": ([False, True, None], ["TRUE", "false", "1", "maybe", None]),
    "fractions": ([0.1, 0.1 + 0.2, 0.3, 1e-7], [0.1, 0.1 + 0.2, 0.3, 1e-7, 0.2]),
    "float32": ([0.1, 0.25, 7], pa.array([0.1, 0.25, 7, 0.2], pa.float32())),
    "long_integers": ([LONG, LONG + 1, 5], [LONG, LONG + 1, 5, 6]),
    "ambiguous_case": (["a", "A", "b"], ["a", "A ", "B", "c"]),
    "ambiguous_codes": (["1", "01", "2"], ["1", "01", "02"]),
    "accents": (["é", "e", "Ö"], ["é", "e", "E", "Ö", "ö", "o", None]),
    "dates": ([DAY, datetime.date(2024, 2, 1)], [DAY]),
    "dates_as_midnights": ([DAY, datetime.date(2024, 2, 1)], [datetime.datetime(2024, 1, 31)]),
    "times": ([NOON, datetime.datetime(2024, 1, 31)], [NOON]),
    "midnights_as_dates": ([NOON, datetime.datetime(2024, 1, 31)], [DAY]),
}


@pytest.mark.parametrize(("levels", "cells"), RETYPED.values(), ids=RETYPED)
def test_levels_match_as_in_python(levels, cells, engine):
    assert_agrees(engine, model_of_levels(levels), pa.table({"v": cells}))


TEXTS = ["ab", "AB", " Ab", "é", "É", "e\u0301", "1", "01", "1.0", "1-2", "e", ".", "0", "true"]
TEXTS += ["nan", "NaN", "", "2024-01-31", "2024-02-01T00:00", "2024-02-01", "1:30", "ß", "1_0"]
TEXTS += [str(LONG + 1)]
ALMOST_NUMBERS = ["1-2", "e", ".", "2024-01-31", "2024-02-01"]
VALUES = [TEXTS, [0, 1, 10, LONG, LONG + 1], [0.0, 1.0, 0.1, float(LONG)], [True, False], [DAY]]


@settings(max_examples=12)
@given(data=st.data())
def test_no_cell_gives_another_number(data, engine):
    kinds = st.sampled_from([TEXTS, *VALUES])
    pool = st.sampled_from([*data.draw(kinds), None])
    model = model_of_levels(data.draw(st.lists(pool, min_size=2, max_size=6, unique=True)))
    nan = [float("nan")] * (engine.name != "mysql")
    # Under the default dialect, DuckDB may fail on a whole column for one of these.
    texts = [text for text in TEXTS if text not in ALMOST_NUMBERS]
    for cells in [texts, ALMOST_NUMBERS, *VALUES[1:], [1.0, *nan]]:
        rows = pa.table({"v": [*cells, None]})
        found, expected = results_or_null(engine, model, rows), output(model, rows)[:, 1]
        assert_allclose(np.where(np.isnan(found), expected, found), expected, atol=1e-9)


def test_a_cell_that_could_mean_two_levels_is_not_scored(engine):
    model = model_of_levels(["ab", "AB", "1", "01", "nan", "NaN"])
    for cells in (["Ab", "001", "NAN"], [1], [1.0], [True]):
        assert np.isnan(engine.score(model, pa.table({"v": cells}))).all()


def test_categories_of_numbers_and_booleans(engine):
    X, y = table()
    X = X[["children", "insured", "age"]].assign(age=X["age"] // 20 - 1.5)
    model = bregman.LinearClassifier().fit(X.astype("category"), y)
    assert_agrees(engine, model, X)


@pytest.mark.parametrize("cells", [[True, False], [1, 0], [1.0, 0.0], ["TRUE", "false", ""]])
def test_booleans_are_read_in_any_type(cells, engine):
    X = pd.DataFrame({"v": pd.array([True, False, None] * 10)})
    model = bregman.LinearClassifier().fit(X, np.arange(30) % 3 == 0)
    assert_agrees(engine, model, pa.table({"v": [*cells, None]}))


@pytest.mark.parametrize("cell", [np.inf, -np.inf, "abc", "12abc", "1,5", "#DIV/0!", "inf", DAY])
def test_what_is_not_a_number_is_not_scored(cell, engine):
    X = pd.DataFrame({"x0": [30.0, 50, np.nan] * 10})
    y = np.arange(30) % 3 == 0
    for model in (bregman.LinearClassifier().fit(X, y), fitted("isotonic")[0]):
        assert np.isnan(results_or_null(engine, model, pa.table({"x0": [cell]}))).all()


def test_a_blank_or_nan_is_a_missing_number(engine):
    X = pd.DataFrame({"v": [-0.5, 50, np.nan] * 10})
    model = bregman.LinearClassifier().fit(X, np.arange(30) % 3 == 0)
    # A file imported as text keeps its blanks. The other engines have NaN instead.
    as_text = engine.name in ("sqlite", "mysql")
    rows = pa.table({"v": ["-0.5", " 50", ""] if as_text else [-0.5, 50, float("nan")]})
    assert_allclose(engine.score(model, rows), model.predict_proba(X[:3])[:, 1], atol=1e-9)


@pytest.mark.parametrize("name", ["v", "select", "my column", "2019", "nan"])
@pytest.mark.parametrize("cells", [["own", "rent"], [0.5, 2], [True, False]])
def test_an_absent_column_is_not_scored(name, cells, engine):
    model = bregman.LinearClassifier().fit(pd.DataFrame({name: cells * 10}), [0, 1] * 10)
    assert np.isnan(results_or_null(engine, model, pd.DataFrame({"w": [1]}))).all()


def test_every_keyword_can_name_a_column():
    keywords = [word for word, _ in duckdb.sql("FROM duckdb_keywords()").fetchall()]
    keywords += ["autoincrement", "notnull", "raise", "current_date", "current_user", "rowid"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(4, len(set(keywords)))))
    X.columns = sorted(set(keywords))
    model = bregman.LinearClassifier().fit(X, [0, 1, 0, 1])
    for name in ("sqlite", "duckdb"):
        with connect(name) as connection:
            assert_agrees(Engine(name, None, connection), model, X)


def test_a_wide_model_stays_within_the_limits_on_nesting(engine):
    X = np.random.default_rng(0).normal(size=(4, 1100 if engine.name == "sqlite" else 600))
    assert_agrees(engine, bregman.LinearClassifier().fit(X, [0, 1, 0, 1]), X)


def test_more_values_than_a_select_can_name():
    X = np.random.default_rng(0).normal(size=(3, 1998))
    model = bregman.LinearClassifier().fit(X, [0, 1, 2])
    with connect("sqlite") as connection:
        assert_agrees(
            Engine("sqlite", None, connection),
            bregman.CalibratedClassifier(FrozenEstimator(model)).fit(X, [0, 1, 2]),
            X,
        )


def test_thousands_of_levels(engine):
    X = pd.DataFrame({"v": pd.Categorical([f"p{i}" for i in range(2500)])})
    assert_agrees(engine, bregman.LinearClassifier().fit(X, np.arange(2500) % 2), X[-5:])


def test_many_classes_under_one_vs_each(engine):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(410, 2)), np.arange(410) % 41
    for loss in ["one_vs_each", "quadratic"][: 1 + (engine.name != "duckdb")]:  # it plans slowly
        assert_agrees(engine, bregman.LinearClassifier(loss=loss).fit(X, y), X[:3])


@pytest.mark.parametrize("classes", [2, 3])
def test_a_calibrated_quadratic_model(classes, engine):
    X, y = table(classes=classes)
    model = bregman.CalibratedClassifier(bregman.LinearClassifier(loss="quadratic"), cv=2)
    assert_agrees(engine, model.fit(X, y), X[:20])


@pytest.mark.parametrize("k", [0, 2])
def test_the_selected_columns_are_enough(k, engine):
    X, y = table()
    model = bregman.BestSubsetClassifier(k).fit(X, y)
    expression = to_sql(model, dialect=engine.dialect)
    assert "SELECT" not in expression
    found = engine.run(f"1 - {expression}", X.loc[:, model.support_].assign(spare=0))
    assert_allclose(found, model.predict_proba(X)[:, 0], rtol=0, atol=1e-9)


@pytest.mark.parametrize("dialect", [None, "sqlite", "duckdb", "postgresql", "mysql"])
def test_each_coefficient_stands_once_on_a_line_of_its_own(dialect):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 8))).add_prefix("variable_")
    model = bregman.LinearClassifier().fit(X, np.arange(50) % 2)
    expression = to_sql(model, dialect=dialect)
    assert len(expression) < 2200
    for name, coef, line in zip(X, model.coef_[0], expression.splitlines()[1:], strict=True):
        assert name in line and str(coef) in line
        assert expression.count(str(coef)) == 1


@pytest.mark.parametrize("case", [case for case in CASES if "table" not in case])
def test_null_gives_null_where_python_refuses_it(case, engine):
    model, X = fitted(case)
    X = X[:2].copy()
    X[0] = np.nan
    if get_tags(model).input_tags.allow_nan:
        assert_agrees(engine, model, X)
        return
    found = engine.score(model, X, model.classes_[0] if is_classifier(model) else None)
    assert np.isnan(found).tolist() == [True, False]


def test_a_collation_of_the_column_changes_nothing():
    model = model_of_levels(["a", "A", "b"])
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (v TEXT COLLATE NOCASE)")
        connection.execute("INSERT INTO t VALUES ('a'), ('A')")
        found = connection.execute(f"SELECT {to_sql(model)} FROM t ORDER BY rowid").fetchall()
    assert_allclose(np.ravel(found), output(model, pd.DataFrame({"v": ["a", "A"]}))[:, 1])


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
@pytest.mark.parametrize("case", ["linear-table-2", "linear-array-3", "isotonic"])
def test_translated_dialects_parse_and_keep_their_meaning(dialect, case):
    """No such engine runs here, so sqlglot reads the SQL back, for DuckDB."""
    sqlglot = pytest.importorskip("sqlglot")
    model, X = fitted(case)
    label = 0 if is_classifier(model) else None
    expression = sqlglot.parse_one(to_sql(model, label, dialect=dialect), dialect).sql("duckdb")
    with connect("duckdb") as connection:
        duck = Engine("duckdb", None, connection)
        found = duck.run(expression, X[:30])
        if isinstance(X, np.ndarray):
            assert np.isnan(duck.run(expression, np.nan * X[:2])).all()
    assert_allclose(found, output(model, X[:30]).reshape(30, -1)[:, 0], atol=1e-9)


def test_columns_can_be_renamed(engine):
    model, x = fitted("isotonic")
    found = engine.score(model, pd.DataFrame({"score": x}), columns="score")
    assert_allclose(found, model.predict(x))


def test_what_cannot_be_written_is_refused():
    X, y = numbers()
    three = fitted("linear-array-3")[0]
    wide = bregman.LinearClassifier().fit(np.eye(3, 4000) + np.arange(3)[:, None], [0, 1, 2])
    for model, options, message in [
        (three, {}, r"label must be one of the classes \[0, 1, 2\]"),
        (three, {"label": "3"}, "label must be"),
        (three, {"label": 0, "columns": ["a"]}, "needs 4 names"),
        (three, {"label": 0, "columns": list("abc\0")}, "NUL"),
        (three, {"label": 0, "columns": list("abcA")}, "'a' and 'A'"),
        (three, {"label": 0, "dialect": "oracle"}, "dialect must be one of"),
        (wide, {"label": 0, "dialect": "spark"}, "over 1,000,000 characters"),
        (fitted("isotonic")[0], {"label": 1}, "no classes"),
        (bregman.fit_batch(three, X, y, by=y * 0), {}, "not Batch"),
        (bregman.CalibratedClassifier(LogisticRegression()).fit(X, y), {}, "LogisticRegression"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_sql(model, **options)
    with pytest.raises(NotFittedError):
        to_sql(bregman.LinearClassifier())


def test_a_dict_renames_columns_and_a_set_is_refused():
    model, X = fitted("subset-table-2")
    renamed = X.rename(columns={"income": "pay"})
    assert to_sql(model, columns={"income": "pay"}) == to_sql(model, columns=list(renamed))
    for columns, message in [({"incme": "pay"}, "renames .'incme'"), (set(X), "no order")]:
        with pytest.raises(ValueError, match=message):
            to_sql(model, columns=columns)


def test_levels_may_be_longer_than_any_integer_type(engine):
    accounts = ["1" * 25, "1" * 24 + "2", "3" * 25]
    X = pd.DataFrame({"account": pd.Categorical(accounts * 10)})
    model = bregman.LinearClassifier().fit(X, np.arange(30) % 3 == 0)
    assert_agrees(engine, model, X.astype(str))
