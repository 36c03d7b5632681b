"""A row reaches its own segment's model, however its key was typed, ordered or stored."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import bregman
from bregman import fit_batch, join_batches

pytestmark = pytest.mark.filterwarnings("error")
CODES = np.arange(12) % 4
ZEROS = np.zeros(12)
PAIRS = pd.DataFrame({"store": CODES // 2, "aisle": CODES % 2})


def codes_by(keys, rows=slice(None), **options):
    """A batch that predicts each segment's own code."""
    return fit_batch(bregman.IsotonicRegression(), ZEROS[rows], CODES[rows], by=keys, **options)


@pytest.fixture(params=["fitted", "loaded", "pickled"])
def kept(request, tmp_path):
    def through_file(batch):
        bregman.save(batch, tmp_path / "batch.json")
        return bregman.load(tmp_path / "batch.json")

    ways = {"loaded": through_file, "pickled": lambda batch: pickle.loads(pickle.dumps(batch))}
    return ways.get(request.param, lambda batch: batch)


def test_key_columns_match_by_name(kept):
    batch, swapped = kept(codes_by(PAIRS)), PAIRS[["aisle", "store"]]
    for by in (swapped, pl.from_pandas(swapped), [swapped.aisle, swapped.store], PAIRS.to_numpy()):
        assert_array_equal(batch.predict(ZEROS, by=by), CODES)
    assert_array_equal(batch.predict(swapped.assign(x=0.0), by=["aisle", "store"]), CODES)
    for by in (PAIRS.rename(columns={"store": "shop"}), PAIRS.store):
        with pytest.raises(ValueError, match="column"):
            batch.predict(ZEROS, by=by)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([1, 2, 3, 4], ["1", "2", "3", "4"]),
        (["01", "02", "03", "04"], [1.0, 2.0, 3.0, 4.0]),
        (["north", "south", "east", "west"], ["NORTH", " south", "East ", "west"]),
        (["1", "01", "001", "x"], ["1", "01", "001", "X"]),
        (list(pd.date_range("2024", periods=4).date), [f"2024-01-0{day}" for day in (1, 2, 3, 4)]),
    ],
)
def test_keys_match_by_value(kept, fitted, given):
    batch = kept(codes_by(pd.Series(fitted)[CODES], fallback="pooled"))
    assert_array_equal(batch.predict(ZEROS, by=pd.Series(given)[CODES]), CODES)
    assert [batch[key].predict([0])[0] for key in given] == [0, 1, 2, 3]


HOURS = pd.date_range("2024-10-26 23:00", periods=4, freq="h", tz="UTC").tz_convert("Europe/Berlin")


@pytest.mark.parametrize(
    "keys",
    [pd.array([2**60, 2**60 + 1, 2**60 + 2, None], "Int64"), HOURS, pl.Series(list(HOURS))],
    ids=["64 bits", "repeated hour", "repeated hour in polars"],
)
def test_close_keys_stay_apart(kept, keys):
    batch = kept(codes_by(keys[CODES]))
    assert_array_equal(batch.predict(ZEROS, by=keys[CODES]), CODES)


def test_a_warning_if_no_key_matches():
    batch = codes_by(CODES, fallback="pooled")
    batch.predict(ZEROS, by=CODES + 3)
    with pytest.warns(UserWarning, match="No key matches.* 4, .* 0") as caught:
        batch.predict(ZEROS, by=CODES + 4)
    assert [warning.filename for warning in caught] == [__file__]


def test_keys_in_another_order_are_refused():
    x, keys = pd.Series(ZEROS), PAIRS[::-1]
    for by in (keys, keys.store, [keys.store, keys.aisle]):
        with pytest.raises(ValueError, match="index"):
            fit_batch(bregman.IsotonicRegression(), x, CODES, by=by)
    with pytest.raises(ValueError, match="index"):
        codes_by(PAIRS).predict(x, by=keys)


def test_joined_batches_match_key_columns_by_name():
    first = CODES < 2
    parts = [codes_by(PAIRS[first], first), codes_by(PAIRS.loc[~first, ["aisle", "store"]], ~first)]
    assert_array_equal(join_batches(parts).predict(ZEROS, by=PAIRS[["aisle", "store"]]), CODES)


def test_joined_batches_keep_distinct_spellings_apart():
    by, first = np.array(["1", "01", "001", "x"])[CODES], CODES < 2
    joined = join_batches([codes_by(by[rows], rows) for rows in (first, ~first)])
    assert_array_equal(joined.predict(ZEROS, by=by), CODES)
