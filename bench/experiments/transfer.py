"""Learns a loss on a large task, and trains under it on a small one."""

from collections.abc import Callable, Iterator
from functools import partial

from scipy.special import expit

from bregman import BregmanTronClassifier, LearnedLinkClassifier, LinearClassifier

from ..harness.data import Data, single_index, two_steps
from ..harness.markdown import table
from ..harness.metrics import log_loss
from ..harness.tables import Table
from .experiment import best_in_bold, mean_over_seeds, start

Target = tuple[str, Callable[[int], Data]]


def _pairs(tables: list[Table], many: int, few: int) -> Iterator[tuple[str, Data, list[Target]]]:
    """Each source with its targets. A table passes its loss on to the next table."""

    def synthetic(link: Callable[..., object], seed: int) -> Data:
        return single_index(few, 10, link, seed=seed + 1)[0]

    targets = [
        ("synthetic, the same link and other weights", partial(synthetic, two_steps)),
        ("synthetic, logistic link", partial(synthetic, expit)),
    ]
    yield "synthetic, two-step link", single_index(many, 10)[0], targets

    binary = [real.two_classes() for real in tables]
    for source, target in zip(binary, binary[1:] + binary[:1], strict=True):
        if source is not target:
            targets = [(target.name, partial(target.split, most_rows=few))]
            yield source.name, source.split(most_rows=many), targets


def _trial(models: list[LinearClassifier], build: Callable[[int], Data], seed: int) -> list[float]:
    data = build(seed)
    fitted = (model.fit(data.X, data.y) for model in models)
    return [log_loss(model.predict_proba(data.test.X), data.test) for model in fitted]


def main() -> None:
    size, tables = start(__doc__)
    seeds, many, few = size.pick((1, 2000, 100), (10, 20_000, 200), (50, 50_000, 200))
    rows = []
    for source, data, targets in _pairs(tables, many, few):
        learned = LearnedLinkClassifier().fit(data.X, data.y).link_
        models = [
            LinearClassifier(),
            LinearClassifier(learned),
            LinearClassifier(BregmanTronClassifier().fit(data.X, data.y).link_),
            LearnedLinkClassifier(),
        ]
        for target, build in targets:
            losses = mean_over_seeds(partial(_trial, models, build), seeds)
            shape = "stayed logistic" if learned.is_sigmoid else "learned"
            rows.append([source, shape, target, *best_in_bold(losses)])

    print(
        f"Held-out log loss on the target, the mean of {seeds} samples of up to {few} training "
        f"rows. Each source has up to {many:,} rows.\n"
    )
    header = ["source", "its link", "target", "logistic loss", "transferred learned link"]
    print(table([*header, "transferred BregmanTron link", "link learned in place"], rows))


if __name__ == "__main__":
    main()
