"""fit_batch and its result, in one thread of one process."""

import datetime
import pickle
import re
import uuid
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression

import bregman
from bregman import fit_batch, join_batches
from zoo import BATCHABLE, CURVES, LIBRARIES, inputs_for, numbers, output, table

pytestmark = pytest.mark.filterwarnings("error")
every_model = pytest.mark.parametrize("model", BATCHABLE.values(), ids=BATCHABLE)
LINEAR = bregman.LinearClassifier()
BY = np.random.default_rng(0).choice([30, 10, 20], 300, p=[0.6, 0.25, 0.15])


@pytest.mark.parametrize(
    ("name", "classes"), [(n, c) for n in BATCHABLE for c in (2, 3) if c == 2 or n not in CURVES]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_batch_equals_single_fits(name, classes, weighted):
    model, (X, y) = BATCHABLE[name], numbers(classes=classes)
    X, weights = inputs_for(model, X), np.arange(len(y)) % 4 if weighted else None
    batch = fit_batch(model, X, y, by=BY, sample_weight=weights)
    assert list(batch) == [10, 20, 30]
    for key, member in batch.items():
        rows = key == BY
        single = clone(model).fit(X[rows], y[rows], weights[rows] if weighted else None)
        assert type(member) is type(model)
        assert vars(member).keys() == vars(single).keys()
        assert_array_equal(output(member, X), output(single, X))
        assert_allclose(output(batch, X, by=BY)[rows], output(single, X[rows]), atol=1e-12)
        assert_allclose(batch.predict(X, by=BY)[rows], single.predict(X[rows]), atol=1e-12)


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("name", ["linear", "learned_link", "bregmantron", "slisotron", "subset"])
def test_a_table_is_encoded_as_each_segment_alone_would_be(name, convert):
    model, (X, y) = BATCHABLE[name], table()
    X.loc[BY == 10, "income"] += 5e4
    X.loc[BY == 20, "children"] = None
    X.loc[(BY == 30) & (X["grade"] == "A"), "grade"] = "B"
    keyed = convert(X.assign(store=BY))
    batch = fit_batch(model, keyed, y, by="store")
    for key, member in batch.items():
        rows = key == BY
        expected = output(clone(model).fit(X[rows], y[rows]), X[rows])
        assert member.feature_names_in_.tolist() == list(X)
        assert_allclose(output(batch, keyed, by="store")[rows], expected, atol=1e-9)


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("model", CURVES.values(), ids=CURVES)
def test_a_curve_takes_a_table_of_a_score_and_its_keys(model, convert):
    X, y = numbers()
    keyed = convert(pd.DataFrame({"store": BY, "score": X[:, 0]}))
    expected = fit_batch(model, X[:, 0], y, by=BY).predict(X[:, 0], by=BY)
    assert_array_equal(fit_batch(model, keyed, y, by="store").predict(keyed, by="store"), expected)


DAYS = [datetime.datetime(2024, 1, day) for day in (3, 1, 2)]
KEYS = {
    "negative": [5, -7, 0],
    "huge": [2**63 - 1, -(2**63), 2**53 + 1],
    "beyond_int64": [2**70, 2**70 + 1, 0],
    "floats": [0.5, -1.5, np.inf],
    "booleans": [True, False, None],
    "text": ["b", "Ünï'", "a b"],
    "text_and_missing": ["b", None, "a"],
    "integers_and_missing": [2**53 + 1, None, 2**53],
    "mixed": ["one", 1, 2.5],
    "bytes": [b"b", b"a", b"c"],
    "dates": [day.date() for day in DAYS],
    "datetimes": DAYS,
    "zoned": [day.replace(tzinfo=datetime.UTC) for day in DAYS],
    "durations": [datetime.timedelta(days=day) for day in (3, 1, 2)],
    "decimals": [Decimal("1.10"), Decimal("0.10"), Decimal("2.00")],
    "uuids": [uuid.UUID(int=number) for number in (3, 1, 2)],
    "tuples": [("a", 2), ("a", None), ("b", 2)],
}
COLUMNAR = KEYS.keys() - {"beyond_int64", "mixed", "uuids", "tuples"}
CONTAINERS = {
    "list": list,
    "pandas": lambda keys: pd.Series(pd.array(keys)),
    "categorical": lambda keys: pd.Series(pd.array(keys)).astype("category"),
    "polars": pl.Series,
    "arrow": lambda keys: pa.chunked_array([keys]),
}


@pytest.mark.parametrize(
    ("kind", "container"),
    [(k, c) for k in KEYS for c in CONTAINERS if k in COLUMNAR or c == "list"],
)
def test_keys_of_any_usual_type(kind, container, tmp_path):
    keys, codes = KEYS[kind], np.arange(12) % 3
    by, x = [keys[code] for code in codes], np.zeros(12)
    batch = fit_batch(bregman.IsotonicRegression(), x, codes, by=CONTAINERS[container](by))
    bregman.save(batch, tmp_path / "batch.json")
    for each in (batch, bregman.load(tmp_path / "batch.json")):
        assert set(each) == set(keys)
        assert [each[key].predict([0])[0] for key in keys] == [0, 1, 2]
        assert_array_equal(each.predict(x, by=by), codes)
        assert_array_equal(each.predict(x, by=CONTAINERS[container](by)), codes)


@pytest.mark.parametrize(
    "by",
    [
        np.array([3, 1, 2], dtype=np.uint8),
        np.array([2**64 - 1, 2**64 - 2, 1], dtype=np.uint64),
        np.array([-128, 127, 0], dtype=np.int8),
        np.array([1.0, np.nan, 2.0]),
        np.array(["b", "a", "c"], dtype=np.dtypes.StringDType()),
        np.array(["2024-01-03", "NaT", "2024-01-02"], dtype="datetime64[ns]"),
        np.array(["2024-03", "2024-01", "2024-02"], dtype="datetime64[M]"),
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.cut([1, 5, 9], 3),
        pd.MultiIndex.from_tuples([("a", 1), ("b", 1), ("a", 2)]),
    ],
    ids=lambda by: str(by.dtype),
)
def test_keys_are_looked_up_by_their_own_elements(by):
    codes = np.arange(300) % 3
    batch = fit_batch(bregman.IsotonicRegression(), np.zeros(300), codes, by=by[codes])
    assert [batch[key].predict([0])[0] for key in by] == [0, 1, 2]


def test_keys_in_several_columns():
    X, y = numbers()
    keys = pd.DataFrame({"store": BY, "region": np.where(np.arange(300) % 2, "north", "south")})
    frame = pd.DataFrame(X).join(keys)
    batch = fit_batch(LINEAR, frame, y, by=["store", "region"])
    rows = (BY == 30) & (keys["region"] == "north")
    assert len(batch) == 6
    assert_array_equal(batch[30, "north"].coef_, clone(LINEAR).fit(X[rows], y[rows]).coef_)
    expected = batch.predict_proba(frame, by=["store", "region"])
    for by in (keys, pl.from_pandas(keys), keys.to_numpy(), [BY, keys["region"]]):
        assert_array_equal(batch.predict_proba(frame, by=by), expected)


def test_more_keys_than_sixteen_bits_can_count():
    by = np.random.default_rng(0).permutation(140_000) // 2
    batch = fit_batch(bregman.IsotonicRegression(), np.zeros(len(by)), by, by=by)
    assert_array_equal(batch.predict(np.zeros(len(by)), by=by), by)


@every_model
@pytest.mark.parametrize("fault", ["X", "y", "sample_weight"])
def test_a_bad_segment_is_reported_and_loses_no_other(model, fault):
    X, y = numbers()
    data = {"X": inputs_for(model, X), "y": y.astype(float), "sample_weight": np.ones(300)}
    clean = fit_batch(model, **data, by=BY)
    X, bad = data["X"].copy(), np.flatnonzero(BY == 20)[3]
    data[fault][bad] = np.inf if fault == "X" else np.nan
    with pytest.warns(FitFailedWarning, match="Of 3 models, 1 failed.*20") as caught:
        batch = fit_batch(model, **data, by=BY)
    assert len(caught) == 1
    assert list(batch) == [10, 30]
    assert 20 not in batch
    assert batch.get(20) is None
    assert batch.report["status"][1] == "failed"
    named = "(X|scores)" if fault == "X" else fault
    assert re.search(rf"\b{named}\b", batch.report["error"][1])
    good = BY != 20
    assert_array_equal(output(batch, X[good], by=BY[good]), output(clean, X[good], by=BY[good]))
    with pytest.raises(ValueError, match=f"key 20: .*{named}"):
        batch.predict(X, by=BY)

    with pytest.warns(FitFailedWarning):
        batch = fit_batch(model, **data, by=BY, fallback="pooled")
    pooled = clone(model).fit(np.delete(X, bad, axis=0), np.delete(y, bad))
    expected = output(clean, X, by=BY)
    expected[BY != 30] = output(pooled, X[BY != 30])
    assert_allclose(output(batch, X, by=np.where(BY == 10, 99, BY)), expected, atol=1e-9)


def test_the_report_has_a_row_for_every_key():
    X, y = numbers()
    by = np.where(BY == 20, 10, BY)
    by[0], by[np.flatnonzero(y)[1:6]] = 1, 2
    with pytest.warns(FitFailedWarning, match="2 failed"):
        batch = fit_batch(BATCHABLE["subset"], X, y, by=by)
    report = pd.DataFrame(batch.report)
    assert report["key"].tolist() == [1, 2, 10, 30]
    assert report["rows"].tolist() == [1, 5, sum(by == 10), sum(by == 30)]
    assert report["status"].tolist() == ["failed", "failed", "optimal", "optimal"]
    assert_array_equal(
        report["gap"], [np.nan, np.nan, *(m.certificate_.gap for m in batch.values())]
    )
    assert report["error"].str.contains("class").tolist() == [True, True, False, False]
    assert "2 of 4" in repr(batch)
    for other in (pl.DataFrame(batch.report), pa.table(batch.report)):
        assert other.shape == (4, 5)
    assert pl.DataFrame(batch.report).filter(pl.col("status") == "failed").height == 2


@pytest.mark.parametrize(
    ("model", "status"),
    [
        (bregman.LinearClassifier(max_iter=1), "not_converged"),
        (bregman.BestSubsetClassifier(k=2, time_limit=0), "time_limit"),
    ],
)
def test_unfinished_models_are_kept_with_one_warning(model, status):
    with pytest.warns(ConvergenceWarning, match=f"3 ended with status '{status}'") as caught:
        batch = fit_batch(model, *numbers(), by=BY)
    assert len(caught) == 1
    assert len(batch) == 3


def test_a_batch_in_which_every_model_failed():
    X, y = numbers()
    with pytest.warns(FitFailedWarning, match="2 failed"):
        batch = fit_batch(LINEAR, X, y, by=y, fallback="pooled")
    assert len(batch) == 0
    assert_array_equal(batch.predict(X, by=y), clone(LINEAR).fit(X, y).predict(X))


@pytest.mark.parametrize("name", [n for n in BATCHABLE if is_classifier(BATCHABLE[n])])
def test_a_segment_that_lacks_a_class_gives_aligned_columns(name):
    X, codes = numbers(classes=4)
    codes[(BY == 10) & (codes == 0)], codes[BY == 20] = 1, codes[BY == 20] | 1
    y = np.array(list("abcd"))[codes]
    batch = fit_batch(BATCHABLE[name], X, y, by=BY)
    found = batch.predict_proba(X, by=BY)
    assert batch.classes_.tolist() == list("abcd")
    for key, columns in {10: [1, 2, 3], 20: [1, 3], 30: [0, 1, 2, 3]}.items():
        rows = key == BY
        single = clone(BATCHABLE[name]).fit(X[rows], y[rows])
        assert_allclose(found[rows][:, columns], single.predict_proba(X[rows]), atol=1e-12)
        assert_array_equal(batch.predict(X, by=BY)[rows], single.predict(X[rows]))
    assert_allclose(found.sum(axis=1), 1)


def test_an_unknown_key_is_named():
    X, y = numbers()
    batch = fit_batch(LINEAR, X, y, by=BY)
    with pytest.raises(KeyError, match="'ten'"):
        batch["ten"]
    with pytest.raises(ValueError, match=r"key 11: .*2 more keys.*fallback"):
        batch.predict(X, by=BY + 1)


@every_model
def test_a_batch_survives_pickle(model):
    X, y = numbers()
    X = inputs_for(model, X)
    batch = fit_batch(model, X, y, by=BY, fallback="pooled")
    copy, by = pickle.loads(pickle.dumps(batch)), np.where(BY == 10, 99, BY)
    assert_array_equal(output(copy, X, by=by), output(batch, X, by=by))


def test_a_batch_is_compact():
    X, y = numbers(30_000)
    batch = fit_batch(LINEAR, X, y, by=np.arange(len(y)) % 1000)
    assert len(pickle.dumps(batch)) < 300 * len(batch)


def many_levels(classes):
    rng = np.random.default_rng(0)
    X, y = table(classes=classes)
    item = rng.integers(40, size=len(y)) + BY
    return X.assign(item=pd.Categorical(item), income=X["income"].where(BY != 20)), y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["linear", "learned_link", "bregmantron", "subset"])
