"""Choosing k and C by cross-validation."""

import joblib
import numpy as np
import pandas as pd
import pytest
from joblib.parallel import ParallelBackendBase
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.utils import _safe_indexing

from bregman import BestSubsetClassifier, BestSubsetClassifierCV, BestSubsetRegressorCV
from references import LOSSES, classification


def assert_path_is_that_of_separate_fits(model, X, y, splits, weights=None, **parameters):
    """Each reference model is given its fold's training rows alone, so nothing can leak."""
    scorer, weights = get_scorer(model.scoring), np.ones(len(y)) if weights is None else weights
    for k, C, mean, error in zip(*model.path_.values(), strict=True):
        scores = []
        for train, test in splits:
            fold = BestSubsetClassifier(k, C=C, **parameters)
            fold.fit(_safe_indexing(X, train), y[train], weights[train])
            scores.append(
                scorer(fold, _safe_indexing(X, test), y[test], sample_weight=weights[test])
            )
        assert mean == pytest.approx(np.mean(scores), abs=1e-4)
        assert error == pytest.approx(np.std(scores, ddof=1) / np.sqrt(len(scores)), abs=1e-4)


def planted(rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 8))
    return X, (X[:, [1, 4, 6]] @ [2, -2, 0.5] + rng.logistic(size=rows) > 0).astype(int)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc", "neg_brier_score"])
@pytest.mark.parametrize(
    "cv", [StratifiedKFold(3), ShuffleSplit(2, test_size=0.4, random_state=0), TimeSeriesSplit(2)]
)
def test_path_for_any_splitter_and_scorer(cv, scoring):
    X, y = classification(120, 5)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = BestSubsetClassifierCV(3, Cs=[1, 0.05], cv=cv, scoring=scoring).fit(X, y, weights)
    assert_array_equal(model.path_["k"], [1, 2, 3, 1, 2, 3])
    assert_array_equal(model.path_["C"], [0.05] * 3 + [1] * 3)
    assert_path_is_that_of_separate_fits(model, X, y, list(cv.split(X, y)), weights)


@pytest.mark.parametrize(
    "parameters",
    [
        *({"loss": loss} for loss in LOSSES.values()),
        {"loss": "quadratic", "refit": False},
        {"class_weight": "balanced"},
        {"standardize": False},
        {"groups": [[0, 3]], "exclude": [1]},
    ],
)
def test_path_follows_the_parameters_of_the_search(parameters):
    X, y = classification(120, 5, classes=3)
    splits = list(KFold(3).split(X))
    model = BestSubsetClassifierCV(3, Cs=[0.3], cv=iter(splits), **parameters).fit(X, y)
    assert_path_is_that_of_separate_fits(model, X, y, splits, **parameters)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
