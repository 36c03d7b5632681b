"""Text, levels, labels and keys as people type them and as readers retype them."""

import datetime
import io
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bregman
from bregman import LinearClassifier
from bregman._data.keys import KeyIndex, learn_keys
from bregman._data.matching import LevelIndex
from bregman._engine.rows import check_same_order
from zoo import LIBRARIES, numbers, table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
every_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
DAY, LONG, ID = datetime.date(2024, 1, 31), 2**60, uuid.UUID(int=2**100 + 10)


@pytest.mark.parametrize(
    ("levels", "value", "expected"),
    [
        (["own", "rent"], "\xa0RENT\t", 1),
        (["rent", "Rent"], "Rent ", 1),
        (["rent", "Rent"], "RENT", -1),
        (["a", "a "], "a ", 1),
        (["x", "é"], "E\u0301", 1),
        (["X", "1"], 1.0, 1),
        (["2A", "01"], 1, 1),
        (["1", "01"], 1, -1),
        (["1", "01"], "01", 1),
        ([5, 1], "001.00", 1),
        ([5, 10], "1_0", -1),
        ([5, 1.5], Decimal("1.50"), 1),
        ([5, 0.1], float(np.float32(0.1)), 1),
        (["false", "true"], True, 1),
        ([False, True], "TRUE", 1),
        (["a", None], "  ", 1),
        (["a", None], "nan", -1),
        (["a", "2024-01-31 00:00:00"], DAY, 1),
        (["a", DAY], "2024-01-31T00:00:00", 1),
        (["a", ID], str(ID).upper(), 1),
        ([LONG, LONG + 1], str(LONG + 1), 1),
        ([LONG, LONG + 1], float(LONG), -1),
        ([5, LONG + 1], float(LONG + 1), 1),
    ],
)
def test_a_value_matches_its_level_or_the_only_one_that_it_can_mean(levels, value, expected):
    assert LevelIndex(levels).position(value) == expected
    assert KeyIndex([("k", level) for level in levels]).position(("K", value)) == expected


@every_library
@pytest.mark.parametrize("dtype", [object, "category"])
def test_stray_spaces_change_no_fit(convert, dtype):
    X, y = table()
    spaces = np.random.default_rng(0).choice(["", "", " ", "\xa0", "\t", "\r"], (2, len(y)))
    typed = X.assign(home=(spaces[0] + X["home"].fillna("") + spaces[1]).astype(dtype))
    model = LinearClassifier().fit(convert(typed), y)
    assert_array_equal(model.coef_names_, LinearClassifier().fit(X, y).coef_names_)
    assert_allclose(model.predict_proba(typed), LinearClassifier().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series, pd.Categorical])
def test_stray_spaces_make_no_class(container):
    X, y = numbers()
    clean = np.array(["bad", "good"])[y].tolist()
    typed = [f" {clean[0]}", f"{clean[1]} ", *clean[2:]]
    model = LinearClassifier().fit(X, container(typed))
    assert model.classes_.tolist() == ["bad", "good"]
    assert_array_equal(model.predict_proba(X), LinearClassifier().fit(X, clean).predict_proba(X))


def test_labels_that_all_have_a_space_still_equal_the_predictions():
    X, y = numbers()
    labels = np.array([" <=50K", " >50K"])[y]
    model = LinearClassifier(class_weight={">50K": 2}).fit(X, labels)
    assert model.score(X, labels) == LinearClassifier(class_weight={1: 2}).fit(X, y).score(X, y)


@pytest.mark.parametrize("odd", ["Good", "GOOD ", "\uff47ood"])
def test_variants_of_case_are_refused_unless_categorical(odd):
    X, _ = numbers(60)
    cells = pd.Series([odd, odd, *["good", "bad"] * 29])
    fits = {
        "y": lambda c: LinearClassifier().fit(X, c).classes_,
        "Column 'v'": lambda c: LinearClassifier().fit(c.to_frame("v"), X[:, 0] > 0).coef_names_,
        "by": lambda c: learn_keys("by", c, 60)[1].keys,
    }
    for subject, fit in fits.items():
        with pytest.raises(ValueError, match=f"{subject} holds both .*{odd.strip()}"):
            fit(cells)
        assert len(fit(cells.astype("category"))) == 3


