"""Times bregman alone: what ten times the size costs, and the largest and hardest problems."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial

from bregman import (
    BestSubsetClassifier,
    BregmanTronClassifier,
    Calibrator,
    IsotonicRegression,
    LearnedLinkClassifier,
    LinearClassifier,
    SLIsotronRegressor,
)

from .cases import batch, isotonic
from .cases.single_index import ROUNDS
from .harness import machine, options
from .harness.case import Case, Contender, our_fit
from .harness.data import (
    Data,
    binary,
    classification,
    regression,
    scatter,
    scores,
    sequence,
    sparse_binary,
)
from .harness.markdown import duration, figure, megabytes, table
from .harness.measure import measure
from .harness.metrics import NO_METRIC, subset_objective
from .harness.options import Size
from .harness.report import status
from .harness.tables import bundled
from .harness.worker import Measurement

_COMPLEXITIES: dict[str, Callable[[int], float]] = {
    "n": lambda n: n,
    "n log n": lambda n: n * math.log(n),
}


@dataclass(frozen=True)
class Study:
    name: str
    runs: dict[str, Case]
    finding: Callable[..., str]  # takes one measurement for each run


def studies(size: Size) -> Iterator[Study]:
    yield from _growth_studies(size)
    yield _batch_memory(size.pick(20, 10_000, 100_000))

    rows, columns, density = size.pick(
        (300, 50, 0.1), (20_000, 10_000, 0.001), (10**5, 50_000, 0.001)
    )
    heuristic = our_fit(BestSubsetClassifier, k=10, method="heuristic", time_limit=None)
    for name, contender in (
        ("linear", our_fit(LinearClassifier)),
        ("learned-link", our_fit(LearnedLinkClassifier)),
        ("subset", our_fit(BestSubsetClassifier, k=10, time_limit=size.pick(1, 3, 10))),
    ):
        case = _alone(partial(sparse_binary, rows, columns, density), contender)
        yield Study(f"sparse/{name}", {f"{rows}x{columns} at {density:.1%}": case}, _within_1_gb)

    rows, columns = size.pick((50, 200), (1000, 5000), (1000, 50_000))
    case = _alone(partial(classification, rows, columns), heuristic)
    yield Study("wide/heuristic", {f"{rows}x{columns}": case}, partial(_share, 8 * rows * columns))

    name, k, C = size.pick(("iris", 2, 1.0), ("digits", 3, 0.1), ("digits", 5, 0.01))
    runs = {f"{name}, k={k}, C={C:g}, n_jobs={n}": _search(name, k, C, 60, n) for n in (1, 2)}
    yield Study("search/threads", runs, _speedup)

    limit = size.pick(0.2, 5, 60)
    runs = {f"digits, k=5, C=1, {limit} s, n_jobs=2": _search("digits", 5, 1.0, limit, 2)}
    yield Study("search/open", runs, _proved_or_not)


def _growth_studies(size: Size) -> Iterator[Study]:
    """Each entry gives the smaller n of a full run. Memory should grow by at most ten."""
    rounds = {"max_iter": ROUNDS, "tol": 0}
    tall, wide = (
        partial(classification, columns=20),
        partial(classification, size.pick(50, 500, 500)),
    )
    linked, linear = partial(binary, columns=20), our_fit(LinearClassifier)
    heuristic = our_fit(BestSubsetClassifier, method="heuristic")
    zigzag = partial(sequence, shape="zigzag")
    for name, complexity, n, generate, contender in (
        ("isotonic/rows", "n", 10**6, sequence, isotonic.FUNCTION),
        ("bounded-isotonic/rows", "n log n", 10**5, sequence, isotonic.BOUNDED_FUNCTION),
        ("bounded-isotonic-zigzag/rows", "n log n", 10**5, zigzag, isotonic.BOUNDED_FUNCTION),
        ("isotonic-estimator/rows", "n log n", 10**6, scatter, our_fit(IsotonicRegression)),
        ("calibrator/rows", "n", 10**6, scores, our_fit(Calibrator)),
        ("bregmantron/rows", "n log n", 20_000, linked, our_fit(BregmanTronClassifier, **rounds)),
        (
            "slisotron/rows",
            "n log n",
            20_000,
            partial(regression, columns=20),
            our_fit(SLIsotronRegressor, **rounds),
        ),
        ("learned-link/rows", "n", 10**5, linked, our_fit(LearnedLinkClassifier)),
        ("linear/rows", "n", 10**5, tall, linear),
        ("linear/columns", "n", 5000, wide, linear),
        ("heuristic/rows", "n", 20_000, tall, heuristic),
        ("heuristic/columns", "n", 5000, wide, heuristic),
        ("batch/models", "n", 10_000, batch.small_tables, batch.our_batch(LinearClassifier())),
    ):
        n = size.pick(20, n // 10, n)
        runs = {f"n={count}": _alone(partial(generate, count), contender) for count in (n, 10 * n)}
        yield Study(f"growth/{name}", runs, partial(_growth, complexity, n))


def _batch_memory(models: int) -> Study:
    case = _alone(partial(batch.small_tables, models), batch.our_batch(LinearClassifier()))
    inputs = 8 * models * batch.ROWS * (batch.COLUMNS + 2)  # with the labels and the keys
    label = f"{models} models of {batch.ROWS}x{batch.COLUMNS}"
    return Study("batch/memory", {label: case}, partial(_share, inputs))


def _alone(build: Callable[[], Data], contender: Contender) -> Case:
    return Case("", build, NO_METRIC, [contender])


def _search(name: str, k: int, C: float, limit: float, threads: int) -> Case:
    contender = our_fit(BestSubsetClassifier, k=k, C=C, time_limit=limit, n_jobs=threads)
    return Case("", bundled(name).whole, subset_objective(k, C), [contender])


def _growth(complexity: str, n: int, small: Measurement, large: Measurement) -> str:
    cost = _COMPLEXITIES[complexity]
    text = f"time {figure(large.seconds / small.seconds)}x"
    text += f", where O({complexity}) predicts {figure(cost(10 * n) / cost(n))}x"
    if small.peak_bytes:
        text += f"; memory {figure(large.peak_bytes / small.peak_bytes)}x, where O(n) predicts 10x"
    return text


def _share(inputs: int, run: Measurement) -> str:
    if run.peak_bytes is None:
        return "memory not measured"
    return f"peak memory is {run.peak_bytes / inputs:.0%} of the inputs' {megabytes(inputs)}"


def _within_1_gb(run: Measurement) -> str:
    if run.peak_bytes is None:
        return "memory not measured"
    return f"{'within' if run.peak_bytes <= 1e9 else 'over'} 1 GB"


def _speedup(one: Measurement, two: Measurement) -> str:
    if one.status != "ok" or two.status != "ok":
        return "not comparable, since a search did not finish"
    return f"two threads give {figure(one.seconds / two.seconds)}x"


def _proved_or_not(run: Measurement) -> str:
    return f"objective {run.quality:.7g}, {'proved' if run.status == 'ok' else 'not proved'}"


def main() -> None:
    parser = options.parser(__doc__, "quick")
    options.add_only_and_out(parser)
    arguments = parser.parse_args()
    size = replace(options.SIZES[arguments.size], call_limit=120)
    chosen = options.matching(studies(size), arguments.only)
    arguments.out.mkdir(parents=True, exist_ok=True)

    described, rows, results = machine.describe(size), [], []
    for study in chosen:
        runs = {label: measure(case, size)[0] for label, case in study.runs.items()}
        complete = all(run.quality is not None for run in runs.values())
        finding = study.finding(*runs.values()) if complete else "no result"
        print(f"{study.name}: {finding}", file=sys.stderr)
        for number, (label, run) in enumerate(runs.items(), 1):
            cells = [duration(run.seconds), megabytes(run.peak_bytes), status(run)]
            rows.append([study.name, label, *cells, finding if number == len(runs) else ""])
        measured = {label: asdict(run) for label, run in runs.items()}
        results.append({"name": study.name, "runs": measured, "finding": finding})

    header = ["study", "run", "time", "peak memory beyond the inputs", "status", "finding"]
    text = f"# Scaling\n\n{machine.as_text(described)}\n\n{table(header, rows)}"
    content = {"size": size.name, "machine": described, "studies": results}
    (arguments.out / "scaling.json").write_text(json.dumps(content, indent=1))
    (arguments.out / "scaling.md").write_text(text + "\n", encoding="utf-8")
    print(text)
    if failed := [result["name"] for result in results if result["finding"] == "no result"]:
        sys.exit(f"bregman failed on {', '.join(failed)}")


if __name__ == "__main__":
    main()
