"""Times every feature of bregman beside its peers, and ranks the ratios."""

import json
import sys
from dataclasses import asdict

from .cases import all_cases
from .harness import machine, options, plots, report
from .harness.measure import measure
from .harness.ranking import compare, worst_first
from .harness.tables import load_tables


def main() -> None:
    parser = options.parser(__doc__, "quick")
    options.add_csv(parser)
    options.add_only_and_out(parser)
    arguments = parser.parse_args()
    size, out = options.SIZES[arguments.size], arguments.out
    tables = load_tables(size.up_to([], ["breast_cancer", "wine"], ["digits"]), arguments.csv)
    cases = options.matching(all_cases(size, tables), arguments.only)
    out.mkdir(parents=True, exist_ok=True)

    described, outcomes = machine.describe(size), []
    for number, case in enumerate(cases, 1):
        outcomes.append(compare(case, measure(case, size)))
        print(f"[{number}/{len(cases)}] {case.name}: {report.ratio(outcomes[-1])}", file=sys.stderr)
    outcomes = worst_first(outcomes)

    results = {"size": size.name, "machine": described, "cases": list(map(asdict, outcomes))}
    (out / "peers.json").write_text(json.dumps(results, indent=1))
    summary = report.summary(outcomes, described)
    (out / "peers.md").write_text(f"{summary}\n\n{report.details(outcomes)}\n", encoding="utf-8")
    plots.plot_ratios(outcomes, out / "time.png")
    plots.plot_memory(outcomes, out / "memory.png")
    print(summary)
    if failed := [o.name for o in outcomes if o.measurements[0].status == "failed"]:
        sys.exit(f"bregman failed on {', '.join(failed)}")


if __name__ == "__main__":
    main()
