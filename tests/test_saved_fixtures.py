"""Files that earlier releases wrote still load, and still predict the same.

The fixtures are permanent. Never write them again: a new format gets a new folder.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bregman
from bregman._export.persistence import FORMAT_VERSION
from zoo import output

pytestmark = pytest.mark.filterwarnings("ignore:Values not seen")
FIXTURES = Path(__file__).parent / "fixtures"
FILES = sorted(path for path in FIXTURES.glob("*/*.json") if path.stem != "expected")
every_file = pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")


@cache
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def predict(model, path):
    case = expected(path.parent)["models"][path.stem]
    data = expected(path.parent)["inputs"][case["input"]]
    X = pd.DataFrame(data) if isinstance(data, dict) else np.array(data)
    if isinstance(model, bregman.Link):
        return model(X)
    return output(model, X, **case["keys"]) if hasattr(model, "predict") else model.score(X)


@every_file
def test_a_saved_file_predicts_as_it_did(path):
    model, case = bregman.load(path), expected(path.parent)["models"][path.stem]
    assert_allclose(predict(model, path), case["output"], rtol=1e-12, atol=1e-12)
    if "classes" in case:
        assert model.classes_.tolist() == case["classes"]


@every_file
def test_a_saved_file_opens_whole(path, tmp_path):
    """It can be described, written as SQL and saved in today's format."""
    model = bregman.load(path)
    bregman.save(model, tmp_path / "again.json")
    assert_array_equal(predict(bregman.load(tmp_path / "again.json"), path), predict(model, path))
    for member in model.values() if isinstance(model, bregman.Batch) else [model]:
        if hasattr(member, "summary"):
            assert member.summary()
            assert bregman.to_sql(member, *getattr(member, "classes_", [])[:1])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_folder_holds_the_files_that_it_lists(version):
    folder = FIXTURES / f"format{version}"
    files = [path for path in FILES if path.parent == folder]
    assert sorted(path.stem for path in files) == sorted(expected(folder)["models"])
    assert {json.loads(path.read_bytes())["version"] for path in files} == {version}


def test_every_kind_of_model_has_a_fixture():
    newest = [path for path in FILES if path.parent.name == f"format{FORMAT_VERSION}"]
    kinds = {type(bregman.load(path)).__name__ for path in newest}
    assert kinds >= {name for name in bregman.__all__ if hasattr(getattr(bregman, name), "fit")}
    assert kinds >= {"Batch", "Link", "Scorecard"}
