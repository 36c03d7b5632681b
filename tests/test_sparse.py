"""Sparse matrices, and every layout of a dense one, give the same models and predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import bregman
from zoo import INDEX_MODELS, VARIANTS, labels, numbers, output

MODELS = INDEX_MODELS | VARIANTS
MODELS |= {
    solver: bregman.LinearClassifier(solver=solver, tol=1e-10) for solver in ("dual", "lbfgs")
}


def mostly_zero(classes=2):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(400, 8)) * (rng.random((400, 8)) < 0.25)
    X[:, 5], X[:, 6] = 0, 3
    return X, labels(3 * X[:, 0] - 2 * X[:, 1], classes, rng)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("classes", [2, 3])
def test_sparse_equals_dense(model, classes):
    X, y = mostly_zero(classes)
    weights = np.arange(len(y)) % 3
    dense = clone(model).fit(X, y, sample_weight=weights)
    found = clone(model).fit(sparse.csr_array(X), y, sample_weight=weights)
    assert_allclose(output(found, X), output(dense, X), atol=1e-4)
    assert_allclose(output(found, sparse.csr_array(X)), output(found, X), atol=1e-10)


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
        lambda X: sparse.csr_array(X, dtype=np.float32),
        lambda X: sparse.csr_array(X, dtype=np.int8),
    ],
)
def test_every_format_is_read(convert):
    X, y = mostly_zero()
    X = X.round()
    expected = bregman.LinearClassifier().fit(sparse.csr_array(X), y).predict_proba(X)
    assert_allclose(
        bregman.LinearClassifier().fit(convert(X), y).predict_proba(convert(X)), expected
    )


def test_repeated_unsorted_and_wide_indices_are_read_and_left_alone():
    X, y = mostly_zero()
    tidy = sparse.csr_array(X[:, ::-1])
    messy = sparse.csr_array(
        (np.repeat(tidy.data / 2, 2), np.repeat(7 - tidy.indices, 2), 2 * tidy.indptr), X.shape
    )
    messy.indices, messy.indptr = messy.indices.astype(np.int64), messy.indptr.astype(np.int64)
    before = messy.indices.copy()
    expected = bregman.LinearClassifier().fit(sparse.csr_array(X), y)
    assert_allclose(bregman.LinearClassifier().fit(messy, y).coef_, expected.coef_)
    assert_array_equal(messy.indices, before)


def test_a_batch_takes_a_sparse_matrix():
    X, y = mostly_zero()
    by, model = np.arange(len(y)) % 3, bregman.LinearClassifier()
    expected = bregman.fit_batch(model, X, y, by=by).predict_proba(X, by=by)
    batch = bregman.fit_batch(model, sparse.coo_array(X), y, by=by)
    assert_allclose(batch.predict_proba(sparse.coo_array(X), by=by), expected, atol=1e-4)


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "sparse": sparse.csr_array,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 7, 1001])
@pytest.mark.parametrize("classes", [2, 3])
def test_scores_are_computed_in_float64_and_refuse_nan(layout, dtype, rows, classes):
    X, y = numbers(1001, classes)
    model = bregman.BestSubsetClassifier(k=2).fit(X, y)
    X = X[:rows].astype(dtype)
    expected = X.astype(np.float64) @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(layout(X)).reshape(rows, -1), expected, atol=1e-12)
    for fault in (np.nan, np.inf):
        X[-1, model.support_.argmin()] = fault
        with pytest.raises(ValueError, match=f"NaN, infinity.* row {rows - 1}"):
            model.predict_proba(layout(X))
