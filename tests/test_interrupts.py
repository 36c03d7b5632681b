"""Ctrl-C stops every solver. Each problem here takes far longer than the solvers' poll for it."""

import _thread
import contextlib
import itertools
import math
import signal
import sys
import threading
import traceback

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import bregman
from bregman._engine.records import Records
from bregman._subset import search
from references import Problem, classification

ENDLESS = {"max_iter": 10**6, "tol": 0}


@contextlib.contextmanager
def ctrl_c_inside(function, under=None):
    """Interrupts the main thread once it is in the function of this name, below `under`."""
    main, started, done = threading.main_thread().ident, threading.Event(), threading.Event()

    def watch():
        started.wait()
        while not done.wait(0.002):
            stack = traceback.walk_stack(sys._current_frames()[main])
            innermost, *callers = (frame.f_code.co_name for frame, _ in stack)
            if innermost == function and (under is None or under in callers):
                return _thread.interrupt_main()

    watcher = threading.Thread(target=watch)
    watcher.start()
    started.set()
    try:
        yield
    finally:
        done.set()
        watcher.join()


@pytest.fixture(autouse=True)
def default_handler():
    """A process that was started in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def stops(monkeypatch):
    """What stopped each call of the core. An interrupt that waited for its end is not listed."""
    seen, initialise = [], Records.__init__

    def spy(self, *arguments):
        initialise(self, *arguments)
        seen.append(type(self.stopped_by))

    monkeypatch.setattr(Records, "__init__", spy)
    return seen


def large():
    return classification(4000, 300, 12, strength=30)


def long_column():
    x = np.random.default_rng(0).random(6_000_000)
    return x, x > x[::-1]


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (bregman.LinearClassifier(C=1e6, solver="newton"), large),
        (bregman.LinearClassifier(C=1e6, solver="lbfgs", **ENDLESS), large),
        (bregman.LinearClassifier(C=1e6, solver="dual", **ENDLESS), large),
        (bregman.LearnedLinkClassifier(C=1e6), large),
        (bregman.BregmanTronClassifier(**ENDLESS), large),
        (bregman.BregmanTronClassifier(target="previous", **ENDLESS), large),
        (bregman.SLIsotronRegressor(**ENDLESS), large),
        (bregman.IsotonicRegression(max_slope=1), long_column),
        (bregman.Calibrator(), long_column),
    ],
    ids=lambda value: getattr(value, "__name__", repr(value)),
)
def test_a_fit_stops_and_leaves_no_model(model, data, stops):
    X, y = data()
    with pytest.raises(KeyboardInterrupt), ctrl_c_inside("_solve"):
        model.fit(X, y)
    assert stops == [KeyboardInterrupt]
    with pytest.raises(NotFittedError):
        model.predict(X)


def ctrl_c_during_search(monkeypatch, is_due):
    """Sends SIGINT at the first report of progress for whose bound `is_due` holds."""

    def show(_finished, _objective, bound):
        if is_due(bound):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(search, "search_progress", lambda _: contextlib.nullcontext(show))


def hard():
    return classification(100, 60, 3, strength=0.2)


def assert_left_fitted(model, X, y):
    certificate = model.certificate_
    assert certificate.status == "interrupted"
    assert 0 <= certificate.lower_bound < certificate.objective
    assert certificate.objective == pytest.approx(Problem(X, y, C=100).objective_of(model))
    assert model.predict(X).shape == y.shape


@pytest.mark.parametrize(
    "model",
    [
        bregman.BestSubsetClassifier(12, C=100),
        pytest.param(bregman.BestSubsetClassifier(12, C=100, n_jobs=3), marks=pytest.mark.threads),
        bregman.BestSubsetClassifier(12, C=100, method="cutting_plane"),
        bregman.BestSubsetClassifierCV(12, Cs=[100], cv=2, scoring=lambda model, X, y: model.k),
    ],
)
def test_a_proof_stops_and_keeps_its_best_model(model, monkeypatch):
    ctrl_c_during_search(monkeypatch, math.isfinite)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*hard())
    assert_left_fitted(model, *hard())
    assert model.support_.sum() == 12


@pytest.mark.parametrize("function", ["wait", "cut_at"])
def test_cutting_planes_stop_in_the_master_problem_and_in_a_cut(function):
    model = bregman.BestSubsetClassifier(12, C=100, method="cutting_plane")
    with pytest.raises(KeyboardInterrupt), ctrl_c_inside(function):
        model.fit(*hard())
    assert_left_fitted(model, *hard())


def test_the_heuristic_stops_and_keeps_its_best_model(monkeypatch):
    reports = itertools.count()
    ctrl_c_during_search(monkeypatch, lambda _: next(reports) == 4)
    X, y = classification(200, 300, 6, strength=0.2)
    model = bregman.BestSubsetClassifier(100, C=100, method="heuristic")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert_left_fitted(model, X, y)


def test_cross_validation_stops_in_its_folds():
    model = bregman.BestSubsetClassifierCV(40, Cs=20, cv=20)
    with pytest.raises(KeyboardInterrupt), ctrl_c_inside("_solve", under="_fit_folds"):
        model.fit(*hard())
    assert not hasattr(model, "support_")
