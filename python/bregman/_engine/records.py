"""What the compiled core returns: the numbers of many fitted models, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .checks import Array

Record = dict[str, Array]  # one model's fields


@dataclass
class Records:
    """Model i's share of a field is ``values[offsets[i]:offsets[i + 1]]``.

    A model that failed or was never reached has no share of any field.
    """

    count: int
    fields: dict[str, tuple[Array, Array]]
    errors: dict[int, str] = field(default_factory=dict)
    stopped_by: BaseException | None = None

    def __getitem__(self, index: int) -> Record:
        return {
            name: values[offsets[index] : offsets[index + 1]].copy()
            for name, (values, offsets) in self.fields.items()
        }

    def only(self) -> Record:
        """The record of a single model, which needs no copy."""
        return {name: values for name, (values, _) in self.fields.items()}

    def values(self, name: str) -> Array:
        return self.fields[name][0]

    def offsets(self, name: str) -> Array:
        return self.fields[name][1]

    def fitted(self) -> Array:
        ends = sum((offsets for _, offsets in self.fields.values()), np.zeros(self.count + 1, int))
        return np.asarray(ends[1:] > ends[:-1])

    def sizes(self, name: str) -> Array:
        """The length of each fitted model's share."""
        return np.diff(self.offsets(name))[self.fitted()]

    def sums(self, name: str) -> Array:
        """The sum of each fitted model's share, which must hold counts."""
        values, offsets = self.fields[name]
        sums: Array = np.diff(np.append(0, np.cumsum(values))[offsets])[self.fitted()]
        return sums

    def first(self, name: str) -> Array:
        """Each model's first value, or NaN."""
        values, offsets = self.fields[name]
        padded = np.append(values, np.nan)
        firsts: Array = np.where(np.diff(offsets) > 0, padded[offsets[:-1]], np.nan)
        return firsts

    def curve_offsets(self) -> Array:
        """Where each curve starts among the knots. A model may have several curves."""
        return np.append(0, np.cumsum(self.values("knot_counts"), dtype=np.int64))

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(1, {name: (part, np.array([0, len(part)])) for name, part in record.items()})

    @classmethod
    def join(cls, parts: Sequence[Records]) -> Self:
        errors: dict[int, str] = {}
        fields, start = {}, 0
        for name in dict.fromkeys(name for part in parts for name in part.fields):
            shares = [
                part.fields.get(name, (np.empty(0), np.zeros(part.count + 1, np.int64)))
                for part in parts
            ]
            sizes = np.concatenate([[0], *(np.diff(offsets) for _, offsets in shares)])
            fields[name] = np.concatenate([values for values, _ in shares]), np.cumsum(sizes)
        for part in parts:
            errors |= {start + index: error for index, error in part.errors.items()}
            start += part.count
        stopped_by = next((part.stopped_by for part in parts if part.stopped_by), None)
        return cls(start, fields, errors, stopped_by)

    def unreached(self) -> Array:
        """The models that an interruption left neither fitted nor failed."""
        mask = ~self.fitted()
        mask[list(self.errors)] = False
        return mask

    def without(self, unreached: Array) -> Self:
        """Leaves out the models of a mask, which must have no share and no error."""
        kept, position = np.append(~unreached, True), np.cumsum(~unreached) - 1
        fields = {name: (values, offsets[kept]) for name, (values, offsets) in self.fields.items()}
        errors = {int(position[index]): error for index, error in self.errors.items()}
        return type(self)(int(kept.sum()) - 1, fields, errors)

    # The checks below are for records read from a file.

    def expect_sizes(self, **sizes: Any) -> None:
        for name, size in sizes.items():
            expect(self.sizes(name) == size, f"'{name}' has the wrong length")

    def expect_integers(self, name: str, low: float, high: float) -> None:
        values = self.values(name)
        expect((values >= low) & (values <= high) & (values % 1 == 0), f"'{name}' is out of range")

    def expect_curves(self, curves: Any, least_knots: int) -> Array:
        """Returns the rise of each piece of each curve."""
        self.expect_sizes(knot_counts=curves, values=self.sizes("knots"))
        self.expect_integers("knot_counts", least_knots, len(self.values("knots")))
        starts = self.curve_offsets()
        expect(starts[self.offsets("knot_counts")] == self.offsets("knots"), "knots are missing")
        within = np.delete(np.arange(starts[-1] - 1), starts[1:-1] - 1)
        knots, values = self.values("knots"), self.values("values")
        expect(knots[within + 1] > knots[within], "knots do not rise")
        rises: Array = values[within + 1] - values[within]
        return rises


def expect(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise ValueError(fault)


def expect_classes(classes: Any) -> None:
    expect(isinstance(classes, np.ndarray) and len(classes) > 0, "the classes are missing")
    expect(classes[1:] > classes[:-1], "the classes are not sorted")


def as_columns(table: Array, names: Sequence[str]) -> dict[str, Array]:
    """A field that holds the rows of a table, as named columns."""
    return dict(zip(names, table.reshape(-1, len(names)).T, strict=True))
