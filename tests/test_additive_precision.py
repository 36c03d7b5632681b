"""A float32 cell stands for the decimal that it was read from, at a cut and as a special code."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman import AdditiveClassifier, Scorecard, fit_batch


@pytest.fixture(scope="module")
def ratios():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"use": rng.integers(100, size=4000) / 100})
    return X, rng.random(4000) < X.use.to_numpy()


@pytest.mark.parametrize("knots", [None, {0: [0.12, 0.3, 0.7]}])
@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray])
def test_a_value_on_a_cut_is_in_the_printed_bin(ratios, container, knots):
    X, y = container(ratios[0]), ratios[1]
    card = Scorecard(AdditiveClassifier(shape="steps", knots=knots).fit(X.astype("f4"), y))
    cuts = [float(label.split()[-1].rstrip(")")) for label in card.table["bin"][:-1]]
    assert_array_equal(cuts, np.round(cuts, 3))
    bins = np.searchsorted(cuts, ratios[0].use, side="right")
    assert_array_equal(card.table["rows"], np.bincount(bins))
    for dtype in ("f4", "f8"):
        assert_array_equal(card.score(X.astype(dtype)), card.table["points"][bins])


@pytest.mark.parametrize("pooling", [None, "partial"])
def test_a_batch_cuts_alike_in_either_precision(ratios, pooling):
    (X, y), by = ratios, np.arange(4000) % 2
    model = AdditiveClassifier(shape="steps", knots={"use": [0.12, 0.7]})
    batches = (fit_batch(model, X.astype(t), y, by=by, pooling=pooling) for t in ("f4", "f8"))
    assert_allclose(*(batch.predict_proba(X, by=by) for batch in batches), atol=1e-6)


@pytest.mark.parametrize("shape", ["smooth", "steps"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_fractional_code_is_found_in_either_precision(engine, ratios, shape, dtype):
    X, y = ratios[0].copy(), ratios[1]
    X.loc[np.flatnonzero(y)[:200], "use"] = -99.9
    model = AdditiveClassifier(shape=shape, special={"use": [-99.9]}).fit(X.astype(dtype), y)
    new = pd.DataFrame({"use": [-99.9, float(np.float32(-99.9))]})
    chances = model.predict_proba(new)[:, 1]
    assert chances[0] == chances[1] > 0.9
    assert_allclose(engine.score(model, new), chances)


def test_a_whole_code_that_float32_cannot_hold_is_refused(ratios):
    with pytest.raises(ValueError, match=r"'use' the code 99999999, .* hold as 100000000"):
        AdditiveClassifier(special={"use": [99999999]}).fit(ratios[0].astype("f4"), ratios[1])
