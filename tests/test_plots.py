"""The plots draw the model's own numbers."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import binomtest

import bregman
from bregman import plot
from zoo import SKEWED, fitted

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def render_and_close():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def lines(axes):
    return {line.get_label(): line.get_xydata().T for line in axes.lines}


@pytest.mark.parametrize("name", ["learned_link", "bregmantron", "slisotron", "quadratic"])
def test_a_link_and_its_losses(name):
    model, _ = fitted(f"{name}-table-2")
    left, right = map(lines, plot.link(model))
    z, values = left["this link"]
    assert z[0] < model.link_.knots[0] < model.link_.knots[-1] < z[-1]
    assert_allclose(values, model.link_(z))
    for label in (0, 1):
        assert_allclose(right[f"label {label}"][1], model.link_.as_loss().loss(label, z))


def test_a_link_in_log_odds_stands_beside_the_plain_sigmoid():
    axes = pyplot.subplots(1, 2)[1]
    assert plot.link(SKEWED, axes) == tuple(axes)
    z, values = lines(axes[0])["sigmoid"]
    assert_allclose(values, expit(z))
    assert_allclose(lines(axes[1])["logistic"][1], np.logaddexp(0, -z), atol=1e-12)


def test_reliability_shows_rates_with_wilson_intervals():
    chance = np.repeat([0.2, 0.7], 10)
    y = np.repeat(["yes", "no", "yes", "no"], [1, 9, 8, 2])
    axes = plot.reliability(y, chance, label="one")
    assert plot.reliability(y, np.c_[1 - chance, chance], ax=axes) is axes
    assert len(axes.containers) == 2
    for points, _, (bars,) in axes.containers:
        assert_allclose(points.get_xydata(), [[0.2, 0.1], [0.7, 0.8]])
        expected = [binomtest(k, 10).proportion_ci(method="wilson") for k in (1, 8)]
        assert_allclose(np.array(bars.get_segments())[:, :, 1], expected, atol=1e-4)


def test_the_path_marks_the_choice():
    model, _ = fitted("subset_cv-table-2")
    drawn, path = lines(plot.path(model)), model.path_
    assert_array_equal(drawn["C = 0.1"], [[1, 2], path["mean_score"][path["C"] == 0.1]])
    assert drawn["chosen"].ravel().tolist() == [model.k_, path["mean_score"].max()]


@pytest.mark.parametrize("name", ["subset", "heuristic", "cutting_plane", "subset_cv"])
def test_the_search_ends_at_the_certificate(name):
    model, _ = fitted(f"{name}-table-2")
    axes, proof = plot.search(model), model.certificate_
    assert lines(axes)["best subset found"][1, -1] == pytest.approx(proof.objective)
    assert lines(axes)["lower bound"][1, -1] == pytest.approx(proof.lower_bound)
    assert axes.get_ylim()[0] < proof.lower_bound <= proof.objective < axes.get_ylim()[1]


def test_wrong_arguments_are_refused():
    for draw, message in [
        (lambda: plot.link(fitted("bregmantron-array-3")[0]), "single link_"),
        (lambda: plot.path(fitted("subset-table-2")[0]), "fitted BestSubsetClassifierCV"),
        (lambda: plot.search(bregman.BestSubsetClassifier()), "fitted best-subset"),
        (lambda: plot.reliability([0, 1], [0.5, 7]), "between 0 and 1"),
        (lambda: plot.reliability([0, 1], [0.5, np.nan]), "between 0 and 1"),
        (lambda: plot.reliability([0, 1, 2], [0.5] * 3), "two labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
