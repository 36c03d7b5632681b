"""fit_batch on threads, in other processes, on a cluster, and under Ctrl-C."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning

import bregman
from bregman import fit_batch, join_batches
from bregman._engine.threads import local_threads
from zoo import BATCHABLE, inputs_for, numbers, output, table

LINEAR, SUBSET = BATCHABLE["linear"], BATCHABLE["subset"]
CORES = joblib.cpu_count()
# One segment has as many rows as the twelve others together.
BY = np.random.default_rng(0).permutation(np.r_[np.arange(600) % 12, np.full(600, 5.5)])


def predictions(model, X, y, **options):
    return output(fit_batch(model, X, y, by=BY, **options), X, by=BY)


@pytest.mark.threads
@pytest.mark.parametrize("model", BATCHABLE.values(), ids=BATCHABLE)
def test_results_do_not_depend_on_the_thread_count(model):
    X, y = numbers(len(BY))
    X = inputs_for(model, X)
    expected = predictions(model, X, y)
    for n_jobs in (2, 20, -1):
        assert_array_equal(predictions(model, X, y, n_jobs=n_jobs), expected)


@pytest.mark.threads
def test_python_threads_can_fit_and_predict_at_once():
    X, y = numbers(len(BY))
    models = [model for name, model in BATCHABLE.items() if name != "cutting_plane"] * 2

    def work(model):
        return predictions(model, inputs_for(model, X), y, n_jobs=2)

    with ThreadPoolExecutor(4) as pool:
        for found, model in zip(pool.map(work, models), models, strict=True):
            assert_array_equal(found, work(model))


@pytest.mark.threads
@pytest.mark.parametrize(
    ("config", "n_jobs", "threads"),
    [({}, None, 1), ({"n_jobs": 2}, None, 2), ({"n_jobs": 2}, 3, 3), ({"n_jobs": -1}, None, CORES)],
)
def test_a_batch_takes_its_threads_from_parallel_config(config, n_jobs, threads):
    spy = mock.patch.object(type(LINEAR), "_solve", autospec=True, side_effect=type(LINEAR)._solve)
    with joblib.parallel_config(**config), spy as solve:
        fit_batch(LINEAR, *numbers(len(BY)), by=BY, n_jobs=n_jobs)
    assert solve.call_args.args[2].threads == threads


class LargeCluster(joblib.parallel.LokyBackend):
    def effective_n_jobs(self, n_jobs):
        return 4800


@pytest.mark.parametrize(("configured", "n_jobs"), [(-1, None), (4800, None), (1, -1)])
def test_local_threads_follow_local_cores(configured, n_jobs):
    with joblib.parallel_config(LargeCluster(), n_jobs=configured):
        assert local_threads(n_jobs) == CORES


def fit_in_child(name):
    return predictions(BATCHABLE[name], *numbers(len(BY)), n_jobs=2)


@pytest.mark.process
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("error::UserWarning", "ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["subset", "cutting_plane"])
def test_a_forked_process_can_fit(name):
    expected = fit_in_child(name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_in_child, [name]).get(60), expected)


@pytest.mark.process
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
def test_every_joblib_backend_gives_the_same_batch(backend, capsys):
    X, y = numbers(len(BY))
    problems = [
        (SUBSET, *table(len(BY))),
        (LINEAR, sparse.csr_array(X), y),
        (BATCHABLE["calibrator"], X[:, 0], y),
        (BATCHABLE["cutting_plane"], X, y),
    ]
    weights = np.where(BY == 3, np.nan, 1 + np.arange(len(BY)) % 2)
    for model, X, y in problems:
        options = {"by": BY, "sample_weight": weights, "fallback": "pooled"}
        with pytest.warns(FitFailedWarning, match="1 failed"):
            expected = fit_batch(model, X, y, **options)
        with joblib.parallel_config(backend, n_jobs=2), pytest.warns(FitFailedWarning):
            batch = fit_batch(model, X, y, **options, verbose=1)
        assert "13/13" in capsys.readouterr().err
        assert_array_equal(output(batch, X, by=BY), output(expected, X, by=BY))
        for name, column in expected.report.items():
            assert_array_equal(batch.report[name], column)


@pytest.mark.process
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_pooling_gives_the_same_bits_on_any_workers(backend, capsys):
    by = np.arange(20_000) % 301
    for model, X, y in [(LINEAR, *table(len(by), classes=3)), (SUBSET, *numbers(len(by)))]:
        y = np.where(by % 5, y, 0)
        options = {"by": by, "pooling": "partial", "sample_weight": 1 + by % 2}
        expected = fit_batch(model, X, y, **options)
        with joblib.parallel_config(backend, n_jobs=2):
            batch = fit_batch(model, X, y, **options, verbose=1)
        assert "round" in capsys.readouterr().err
        assert_array_equal(output(batch, X, by=by), output(expected, X, by=by))


def test_ctrl_c_during_pooling_leaves_no_model():
    stop = mock.patch("bregman._batch.rounds.SharedModel.update", side_effect=KeyboardInterrupt)
    with stop, pytest.raises(KeyboardInterrupt) as caught:
        fit_batch(LINEAR, *numbers(len(BY)), by=BY, pooling="partial")
    assert set(caught.value.batch.report["status"]) == {"interrupted"}


class KillsItsWorkerOnce(bregman.LinearClassifier):
    """The fourth chunk to start kills the process that holds it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def _solve(self, task, segments):
        for turn in range(100):
            try:
                with open(self.folder / str(turn), "x") as file:
                    file.write(str(os.getpid()))
                break
            except FileExistsError:
                continue
        if turn == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return super()._solve(task, segments)


