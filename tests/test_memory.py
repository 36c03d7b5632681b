"""Memory use, measured in a fresh process each time."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets RLIMIT_AS"),
]

PRELUDE = """
import resource
import numpy as np
from scipy import sparse
from bregman import *

rng = np.random.default_rng(0)

def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024
"""


def run(script):
    """The words that the script prints."""
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_repeated_fits_do_not_grow_memory():
    # Each round passes over 10 MB of fresh arrays to the core, so one kept reference would show.
    (growth,) = run("""
        import gc, warnings
        from zoo import BATCHABLE, inputs_for, numbers

        warnings.simplefilter("ignore")
        X, y = numbers(10_000)
        by, faulty = np.arange(len(y)) % 2, np.r_[np.nan, np.ones(len(y) - 1)]

        def resident_after(rounds):
            for _ in range(rounds):
                for model in BATCHABLE.values():
                    data = inputs_for(model, X)
                    model.fit(data.copy(), y.copy()).predict(data.copy())
                    fit_batch(model, data.copy(), y, by=by, sample_weight=faulty, n_jobs=2)
            gc.collect()
            return megabytes("VmRSS")

        # A leak grows in every stretch, where the allocator's pools grow in one or two.
        print(np.diff([resident_after(3) for _ in range(5)]).min())
    """)
    assert float(growth) < 0.5


def test_a_batch_needs_less_memory_than_its_inputs():
    inputs, extra = run("""
        by = rng.permutation(1_000_000) // 100
        X, y = rng.normal(size=(len(by), 10)), rng.integers(2, size=len(by))
        before = megabytes("VmRSS")
        assert len(fit_batch(LinearClassifier(), X, y, by=by)) == 10_000
        print(X.nbytes / 2**20, megabytes("VmHWM") - before)
    """)
    assert float(extra) < float(inputs)


def test_a_batch_of_many_levels_needs_memory_only_for_those_that_it_saw():
    (extra,) = run("""
        import pandas as pd

        X = pd.DataFrame({"item": pd.Categorical(rng.integers(10_000, size=100_000))})
        y, by = rng.random(len(X)) < 0.5, np.arange(len(X)) // 20
        before = megabytes("VmRSS")
        for pooling in (None, "partial"):
            fit_batch(LinearClassifier(), X, y, by=by, pooling=pooling).predict(X, by=by)
        print(megabytes("VmHWM") - before)
    """)
    assert float(extra) < 100  # a weight for every level and segment would take 400


def test_a_large_sparse_matrix_is_not_made_dense():
    (peak,) = run("""
        X = sparse.random_array((100_000, 50_000), density=0.001, format="csr", rng=rng)
        y = X[:, :500].sum(axis=1) + rng.normal(0, 0.1, 100_000) > 0.2
        for model in (
            LinearClassifier(C=0.001, tol=1e-3),
            LearnedLinkClassifier(C=0.001, max_iter=2),
            BestSubsetClassifier(2, C=0.001, method="heuristic"),
        ):
            model.fit(X, y).predict_proba(X)
        print(megabytes("VmHWM"))
    """)
    assert float(peak) < 1000


def test_a_problem_too_large_for_memory_raises_and_leaves_the_process_usable():
    outcomes = run("""
        LinearClassifier().fit([[0], [1]], [0, 1])
        cap = int((megabytes("VmSize") + 300) * 2**20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

        # Views of a few numbers stand for inputs of many gigabytes.
        rows = 100_000
        dense = np.lib.stride_tricks.sliding_window_view(rng.normal(size=rows + 9999), 10_000)
        wide = sparse.csr_array((np.ones(4), np.arange(4), np.arange(5)), (4, 10**9))
        long = np.broadcast_to(1.0, 10**10)
        y = np.arange(rows) % 2
        models = [LinearClassifier, LearnedLinkClassifier, BregmanTronClassifier]
        models += [BestSubsetClassifier, SLIsotronRegressor]
        attempts = [
            *(lambda m=m: m().fit(dense, y) for m in models),
            *(lambda m=m: m().fit(wide, y[:4]) for m in models),
            lambda: LinearClassifier().fit(dense[:, :2], np.arange(rows) // 2),
            lambda: LinearClassifier(solver="newton").fit(dense[:300], np.arange(300) % 10),
            lambda: BestSubsetClassifier(n_jobs=2).fit(dense, y),
            lambda: IsotonicRegression().fit(long, long),
            lambda: isotonic_regression(long),
        ]
        for attempt in attempts:
            try:
                attempt()
                print("fitted")
            except (MemoryError, ValueError):
                print("refused")

        by = np.minimum(np.arange(rows), 20) // 20
        assert list(fit_batch(LinearClassifier(), dense, y, by=by)) == [0]
    """)
    assert outcomes == ["refused"] * 15
