"""What is measured: a problem, those who solve it, and the one metric that scores them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .. import peers
from .data import Data
from .metrics import Metric

Call = Callable[[], Any]


@dataclass(frozen=True)
class Contender:
    name: str
    prepare: Callable[[Data], Call]  # is not timed, and returns the call that is
    adapter: str | None = None  # a module of `peers`

    def then(self, action: Callable[[Any, Data], Any]) -> Contender:
        """Times `action` on what this contender returns, instead of the contender itself."""
        return replace(self, prepare=lambda data: partial(action, self.prepare(data)(), data))


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[], Data]
    metric: Metric
    contenders: list[Contender]  # bregman comes first
    blas_threads: int = 1
    bytes_moved: int | None = None  # for a large single pass: the input plus the output
    in_process: bool = True  # memory is not measured for work done in other processes
    # False where the peer does another job, so that no user chooses between the two. Such a case
    # is reported by its times alone.
    comparable: bool = True


def ours(function: Callable[..., Any], **options: Any) -> Contender:
    """Calls ``function(data, **options)``."""
    return Contender("bregman", lambda data: partial(function, data, **options))


def our_fit(estimator: type, /, **parameters: Any) -> Contender:
    """Constructs and fits an estimator, as the adapters do."""
    return ours(lambda data: estimator(**parameters).fit(data.X, data.y))


def peer(adapter: str, function: str, variant: str = "", **options: Any) -> Contender:
    """Calls ``function(data, **options)`` from an adapter, which need not be importable."""
    name = f"{peers.NAMES[adapter]} {variant}".strip()
    return Contender(name, partial(_bind, adapter, function, options), adapter)


def _bind(adapter: str, function: str, options: dict[str, Any], data: Data) -> Call:
    return partial(getattr(peers.load(adapter), function), data, **options)
