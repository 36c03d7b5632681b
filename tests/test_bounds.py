"""Each source of bounds, forced, against enumeration: every loss, signs, exclusions and charges."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, xlogy
from sklearn.exceptions import ConvergenceWarning

from bregman import AdditiveClassifier, BestSubsetClassifier, BestSubsetRegressor, Status
from references import LOSSES, Problem, classification

SOURCES = ["enumeration", "gradient", "newton", "planned", "leaps"]
EVERY_WAY = [*SOURCES, "auto", "cutting_plane"]

# Each gives the rows' losses and their derivatives in the score.
ROW_LOSSES = {
    "squared": lambda y, z: ((z - y) ** 2 / 2, z - y),
    "poisson": lambda y, z: (xlogy(y, y) - y * z - y + np.exp(z), np.exp(z) - y),
    "logistic": lambda y, z: (np.logaddexp(0, z) - y * z, expit(z) - y),
}


def forced(way, k, loss="logistic", **parameters):
    """An estimator that proves in one way wherever that way applies."""
    base = BestSubsetRegressor if loss in ("squared", "poisson") else BestSubsetClassifier

    class Forced(base):
        def _settings(self, schema):
            return replace(super()._settings(schema), bounds=way if way in SOURCES else "auto")

    method = way if way == "cutting_plane" else "auto"
    return Forced(k, loss=loss, method=method, time_limit=None, **parameters)


def assert_proves(model, optimum):
    proof = model.certificate_
    assert proof.status == Status.OPTIMAL
    assert proof.objective == pytest.approx(optimum, rel=1.01 * max(model.gap, 1e-7))
    assert proof.lower_bound <= optimum * (1 + 1e-9)


def least_objective(loss, X, y, weight, C, signs):
    A = np.column_stack([np.ones(len(y)), X])

    def objective(w):
        value, slope = ROW_LOSSES[loss](y, np.minimum(A @ w, 300 if loss == "poisson" else np.inf))
        ridge = np.r_[0, w[1:]] / C
        return weight @ value + ridge @ w / 2, A.T @ (weight * slope) + ridge

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in (0, *signs)]
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxcor": 30}
    return minimize(objective, np.zeros(A.shape[1]), jac=True, bounds=bounds, options=options).fun


def targets(rng, loss, z, weight):
    if loss == "squared":
        return z + rng.normal(size=len(z))
    if loss == "poisson":
        return rng.poisson(weight * np.exp(z)) / weight
    return (rng.logistic(size=len(z)) < 2 * z).astype(int)


def least_squares_ranking(X, y, k, C):
    X, y = X - X.mean(axis=0), y - y.mean()

    def objective(columns):
        A = np.vstack([X[:, columns], np.eye(k) / np.sqrt(C)])
        b = np.r_[y, np.zeros(k)]
        return np.sum((A @ np.linalg.lstsq(A, b, rcond=1e-13)[0] - b) ** 2) / 2

    return sorted(map(objective, combinations(range(X.shape[1]), k)))


@cache
def classes_case(classes, loss, columns, k, rows=300):
    X, y = classification(rows, columns, classes, seed=classes, strength=0.6)
    problem = Problem(X, y, LOSSES[loss], C=3.0)
    return problem, [objective for objective, _ in problem.ranking(k)]


@pytest.mark.parametrize("source", SOURCES[:4])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_loss_of_classes(classes, loss, source):
    problem, ranking = classes_case(classes, loss, 8, 3)
    model = forced(source, 3, problem.loss, C=problem.C, n_best=4, refit=False)
    model.fit(problem.X, problem.y)
    assert_proves(model, ranking[0])
    assert [subset.objective for subset in model.subsets_] == pytest.approx(ranking[:4], rel=1.1e-4)


@pytest.mark.parametrize("way", [*SOURCES[:4], "auto"])
def test_more_than_64_candidates(way):
    problem, ranking = classes_case(2, "logistic", 67, 2, rows=60)
    model = forced(way, 2, C=problem.C, n_best=5).fit(problem.X, problem.y)
    assert_proves(model, ranking[0])
    assert [subset.objective for subset in model.subsets_] == pytest.approx(ranking[:5], rel=1.1e-4)


@cache
def constrained_case(loss, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(260, 7)) @ (np.eye(7) + 0.5 * rng.normal(size=(7, 7)))
    X[:, 3] = -X[:, 2]  # twins up to sign, which a sign or an exclusion tells apart
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    z, weight = X @ rng.normal(size=7), rng.uniform(0.2, 2, len(X))
    y, signs = targets(rng, loss, z / z.std(), weight), rng.integers(-1, 2, 7)
    exclusive = [[0, 1, 4, 5], [2 + seed % 2, 6]]
    k = 2 + seed  # the largest cannot be spent
    optimum = min(
        least_objective(loss, X[:, columns], y, weight, 1.0, signs[list(columns)])
        for size in range(1, k + 1)
        for columns in combinations(range(7), size)
        if all(len({*columns} & {*rivals}) < 2 for rivals in exclusive)
    )
    return (X, y, weight), k, {"monotonic_cst": signs, "exclusive": exclusive}, optimum


@pytest.mark.parametrize("way", EVERY_WAY)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("loss", ROW_LOSSES)
def test_signs_and_exclusions(loss, seed, way):
    data, k, rules, optimum = constrained_case(loss, seed)
    model = forced(way, k, loss, standardize=False, **rules).fit(*data)
    assert_proves(model, optimum)
    assert (rules["monotonic_cst"] * model.coef_ >= 0).all()
    assert all(model.support_[rivals].sum() < 2 for rivals in rules["exclusive"])


@cache
def charged_case(loss, with_numbers):
    """Each subset's own objective comes from a fit in which it is included whole."""
    rng = np.random.default_rng(1)
    codes = {name: rng.integers(levels, size=400) for name, levels in enumerate([3, 4, 6, 9, 15])}
    z = 0.5 * (codes[0] - 1) + 0.3 * (codes[2] % 2) + 0.2 * (codes[1] == 0)
    X = pd.DataFrame({f"c{name}": pd.Categorical(values) for name, values in codes.items()})
    if with_numbers:
        X = X.assign(near=z + 2 * rng.normal(size=400), noise=rng.normal(size=400))
    y = targets(rng, loss, z, np.ones(400))
    objectives = [
        forced("auto", size, loss, include=list(names)).fit(X, y).certificate_.objective
        for size in range(5)
        for names in combinations(X.columns, size)
    ]
    return X, y, min(objectives)


