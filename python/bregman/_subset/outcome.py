"""What a search found and proved, as read from its records."""

from itertools import cycle
from typing import Any

import numpy as np

from .._engine.checks import Array, check_choice, check_flag
from .._engine.gap import gap_of_record, gaps_of_records
from .._engine.outcome import Outcome
from .._engine.records import Record, Records, as_columns, expect
from .._engine.summary import Paragraphs, Table
from .._family.loss import LOSS_NAMES
from .certificate import Certificate, Status, Subset

_STATUSES = list(Status)
_TRACE_COLUMNS = ("seconds", "objective", "lower_bound")


class SearchOutcome(Outcome):
    def subsets(self, record: Record) -> list[Subset]:
        counts, subsets, start = record["chosen_count"].tolist(), [], 0
        # Format 1 has one count for all of a model's subsets.
        for objective, count in zip(record["objectives"].tolist(), cycle(map(int, counts))):
            support = self.context["selection"].mask(record["chosen"][start : start + count])
            subsets.append(Subset(support, objective))
            start += count
        return subsets

    def certificate(self, record: Record) -> Certificate:
        objective, bound = float(record["objectives"][0]), float(record["lower_bound"][0])
        null = record.get("null_objective")
        return Certificate(
            status=_STATUSES[int(record["status"][0])],
            objective=objective,
            lower_bound=bound,
            gap=gap_of_record(record, "objectives"),
            loss=self.context["loss"],
            nodes=int(record["nodes"][0]),
            seconds=float(record["trace"][-len(_TRACE_COLUMNS)]),
            null_objective=None if null is None else float(null[0]),
            charges=self._charges(record),
            fixed=self._fixed(),
        )

    def _charges(self, record: Record) -> dict[str, float]:
        pairs = record["charges"].reshape(-1, 2).tolist() if "charges" in record else []
        return {self.context["schema"].terms[int(j)].name: charge for j, charge in pairs}

    def _fixed(self) -> tuple[str, ...]:
        automatic = ["C"] if self.context.get("auto_C") else []
        return tuple(dict.fromkeys([*self.context.get("fixed", ()), *automatic]))

    def attributes(self, record: Record) -> dict[str, Any]:
        subsets = self.subsets(record)
        return {
            "subsets_": subsets,
            "support_": subsets[0].support,
            "trace_": as_columns(record["trace"], _TRACE_COLUMNS),
            "certificate_": self.certificate(record),
        }

    def faults(self, record: Record) -> list[str]:
        if _STATUSES[int(record["status"][0])] in (Status.OPTIMAL, Status.HEURISTIC):
            return []
        certificate = self.certificate(record)
        return [
            f"The search ended with status '{certificate.status}' at a gap of "
            f"{certificate.gap:.2%}. The model is the best found, but is not proved optimal."
        ]

    def describe(self, record: Record) -> Paragraphs:
        variables, subsets = self.context["schema"].terms, self.subsets(record)

        def names(subset: Subset) -> str:
            return ", ".join(variables[j].name for j in np.flatnonzero(subset.support)) or "none"

        parts: Paragraphs = [
            f"Selected from {len(variables)} variables: {names(subsets[0])}.",
            self.certificate(record).explain(),
        ]
        if self.context["refit"]:
            parts.append("The coefficients are a logistic refit on the selected variables.")
        if len(subsets) > 1:
            parts.append(Table(["subset", "objective"], [(names(s), s.objective) for s in subsets]))
        return parts

    def statuses(self, records: Records) -> tuple[Array, Array]:
        names = np.array([str(status) for status in Status], dtype=object)
        gaps = gaps_of_records(records, "objectives")
        return names[np.nan_to_num(records.first("status")).astype(np.intp)], gaps

    def check(self, records: Records) -> None:
        check_choice("loss", self.context["loss"], *LOSS_NAMES)
        check_flag("refit", self.context["refit"])
        fixed = self.context.get("fixed", ())
        expect([isinstance(name, str) for name in fixed], "what was fixed is not named")
        self.context["selection"].check(self.context["schema"].count)
        records.expect_sizes(status=1, lower_bound=1, nodes=1)
        records.expect_integers("status", 0, len(Status) - 1)
        subsets, trace = records.sizes("objectives"), records.sizes("trace")
        complete = (subsets > 0) & (trace > 0) & (trace % len(_TRACE_COLUMNS) == 0)
        expect(complete, "the search is missing")
        self._check_chosen(records)
        if "null_objective" in records.fields:
            records.expect_sizes(null_objective=1)
        if "charges" in records.fields:
            variables = records.values("charges")[::2]
            known = np.isin(variables, np.arange(self.context["schema"].count))
            expect(np.all(records.sizes("charges") % 2 == 0) and known.all(), "a charge is invalid")
        bounds, best = records.values("lower_bound"), records.first("objectives")[records.fitted()]
        expect((bounds >= 0) & (bounds <= best) & np.isfinite(best), "the bound is invalid")

    def _check_chosen(self, records: Records) -> None:
        groups = self.context["selection"].n_groups
        subsets, counts = records.sizes("objectives"), records.sizes("chosen_count")
        expect((counts == 1) | (counts == subsets), "'chosen_count' has the wrong length")
        records.expect_integers("chosen_count", 0, groups)
        records.expect_sizes(chosen=records.sums("chosen_count") * (subsets // counts))
        records.expect_integers("chosen", 0, groups - 1)
