"""Progress bars. The core calls back with the models finished, and a search's two bounds."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm.auto import tqdm

from .gap import relative_gap

# Receives the number of finished models, then a search's incumbent and bound, or NaN.
Progress = Callable[[int, float, float], None]


@contextmanager
def batch_progress(
    verbose: int, total: int | None, unit: str = "model"
) -> Iterator[Progress | None]:
    if not verbose:
        yield None
        return

    with tqdm(total=total, unit=unit) as bar:
        yield lambda finished, _objective, _bound: bar.update(finished - bar.n)


@contextmanager
def search_progress(verbose: int) -> Iterator[Progress | None]:
    """The bar is the bound as a share of the incumbent."""
    if not verbose:
        yield None
        return

    def show(_finished: int, objective: float, bound: float) -> None:
        if math.isfinite(objective) and math.isfinite(bound):
            gap = relative_gap(objective, bound)
            text = f"incumbent {objective:.6g}, bound {bound:.6g}, gap {gap:.2%}"
            bar.set_description_str(text, refresh=False)
            bar.update(min(1.0, 1 - gap) - bar.n)

    with tqdm(total=1.0, miniters=0, bar_format="{desc} |{bar}| {elapsed}") as bar:
        yield show
