"""Files that earlier releases wrote still load, and still predict the same.

The fixtures are permanent. Never write them again: a new format gets a new folder.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bregman
from zoo import output

FOLDER = Path(__file__).parent / "fixtures" / "format1"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json") if path.stem != "expected")


def predict(model, data, keys):
    X = pd.DataFrame(data) if isinstance(data, dict) else np.array(data)
    return model(X) if isinstance(model, bregman.Link) else output(model, X, **keys)


@pytest.fixture(scope="module")
def expected():
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore:Values not seen")
def test_a_file_of_format_1_predicts_as_it_did(name, expected):
    model, case = bregman.load(FOLDER / f"{name}.json"), expected["models"][name]
    found = predict(model, expected["inputs"][case["input"]], case["keys"])
    assert_allclose(found, case["output"], rtol=0, atol=1e-12)
    if "classes" in case:
        assert model.classes_.tolist() == case["classes"]


def test_every_kind_of_model_has_a_fixture(expected):
    assert sorted(expected["models"]) == NAMES
    kinds = {type(bregman.load(FOLDER / f"{name}.json")).__name__ for name in NAMES}
    assert kinds >= {name for name in bregman.__all__ if hasattr(getattr(bregman, name), "fit")}
    assert kinds >= {"Batch", "Link"}
