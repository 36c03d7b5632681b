"""Every example runs, and shows what it says it does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.process
EXAMPLES = Path(__file__).parents[1] / "examples"
WITHOUT_EXTRAS = """
import runpy, sys

class Missing:
    def find_spec(name, path, target=None):
        if name in ("dask", "distributed", "matplotlib", "pandas", "polars", "pyarrow"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Missing)
runpy.run_path(sys.argv[1])
"""


def run(folder, *arguments):
    result = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", *arguments],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.py"))


def test_quickstart(tmp_path):
    shown = run(tmp_path, "-c", WITHOUT_EXTRAS, EXAMPLES / "quickstart.py")
    assert "BregmanTron learned this link" in shown
    assert "Status: optimal" in shown


def test_credit_journey(tmp_path):
    shown = run(tmp_path, EXAMPLES / "credit_journey.py")
    assert "On the card: income, card use, months clean, housing." in shown
    assert "Proved optimal." in shown
    assert "The loaded card gives the same points: True" in shown
    assert "SQLite gives the same points: True" in shown


def test_dask_partitions(tmp_path):
    assert "400 of 400 models fitted" in run(tmp_path, EXAMPLES / "dask_partitions.py")


def test_plots(tmp_path):
    run(tmp_path, EXAMPLES / "plots.py", "images")
    for name in ("link", "path", "reliability", "search", "scorecard", "shapes"):
        assert (tmp_path / "images" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