@pytest.mark.parametrize("container", [sparse.coo_array, np.ndarray.tolist])
def test_other_containers_give_the_same_path(container, scoring):
    X, y = classification(90, 4)
    model = BestSubsetClassifierCV(2, cv=3, scoring=scoring)
    expected = model.fit(X, y).path_["mean_score"]
    assert_allclose(model.fit(container(X), y).path_["mean_score"], expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Values not seen in fitting")
@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_nothing_is_learned_from_held_out_rows_of_a_table(scoring):
    """One fold alone holds a category, missing cells, an outlier and a column's variation."""
    X, y = classification(120, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame["kind"] = np.where(y + np.cos(np.arange(120)) > 0.5, "p", "q")
    frame.loc[:9, "kind"], frame.loc[10:14, "kind"] = "new", None
    frame.loc[20:25, "a"], frame.loc[30, "b"], frame.loc[::7, "c"] = np.nan, 25, np.nan
    frame["leak"] = np.where(np.arange(120) < 40, 2 * y - 1, 0)
    model = BestSubsetClassifierCV(5, Cs=[1], cv=KFold(3), scoring=scoring).fit(frame, y)
    assert_path_is_that_of_separate_fits(model, frame, y, list(KFold(3).split(X)))


def test_grouped_splits():
    X, y = classification(120, 4)
    groups = np.arange(120) % 7
    model = BestSubsetClassifierCV(2, Cs=[1], cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert_path_is_that_of_separate_fits(model, X, y, list(GroupKFold(3).split(X, y, groups)))


@pytest.mark.parametrize("kind", [BestSubsetClassifierCV, BestSubsetRegressorCV])
def test_a_number_of_folds_keeps_groups_together(kind):
    X, y = classification(120, 4)
    X[:, 0], held_out = np.arange(120) % 7, []

    def scorer(model, rows, y):
        held_out.extend(np.unique(rows[:, 0]))
        return 0.0

    kind(1, Cs=[1], cv=3, scoring=scorer).fit(X, y, groups=X[:, 0])
    assert sorted(held_out) == list(range(7))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_ignores_groups_is_refused():
    with pytest.raises(ValueError, match="one group on both sides"):
        BestSubsetClassifierCV(2, cv=KFold(3)).fit(*planted(), groups=np.arange(300) % 7)


def test_threads_follow_this_machine_and_not_a_cluster(monkeypatch):
    class Cluster(ParallelBackendBase):
        def effective_n_jobs(self, n_jobs):
            return 4800

    solve, threads = BestSubsetClassifierCV._solve, []

    def spy(self, task, segments):
        threads.extend([segments.threads, task.settings.threads])
        return solve(self, task, segments)

    monkeypatch.setattr(BestSubsetClassifierCV, "_solve", spy)
    with joblib.parallel_config(backend=Cluster(nesting_level=0)):
        BestSubsetClassifierCV(2, n_jobs=-1).fit(*planted())
    assert max(threads) == joblib.cpu_count()


def test_the_best_point_gets_the_proof_on_all_rows():
    X, y = planted()
    model = BestSubsetClassifierCV(6).fit(X, y)
    best = model.path_["mean_score"].argmax()
    assert (model.k_, model.C_) == (model.path_["k"][best], model.path_["C"][best])
    assert model.support_[[1, 4]].all()
    direct = BestSubsetClassifier(model.k_, C=model.C_).fit(X, y)
    assert model.certificate_ == direct.certificate_
    assert model.certificate_.status == "optimal"
    assert_array_equal(model.coef_, direct.coef_)


def test_one_standard_error_takes_the_simplest_model_that_is_nearly_best():
    X, y = planted()
    model = BestSubsetClassifierCV(6, one_standard_error=True).fit(X, y)
    path = pd.DataFrame(model.path_)
    best = path.loc[path.mean_score.idxmax()]
    near = path[path.mean_score >= best.mean_score - best.standard_error]
    assert (model.k_, model.C_) == min(zip(near.k, near.C, strict=True))
    assert model.k_ < best.k


def test_a_useless_included_column_is_kept_at_every_k():
    supports = []

    def scorer(model, X, y):
        supports.append(model.support_)
        return model.score(X, y)

    model = BestSubsetClassifierCV(4, Cs=2, cv=3, include=[0, 7], scoring=scorer).fit(*planted())
    assert_array_equal(model.path_["k"], [2, 3, 4] * 2)
    assert_array_equal(np.sum(supports, axis=1), [2, 3, 4] * 6)
    assert np.array([*supports, model.support_])[:, [0, 7]].all()


def test_k_stops_at_the_columns_that_are_allowed():
    model = BestSubsetClassifierCV(10, Cs=[1], exclude=[0]).fit(*classification(columns=4))
    assert_array_equal(model.path_["k"], [1, 2, 3])


def test_folds_may_lack_a_class():
    X, y = classification(30, 3, strength=3)
    y[-1] = 2
    model = BestSubsetClassifierCV(2, cv=LeaveOneOut()).fit(X, np.array(["b", "c", "a"])[y])
    assert_array_equal(model.classes_, ["a", "b", "c"])
    assert -2.5 < model.path_["mean_score"].min() <= model.path_["mean_score"].max() < -1


def test_a_fold_that_cannot_be_fitted_is_left_out_unless_all_are():
    X, y = classification(60, 3)
    good, bad = list(KFold(2).split(X)), [(np.flatnonzero(y), np.flatnonzero(1 - y))]
    model = BestSubsetClassifierCV(2, cv=bad + good).fit(X, y)
    assert_path_is_that_of_separate_fits(model, X, y, good)
    with pytest.raises(ValueError, match="one class"):
        model.set_params(cv=bad).fit(X, y)


@pytest.mark.threads
def test_threads_give_the_same_path():
    alone, threaded = (BestSubsetClassifierCV(4, n_jobs=jobs).fit(*planted()) for jobs in (1, 3))
    assert_array_equal(alone.path_["mean_score"], threaded.path_["mean_score"])
    assert_array_equal(alone.support_, threaded.support_)


def test_folds_that_were_cut_short_are_named_in_the_one_warning():
    with pytest.warns(ConvergenceWarning, match=r"folds \[1, 2, 3\] of 3") as caught:
        BestSubsetClassifierCV(4, cv=3, time_limit=0).fit(*planted())
    assert len(caught) == 1
    assert "not proved optimal" in str(caught[0].message)
    assert caught[0].filename == __file__