def test_a_segment_stores_only_the_levels_that_it_saw(name, classes, tmp_path):
    model, (X, y) = BATCHABLE[name], many_levels(classes)
    y[BY == 10] = y[BY == 10].clip(0, 1)
    batch = fit_batch(model, X, y, by=BY)
    stored = np.diff(batch._parts[0].records.offsets("center"))
    assert (stored < len(batch[10].coef_names_) - 15).all()
    bregman.save(batch, tmp_path / "batch.json")
    loaded = bregman.load(tmp_path / "batch.json")
    for key, member in batch.items():
        single = clone(model).fit(X[key == BY], y[key == BY])
        with warnings.catch_warnings(action="ignore"):  # other segments' levels are new to it
            expected = single.predict_proba(X)
        assert_allclose(member.predict_proba(X), expected, atol=1e-6)
        found = loaded.predict_proba(X, by=np.full(len(y), key))
        assert_allclose(found[:, : expected.shape[1]], expected, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_sparse_batch_reads_any_matrix_as_its_members_do(form):
    X, y = numbers()
    X[BY == 10, :2] = 0
    batch, new, by = fit_batch(LINEAR, sparse.csr_array(X), y, by=BY), X + 1, np.full(len(y), 10)
    assert_allclose(batch.predict_proba(form(new), by=by), batch[10].predict_proba(new))
    new[7, 0] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        batch.predict_proba(form(new), by=by)


def test_weights_are_shares_or_counts_in_each_segment_alone():
    X, y = numbers()
    weights = np.where(BY == 10, 1 / np.sum(BY == 10), 2)
    batch = fit_batch(LINEAR, X, y, by=BY, sample_weight=weights)
    for key, member in batch.items():
        rows = key == BY
        assert_allclose(member.coef_, clone(LINEAR).fit(X[rows], y[rows], weights[rows]).coef_)


def test_a_batch_shares_nothing_with_its_estimator_or_its_members():
    (X, y), model = numbers(), clone(LINEAR)
    batch = fit_batch(model, X, y, by=BY)
    expected = batch.predict_proba(X, by=BY)
    model.set_params(C=5)
    batch[10].coef_[:] = 0
    assert not hasattr(model, "coef_")
    assert batch[10].C == 1
    assert_array_equal(batch.predict_proba(X, by=BY), expected)


def test_verbose_shows_a_bar(capsys):
    fit_batch(LINEAR, *numbers(), by=BY)
    assert capsys.readouterr() == ("", "")
    fit_batch(LINEAR, *numbers(), by=BY, verbose=1)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": LogisticRegression()}, "cannot fit LogisticRegression"),
        ({"estimator": bregman.BestSubsetClassifierCV()}, "cannot fit"),
        ({"estimator": bregman.LinearClassifier(C=-1)}, "C must be"),
        ({"by": BY[1:]}, "by has 299"),
        ({"by": None}, "a key for each row"),
        ({"by": "stoer"}, "'stoer'"),
        ({"by": ["grade", "stoer"]}, "'stoer'"),
        ({"by": "age", "X": np.zeros((300, 2))}, "not a table"),
        ({"fallback": True}, "fallback"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"n_jobs": 1.5}, "n_jobs"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    X, y = table()
    with pytest.raises(ValueError, match=message):
        fit_batch(**{"estimator": LINEAR, "X": X, "y": y, "by": BY} | change)


@every_model
def test_joined_batches_equal_one_batch(model):
    X, y = numbers()
    X = inputs_for(model, X)
    parts = [fit_batch(model, X[rows], y[rows], by=BY[rows]) for rows in (BY == 30, BY != 30)]
    joined, whole = join_batches(iter(parts)), fit_batch(model, X, y, by=BY)
    assert_array_equal(output(joined, X, by=BY), output(whole, X, by=BY))
    for name, column in whole.report.items():
        assert_array_equal(np.roll(joined.report[name], -1), column)


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_joined_batches_may_differ_in_categories_and_classes(convert):
    X, y = table(classes=3)
    X.loc[BY == 10, "home"], y[BY == 20] = "boat", y[BY == 20].clip(1)
    parts = [fit_batch(LINEAR, X[key == BY], y[key == BY], by=BY[key == BY]) for key in (20, 10)]
    pooled = clone(LINEAR).fit(X, y)
    joined = join_batches(parts, fallback=pooled)
    expected = fit_batch(LINEAR, X, y, by=BY).predict_proba(X, by=BY)
    expected[BY == 30] = pooled.predict_proba(X[BY == 30])
    assert_allclose(joined.predict_proba(convert(X), by=BY), expected, atol=1e-9)


def test_a_fallback_may_know_more_classes_than_any_segment():
    X, y = numbers(classes=3)
    pooled = clone(LINEAR).fit(X, y)
    joined = join_batches([fit_batch(LINEAR, X, y.clip(1), by=BY)], fallback=pooled)
    with pytest.warns(UserWarning, match="No key matches"):
        assert_array_equal(joined.predict_proba(X, by=-BY), pooled.predict_proba(X))


def test_batches_that_cannot_be_joined():
    X, y = numbers()
    batch = fit_batch(LINEAR, X, y, by=BY)
    other = fit_batch(bregman.LinearClassifier(C=2), X, y, by=-BY)
    for batches, message in [
        ([], "one or more"),
        (batch, "one or more"),
        ([batch, batch], "key 10 is in two"),
        ([batch, fit_batch(LINEAR, X, y, by=BY.astype(str))], "key '10' is in two"),
        ([batch, fit_batch(LINEAR, X, y, by=[BY, BY])], "numbers of columns"),
        ([batch, other], "equal parameters"),
        ([batch, fit_batch(LINEAR, X, y.astype(str), by=-BY)], "text"),
        ([fit_batch(CURVES["calibrator"], X[:, 0], y + i, by=BY + i) for i in (0, 1)], "pos_label"),
    ]:
        with pytest.raises(ValueError, match=message):
            join_batches(batches)
    for fallback in (LINEAR, "pooled", bregman.Calibrator().fit(X[:, 0], y)):
        with pytest.raises(ValueError, match="fallback"):
            join_batches([batch], fallback=fallback)