@pytest.mark.process
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_no_model_is_lost_with_a_worker_of_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    X, y = numbers(len(BY))
    tall, many = numbers(9000), np.arange(9000) % 50
    with (
        mock.patch.dict(os.environ),  # a cluster leaves its settings for malloc there
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path / "dask",
            silence_logs=60,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = set(client.run(os.getpid).values())
        with joblib.parallel_config("dask"):
            batch = fit_batch(KillsItsWorkerOnce(tmp_path), X, y, by=BY)
            pooled = fit_batch(LINEAR, *tall, by=many, pooling="partial")
        killed = int((tmp_path / "3").read_text())
        assert killed in workers - set(client.run(os.getpid).values())
    assert len(batch) == 13
    local = fit_batch(LINEAR, *tall, by=many, pooling="partial")
    assert_array_equal(pooled[7].coef_, local[7].coef_)
    assert_array_equal(batch.predict_proba(X, by=BY), predictions(LINEAR, X, y))


@pytest.mark.process
@pytest.mark.parametrize(("backend", "n_jobs"), [("threading", 1), ("threading", 2), ("loky", 1)])
def test_ctrl_c_keeps_the_finished_models(backend, n_jobs):
    # With a constant X a fit converges at once. The last key's fit would not end for hours.
    X, y = numbers(4300)
    by = np.minimum(np.arange(4300) // 1000, 4)
    y[by < 4] = np.arange(4000) % 2
    X[by < 4] = 0
    endless = bregman.BregmanTronClassifier(max_iter=10**9, tol=1e-300, learning_rate=1e-9)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    timer.start()
    try:
        with joblib.parallel_config(backend), pytest.raises(KeyboardInterrupt) as caught:
            fit_batch(endless, X, y, by=by, n_jobs=n_jobs)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    batch = caught.value.batch
    assert batch.report["status"].tolist() == [*["fitted"] * 4, "interrupted"]
    assert_array_equal(
        batch[0].predict_proba(X), clone(endless).fit(X[:1000], y[:1000]).predict_proba(X)
    )
    with pytest.raises(ValueError, match="key 4: the fit was interrupted"):
        batch.predict(X, by=by)

    rest = fit_batch(endless, X[:300], y[:300], by=by[by == 4])
    for parts in ([batch, rest], [rest, batch]):
        resumed = join_batches(parts)
        assert resumed.report["status"].tolist() == ["fitted"] * 5
        assert_array_equal(resumed[4].coef_, rest[4].coef_)
        assert_allclose(resumed.predict_proba(X, by=by), 0.5)
