"""A file with any change and a valid checksum is refused, or else gives a model that works."""

import base64
import contextlib
import json
import warnings
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bregman
from zoo import BATCHABLE, SKEWED, fitted, inputs_for, numbers, output, sign, table

KEYS = np.arange(60) % 3
ODD_VALUES = [
    *(None, True, 0, 1, -1, 2, 3, 0.5, 1e308, -1e308, 5e-324, 2**31, 2**63, 10**400),
    *("", "a", "O", "<f8", "number", "category", "Link", "Batch", "Calibrator"),
    *([], [[]], [0], [1, 2], ["a"], [None], {}, {"type": "tuple", "items": []}),
    *({"type": "float", "text": text} for text in ("nan", "inf", "-inf")),
    *({"type": "array", "dtype": "<i8", "items": items} for items in ([], [0], [-1, 99])),
]
SINGLE = [
    *("linear-table-2", "given_link-array-3", "learned_link-array-3", "bregmantron-array-3"),
    *("slisotron-table-2", "surrogate_subset-table-2", "subset_cv-array-3", "frozen-table-2"),
    *("calibrated-array-3", "isotonic", "calibrator"),
]
BATCHES = ["linear", "bregmantron", "slisotron", "subset", "isotonic", "calibrator"]


@cache
def subject(name):
    """Something to save, and its inputs."""
    if name in SINGLE:
        model, X = fitted(name)
        return model, X[:60]
    X, y = table(60) if name == "batch-subset" else numbers(60)
    if name == "link":
        return SKEWED, X[:, 0]
    if name == "segments":
        return bregman.Calibrator().fit(X[:, 0], y, segments=KEYS), X[:, 0]
    model = BATCHABLE[name.removeprefix("batch-")]
    X, weights = inputs_for(model, X), np.where(KEYS == 1, np.nan, 1)
    with warnings.catch_warnings(action="ignore"):
        return bregman.fit_batch(model, X, y, by=KEYS, sample_weight=weights, fallback="pooled"), X


def places(value):
    """Every (container, key) in a document, except the middle of a long list."""
    if isinstance(value, dict | list):
        keys = list(value if isinstance(value, dict) else range(len(value)))
        for key in keys if isinstance(value, dict) else keys[:2] + keys[2:][-1:]:
            yield value, key
            yield from places(value[key])


def mutate(content, random):
    everywhere = list(places(content))
    holder, key = random.choice(everywhere)
    old, action = holder[key], random.choice(["odd", "odd", "delete", "borrow", "reshape"])
    if action == "delete":
        del holder[key]
    elif action == "borrow":
        other, at = random.choice(everywhere)
        holder[key] = json.loads(json.dumps(other[at]))
    elif action == "reshape" and isinstance(old, list):
        holder[key] = json.loads(json.dumps(random.choice([old[::-1], old[1:], old * 2])))
    elif key == "values" and isinstance(old, str) and len(old) > 10:
        values = np.frombuffer(base64.b64decode(old)).copy()
        values[random.randrange(len(values))] = random.choice([0, -1, 0.5, 3, 1e300, np.nan])
        holder[key] = base64.b64encode(values.tobytes()).decode()
    else:
        holder[key] = json.loads(json.dumps(random.choice(ODD_VALUES)))


def uses(loaded, X):
    if isinstance(loaded, bregman.Link):
        return [lambda: loaded(X), lambda: loaded.loss(1, X)]
    if isinstance(loaded, bregman.Batch):
        members = [use for member in loaded.values() for use in uses(member, X)]
        return [lambda: loaded.report, lambda: loaded.predict(X, by=KEYS), *members]
    label = loaded.classes_[0] if hasattr(loaded, "classes_") else None
    return [lambda: output(loaded, X), loaded.summary, lambda: bregman.to_sql(loaded, label)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.json"


@cache
def saved_text(name, path):
    bregman.save(subject(name)[0], path)
    return path.read_text()


@pytest.mark.parametrize("name", [*SINGLE, *(f"batch-{n}" for n in BATCHES), "link", "segments"])
@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_a_changed_file_is_refused_or_works(name, path, random):
    content = json.loads(saved_text(name, path))["content"]
    mutate(content, random)
    path.write_text(sign(content))
    try:
        loaded = bregman.load(path)
    except ValueError as error:
        assert str(path) in str(error)
        return
    for use in uses(loaded, subject(name)[1]):
        with contextlib.suppress(ValueError):  # a column may have a new name, for instance
            use()


@settings(max_examples=300)
@given(at=st.integers(0, 10**6), byte=st.integers(0, 255))
def test_a_changed_byte_never_changes_a_prediction(path, at, byte):
    model, X = subject("linear-table-2")
    text = bytearray(saved_text("linear-table-2", path).encode())
    text[at % len(text)] = byte
    path.write_bytes(text)
    try:
        loaded = bregman.load(path)
    except ValueError:
        return
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_what_a_search_took_as_fixed_must_be_text(path):
    bregman.save(fitted("additive_steps-table-2")[0], path)
    content = json.loads(path.read_text())["content"]
    content["context"]["fixed"]["items"][0] = 1
    path.write_text(sign(content))
    with pytest.raises(ValueError, match="fixed is not named"):
        bregman.load(path)
