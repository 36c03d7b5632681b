"""A program may end while its daemon threads are in the compiled core."""

import subprocess
import sys

import pytest

pytestmark = [pytest.mark.process, pytest.mark.threads]

PROGRAM = """
import atexit, sys, threading, time, types
{before_import}
import numpy as np
from bregman import *

rng = np.random.default_rng(0)
X, y = rng.normal(size=(2000, 100)), rng.random(2000) < 0.5
by, small = np.arange(2000) % 4, X[:, :5].copy()
model = LinearClassifier().fit(small, y)
batch = fit_batch(LinearClassifier(), small, y, by=by)
curve = Calibrator().fit(X[:, 0], y)
import highspy, tqdm.auto

def repeat(call, started):
    started.set()
    while True:
        call()

for call in [{calls}]:
    started = threading.Event()
    threading.Thread(target=repeat, args=(call, started), daemon=True).start()
    started.wait()

class SlowToDie:
    "Keeps the interpreter shutting down for long enough that every thread wants the GIL."
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

sys.modules["slow"] = types.ModuleType("slow")
sys.modules["slow"].member = SlowToDie()
time.sleep(0.3)
"""
CALLS = {
    "long fits": [
        "BestSubsetClassifier(12).fit(X, y)",
        "BestSubsetClassifier(12, n_jobs=2, verbose=1).fit(X, y)",
        "fit_batch(BestSubsetClassifier(12), X, y, by=by, n_jobs=2)",
    ],
    "cutting planes": [
        "BestSubsetClassifier(12, method='cutting_plane').fit(X, y)",
        "fit_batch(BestSubsetClassifier(12, method='cutting_plane'), X, y, by=by, n_jobs=2)",
    ],
    "short calls": [
        "LinearClassifier().fit(small, y)",
        "isotonic_regression(X[:, 0])",
        "model.predict_proba(small)",
        "model.link_(X[:, 0])",
        "curve.predict(X[:, 0])",
        "batch.predict_proba(small, by=by)",
    ],
}


def run(calls, before_import=""):
    functions = ", ".join(f"lambda: {call}" for call in calls)
    program = PROGRAM.format(calls=functions, before_import=before_import)
    return subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=300, check=False
    )


@pytest.mark.parametrize("calls", CALLS.values(), ids=CALLS)
def test_exit_while_daemon_threads_are_in_the_core(calls):
    result = run(calls)
    assert result.returncode == 0, result.stderr[-500:]


def test_a_later_exit_handler_can_still_fit():
    handler = "atexit.register(lambda: print(len(fit_batch(model, X, y, by=by, n_jobs=2))))"
    assert run([], before_import=handler).stdout == "4\n"
