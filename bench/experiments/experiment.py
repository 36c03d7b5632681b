"""What the three experiments share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..harness import options
from ..harness.data import Array
from ..harness.options import Size
from ..harness.tables import Table, load_tables


def start(description: str | None) -> tuple[Size, list[Table]]:
    """Reads the command line, and loads the classification tables."""
    parser = options.parser(description, "quick")
    options.add_csv(parser)
    arguments = parser.parse_args()
    size = options.SIZES[arguments.size]
    names = size.up_to(["wine"], ["breast_cancer", "wine", "digits"], [])
    return size, [table for table in load_tables(names, arguments.csv) if table.classes]


def mean_over_seeds(trial: Callable[[int], Any], seeds: int) -> Array:
    return np.mean([trial(seed) for seed in range(seeds)], axis=0)


def best_in_bold(values: Iterable[float], best: Callable[..., float] = min) -> list[str]:
    rounded = [round(float(value), 4) for value in values]
    return [f"**{value:.4f}**" if value == best(rounded) else f"{value:.4f}" for value in rounded]