@pytest.mark.parametrize("way", EVERY_WAY)
@pytest.mark.parametrize("with_numbers", [False, True])
@pytest.mark.parametrize("loss", ROW_LOSSES)
def test_charges_may_leave_places_empty(loss, with_numbers, way):
    X, y, optimum = charged_case(loss, with_numbers)
    model = forced(way, 4, loss).fit(X, y)
    assert_proves(model, optimum)
    assert not model.support_[4]
    assert with_numbers or model.support_.sum() < 4


@pytest.mark.parametrize("classes", [2, 3])
def test_a_category_is_charged_for_its_levels_beyond_the_second(classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"v": pd.Categorical(rng.integers(7, size=3000))})
    y = rng.integers(classes, size=3000)
    proof = BestSubsetClassifier(1, C=1e4, include=["v"]).fit(X, y).certificate_
    assert sum(dict(proof.charges).values()) == pytest.approx(5 * (classes - 1), rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "heuristic", "cutting_plane"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_category_of_noise_loses_to_a_weak_number(class_weight, method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["strong", "weak"])
    y = X.strong + 0.35 * X.weak + rng.logistic(size=3000) > 3
    X["branch"] = pd.Categorical(rng.integers(80, size=3000))
    model = BestSubsetClassifier(2, class_weight=class_weight, method=method).fit(X, y)
    assert list(model.get_feature_names_out()) == ["strong", "weak"]


@pytest.mark.parametrize("shape", ["smooth", "steps"])
@pytest.mark.parametrize("levels", [30, 100])
def test_merging_levels_does_not_hide_them_from_the_charge(levels, shape):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["strong", "weak"])
    y = X.strong + 0.4 * X.weak + rng.logistic(size=1200) > 0
    X["branch"] = pd.Categorical(rng.integers(levels, size=1200))
    assert AdditiveClassifier(2, shape=shape).fit(X, y).support_.tolist() == [True, True, False]
    assert np.abs(AdditiveClassifier(shape=shape).fit(X, y).contributions(X)[:, 2]).max() < 0.3


def test_a_small_true_effect_earns_its_charge_beside_a_dominant_one():
    rng = np.random.default_rng(0)
    codes = rng.integers(10, size=500)
    X = pd.DataFrame({"big": rng.normal(size=500), "noise": rng.normal(size=500)})
    X["shop"] = pd.Categorical(codes)
    y = 100 * X.big + codes % 2 + rng.normal(size=500)
    assert list(BestSubsetRegressor(2, C=np.inf).fit(X, y).get_feature_names_out()) == [
        "big",
        "shop",
    ]


def test_an_excluded_leak_has_no_say_in_the_charges():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"])
    X["shop"] = pd.Categorical(rng.integers(60, size=500))
    y = X.a + 0.15 * X.b + rng.normal(size=500)
    model = BestSubsetRegressor(2, exclude=["leak"]).fit(X.assign(leak=y), y)
    assert list(model.get_feature_names_out()) == ["a", "b"]


