"""Compares subsets chosen under each loss with the lasso at as many columns, on held-out rows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bregman import BestSubsetClassifier, LearnedLinkClassifier, LinearClassifier, Status

from ..harness.data import Array, Data, multiclass
from ..harness.markdown import table
from ..harness.metrics import log_loss
from .experiment import best_in_bold, mean_over_seeds, start
from .lasso import lasso, support

LOSSES = ("logistic", "one_vs_each", "quadratic")
METHODS = (*LOSSES, "learned link", "L1", "L1, refitted")


def _scores(model: Any, X: Array, test: Data) -> list[float]:
    return [log_loss(model.predict_proba(X), test), np.mean(model.predict(X) == test.y)]


def _trial(build: Callable[[int], Data], k: int, limit: float, seed: int) -> list[list[float]]:
    """For each method: the log loss, the accuracy, the columns used and whether it was proved."""
    data, results = build(seed), []
    test = data.test
    for loss in (*LOSSES, LearnedLinkClassifier().fit(data.X, data.y).link_):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = BestSubsetClassifier(k, loss=loss, time_limit=limit).fit(data.X, data.y)
        proved = model.certificate_.status == Status.OPTIMAL
        results.append([*_scores(model, test.X, test), model.support_.sum(), proved])

    penalised = lasso(data, k)
    used = support(penalised)
    results.append([*_scores(penalised, test.X, test), used.sum(), 0])
    refitted = LinearClassifier().fit(data.X * used, data.y)
    return [*results, [*_scores(refitted, test.X, test), used.sum(), 0]]


def main() -> None:
    size, tables = start(__doc__)
    seeds, most_rows, limit = size.pick((1, 200, 1), (3, 2000, 0.3), (5, 5000, 2))
    sources = [(real.name, partial(real.split, most_rows=most_rows)) for real in tables]
    sources.append(("synthetic", partial(multiclass, most_rows // 2, 30, 3)))

    scores, effort = [], []
    for name, build in sources:
        for k in size.pick([2], [3, 8], [3, 5, 8]):
            if k >= build(0).X.shape[1]:
                continue
            means = mean_over_seeds(partial(_trial, build, k, limit), seeds)
            loss, accuracy, columns, proved = means.T
            scores.append((name, k, best_in_bold(loss), best_in_bold(accuracy, max)))
            shares = (f"{share:.0%}" for share in proved[: len(LOSSES) + 1])
            effort.append([name, k, *shares, f"{columns[-1]:.1f}"])

    print(
        f"The mean of {seeds} random splits with up to {most_rows:,} training rows, at C=1. "
        f"A search stops after {limit} s. The two surrogate losses get a logistic refit."
    )
    header = ["data", "k", *METHODS]
    print("\n## Held-out log loss\n")
    print(table(header, ([name, k, *loss] for name, k, loss, _ in scores)))
    print("\n## Held-out accuracy\n")
    print(table(header, ([name, k, *accuracy] for name, k, _, accuracy in scores)))
    print("\n## Searches proved optimal, and the columns that L1 used\n")
    print(table([*header[:-2], "L1 columns"], effort))


if __name__ == "__main__":
    main()
