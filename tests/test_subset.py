"""How BestSubsetClassifier behaves around its search."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine

from bregman import BestSubsetClassifier, LinearClassifier, Status
from references import Problem, classification

EXACT_METHODS = ["branch_and_bound", "cutting_plane"]
METHODS = [*EXACT_METHODS, "heuristic"]


def chosen(model):
    return np.flatnonzero(model.support_).tolist()


def table(classes=2):
    X, y = classification(classes=classes)
    return pd.DataFrame(X, columns=list("abcdefg")), y


def test_the_default_proves_and_says_so():
    certificate = BestSubsetClassifier(3).fit(*load_breast_cancer(return_X_y=True)).certificate_
    assert certificate.status == Status.OPTIMAL == "optimal"
    assert certificate.nodes > 0
    assert certificate.explain().startswith("Proved optimal")
    with pytest.raises(dataclasses.FrozenInstanceError):
        certificate.gap = 0


def test_both_proofs_agree_on_real_data():
    X, y = load_wine(return_X_y=True)
    tree, cuts = (BestSubsetClassifier(4, method=method).fit(X, y) for method in EXACT_METHODS)
    assert chosen(tree) == chosen(cuts)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("columns", "k"), [(4, 4), (4, 9), (1, 1), (1, 5)])
def test_room_for_every_column_gives_the_ordinary_fit(columns, k, method):
    X, y = classification(columns=columns, classes=3)
    model = BestSubsetClassifier(k, method=method).fit(X, y)
    assert model.support_.all()
    assert_allclose(model.coef_, LinearClassifier().fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("parameters", [{"k": 0}, {"exclude": range(7)}])
def test_no_room_gives_the_intercept_alone(parameters, method):
    X, y = classification(classes=3)
    model = BestSubsetClassifier(method=method, **parameters).fit(X, y)
    assert not model.support_.any()
    assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y) / len(y))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", [2, 8])
def test_a_constant_column_is_never_selected(k, method):
    X, y = classification()
    model = BestSubsetClassifier(k, method=method)
    expected = [j + 1 for j in chosen(model.fit(X, y))]
    assert chosen(model.fit(np.column_stack([np.full(len(y), 0.1), X]), y)) == expected


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_duplicate_columns_go_to_the_first_copy_without_many_more_nodes(method):
    X, y = classification(100, 8, strength=0.5)
    wide = np.hstack([X, -X, 2 * X + 1, X, 5 - 3 * X, -X / 7])
    model = BestSubsetClassifier(3, C=100, method=method)
    plain, copied = model.fit(X, y), clone(model).fit(wide, y)
    assert chosen(copied) == chosen(plain)
    assert_allclose(copied.predict_proba(wide), plain.predict_proba(X), atol=1e-4)
    assert copied.certificate_.nodes <= 5 * plain.certificate_.nodes + 20


@pytest.mark.parametrize("method", METHODS)
def test_one_thread_gives_the_same_result_every_run(method):
    X, y = classification(60, 5, classes=3, strength=0.5)
    model = BestSubsetClassifier(3, C=10, method=method, n_best=2)
    first, second = (clone(model).fit(np.hstack([X, X]), y) for _ in range(2))
    assert first.certificate_ == second.certificate_
    assert_array_equal(first.coef_, second.coef_)
    assert_array_equal(first.subsets_[-1].support, second.subsets_[-1].support)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", ["one_vs_each", "quadratic"])
def test_a_surrogate_selects_and_the_logistic_model_predicts(loss, method):
    X, y = classification(classes=3)
    model = BestSubsetClassifier(3, loss=loss, method=method).fit(X, y)
    surrogate = clone(model).set_params(refit=False).fit(X, y)
    assert model.certificate_ == surrogate.certificate_
    kept = model.transform(X)
    for ours, its_loss in ((model, "logistic"), (surrogate, loss)):
        expected = LinearClassifier(its_loss).fit(kept, y).predict_proba(kept)
        assert_allclose(ours.predict_proba(X), expected, atol=1e-3)


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_class_weights_enter_the_proved_objective(method):
    X, y = classification(classes=3)
    model = BestSubsetClassifier(2, method=method, standardize=False, class_weight={1: 6})
    optimum, support = Problem(X, y, weights=1 + 5 * (y == 1), standardize=False).ranking(2)[0]
    assert chosen(model.fit(X, y)) == support
    assert model.certificate_.objective == pytest.approx(optimum)


@pytest.mark.parametrize("method", METHODS)
def test_sparse_input_gives_the_same_subset(method):
    X, y = classification(classes=3)
    X[np.abs(X) < 1] = 0
    model = BestSubsetClassifier(3, method=method)
    assert chosen(model.fit(X, y)) == chosen(model.fit(sparse.csc_array(X), y))
    assert_array_equal(model.transform(sparse.csr_array(X)).toarray(), X[:, model.support_])


def test_the_heuristic_finds_planted_columns_among_very_many():
    """A matrix of all pairs of columns would take 7 GB."""
    X = np.random.default_rng(0).standard_normal((200, 30_000), dtype=np.float32)
    planted = [7, 12_345, 29_999]
    model = BestSubsetClassifier(3, method="heuristic").fit(X, X[:, planted].sum(axis=1) > 0)
    assert chosen(model) == planted


def test_the_heuristic_swaps_out_a_greedy_first_choice():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    y = X[:, 1] + X[:, 2] > 0
    X[:, 0] = X[:, 1] + X[:, 2] + 0.7 * X[:, 0]
    assert chosen(BestSubsetClassifier(1, method="heuristic").fit(X, y)) == [0]
    assert chosen(BestSubsetClassifier(2, method="heuristic").fit(X, y)) == [1, 2]


@pytest.mark.parametrize(
    "parameters",
    [
        {"groups": [[0, 6], [2, 4]], "include": [6], "exclude": [2]},
        {"groups": [{"a", "g"}, ("c", "e"), "b"], "include": "g", "exclude": np.array([4])},
        {"groups": {"ends": ["a", 6], "mid": [2, 4]}, "include": ["ends"], "exclude": ["mid"]},
        {"groups": np.array([5, 1, 2, 3, 2, 4, 5]), "include": ["a", "g"], "exclude": {"e"}},
        {"groups": ["x", None, "y", None, "y", None, "x"], "include": "x", "exclude": "y"},
    ],
)
def test_every_way_to_name_columns_and_groups(parameters):
    X, y = table()
    groups = [[0, 6], [1], [2, 4], [3], [5]]
    _, support = Problem(X.to_numpy(), y).ranking(2, groups, include=[0], exclude=[2])[0]
    assert chosen(BestSubsetClassifier(2, **parameters).fit(X, y)) == support
    assert len(support) == 3


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"include": [0, "b", 4]}, r"\[0, 'b', 4\].*k=2"),
        ({"include": [7]}, "include names 7"),
        ({"include": [-1]}, "include names -1"),
        ({"include": [1.0]}, "include names 1.0"),
        ({"include": [True]}, "include names True"),
        ({"exclude": ["z"]}, "exclude names 'z'"),
        ({"include": ["b"], "exclude": [1]}, "include names 'b'.*exclude"),
        ({"include": [0], "exclude": [3], "groups": [[0, 3]]}, "include names 0.*exclude"),
        ({"groups": [[0, 1], ["b", 2]]}, "'b' twice"),
        ({"groups": [[0, 9]]}, "groups names 9"),
        ({"groups": [0, 0, 1]}, "3 labels for 7"),
        ({"groups": {"none": []}, "include": ["none"]}, "include names 'none'"),
    ],
)
def test_a_bad_entry_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        BestSubsetClassifier(2, **parameters).fit(*table())


def test_transform_keeps_the_selected_columns():
    X, y = table()
    model = BestSubsetClassifier(3).fit(X, y)
    pd.testing.assert_frame_equal(model.transform(X.iloc[:, ::-1]), X.loc[:, model.support_])
    assert_array_equal(model.get_feature_names_out(), X.columns[model.support_])
    assert_array_equal(model.get_support(indices=True), chosen(model))
    framed = model.set_output(transform="pandas").fit_transform(X.to_numpy(), y)
    assert list(framed) == [f"x{j}" for j in chosen(model)]


@pytest.mark.parametrize("method", METHODS)
def test_verbose_shows_the_incumbent_the_bound_and_the_gap(method, capsys):
    model = BestSubsetClassifier(3, method=method).fit(*classification())
    assert capsys.readouterr() == ("", "")
    certificate = model.set_params(verbose=1).fit(*classification()).certificate_
    assert (
        f"incumbent {certificate.objective:.6g}, bound {certificate.lower_bound:.6g}, "
        f"gap {certificate.gap:.2%}"
    ) in capsys.readouterr().err
