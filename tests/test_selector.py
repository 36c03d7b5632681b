"""A subset estimator as a selector of columns, and the ways of naming a variable."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.compose import ColumnTransformer

from bregman import BestSubsetClassifier
from zoo import LIBRARIES


def numbered():
    """The column called 2 decides the label, and is at index 1."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5))).drop(columns=0)
    return X, X[2] > 0


def test_transform_returns_the_selected_column_among_integer_names():
    X, y = numbered()
    pd.testing.assert_frame_equal(BestSubsetClassifier(1).fit(X, y).transform(X), X[[2]])


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_integer_names_in_a_column_transformer(output):
    X, y = numbered()
    steps = ColumnTransformer([("best", BestSubsetClassifier(1), [0, 1, 2])])
    steps.set_output(transform=output).fit(X, y)
    assert_array_equal(steps.transform(X), X[[2]])
    assert len(steps.get_feature_names_out()) == 1


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output_from_any_table(library, output, kind):
    X, y = numbered()
    table = LIBRARIES[library](X.add_prefix("c"))
    own = BestSubsetClassifier(1).set_output(transform=output).fit_transform(table, y)
    with config_context(transform_output=output):
        configured = BestSubsetClassifier(1).fit_transform(table, y)
    for found in (own, configured):
        assert isinstance(found, kind)
        assert list(found.columns) == ["c2"]
        assert_array_equal(found.to_numpy(), X[[2]])


@pytest.mark.parametrize(
    "parameters",
    [{"include": [2]}, {"exclude": [2]}, {"exclusive": [[2, "3"]]}, {"monotonic_cst": {2: 1}}],
)
def test_an_integer_that_could_be_a_name_or_an_index_is_refused(parameters):
    with pytest.raises(ValueError, match="one column's index and another's name"):
        BestSubsetClassifier(1, **parameters).fit(*numbered())


def test_integer_names_can_be_given_as_text_or_by_a_list_for_each_column():
    model = BestSubsetClassifier(1, exclude=["2"], groups=["a", "a", "b", "b"]).fit(*numbered())
    assert list(model.get_feature_names_out()) == ["3", "4"]
