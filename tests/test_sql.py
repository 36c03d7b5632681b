"""to_sql, run on SQLite and DuckDB."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

import bregman
from bregman import to_sql
from zoo import CASES, INDEX_MODELS, fitted, labels, numbers, output, table

pytestmark = pytest.mark.filterwarnings("ignore:Values not seen")


@pytest.fixture(params=["sqlite", "duckdb"])
def run(request):
    """Evaluates an expression on each row of a table or an array, with NaN for NULL."""

    def evaluate(expression, X):
        if isinstance(X, np.ndarray):
            X = pd.DataFrame(X).add_prefix("x")
        rows = X.assign(row_id=np.arange(len(X)))
        query = f"SELECT {expression} FROM t ORDER BY row_id"
        if request.param == "sqlite":
            with closing(sqlite3.connect(":memory:")) as connection:
                rows.to_sql("t", connection, index=False)
                return np.array(connection.execute(query).fetchall(), dtype=float)[:, 0]
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("t", rows)
            return np.array(connection.execute(query).fetchall(), dtype=float)[:, 0]

    return evaluate


def assert_agrees(run, model, X, **options):
    expected = output(model, X)
    if not is_classifier(model):
        assert_allclose(run(to_sql(model, **options), X), expected, rtol=0, atol=1e-9)
        return
    for column in (0, -1):
        found = run(to_sql(model, model.classes_[column], **options), X)
        assert_allclose(found, expected[:, column], rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_sql_agrees_on_ordinary_extreme_missing_and_unseen_values(case, run):
    model, X = fitted(case)
    X = X[:60]
    if isinstance(X, np.ndarray):
        assert_agrees(run, model, np.concatenate([X, 1e4 * X, -1e9 * X, 0 * X]))
        return
    changes = [{}, {"income": 1e12}, {"income": -1e7}, {"home": "boat"}, {"home": ""}]
    changes += [{"age": np.nan}, {"grade": "Z"}]
    assert_agrees(run, model, pd.concat([X.assign(**change) for change in changes]))


@pytest.mark.parametrize("name", ["learned_link", "bregmantron", "slisotron"])
def test_sql_agrees_at_and_beside_every_knot_of_a_link(name, run):
    X, y = numbers(2000)
    model = clone(INDEX_MODELS[name]).fit(X[:, :1], y)
    assert len(model.link_.knots) > 2
    at = (model.link_.knots - model.intercept_) / model.coef_.item()
    assert_agrees(run, model, np.r_[at, at - 1e-12, at + 1e-12][:, None])


@pytest.mark.parametrize("out_of_bounds", ["clip", "nan"])
@pytest.mark.parametrize("rows", [1, 2, 25, 26, 700])
def test_sql_agrees_on_a_curve_of_any_length(rows, out_of_bounds, run):
    x = np.sort(np.random.default_rng(0).normal(size=rows))
    model = bregman.IsotonicRegression(increasing=False, out_of_bounds=out_of_bounds).fit(
        x, -(x**3)
    )
    assert_agrees(run, model, np.r_[x, x - 1e-3, np.nextafter(x, 9), 1e300])


@pytest.mark.parametrize("sign", [1, -1])
def test_sql_agrees_on_calibrated_probabilities(sign, run):
    X, y = numbers()
    model = bregman.Calibrator().fit(1 / (1 + np.exp(sign * X[:, 0])), y)
    assert_agrees(run, model, np.r_[np.linspace(0, 1, 200), 1e-300, -0.5, 7])


def test_sql_agrees_on_calibration_by_segment(run):
    X, y = numbers(2000)
    data = pd.DataFrame(
        {"s": X[:, 0], "a": np.where(X[:, 2] > 0, "o'k", None), "b": y * 0 + (X[:, 3] > 0)}
    )
    model = bregman.Calibrator().fit(data["s"], y, segments=data[["a", "b"]])
    assert np.ptp(model.segment_offsets_) > 0.1
    data.loc[:20, "a"] = "unknown"
    found = run(to_sql(model, columns=list(data)), data)
    assert_allclose(found, model.predict(data["s"], data[["a", "b"]]), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["linear", "bregmantron"])
def test_names_and_categories_stay_text(name, run):
    cells = ["O'Brien", '"x"', "'); DROP TABLE t; --", "東京", "a\\", "a", "a ", "%s {}", "?"]
    rng = np.random.default_rng(0)
    codes, x = rng.integers(len(cells), size=300), rng.normal(size=(300, 4))
    X = pd.DataFrame(x, columns=["select", "v1_0", "größe (m²)", "V_1"])
    X['it\'s "quoted"'] = np.array(cells)[codes]
    model = clone(INDEX_MODELS[name]).fit(X, labels(codes + x.sum(axis=1), 2, rng))
    assert_agrees(run, model, X, table="t")


def test_categories_of_numbers_and_booleans(run):
    X, y = table()
    X = X[["children", "insured", "age"]].assign(age=X["age"] // 20 - 1.5)
    model = bregman.LinearClassifier().fit(X.astype("category"), y)
    assert_agrees(run, model, X)


def test_a_wide_model_stays_within_the_limits_on_nesting(run):
    X = np.random.default_rng(0).normal(size=(20, 1100))
    model = bregman.LinearClassifier().fit(X, np.arange(20) % 2)
    assert_allclose(run(to_sql(model), X), model.predict_proba(X)[:, 1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("k", [0, 2])
def test_the_selected_columns_are_enough(k, run):
    X, y = table()
    model = bregman.BestSubsetClassifier(k).fit(X, y)
    assert "SELECT" not in to_sql(model)
    found = run(f"1 - {to_sql(model)}", X.loc[:, model.support_])
    assert_allclose(found, model.predict_proba(X)[:, 0], rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", [case for case in CASES if "table" not in case])
def test_null_gives_null_where_python_refuses_it(case, run):
    model, X = fitted(case)
    X = X[:2].copy()
    X[0] = np.nan
    found = run(to_sql(model, 0 if is_classifier(model) else None), X)
    assert np.isnan(found).tolist() == [True, False]


def test_nan_in_duckdb_is_a_missing_number():
    model, _ = fitted("subset-table-2")
    rows = pa.table({"home": ["own"], "income": [np.nan]})
    [(found,)] = duckdb.from_arrow(rows).select(to_sql(model)).fetchall()
    assert found == pytest.approx(model.predict_proba(rows)[0, 1], abs=1e-9)


def test_columns_can_be_renamed(run):
    model, x = fitted("isotonic")
    assert_allclose(
        run(to_sql(model, columns="score"), pd.DataFrame({"score": x})), model.predict(x)
    )


def test_what_cannot_be_written_is_refused():
    X, y = numbers()
    three = fitted("linear-array-3")[0]
    for model, options, message in [
        (three, {}, r"label must be one of the classes \[0, 1, 2\]"),
        (three, {"label": "3"}, "label must be"),
        (three, {"label": 0, "columns": ["a"]}, "needs 4 names"),
        (three, {"label": 0, "columns": list("abc\0")}, "NUL"),
        (fitted("isotonic")[0], {"label": 1}, "no classes"),
        (bregman.fit_batch(three, X, y, by=y * 0), {}, "not Batch"),
        (bregman.CalibratedClassifier(LogisticRegression()).fit(X, y), {}, "LogisticRegression"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_sql(model, **options)
    with pytest.raises(NotFittedError):
        to_sql(bregman.LinearClassifier())
