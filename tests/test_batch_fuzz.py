"""Pooled and compact batches meet spoiled arguments and edited files with an exception."""

import contextlib
import json
from functools import cache
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import bregman
from bregman._engine.native import core
from test_fuzz_bindings import spoil_one
from test_fuzz_load import KEYS, mutate, uses
from zoo import numbers, sign, table

pytestmark = pytest.mark.filterwarnings("ignore")
SUBJECTS = {
    "compact": (bregman.LinearClassifier(), None),
    "linear": (bregman.LinearClassifier(), "partial"),
    "additive": (bregman.AdditiveClassifier(), "partial"),
    "subset": (bregman.BestSubsetRegressor(2), "partial"),
}


def subject(name):
    model, pooling = SUBJECTS[name]
    X, y = table(60) if name in ("subset", "additive") else numbers(60, 3)
    X = sparse.csr_array(X) if name == "compact" else X
    return bregman.fit_batch(model, X, y, by=KEYS, pooling=pooling), X


@cache
def calls(function):
    with mock.patch.object(core, function, wraps=getattr(core, function)) as spy:
        for batch, X in map(subject, SUBJECTS):
            batch.predict(X, by=KEYS)
        X, y = numbers(60)
        signed = bregman.LinearClassifier(monotonic_cst=[1] * X.shape[1])
        bregman.fit_batch(signed, sparse.csr_array(X), y, by=KEYS, pooling="partial")
    return [call.args for call in spy.call_args_list]


@pytest.mark.parametrize("function", ["compact_scores", "improve_departures", "measure_columns"])
@settings(max_examples=400)
@given(random=st.randoms(use_true_random=True))
def test_a_spoiled_call_returns_or_raises(function, random):
    arguments = spoil_one(dict(enumerate(random.choice(calls(function)))), random).values()
    refusals = ValueError, TypeError, AttributeError, LookupError, OverflowError, RuntimeError
    with contextlib.suppress(*refusals):
        getattr(core, function)(*arguments)


@pytest.fixture(scope="module", params=SUBJECTS)
def saved(request, tmp_path_factory):
    (batch, X), path = subject(request.param), tmp_path_factory.mktemp("fuzz") / "batch.json"
    bregman.save(batch, path)
    return path, path.read_text(), X


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_a_changed_file_is_refused_or_works(saved, random):
    path, text, X = saved
    content = json.loads(text)["content"]
    mutate(content, random)
    path.write_text(sign(content))
    try:
        loaded = bregman.load(path)
    except ValueError as error:
        assert str(path) in str(error)
        return
    for use in uses(loaded, X):
        with contextlib.suppress(ValueError):
            use()
