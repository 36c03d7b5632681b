"""Compares ways of learning a link with logistic regression, on held-out rows."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np
from sklearn.metrics import roc_auc_score

from bregman import (
    BregmanTronClassifier,
    LearnedLinkClassifier,
    LinearClassifier,
    SLIsotronRegressor,
)

from ..harness.data import Array, Data, single_index
from ..harness.markdown import duration, table
from ..harness.metrics import log_loss, squared_error
from ..harness.tables import FASHION_MNIST, fashion_mnist
from .experiment import best_in_bold, mean_over_seeds, start

MODELS = {
    "logistic regression": LinearClassifier(),
    "SLIsotron": SLIsotronRegressor(),
    "BregmanTron, labels": BregmanTronClassifier(target="labels"),
    "BregmanTron, previous": BregmanTronClassifier(target="previous"),
    "learned link": LearnedLinkClassifier(),
}


def _scores(chances: Array, test: Data) -> list[float]:
    return [log_loss(chances, test), squared_error(chances, test), roc_auc_score(test.y, chances)]


def _trial(data: Data) -> list[list[float]]:
    results = []
    for model in MODELS.values():
        began = perf_counter()
        model.fit(data.X, data.y)
        seconds = perf_counter() - began
        if isinstance(model, SLIsotronRegressor):
            chances = model.predict(data.test.X)
        else:
            chances = model.predict_proba(data.test.X)[:, 1]
        results.append([*_scores(chances, data.test), seconds])
    return results


def _rows(name: str, build: Callable[[int], Data], seeds: int) -> list[list[str]]:
    loss, brier, auc, seconds = mean_over_seeds(lambda seed: _trial(build(seed)), seeds).T
    columns = (
        best_in_bold(loss),
        best_in_bold(brier),
        best_in_bold(auc, max),
        map(duration, seconds),
    )
    return [[name, *cells] for cells in zip(MODELS, *columns, strict=True)]


def main() -> None:
    size, tables = start(__doc__)
    seeds, most_rows = size.pick((1, 300), (3, 10_000), (10, 50_000))

    name, known = "synthetic, two-step link", partial(single_index, most_rows, 10)
    problems = [known(seed=seed) for seed in range(seeds)]
    rows = _rows(name, lambda seed: problems[seed][0], seeds)
    truth = np.mean([_scores(chances, data.test) for data, chances in problems], axis=0)
    rows.append([name, "the true probabilities", *(f"{value:.4f}" for value in truth), ""])

    for real in tables:
        binary = real.two_classes()
        rows += _rows(binary.name, partial(binary.split, most_rows=most_rows), seeds)

    name = "Fashion-MNIST (odd or even)"
    try:
        images = fashion_mnist(*size.pick((100, 100), (10_000, 10_000), (60_000, 10_000)))
    except FileNotFoundError:
        rows.append([name, f"not run: it is not in {FASHION_MNIST}", "", "", "", ""])
    else:
        rows += _rows(f"{name}, {len(images.y):,} rows", lambda seed: images, 1)

    print(
        f"Held-out quality at default settings. Tables use up to {most_rows:,} training rows, and "
        f"give the mean of {seeds} random splits. Fashion-MNIST uses its official test set.\n"
    )
    print(table(["data", "model", "log loss", "Brier score", "AUC", "fit time"], rows))


if __name__ == "__main__":
    main()
