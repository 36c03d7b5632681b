"""The compiled core meets wrong shapes, types and values with an exception, never a crash.

Each example spoils one argument of a real call. A stray read shows best under the sanitizers.
"""

import contextlib
import dataclasses
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import bregman
from bregman._engine.native import core
from zoo import BATCHABLE, INDEX_MODELS, SKEWED, inputs_for, numbers

FUNCTIONS = [
    *("fit_bregmantron", "fit_calibration", "fit_isotonic", "fit_learned_link", "fit_linear"),
    *("fit_slisotron", "fit_subset", "fit_subset_path", "interpolate", "isotonic_sorted"),
    *("linear_scores", "link_conjugate", "link_terms", "probabilities", "scale_scores"),
    "segment_effects",
]
ODD_NUMBERS = [0, 1, -1, 2, 3, 0.5, 40, 2**31, -(2**63), 2**63 - 1, 1e300, -1e300, 5e-324]
ODD_NUMBERS += [np.nan, np.inf, -np.inf]
ODD_OBJECTS = [None, "auto", b"x", True, [], [[]], [0.5], [np.nan, -1], {}, object(), 1j, 10**30]


@cache
def calls():
    """The arguments of real calls to each function."""
    found = {name: [] for name in FUNCTIONS}

    def recording(name, function):
        return lambda *arguments: (found[name].append(arguments), function(*arguments))[1]

    with pytest.MonkeyPatch.context() as patch:
        for name in FUNCTIONS:
            patch.setattr(core, name, recording(name, getattr(core, name)))
        by, weights = np.arange(40) % 2, np.ones(40)
        for classes, convert in [(2, np.asarray), (3, sparse.csr_array)]:
            X, y = numbers(40, classes)
            for model in [*BATCHABLE.values(), bregman.LinearClassifier(solver="dual", C=0.1)]:
                data = inputs_for(model, X)
                data, target = (convert(data), y) if data.ndim == 2 else (data, y % 2)
                batch = bregman.fit_batch(model, data, target, by=by, sample_weight=weights)
                batch.predict(data, by=by)
                batch[0].predict(data)
            clone(INDEX_MODELS["subset_cv"]).fit(convert(X), y)
        bregman.Calibrator().fit(X[:, 0], y % 2, weights, segments=by)
        bregman.isotonic_regression(y, x=np.sort(X[:, 0]), sample_weight=weights, max_slope=1)
        bregman.isotonic_regression(y)
        for link in (SKEWED, bregman.Link([0, 1, 2], [0, 0.2, 1])):
            link.loss(y % 2, X[:, 0])
    return found


def spoil_array(array, random):
    if array.size and random.random() < 0.6:
        value = np.array(random.choice(ODD_NUMBERS))
        spoiled = array.astype(np.result_type(array, value))
        spoiled.flat[random.choice([0, -1, random.randrange(array.size), slice(None)])] = value
        return spoiled
    unaligned = np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    shapes = [
        array[:0],
        array[:1],
        array[1:],
        array[::-1],
        array[..., :0],
        array[..., :-1],
        array.T,
    ]
    shapes += [array[None], array.ravel(), np.concatenate([array, array]), np.array(1.0), unaligned]
    types = [array.astype(dtype) for dtype in (bool, np.int8, np.float32, ">f8", str, object)]
    return random.choice(shapes + types)


def spoil(value, random):
    """A copy of the value with one part changed."""
    if random.random() < 0.08:
        return random.choice(ODD_OBJECTS + ODD_NUMBERS)
    if sparse.issparse(value):
        parts = {name: getattr(value, name) for name in ("data", "indices", "indptr", "shape")}
        return SimpleNamespace(**spoil_one(parts, random))
    if dataclasses.is_dataclass(value):
        unread = ("settings", "context", "is_sigmoid")
        parts = {name: part for name, part in vars(value).items() if name not in unread}
        return SimpleNamespace(**spoil_one(parts, random))
    if isinstance(value, dict):
        # A huge max_iter asks for a long fit, which is no fault.
        spoiled = spoil_one(value, random)
        return value if spoiled.get("max_iter") in (2**31, 2**63 - 1) else spoiled
    if isinstance(value, list | tuple) and value:
        return list(spoil_one(dict(enumerate(value)), random).values())
    if isinstance(value, np.ndarray):
        return spoil_array(value, random)
    return random.choice(ODD_NUMBERS + ODD_OBJECTS)


def spoil_one(parts, random):
    name = random.choice(list(parts))
    return parts | {name: spoil(parts[name], random)}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(random=st.randoms(use_true_random=True))
def test_a_spoiled_call_returns_or_raises(name, random):
    arguments = spoil_one(dict(enumerate(random.choice(calls()[name]))), random).values()
    # pybind11 reports a failed conversion as RuntimeError.
    refusals = ValueError, TypeError, AttributeError, KeyError, OverflowError, RuntimeError
    with contextlib.suppress(*refusals):
        getattr(core, name)(*arguments)
