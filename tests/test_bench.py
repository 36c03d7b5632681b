"""The benchmarks run at toy size and report what they should. Nothing here depends on time."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="each contender runs in a forked process"),
]

ROOT = Path(__file__).parents[1]


def python(*arguments, hidden=None):
    environment = dict(os.environ, PYTHONIOENCODING="utf-8")
    if hidden:
        paths = [str(hidden), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8")


def run(module, *arguments, hidden=None):
    done = python("-m", module, "--size", "toy", *arguments, hidden=hidden)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tables_in(text):
    """Each Markdown table, as a list of dicts."""
    tables = []
    for block in text.strip().split("\n\n"):
        if block.startswith("|"):
            header, _, *rows = (
                [cell.strip(" *") for cell in line[1:-1].split("|")] for line in block.splitlines()
            )
            tables.append([dict(zip(header, row, strict=True)) for row in rows])
    return tables


@pytest.fixture(scope="module")
def csv_folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("csv"), np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
    frame["region"] = rng.choice(["north", "south", "west"], len(frame))
    score = 2 * frame.a - frame.b + rng.logistic(size=len(frame))
    frame.loc[::9, "c"] = np.nan
    frame.assign(price=score).to_csv(folder / "prices.csv", index=False)
    frame.insert(0, "target", np.where(score > 0, "repaid", "defaulted"))
    (folder / "loans.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
    return folder


@pytest.fixture(scope="module")
def comparison(tmp_path_factory, csv_folder):
    out, hidden = tmp_path_factory.mktemp("out"), tmp_path_factory.mktemp("hidden")
    (hidden / "glum.py").write_text("raise ImportError('hidden by the test')")
    text = run("bench", "--csv", csv_folder, "--out", out, hidden=hidden)
    cases = json.loads((out / "peers.json").read_text())["cases"]
    return out, text, {case["name"]: case for case in cases}


def test_every_feature_and_interface_runs(comparison):
    _, _, cases = comparison
    assert {name.split("/")[0] for name in cases} >= {
        *("isotonic", "calibrator", "calibrated-classifier", "bregmantron", "slisotron"),
        *("learned-link", "linear", "subset", "batch", "dataframe", "predict", "save", "load"),
        *("import", "table", "regression"),
    }
    assert {"table/loans/linear", "table/loans/dataframe", "table/prices/slisotron"} <= set(cases)
    for name, case in cases.items():
        own, *peers = case["measurements"]
        assert (own["name"], own["status"]) == ("bregman", "ok"), name
        assert np.isfinite(own["quality"])
        assert peers or not case["comparable"], name
        assert all(peer["status"] != "failed" for peer in peers), peers


def test_exact_solvers_agree_with_their_peers(comparison):
    exact = ("isotonic/function", "isotonic/bounded-function", "linear/dense", "batch/linear")
    exact += ("regression/squared/100", "regression/poisson")
    excess = [case["excess"] for name, case in comparison[2].items() if name.startswith(exact)]
    assert len(excess) >= len(exact)
    assert min(excess) > -1e-4
    assert max(excess) < 1e-6


def test_report_is_ranked_and_lists_absent_peers(comparison):
    out, text, cases = comparison
    features, ranked, unranked, passes, absent = tables_in(text)
    assert [row["case"] for row in ranked] == [n for n, c in cases.items() if c["comparable"]]
    assert {"save", "load"} <= {row["case"].split("/")[0] for row in unranked}
    assert all(row["bregman"].endswith("s") for row in unranked)
    ratios = [case["ratio"] for case in cases.values() if case["ratio"] is not None]
    assert ratios == sorted(ratios)
    assert sum(int(row["cases"]) for row in features) == len(ratios)
    assert all(row["share of memory bandwidth"].endswith("%") for row in passes)
    assert {"peer": "glum irls-ls", "reason": "ImportError: hidden by the test"} in absent
    assert "Instruction set" in text
    assert f"numpy {np.__version__}" in text
    assert (out / "peers.md").read_text(encoding="utf-8").startswith(text)
    for picture in ("time.png", "memory.png"):
        assert (out / picture).read_bytes().startswith(b"\x89PNG")


MISBEHAVING = """
import json, os, signal, warnings
from dataclasses import asdict
from bench.harness.case import Case, Contender
from bench.harness.measure import measure
from bench.harness.metrics import EXACT, Metric
from bench.harness.options import Size
from bench.harness.ranking import compare
from sklearn.exceptions import ConvergenceWarning

