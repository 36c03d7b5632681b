"""validate, against a bootstrap written out by hand, and against new rows."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import bregman
from bregman import BestSubsetClassifier, LinearClassifier, LinearRegressor, validate
from bregman._evidence.resamples import Bootstrap
from zoo import numbers, table

pytestmark = pytest.mark.filterwarnings("error")


def patients(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 15))
    return X, 1 * (1.5 * X[:, 0] + 0.4 * X[:, 1] + rng.logistic(size=rows) > 0.5)


def quickly(estimator, X, y, weights=None, **options):
    return validate(estimator, X, y, weights, **{"n_resamples": 6, "random_state": 0} | options)


def test_it_is_harrells_bootstrap():
    (X, y), model = patients(120), BestSubsetClassifier(3)
    result = quickly(model, X, y, random_state=np.random.default_rng(1))
    optimism, supports = [], []
    for counts in Bootstrap(y, np.ones(120), False).draws(6, np.random.default_rng(1)):
        rows = np.arange(120).repeat(counts)
        fitted = clone(model).fit(X[rows], y[rows])
        own, whole = (
            metrics.roc_auc_score(y[r], fitted.decision_function(X[r])) for r in (rows, ...)
        )
        optimism.append(own - whole)
        supports.append(fitted.support_)
    assert_allclose(result.corrected["auc"], result.apparent["auc"] - np.mean(optimism))
    assert_allclose([result.selected[f"x{j}"] for j in range(15)], np.mean(supports, axis=0))
    assert result.n_subsets == len(np.unique(supports, axis=0))
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("classes", [2, 3])
def test_the_measures_of_classes(classes):
    (X, y), weights = numbers(classes=classes), np.linspace(0.5, 2, 300)
    result = quickly(LinearClassifier(C=0.01), X.round(), y, weights, n_resamples=1)
    p, each = result.model.predict_proba(X.round()), [1] if classes == 2 else range(3)
    odds = np.log(p / (1 - p))
    slopes = [LogisticRegression(alpha=1e-9).fit(odds[:, [c]], y == c, weights).coef_ for c in each]
    aucs = [metrics.roc_auc_score(y == c, p[:, c], sample_weight=weights) for c in each]
    assert result.apparent == {
        "log_loss": pytest.approx(metrics.log_loss(y, p, sample_weight=weights)),
        "brier": pytest.approx(metrics.brier_score_loss(y, p, sample_weight=weights)),
        "auc": pytest.approx(np.mean(aucs)),
        "calibration_slope": pytest.approx(np.mean(slopes), rel=5e-3),
    }


def test_the_measures_of_amounts():
    X, exposure = patients(200)[0], np.arange(200) % 3 + 1
    y = np.random.default_rng(0).poisson(exposure * np.exp(X[:, 0] / 2)) / exposure
    result = quickly(LinearRegressor(C=0.01), X, y)
    means = result.model.predict(X)
    expected = metrics.mean_squared_error(y, means), metrics.r2_score(y, means)
    assert_allclose(list(result.apparent.values()), [*expected, np.polyfit(means, y, 1)[0]], 1e-6)
    result = quickly(LinearRegressor("poisson", C=0.01), X, y, exposure)
    means = result.model.predict(X)
    expected = [
        metrics.mean_poisson_deviance(y, means, sample_weight=exposure),
        metrics.d2_tweedie_score(y, means, sample_weight=exposure, power=1),
        PoissonRegressor(alpha=0, tol=1e-9).fit(np.log(means)[:, None], y, exposure).coef_[0],
    ]
    assert_allclose(list(result.apparent.values()), expected, rtol=1e-4)


def test_most_of_the_optimism_goes():
    (new, truth), errors = patients(10_000, 99), []
    for seed in range(12):
        result = quickly(BestSubsetClassifier(5), *patients(100, seed), n_resamples=15)
        real = metrics.log_loss(truth, result.model.predict_proba(new))
        errors.append([real - result.corrected["log_loss"], real - result.apparent["log_loss"]])
        assert 0.3 < result.corrected["calibration_slope"] < 1
    left, optimism = np.mean(errors, axis=0)
    assert abs(left) < 0.4 * optimism


@pytest.mark.threads
@pytest.mark.parametrize(
    "model",
    [
        BestSubsetClassifier(2, C="auto"),
        bregman.BestSubsetClassifierCV(2, Cs=[1], cv=2),
        bregman.BestSubsetRegressor(2),
        bregman.LearnedLinkClassifier(),
        bregman.CalibratedClassifier(LinearClassifier(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_estimator_on_a_table_on_any_number_of_threads(model):
    X, y = table()
    one, two = (quickly(model, X, y, n_jobs=n_jobs, n_resamples=3) for n_jobs in (1, 2))
    assert one.corrected == two.corrected
    assert np.isfinite(list(one.corrected.values())).all()
    assert set(one.selected) == (set(X) if hasattr(one.model, "support_") else set())


def test_other_libraries_and_containers_give_the_same_answer():
    X, y = patients(150)
    expected = list(quickly(LinearClassifier(), X, y).corrected.values())
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9))
    for model, data in [(pipeline, pd.DataFrame(X)), (LinearClassifier(), sparse.csr_array(X))]:
        found = quickly(model, data, np.array(["no", "yes"])[y]).corrected
        assert_allclose(list(found.values()), expected, rtol=1e-3)


def test_the_engine_is_given_the_callers_own_array():
    X, y = patients(100)
    solve = LinearClassifier._solve
    with mock.patch.object(LinearClassifier, "_solve", autospec=True, side_effect=solve) as spy:
        quickly(LinearClassifier(), X, y)
    (waves,) = [call.args[1:] for call in spy.call_args_list if len(call.args[2].offsets) > 2]
    assert waves[0].X is X


def test_counted_rows_are_resampled_one_by_one():
    X, y = patients(60)
    optimism = []
    for weights in (np.full(60, 100), np.full(60, 1.5)):
        result = quickly(LinearClassifier(), X, y, weights)
        optimism.append(result.apparent["auc"] - result.corrected["auc"])
    assert abs(optimism[0]) < 0.01 < 0.05 < optimism[1]


def test_a_class_of_one_row_is_in_every_resample():
    X, y = patients(60)
    y[0] = 2
    assert np.isfinite(quickly(LinearClassifier(), X, y).on_original["log_loss"]).all()


def test_a_model_without_variables_has_no_slope():
    result = quickly(BestSubsetClassifier(0), *patients(60))
    assert result.corrected["auc"] == 0.5
    assert np.isnan(result.corrected["calibration_slope"])


def test_failed_and_unfinished_resamples_give_one_warning_each():
    X, y = patients(60)
    with pytest.warns(FitFailedWarning, match="Of 20 resamples.* failed.*zero") as caught:
        result = quickly(LinearRegressor("poisson"), X, 1.0 * (np.arange(60) == 0), n_resamples=20)
    assert len(caught) == 1
    assert 5 < result.n_resamples == len(result.on_original["d2"]) < 20
    with pytest.warns(ConvergenceWarning) as caught:
        quickly(LinearClassifier(max_iter=1), X, y)
    assert len(caught) == 2  # one is for the model itself
    assert "6 were left unfinished" in str(caught[1].message)


def test_it_prints_and_shows_a_bar(capsys):
    X, y = patients(100)
    frame = pd.DataFrame(X).add_prefix("<v>")
    result = quickly(BestSubsetClassifier(3), frame, y, verbose=1)
    assert "6/6" in capsys.readouterr().err
    lines = [line.split() for line in str(result).splitlines()]
    assert ["<v>0", f"{result.selected['<v>0']:.0%}", "yes"] in lines
    assert f"{result.corrected['auc']:.4g}" == next(line for line in lines if "auc" in line)[-1]
    assert "&lt;v&gt;0" in result._repr_html_()


def test_the_plot():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X, y = patients(100)
    result = quickly(BestSubsetClassifier(3), pd.DataFrame(X).add_prefix("$_^$"), y)
    optimism, selection = bregman.plot.validation(result)
    optimism.figure.canvas.draw()
    assert optimism.lines[1].get_xdata()[0] == result.corrected["auc"]
    assert_allclose(sum(bar.get_width() for bar in selection.patches), 3)
    assert len(bregman.plot.validation(quickly(LinearRegressor(), X, y), "r2")) == 1
    for arguments in [(result, "r2"), (result.model,)]:
        with pytest.raises(ValueError, match=r"measure must|result of validate"):
            bregman.plot.validation(*arguments)
    pyplot.close("all")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": SVC()}, "predict_proba"),
        ({"estimator": LinearClassifier}, "validate takes"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"y": pd.Series(np.arange(300) % 2)[::-1]}, "index"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    X, y = table()
    with pytest.raises(ValueError, match=message):
        validate(**{"estimator": LinearClassifier(), "X": X, "y": y} | change)


def test_copies_of_a_row_do_not_choose_the_ridge():
    X, y = np.random.default_rng(0).normal(size=(80, 20)), np.arange(80) % 2
    found = validate(LinearClassifier(C="auto"), X, y, n_resamples=5, random_state=0)
    given = validate(LinearClassifier(C=found.model.C_), X, y, n_resamples=5, random_state=0)
    assert_allclose(found.on_original["log_loss"], given.on_original["log_loss"])


def test_a_frozen_estimator_is_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="FrozenEstimator would skip"):
        validate(FrozenEstimator(LinearClassifier().fit(X, y)), X, y)


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_wrappers_get_the_weights_in_every_resample(scale):
    X, y = patients(150)
    weights, inner = scale * (0.5 + 4 * y), LogisticRegression(alpha=scale, tol=1e-9)
    expected = quickly(LinearClassifier(standardize=False), X, y, weights / scale).corrected
    search = GridSearchCV(inner, {"fit_intercept": [True]}, cv=2)
    for model in (inner, make_pipeline(inner), search):
        found = quickly(model, X, y, weights).corrected
        assert_allclose(
            [found["log_loss"], found["auc"]], [expected["log_loss"], expected["auc"]], rtol=1e-3
        )


def test_the_ridge_at_the_end_of_a_pipeline_is_chosen_once_too():
    (X, y), model = patients(100), LinearClassifier(C="auto")
    expected = quickly(model, X, y).on_original["log_loss"]
    found = quickly(make_pipeline(StandardScaler(), model), X, y).on_original["log_loss"]
    assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_a_model_that_memorises_its_rows_gives_a_warning(tree):
    with pytest.warns(UserWarning, match="nearly memorises"):
        quickly(tree(random_state=0), *patients(200))


def test_an_exact_fit_does_not():
    X = patients(40)[0]
    assert quickly(LinearRegressor(C=np.inf), X, X[:, 0]).corrected["r2"] == pytest.approx(1)
