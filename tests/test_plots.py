"""The plots draw the model's own numbers."""

import matplotlib
import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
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


def test_reliability_gives_the_slope_and_the_intercept():
    rng = np.random.default_rng(0)
    z = rng.normal(size=2000)
    y, claimed = rng.random(2000) < expit(z), 2 * z + 1
    slope = sm.Logit(y, sm.add_constant(claimed)).fit(disp=0).params[1]
    shift = sm.Logit(y, np.ones(2000), offset=claimed).fit(disp=0).params[0]
    axes = plot.reliability(y, expit(claimed), label="raw")
    assert axes.get_legend_handles_labels()[1] == [f"raw: slope {slope:.2f}, intercept {shift:.2f}"]
    assert axes.get_xscale() == "linear"


@pytest.mark.parametrize("sign", [1, -1])
def test_reliability_spreads_rare_events_over_its_bins(sign):
    rng = np.random.default_rng(0)
    chance = expit(sign * rng.normal(-8, 1.5, 200_000))
    axes = plot.reliability(rng.random(len(chance)) < chance, chance)
    assert (axes.get_xscale(), axes.get_yscale()) == ("logit", "logit")
    predicted, observed = logit(axes.containers[0][0].get_xydata().T)
    assert len(predicted) == 10
    assert np.ptp(predicted) > 5
    assert_allclose(observed, predicted, atol=0.8)


def test_reliability_marks_a_bin_without_events_on_a_logit_axis():
    y = np.r_[np.zeros(100), np.arange(100) < 50]
    axes = plot.reliability(y, np.repeat([0.1, 0.5], 100), scale="logit")
    (marked,) = [line.get_xydata() for line in axes.lines if line.get_marker() == "v"]
    assert_allclose(marked, [[0.1, binomtest(0, 100).proportion_ci(method="wilson").high]], 1e-5)


@pytest.mark.parametrize("classes", [3, 9])
def test_reliability_of_many_classes(classes):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(classes), 500)
    y = (np.log(chances) + rng.gumbel(size=chances.shape)).argmax(axis=1)

    def points(*given, **options):
        return [c[0].get_xydata() for c in plot.reliability(*given, **options).containers]

    each = [points(y == c, chances[:, c])[0] for c in range(classes)]
    top = points(y == chances.argmax(axis=1), chances.max(axis=1))
    assert_array_equal(points(y, chances), each if classes == 3 else top)
    assert_array_equal(points(y + 10, chances, classes=[12]), [each[2]])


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


def test_a_scorecard_is_drawn_in_its_points():
    card = bregman.Scorecard(fitted("additive_steps-table-2")[0])
    panels = plot.shapes(card)
    assert {panel.get_title() for panel in panels} == set(card.table["variable"])
    for panel in panels:
        points = card.table["points"][card.table["variable"] == panel.get_title()]
        assert sorted(int(text.get_text()) for text in panel.texts) == sorted(points)
        assert sorted(text.xy[1] for text in panel.texts) == sorted(points)