calls = {
    "bregman": lambda: len(b"x" * 50_000_000) and 1.0,
    "worse": lambda: 2.0,
    "raises": lambda: 1 / 0,
    "exits": lambda: os._exit(3),
    "hangs": signal.pause,
    "gives up": lambda: warnings.warn("out of time", ConvergenceWarning) or 1.0,
    "not a number": lambda: float("nan"),
}
contenders = [Contender(name, lambda data, call=call: call) for name, call in calls.items()]
case = Case("", lambda: None, Metric("", lambda result, data: result, EXACT), contenders)
print(json.dumps(asdict(compare(case, measure(case, Size("toy", 0, 1, 2))))))
"""


def test_misbehaving_peers_are_shown_as_such():
    done = python("-c", MISBEHAVING)
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    own, worse, *_ = outcome["measurements"]
    statuses = [measurement["status"] for measurement in outcome["measurements"]]
    assert statuses == ["ok", "ok", "failed", "failed", "killed", "unfinished", "failed"]
    assert outcome["fastest_peer"] == "worse"
    assert outcome["ratio_at_equal_quality"] is None
    if sys.platform == "linux":  # the memory is freed before the call returns
        assert worse["peak_bytes"] < 5e6 < 45e6 < own["peak_bytes"] < 60e6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--only", "nothing"], "No name matches"), (["--csv", "cpp"], "no .csv or .csv.gz file")],
)
def test_bad_options_are_explained(arguments, message):
    done = python("-m", "bench", "--size", "toy", *arguments)
    assert done.returncode != 0
    assert message in done.stderr


def test_scaling(tmp_path):
    (rows,) = tables_in(run("bench.scaling", "--out", tmp_path))
    studies = json.loads((tmp_path / "scaling.json").read_text())["studies"]
    findings = {row["study"]: row["finding"] for row in rows}
    assert findings == {study["name"]: study["finding"] for study in studies}
    kinds = {name.split("/")[0] for name in findings}
    assert kinds == {"growth", "batch", "sparse", "wide", "search"}
    assert "O(n) predicts 10.0x" in findings["growth/batch/models"]
    assert "two threads give" in findings["search/threads"]
    assert "proved" in findings["search/open"]


def test_links(csv_folder):
    (rows,) = tables_in(run("bench.experiments.links", "--csv", csv_folder))
    loss = {row["model"]: float(row["log loss"]) for row in rows if "synthetic" in row["data"]}
    assert len(loss) == 6
    assert min(loss, key=loss.get) == "the true probabilities"
    areas = [float(row["AUC"]) for row in rows if row["data"] == "loans"]
    assert len(areas) == 5
    assert min(areas) > 0.7
    assert any(row["data"].startswith("Fashion-MNIST") for row in rows)


def test_transfer(csv_folder):
    (rows,) = tables_in(run("bench.experiments.transfer", "--csv", csv_folder))
    assert rows[0]["its link"] == "learned"
    assert rows[0]["transferred learned link"] != rows[0]["logistic loss"]
    assert "loans" in {row["target"] for row in rows}
    for row in rows:
        assert all(0 < float(loss) < 1 for loss in list(row.values())[3:])


def test_selection(csv_folder):
    losses, accuracies, effort = tables_in(run("bench.experiments.selection", "--csv", csv_folder))
    assert [row["data"] for row in losses] == ["wine", "loans", "synthetic"]
    for method in ("logistic", "one_vs_each", "quadratic", "learned link", "L1", "L1, refitted"):
        assert 0 < float(losses[1][method]) < np.log(2)
        assert 0.6 < float(accuracies[1][method]) <= 1
    assert all(1 <= float(row["L1 columns"]) <= int(row["k"]) for row in effort)
