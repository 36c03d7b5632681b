"""Best subsets and their certificates, against enumeration."""

import warnings
from dataclasses import replace
from functools import cache

import highspy
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from bregman import BestSubsetClassifier, Status
from bregman._subset import cutting_planes
from references import LOSSES, Problem, classification

EXACT_METHODS = ["branch_and_bound", "cutting_plane"]
METHODS = [*EXACT_METHODS, "heuristic"]
SOLVERS = ["auto", "newton", "lbfgs", "dual"]


def separable(classes):
    X, _ = classification(40, 6, seed=3)
    score = X[:, 1] - X[:, 4]
    return X, np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)


def duplicate(classes):
    X, y = classification(60, 4, classes, seed=4)
    return np.column_stack([X, X[:, 0], 3 - 2 * X[:, 2], X[:, 0]]), y


def collinear(classes):
    X, y = classification(60, 4, classes, seed=5)
    nearly = X[:, 3] + 1e-6 * np.cos(np.arange(60))
    return np.column_stack([X, X[:, 0] + X[:, 1], X[:, 1] - X[:, 2], nearly]), y


def badly_scaled(classes):
    X, y = classification(60, 6, classes, seed=6)
    return X * np.geomspace(1e-8, 1e8, 6), y


def lone_row(classes):
    X, y = classification(40, 6, classes, seed=7)
    y[y == classes - 1] = 0
    y[-1] = classes - 1
    return X, y


def wide(classes):
    return classification(7, 8, classes, seed=8)


def ordinary(classes):
    return classification(70, 7, classes, seed=classes)


def noise(classes):
    """Many subsets are nearly as good as the best."""
    return classification(50, 9, classes, seed=9, strength=0.3)


@cache
def enumerated(data, classes, loss="logistic", C=1.0, k=3):
    problem = Problem(*data(classes), LOSSES[loss], C)
    return problem, problem.ranking(k)


def fit(problem, k=3, **parameters):
    model = BestSubsetClassifier(k, C=problem.C, loss=problem.loss, refit=False, time_limit=None)
    return model.set_params(**parameters).fit(problem.X, problem.y, problem.weights)


def assert_honest(model, problem, ranking):
    """What holds however a search ends."""
    certificate, optimum = model.certificate_, ranking[0][0]
    assert certificate.objective == pytest.approx(problem.objective_of(model), rel=1e-8)
    assert 0 <= certificate.lower_bound <= optimum * (1 + 1e-12)
    assert certificate.gap == pytest.approx(1 - certificate.lower_bound / certificate.objective)
    assert not model.coef_[:, ~model.support_].any()
    assert (np.diff(model.trace_["lower_bound"]) >= -1e-9 * optimum).all()
    assert model.trace_["lower_bound"].max() <= optimum * (1 + 1e-12)
    if certificate.status == Status.OPTIMAL:
        assert certificate.gap <= max(model.gap, 1e-9)


def assert_solved(model, problem, ranking):
    assert_honest(model, problem, ranking)
    assert np.flatnonzero(model.support_).tolist() in [support for _, support in ranking]
    if model.method == "heuristic":
        assert model.certificate_.status == Status.HEURISTIC
        assert model.certificate_.objective <= 1.02 * ranking[0][0]
    else:
        assert model.certificate_.status == Status.OPTIMAL
        assert model.certificate_.objective == pytest.approx(ranking[0][0], rel=1.01 * model.gap)