def test_both_ways_to_store_an_accent_are_one_level():
    X = pd.DataFrame({"v": ["caf\xe9", "cafe\u0301", "bar"] * 4})
    model = LinearClassifier().fit(X, X["v"])
    assert model.coef_names_.tolist() == ["v=bar", "v=caf\xe9"]
    assert len(model.classes_) == 2


def test_numbers_among_text_join_their_level():
    X = pd.DataFrame({"v": pd.Series([1, "1", 2.0, "2", "X", "X"] * 5, dtype=object)})
    assert LinearClassifier().fit(X, [0, 1] * 15).coef_names_.tolist() == ["v=1", "v=2", "v=X"]


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    ("levels", "written"),
    [
        (["01", "02", "2A"], ["01", "02"]),
        (["1", "2", None, "X"], ["1", "2", ""]),
        (["false", "true", "unsure"], ["FALSE", "TRUE"]),
        (["own", "rent", "other"], ["OWN", " Rent"]),
    ],
)
def test_levels_that_a_reader_retyped(read, levels, written):
    X = pd.DataFrame({"v": levels * 20})
    model = LinearClassifier().fit(X, np.random.default_rng(0).random(len(X)) < 0.4)
    rows = read(io.StringIO("v,w\n" + "".join(f"{cell},0\n" for cell in written)))
    assert_array_equal(model.predict_proba(rows), model.predict_proba(X[: len(written)]))


@pytest.mark.parametrize(
    "error", ["#DIV/0!", "#VALUE!", "#NAME?", "#N/A", "#WERT!", "#¡REF!", "#####", "Err:502"]
)
def test_a_spreadsheet_error_is_named(error):
    X, y = pd.DataFrame({"v": [1.5, 2, 3] * 10}), [0, 1, 1] * 10
    spoiled = X.astype(object)
    spoiled.loc[4, "v"] = error
    message = error.replace("?", r"\?")
    with pytest.raises(ValueError, match=f"'v'.*{message}"):
        LinearClassifier().fit(spoiled, y)
    with pytest.raises(ValueError, match=f"'v'.*{message}"):
        LinearClassifier().fit(X, y).predict(spoiled)
    with pytest.raises(ValueError, match=f"y holds.*{message}"):
        LinearClassifier().fit(X, [error, *map(str, y[1:])])


def test_text_with_a_hash_is_still_a_category():
    X = pd.DataFrame({"v": ["#1", "#ff0000", "#sale", "C#"] * 5})
    assert LinearClassifier().fit(X, [0, 1] * 10).coef_.shape == (1, 4)


@every_library
def test_infinity_names_its_column(convert):
    X, y = table()
    spoiled = convert(X.assign(income=X["income"].where(X.index != 7, -np.inf)))
    with pytest.raises(ValueError, match="infinity in column 'income'"):
        LinearClassifier().fit(spoiled, y)
    with pytest.raises(ValueError, match=r"'income' holds infinity \(-inf\) in row 7"):
        LinearClassifier().fit(X, y).predict(spoiled)


LONG_KEYS = [LONG, LONG + 1, None, LONG + 2]


