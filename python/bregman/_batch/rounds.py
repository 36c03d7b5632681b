"""The rounds of partial pooling, on this process's threads or on joblib's workers."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from .._engine.checks import Array
from .._engine.native import core
from .._engine.progress import Progress
from .._engine.records import Record, Records
from .._engine.task import Segments, Task
from .._engine.threads import local_threads, uses_other_processes
from .shared_model import SharedModel

MOST_ROUNDS = 100
# Segments are totalled in blocks that depend on the data alone, so no sum depends on the workers.
_ROWS_PER_BLOCK, _MOST_BLOCKS = 4000, 256
_MOST_TOTALS = 2**23  # numbers in all of the blocks' totals
_TOTALS = "departure", "schur", "rare_schur", "squares", "freedom", "information"


@dataclass(frozen=True)
class Chunk:
    """Some blocks of segments, with their rows in order. It travels whole to a worker."""

    task: Task
    counts: Array | None  # the observations that each row stands for
    offsets: Array  # each segment's first row
    blocks: Array  # each block's first segment

    def part(self, first: int, end: int) -> Self:
        blocks = self.blocks[first : end + 1]
        offsets = self.offsets[blocks[0] : blocks[-1] + 1]
        rows = slice(offsets[0], offsets[-1])
        counts = None if self.counts is None else self.counts[rows]
        return type(self)(self.task.take(rows), counts, offsets - offsets[0], blocks - blocks[0])

    def improve(self, shared: dict[str, Any], last: tuple[Array, Array], threads: int) -> Records:
        """A record for each block: its totals, and its segments' departures, end to end."""
        given = vars(self.task.settings) | shared | vars(self)
        blocks = Segments(self.blocks, threads=threads)
        return Records(*core.improve_departures(self.task, blocks, given, *last))


def run_rounds(
    task: Task,
    counts: Array | None,
    offsets: Array,
    shared: SharedModel,
    n_jobs: int | None,
    progress: Progress | None,
) -> tuple[Records, bool]:
    """Leaves `shared` fitted. Returns the last round's records, and whether it converged."""
    scores = shared.weights.shape[1]
    totals_size = scores * (shared.coordinates.common**2 + 4 * len(shared.weights))
    whole = Chunk(task, counts, offsets, _blocks(offsets, totals_size))
    remote = uses_other_processes()
    chunks = _split(whole, effective_n_jobs(n_jobs)) if remote else [whole]
    threads = 1 if remote else local_threads(n_jobs)
    lasts = [(np.empty(0), np.zeros(len(chunk.offsets), np.int64)) for chunk in chunks]
    with Parallel(n_jobs, batch_size=1) if remote else nullcontext() as parallel:
        for done in range(1, MOST_ROUNDS + 1):
            jobs = map(partial(_job, shared.for_core(), threads), chunks, lasts, strict=True)
            results = parallel(delayed(job)() for job in jobs) if parallel else [next(jobs)()]
            records = _joined(results)
            converged = shared.update(_totals(records), move=done < MOST_ROUNDS)
            if progress:
                progress(done, np.nan, np.nan)
            if converged:
                break
            lasts = [_departures(result, scores) for result in results]
    return records, converged


def _blocks(offsets: Array, totals_size: int) -> Array:
    wanted = min(offsets[-1] // _ROWS_PER_BLOCK, _MOST_BLOCKS, _MOST_TOTALS // totals_size)
    cuts = np.searchsorted(offsets, np.linspace(0, offsets[-1], max(wanted, 1) + 1))
    blocks: Array = np.unique(np.r_[cuts, len(offsets) - 1])
    return blocks


def _split(whole: Chunk, workers: int) -> list[Chunk]:
    bounds = np.unique(np.linspace(0, len(whole.blocks) - 1, workers + 1).astype(int))
    return [whole.part(first, end) for first, end in pairwise(bounds)]


def _job(shared: dict[str, Any], threads: int, chunk: Chunk, last: tuple[Array, Array]) -> Any:
    # Workers keep nothing between rounds, so one that dies loses nothing.
    return partial(chunk.improve, shared, last, threads)


def _joined(results: list[Records]) -> Records:
    records = results[0] if len(results) == 1 else Records.join(results)
    if records.stopped_by:
        raise records.stopped_by
    if records.errors:
        raise ValueError(min(records.errors.items())[1])
    return records


def _totals(records: Records) -> Record:
    names = (*_TOTALS, "noise", "expected_noise")
    return {name: records.values(name).reshape(records.count, -1).sum(axis=0) for name in names}


def _departures(records: Records, scores: int) -> tuple[Array, Array]:
    sizes = records.values("column_counts").astype(np.int64) * scores
    return records.values("departures"), np.r_[0, np.cumsum(sizes)]