def assert_ranked(model, ranking):
    expected = ranking[: model.n_best]
    objective_of = {tuple(support): objective for objective, support in ranking}
    found = [tuple(np.flatnonzero(subset.support)) for subset in model.subsets_]
    objectives = [subset.objective for subset in model.subsets_]
    assert len(set(found)) == len(expected)
    assert objectives == pytest.approx([objective_of[support] for support in found], rel=1e-6)
    assert objectives == pytest.approx([objective for objective, _ in expected], rel=1.01e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_loss_method_and_solver(classes, loss, method, solver):
    problem, ranking = enumerated(ordinary, classes, loss)
    model = fit(problem, method=method, solver=solver)
    assert_solved(model, problem, ranking)
    assert model.certificate_.loss == ("link" if loss.endswith("link") else loss)


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("C", [1e-3, 1.0, 1e3, 1e6])
@pytest.mark.parametrize(
    ("classes", "loss"),
    [(2, "logistic"), (3, "logistic"), (2, "probability_link"), (3, "log_odds_link")],
)
@pytest.mark.parametrize("data", [separable, duplicate, collinear, badly_scaled, lone_row, wide])
def test_awkward_columns_at_any_regularisation(data, classes, loss, C, method):
    problem, ranking = enumerated(data, classes, loss, C, k=2)
    assert_solved(fit(problem, k=2, method=method), problem, ranking)


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("gap", [0, 1e-2, 0.3])
def test_gap_sets_what_counts_as_proof(gap, method):
    problem, ranking = enumerated(noise, 2)
    model = fit(problem, method=method, gap=gap)
    assert_honest(model, problem, ranking)
    assert model.certificate_.status == Status.OPTIMAL


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("k", [1, 2, 4, 5, 6])
@pytest.mark.parametrize("classes", [2, 4])
def test_every_size(classes, k, method):
    problem, ranking = enumerated(ordinary, classes, C=10.0, k=k)
    assert_solved(fit(problem, k, method=method), problem, ranking)


CONSTRAINTS = {
    "include": {"include": [5]},
    "include_all": {"include": [6, 0, 3]},
    "exclude": {"exclude": [0, 2]},
    "exclude_most": {"exclude": [0, 1, 2, 3, 4]},
    "groups": {"groups": [[0, 4], [1], [2, 5], [3], [6]]},
    "all": {"groups": [[0, 6], [1], [2], [3], [4], [5]], "include": [6], "exclude": [2]},
}


@cache
def constrained(constraint, classes, loss):
    X, y = ordinary(classes)
    weights = np.random.default_rng(0).choice([0, 0.3, 1, 4], len(y))
    problem = Problem(X, y, LOSSES[loss], weights=weights)
    return problem, problem.ranking(3, **CONSTRAINTS[constraint])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_constraints_with_weights(constraint, classes, loss, method):
    problem, ranking = constrained(constraint, classes, loss)
    assert_solved(fit(problem, method=method, **CONSTRAINTS[constraint]), problem, ranking)


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("solver", SOLVERS)
def test_runners_up_under_constraints(solver, method):
    problem, ranking = constrained("all", 3, "quadratic")
    model = fit(problem, method=method, solver=solver, n_best=3, **CONSTRAINTS["all"])
    assert_solved(model, problem, ranking)
    assert_ranked(model, ranking)


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize(
    ("data", "classes", "loss", "n_best"),
    [
        (noise, 2, "logistic", 12),
        (duplicate, 2, "logistic", 6),
        (ordinary, 2, "logistic", 100),
        *[(ordinary, 3, loss, 5) for loss in LOSSES],
    ],
)
def test_runners_up(data, classes, loss, n_best, method):
    problem, ranking = enumerated(data, classes, loss)
    model = fit(problem, method=method, n_best=n_best)
    assert_solved(model, problem, ranking)
    assert_ranked(model, ranking)


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_without_standardising(method):
    X, y = ordinary(3)
    problem = Problem(X * np.geomspace(0.01, 100, 7), y, standardize=False)
    assert_solved(fit(problem, method=method, standardize=False), problem, problem.ranking(3))


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize("seed", [11, 23])
def test_proof_finds_a_pair_that_is_useless_apart(seed, method):
    """Only the difference of the first two columns tells, so greedy steps do not lead to them."""
    rng = np.random.default_rng(seed)
    signal, shared = rng.normal(size=(2, 60))
    decoys = signal[:, None] + 2 * rng.normal(size=(60, 8))
    X = np.column_stack([shared + 0.05 * signal, shared - 0.05 * signal, decoys])
    problem = Problem(X, (signal + 0.3 * rng.normal(size=60) > 0).astype(int), C=1e4)
    model = fit(problem, k=2, method=method)
    assert_solved(model, problem, problem.ranking(2))
    assert model.support_[:2].all()


class CutShort(BestSubsetClassifier):
    """Stops every inner fit after `steps` steps."""

    steps = 1

    def _settings(self, schema):
        return replace(super()._settings(schema), max_iter=self.steps)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("solver", "steps"), [("newton", 1), ("lbfgs", 2), ("dual", 1)])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("classes", "C"), [(2, 1.0), (3, 1e3)])
