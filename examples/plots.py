"""Writes the manual's plots to a folder. It needs matplotlib and pandas."""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

import bregman
from bregman import plot

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)


def write(axes, name):
    axes.figure.savefig(folder / f"{name}.png", dpi=90)
    print(folder / f"{name}.png")


# Made-up events whose chance rises in two stages, which no sigmoid can follow.
rng = np.random.default_rng(0)
X = rng.normal(size=(40_000, 5))
score = X @ [1.5, -1, 1, 0.5, 0]
y = rng.random(len(X)) < 0.4 * expit(3 * (score + 2)) + 0.6 * expit(3 * (score - 1.5))
train, test = slice(20_000), slice(20_000, None)

learned = bregman.LearnedLinkClassifier().fit(X[train], y[train])
write(plot.link(learned)[0], "link")

logistic = bregman.LinearClassifier().fit(X[train], y[train])
axes = plot.reliability(y[test], logistic.predict_proba(X[test]), bins=15, label="logistic")
plot.reliability(y[test], learned.predict_proba(X[test]), bins=15, label="learned link", ax=axes)
write(axes, "reliability")

X, y = load_breast_cancer(return_X_y=True)
chosen = bregman.BestSubsetClassifierCV(max_k=10, Cs=[0.1, 1], one_standard_error=True).fit(X, y)
write(plot.path(chosen), "path")

X, digit = load_digits(return_X_y=True)
write(plot.search(bregman.BestSubsetClassifier(k=10).fit(X, digit % 2)), "search")

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
curves = bregman.AdditiveRegressor(k=6, monotonic_cst={"bmi": 1}).fit(X, y)
write(plot.shapes(curves)[0], "shapes")

cancer = load_breast_cancer(as_frame=True)
steps = bregman.AdditiveClassifier(k=3, shape="steps", monotonic_cst="auto")
steps.fit(cancer.data, cancer.target == 0)
panels = plot.shapes(bregman.Scorecard(steps))
panels[0].figure.set_figheight(3.6)
panels[0].figure.suptitle(
    f"The best 3 of 30 variables (status: {steps.certificate_.status}). Fewer points, more risk."
)
write(panels[0], "scorecard")
