"""Every public name describes its parameters, and has an example that runs."""

import doctest
import inspect
import re

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import bregman
from bregman import plot

PUBLIC = {name: getattr(bregman, name) for name in bregman.__all__}
PUBLIC |= {f"plot.{name}": getattr(plot, name) for name in plot.__all__}
NOT_CALLED = ("Batch", "Status")  # users get these, and never construct them


def described(docstring):
    """The names of the entries that have a description below them."""
    sections = re.findall(
        r"^(?:Parameters|Attributes)\n-+\n(.*?)(?:\n\n\w+\n-+\n|\Z)", docstring, re.M | re.S
    )
    heads = re.findall(r"^(\S.*)\n +\S", "\n".join(sections), re.M)
    return {name.strip(" *") for head in heads for name in head.partition(" : ")[0].split(",")}


def test_an_entry_without_a_description_does_not_count():
    text = (
        "A\n\nParameters\n----------\na : int\nb, c\n    As in B.\nd : str\n\nNotes\n-----\ne\n  f"
    )
    assert described(text) == {"b", "c"}


@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in NOT_CALLED])
def test_every_parameter_is_described(name):
    value = PUBLIC[name]
    assert set(inspect.signature(value).parameters) - described(inspect.getdoc(value)) == set()


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names, text = {"np": np, "bregman": bregman}, inspect.getdoc(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    pyplot.close("all")
    assert results.attempted > 0
    assert results.failed == 0