def test_bound_holds_when_inner_fits_are_cut_short(classes, C, loss, solver, steps, method):
    problem, ranking = enumerated(badly_scaled, classes, loss, C, k=2)
    model = CutShort(2, C=C, loss=problem.loss, method=method, solver=solver, refit=False)
    model.steps = steps
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(problem.X, problem.y)
    assert_honest(model, problem, ranking)
    unproved = model.certificate_.status not in (Status.OPTIMAL, Status.HEURISTIC)
    assert [warning.category for warning in caught] == [ConvergenceWarning] * unproved


@cache
def hard(loss):
    """Too many subsets to enumerate here, so bounds are held against the best that is known."""
    problem = Problem(*classification(50, 18, 3, seed=9, strength=0.3), loss, C=100.0)
    support = np.flatnonzero(fit(problem, k=4).support_).tolist()
    return problem, [(problem.optimum(support), support)]


@pytest.mark.parametrize("method", EXACT_METHODS)
@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_nodes": 0}, "node_limit"),
        ({"max_nodes": 1}, "node_limit"),
        ({"time_limit": 0}, "time_limit"),
    ],
)
@pytest.mark.parametrize("loss", ["logistic", "quadratic"])
def test_a_limit_gives_a_model_a_valid_bound_and_one_warning(loss, limit, status, method):
    problem, ranking = hard(loss)
    with pytest.warns(ConvergenceWarning, match=status) as caught:
        model = fit(problem, k=4, method=method, **limit)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.certificate_.status == status
    assert model.certificate_.nodes <= limit.get("max_nodes", 0)
    assert model.support_.sum() <= 4
    assert "Not proved" in model.certificate_.explain()
    assert_honest(model, problem, ranking)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"method": "cutting_plane"}, pytest.param({"n_jobs": 3}, marks=pytest.mark.threads)],
)
def test_a_time_limit_ends_a_search_that_is_out_of_reach(parameters):
    problem = Problem(*classification(100, 60, 3, strength=0.2), C=100.0)
    support = np.flatnonzero(fit(problem, k=12, method="heuristic").support_)
    with pytest.warns(ConvergenceWarning, match="time_limit") as caught:
        model = fit(problem, k=12, time_limit=0.2, **parameters)
    assert len(caught) == 1
    assert_honest(model, problem, [(problem.optimum(support), support)])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", EXACT_METHODS)
def test_bound_rises_with_the_work_allowed(method):
    problem, ranking = hard("logistic")
    limits = [0, 1, 2] if method == "cutting_plane" else [0, 10, 100, 1000]
    models = [fit(problem, k=4, method=method, max_nodes=nodes) for nodes in limits]
    for model in models:
        assert_honest(model, problem, ranking)
    bounds = [model.certificate_.lower_bound for model in models]
    assert bounds == sorted(bounds)
    assert bounds[0] < bounds[-2] <= bounds[-1]


def test_cutting_planes_stay_exact_within_their_limits_on_memory(monkeypatch):
    monkeypatch.setattr(cutting_planes, "_MOST_CUTS", 8)
    monkeypatch.setitem(cutting_planes._OPTIONS, "mip_max_nodes", 1)
    problem, ranking = enumerated(noise, 2, C=100.0)
    assert_solved(fit(problem, method="cutting_plane"), problem, ranking)


def test_cutting_planes_claim_nothing_when_the_master_problem_fails(monkeypatch):
    monkeypatch.setattr(highspy.Highs, "run", lambda self: None)
    problem, ranking = enumerated(ordinary, 2)
    with pytest.warns(ConvergenceWarning):
        model = fit(problem, method="cutting_plane", n_best=5)
    assert model.certificate_.status == "stalled"
    assert_honest(model, problem, ranking)


@pytest.mark.threads
@pytest.mark.parametrize("n_jobs", [2, 5, -1])
@pytest.mark.parametrize(("classes", "n_best"), [(2, 1), (3, 6)])
def test_threads_prove_the_same_subsets(classes, n_best, n_jobs):
    problem, ranking = enumerated(noise, classes, C=100.0)
    model = fit(problem, n_jobs=n_jobs, n_best=n_best)
    assert_solved(model, problem, ranking)
    assert_ranked(model, ranking)