@pytest.mark.parametrize("kind", ["complementary", "nested", "float32 target"])
def test_exact_dependence_does_not_defeat_least_squares(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 24))).add_prefix("x")
    codes = rng.integers(6, size=500)
    y = X.x0 + 2 * X.x1 + 3 * X.x2
    if kind == "float32 target":
        y = y.astype(np.float32)
    else:
        y += codes % 2 + codes // 2 + rng.normal(size=500)
    if kind == "complementary":
        X = X.assign(odd=codes % 2, even=1 - codes % 2)
    if kind == "nested":
        X = X.assign(shop=pd.Categorical(codes), town=pd.Categorical(codes // 2))
    model = BestSubsetRegressor(7, C=np.inf, max_nodes=1000).fit(X, y)
    assert model.certificate_.status == Status.OPTIMAL


def columns_of_kind(kind, rng):
    X = rng.normal(size=(9 if kind == "wide" else 60, 12)) @ (
        np.eye(12) + 0.4 * rng.normal(size=(12, 12))
    )
    hidden = rng.normal(size=len(X))
    if kind == "singular":
        X[:, 0], X[:, 5] = X[:, 1] - X[:, 2], X[:, 7]
    if isinstance(kind, float):  # only the difference of two columns shows the hidden part of y
        X[:, 0] = X[:, 1] + kind * hidden
    return X, 0.3 * X @ rng.normal(size=12) + 2 * hidden + 0.5 * rng.normal(size=len(X))


@pytest.mark.parametrize("way", ["planned", "leaps", "enumeration"])
@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize("C", [1.0, 1e9, np.inf])
@pytest.mark.parametrize("kind", ["regular", "singular", "wide", 1e-3, 1e-5, 1e-8])
def test_least_squares_bounds_hold_however_singular(kind, C, k, way):
    X, y = columns_of_kind(kind, np.random.default_rng(k))
    ranking = cached_ranking(kind, k, C)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = forced(way, k, "squared", C=C, standardize=False).fit(X, y)
    assert model.certificate_.lower_bound <= ranking[0] * (1 + 1e-7)
    if kind != 1e-8:
        assert_proves(model, ranking[0])


@cache
def cached_ranking(kind, k, C):
    return least_squares_ranking(*columns_of_kind(kind, np.random.default_rng(k)), k, C)


@pytest.mark.parametrize("way", ["planned", "leaps"])
@pytest.mark.parametrize(("columns", "k"), [(70, 2), (21, 3), (15, 4), (14, 7)])
def test_least_squares_runners_up(columns, k, way):
    rng = np.random.default_rng(k)
    X = rng.normal(size=(40, columns)) + rng.normal(size=(40, 1))
    y = rng.normal(size=40)
    model = forced(way, k, "squared", C=10.0, n_best=6, gap=0, standardize=False).fit(X, y)
    found = [subset.objective for subset in model.subsets_]
    assert found == pytest.approx(least_squares_ranking(X, y, k, 10.0)[:6], rel=1e-8)


@pytest.mark.threads
@pytest.mark.parametrize("loss", ROW_LOSSES)
def test_sources_agree_on_a_tall_table_of_indicators(loss):
    """Here the start comes from models, tiles have constant columns, and nodes are handed back."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random((10_500, 9)) < 0.1, rng.normal(size=(10_500, 3))])
    y = targets(rng, loss, X @ np.r_[0.5 * 0.9 ** np.arange(9), 0.1, 0.08, 0.1], np.ones(len(X)))
    optimum = forced("newton", 5, loss, gap=1e-7).fit(X, y).certificate_.objective
    for form in (np.asarray, sparse.csr_array):
        assert_proves(forced("auto", 5, loss, n_jobs=2).fit(form(X), y), optimum)


def test_a_very_wide_table_needs_no_square_matrix():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30_000))
    y = 5 * X[:, 7] - 4 * X[:, 20_000] + 0.1 * rng.normal(size=60)
    model = BestSubsetRegressor(2, C=0.01).fit(X, y)
    assert np.flatnonzero(model.support_).tolist() == [7, 20_000]
    assert model.certificate_.status == Status.OPTIMAL


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**32),
    st.sampled_from(list(ROW_LOSSES)),
    st.sampled_from([0.01, 1.0, 1e3]),
    st.floats(0, 3),
)
def test_single_precision_never_closes_a_better_subset(seed, loss, C, decades):
    """Double precision is the witness, on long tails, unequal scales and unequal weights."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, size=(300, 9)) + rng.normal(size=(300, 1))
    weight = rng.lognormal(0, decades / 2, 300)
    y = targets(rng, loss, np.tanh(X) @ rng.normal(0, 0.2, 9), weight)
    X *= 10 ** rng.uniform(-decades, decades, 9)
    options = {"C": C, "standardize": False, "n_best": 3}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        exact, planned = (
            forced(way, 3, loss, **options).fit(X, y, weight) for way in ("enumeration", "planned")
        )
    assert planned.certificate_.lower_bound <= exact.certificate_.objective * (1 + 1e-9)
    for ours, theirs in zip(planned.subsets_, exact.subsets_, strict=True):
        assert ours.objective == pytest.approx(theirs.objective, rel=1.1e-4)