@pytest.mark.parametrize(
    "keys",
    [
        LONG_KEYS,
        [LONG, LONG + 1, np.nan, LONG + 2],
        pd.array(LONG_KEYS, dtype="Int64"),
        pd.Index(pd.array(LONG_KEYS, dtype="UInt64")),
        pd.Categorical(pd.array(LONG_KEYS, dtype="Int64")),
        pd.array(LONG_KEYS, dtype="int64[pyarrow]"),
        pl.Series(LONG_KEYS),
        pl.Series(LONG_KEYS, dtype=pl.Int128),
        pa.array(LONG_KEYS),
        np.ma.masked_equal([LONG, LONG + 1, 0, LONG + 2], 0),
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_long_keys_stay_apart(keys):
    codes, index = learn_keys("by", keys, 4)
    assert [index.keys[code] for code in codes] == LONG_KEYS
    as_text = [str(key or "") for key in LONG_KEYS]
    found, _, positions = index.find("by", as_text, 4)
    assert_array_equal(positions[found], codes)


HOURS = pd.date_range("2024-10-26 23:00", periods=4, freq="h", tz="UTC")
LOCAL = [hour.astimezone(ZoneInfo("Europe/Berlin")) for hour in HOURS.to_pydatetime()]
ZONED = [LOCAL, HOURS.tz_convert("Europe/Berlin"), pl.Series(LOCAL), pa.array(LOCAL), HOURS]


@pytest.mark.parametrize("fitted", ZONED, ids=lambda keys: type(keys).__name__)
def test_the_hour_that_happens_twice_is_two_keys(fitted):
    _, index = learn_keys("by", fitted, 4)
    for given in [*ZONED, [hour.isoformat() for hour in LOCAL], HOURS.as_unit("s")]:
        codes, _, positions = index.find("by", given, 4)
        assert positions[codes].tolist() == [0, 1, 2, 3]
    assert list(map(index.position, LOCAL)) == [0, 1, 2, 3]


def test_keys_closer_than_a_microsecond_are_refused():
    with pytest.raises(ValueError, match="microsecond"):
        learn_keys("by", np.array([1, 2], dtype="datetime64[ns]"), 2)


def test_key_columns_match_by_name():
    keys = pd.DataFrame({"store": [1, 1, 2], "aisle": [1, 2, 1]})
    expected, index = learn_keys("by", keys, 3)
    swapped = keys[["aisle", "store"]]
    forms = [swapped, pl.from_pandas(swapped), [keys["aisle"], keys["store"]], keys.to_numpy()]
    for given in [*forms, pd.MultiIndex.from_frame(swapped), swapped.astype(str)]:
        codes, _, positions = index.find("by", given, 3)
        assert_array_equal(positions[codes], expected)
    for given in (keys["store"], swapped.rename(columns={"store": "shop"})):
        with pytest.raises(ValueError, match="in fitting"):
            index.find("by", given, 3)


@pytest.mark.parametrize("labels", [[0, 1, 2], ["a", 1, None], [5, 5, 7], [(1, 2), (1, 3), (0, 2)]])
def test_one_index_in_two_orders_is_refused(labels):
    y = pd.Series([1, 2, 3], index=pd.Index(labels))
    for other in (y.iloc[::-1], y.iloc[::-1].to_frame(), [y, y.iloc[::-1]]):
        with pytest.raises(ValueError, match="the same index in different orders"):
            check_same_order(y=y, by=other)
    for other in (y, y.to_numpy()[::-1], y.set_axis([7, 8, 9]), y.iloc[:2], None):
        check_same_order(y=y, by=other)


@pytest.mark.parametrize("container", [np.array, list, lambda days: np.array(days, dtype=object)])
def test_dates_in_an_array_are_refused(container):
    days = [[np.datetime64(day, "D")] for day in range(4)]
    with pytest.raises(ValueError, match="X holds dates"):
        LinearClassifier().fit(container(days), [0, 1, 0, 1])


CELLS = ["b", "a", None, "c"] * 10


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(list("cba"))], ids=str)
@pytest.mark.parametrize(
    "export",
    [
        pa.table,
        lambda frame: pa.table(frame).to_batches()[0],
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["table", "batch", "pandas"],
)
def test_text_that_polars_exported(dtype, export):
    frame, y = pl.DataFrame({"": pl.Series(CELLS, dtype=dtype)}), np.arange(40) % 3 == 0
    model = bregman.BestSubsetClassifier(1, include=[""]).fit(export(frame), y)
    assert_array_equal(
        model.coef_, bregman.BestSubsetClassifier(1, include=[0]).fit(frame, y).coef_
    )
    assert model.transform(export(frame)).shape == (40, 1)


def test_the_widest_integers_are_numbers():
    X, y = pl.DataFrame({"v": [1, 2, None, 2**40] * 5}), [0, 1, 1, 0] * 5
    found = LinearClassifier().fit(X.cast(pl.Int128), pl.Series(y, dtype=pl.Int128))
    assert_array_equal(found.coef_, LinearClassifier().fit(X, y).coef_)


@pytest.mark.parametrize("X", [{"a": [1.0, 2]}, np.rec.fromarrays([[1.0, 2]], names="a")])
def test_named_columns_outside_a_table_are_refused(X):
    with pytest.raises(ValueError, match="DataFrame"):
        LinearClassifier().fit(X, [0, 1])
