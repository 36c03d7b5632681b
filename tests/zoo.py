"""Small data, and one model of every kind, for the tests of tables, batches and export."""

import hashlib
import json
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

import bregman

SKEWED = bregman.Link([-3.0, 0.0, 1.0, 4.0], [-1.5, 0.0, 1.0, 2.0], "log_odds")

INDEX_MODELS = {
    "linear": bregman.LinearClassifier(),
    "learned_link": bregman.LearnedLinkClassifier(),
    "bregmantron": bregman.BregmanTronClassifier(max_iter=15),
    "slisotron": bregman.SLIsotronRegressor(max_iter=15),
    "subset": bregman.BestSubsetClassifier(k=2),
    "subset_cv": bregman.BestSubsetClassifierCV(max_k=2, Cs=[0.1, 1.0], cv=2),
    "ridge": bregman.LinearRegressor(),
    "poisson_subset": bregman.BestSubsetRegressor(k=2, loss="poisson"),
    "regression_cv": bregman.BestSubsetRegressorCV(max_k=2, Cs=[0.1, 1.0], cv=2),
}
VARIANTS = {
    "least_squares_subset": bregman.BestSubsetRegressor(k=2, C=np.inf),
    "poisson": bregman.LinearRegressor("poisson", C="auto"),
    "quadratic": bregman.LinearClassifier("quadratic"),
    "given_link": bregman.LinearClassifier(SKEWED, class_weight="balanced"),
    "surrogate_subset": bregman.BestSubsetClassifier(k=2, loss="one_vs_each", n_best=2),
    "heuristic": bregman.BestSubsetClassifier(k=2, method="heuristic", include=[1]),
    "cutting_plane": bregman.BestSubsetClassifier(k=2, C=0.05, method="cutting_plane"),
}
CURVES = {
    "isotonic": bregman.IsotonicRegression(),
    "bounded_isotonic": bregman.IsotonicRegression(min_slope=0.01, max_slope=0.3),
    "calibrator": bregman.Calibrator(),
    "unbounded_calibrator": bregman.Calibrator(band=np.inf),
}
ADDITIVE = {
    "additive": bregman.AdditiveClassifier(),
    "additive_steps": bregman.AdditiveClassifier(k=2, shape="steps"),
    "additive_counts": bregman.AdditiveRegressor(k=2, loss="poisson"),
}
BATCHABLE = {
    name: model
    for name, model in (INDEX_MODELS | VARIANTS | ADDITIVE | CURVES).items()
    if not name.endswith("_cv")
}

LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


def labels(score, classes, rng):
    """Codes whose link is far from the sigmoid: steep in the middle, and level in both tails."""
    noisy = np.where(rng.random(len(score)) < 0.2, rng.permutation(score), score)
    noisy = noisy + 0.2 * rng.normal(size=len(score))
    return np.searchsorted(np.quantile(noisy, np.arange(1, classes) / classes), noisy)


def numbers(rows=300, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X * [1, 10, 0.1, 1] + [0, 50, 0, 0], labels(2 * X[:, 0] - X[:, 2], classes, rng)


def table(rows=300, classes=2, seed=0):
    """Every kind of column, with missing cells. Only "home" and "income" matter."""
    rng = np.random.default_rng(seed)
    income, home = rng.normal(size=rows), rng.integers(3, size=rows)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "home": np.array(["own", "rent", "with parents"])[home],
            "income": 3e4 + 1e4 * income,
            "grade": pd.Categorical(rng.choice(list("ABCD"), rows), categories=list("DCBAZ")),
            "phone": rng.random(rows) < 0.5,
            "children": pd.array(rng.integers(4, size=rows), dtype="Int64"),
            "insured": pd.array(rng.random(rows) < 0.5, dtype="boolean"),
        }
    )
    for name in ("home", "income", "grade", "children", "insured"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.08)
    return frame, labels(2 * income + np.array([2, -2, 0])[home], classes, rng)


def inputs_for(model, X):
    """A curve takes one column."""
    return X[:, 0] if isinstance(model, bregman.Calibrator | bregman.IsotonicRegression) else X


def output(model, X, **keys):
    """Probabilities for a classifier, or a batch of them, and otherwise predictions."""
    estimator = model.estimator if isinstance(model, bregman.Batch) else model
    return (model.predict_proba if is_classifier(estimator) else model.predict)(X, **keys)


def _cases():
    wrappers = {"calibrated": bregman.CalibratedClassifier(cv=2), "frozen": None}
    for name, model in (INDEX_MODELS | VARIANTS | ADDITIVE | wrappers).items():
        yield f"{name}-table-2", (model, table, 2)
        yield f"{name}-array-3", (model, numbers, 3)
    for name, model in CURVES.items():
        yield name, (model, numbers, 2)
    yield "linear-array-2", (INDEX_MODELS["linear"], numbers, 2)


CASES = dict(_cases())


@cache
def fitted(case):
    """A fitted model and its training inputs. They are shared, so a test must not change them."""
    model, make, classes = CASES[case]
    X, y = make(600, classes)
    X = inputs_for(model, X)
    if model is None:
        inner = bregman.BregmanTronClassifier(max_iter=5).fit(X, y)
        return bregman.CalibratedClassifier(FrozenEstimator(inner)).fit(X, y), X
    return clone(model).fit(X, y), X


def sign(content):
    """A saved file with a valid checksum, made as docs/format.md describes."""

    def shortest(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    content = json.loads(json.dumps(content), parse_float=shortest)
    canonical = json.dumps(content, separators=(",", ":"), sort_keys=True)
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    return json.dumps({"format": "bregman", "version": 2, "sha256": digest, "content": content})
