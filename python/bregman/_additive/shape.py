"""One fitted variable, as summaries, plots, scorecards and SQL all read it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._data.matching import meaning
from .._data.sql.cell import Cell
from .._data.sql.text import case, curve, number
from .._data.terms import Boolean, Category, Number, Term
from .._engine.checks import Array
from .plan import Form
from .single_precision import code_twins


@dataclass(frozen=True)
class Bin:
    """Slots that are shown as one line of a table."""

    label: str
    slots: list[int]


@dataclass(frozen=True, eq=False)
class Shape:
    """One variable's effect on the score. Over the training rows its mean is zero.

    With more than two classes, each effect is an array with an entry for each class.

    Attributes
    ----------
    kind : {"curve", "steps", "levels"}
    knots : array
        A curve's knots, beyond which it stays level, or the cuts of steps. A value on a cut is in
        the bin above it.
    levels : list
        A category's levels. Any other level has no effect.
    values : array
        The effect at each knot, in each interval, or of each level.
    special : dict
        The effect of each special code.
    missing : float
        The effect of a missing cell.
    direction : {-1, 0, 1}
        The constraint that was given, or that "auto" chose.
    """

    term: Term
    form: Form
    edges: Array
    codes: Array
    # These have a row for each slot: the knots, intervals or levels, the codes, and then missing.
    effects: Array
    rows: Array
    totals: Array  # of y, or of the events
    direction: int = 0

    @property
    def kind(self) -> str:
        return self.form.name.lower()

    @property
    def knots(self) -> Array:
        return np.empty(0) if self.form == Form.LEVELS else self.edges

    @property
    def levels(self) -> list[Any]:
        if not isinstance(self.term, Category):
            return []
        return [self.term.levels[int(code)] for code in self.edges]

    @property
    def values(self) -> Array:
        return self._by_slot[: self.ordinary]

    @property
    def special(self) -> dict[float, Any]:
        return dict(zip(self.codes.tolist(), self._by_slot[self.ordinary : -1], strict=True))

    @property
    def missing(self) -> Any:
        return self._by_slot[-1]

    @property
    def ordinary(self) -> int:
        """How many slots come before the special codes'."""
        return len(self.edges) + (self.form == Form.STEPS)

    @property
    def _by_slot(self) -> Array:
        return self.effects[:, 0] if self.effects.shape[1] == 1 else self.effects

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and all(
            np.array_equal(getattr(self, part.name), getattr(other, part.name))
            for part in fields(self)
        )

    def __repr__(self) -> str:
        return f"Shape({self.term.name!r}, {self.kind}, {len(self.bins())} bins)"

    def bins(self) -> list[Bin]:
        """Neighbouring intervals, and levels, that have one effect share a bin."""
        if self.form == Form.LEVELS:
            return self._level_bins()
        return self._ordinary_bins() + self.other_bins()

    def other_bins(self) -> list[Bin]:
        """The special codes and missing cells that fitting met."""
        labels = [*(f"code {_shown(code)}" for code in self.codes), "missing"]
        slots = enumerate(labels, self.ordinary)
        return [Bin(label, [slot]) for slot, label in slots if self.rows[slot] > 0]

    def _ordinary_bins(self) -> list[Bin]:
        if not self.rows[: self.ordinary].any():
            return []
        if self.form == Form.CURVE:
            return [Bin(self._knot_label(knot), [slot]) for slot, knot in enumerate(self.edges)]
        starts = self._step_starts()
        runs = np.split(np.arange(self.ordinary), starts)
        cuts = [None, *self.edges[starts - 1].tolist(), None]
        labels = map(self._interval_label, cuts[:-1], cuts[1:], strict=True)
        return list(map(Bin, labels, map(np.ndarray.tolist, runs), strict=True))

    def _step_starts(self) -> Array:
        """The intervals whose effect differs from the one before."""
        return np.flatnonzero(np.diff(self.effects[: self.ordinary], axis=0).any(axis=1)) + 1

    def _knot_label(self, knot: float) -> str:
        is_truth = isinstance(self.term, Boolean) and knot in (0, 1)
        return str(bool(knot)) if is_truth else f"at {knot:.6g}"

    def _interval_label(self, low: float | None, high: float | None) -> str:
        if low is None and high is None:
            return "any value"
        if isinstance(self.term, Boolean) and {low, high} == {None, 1}:
            return str(high is None)
        if high is None:
            return f">= {_shown(low)}"
        return f"< {_shown(high)}" if low is None else f"[{_shown(low)}, {_shown(high)})"

    def _level_bins(self) -> list[Bin]:
        labels = [*map(str, self.levels), "missing"]
        by_effect: dict[tuple[float, ...], list[int]] = {}
        for slot in np.flatnonzero(self.rows > 0).tolist():
            by_effect.setdefault(tuple(self.effects[slot]), []).append(slot)
        return [Bin(", ".join(labels[s] for s in slots), slots) for slots in by_effect.values()]

    def sql(self, cell: Cell, score: int, write: Callable[[Any], str], neutral: Any) -> str:
        """One score's effect. `write` gives an effect's text, and `neutral` is a new level's."""
        effects = self.effects[:, score]
        if isinstance(self.term, Category):
            by_level = np.full(len(self.term.levels) + 1, neutral)
            by_level[[*self.edges.astype(int), -1]] = effects
            results = list(map(write, by_level[: self.term.width]))
            return self.term.sql_choice(cell, results, write(neutral))
        assert isinstance(self.term, Number)
        x, twins = self.term.sql_value(cell), code_twins(self.codes)
        branches = [
            (f"{x.value} = {number(spelling)}", write(effect))
            for *spellings, effect in zip(
                self.codes, twins, effects[self.ordinary : -1], strict=True
            )
            for spelling in dict.fromkeys(spellings)
        ]
        if self.form == Form.STEPS:
            below = (self._step_starts() - 1).tolist()
            branches += [(f"{x.value} < {number(self.edges[s])}", write(effects[s])) for s in below]
            otherwise = write(effects[self.ordinary - 1])
        elif self.ordinary:
            otherwise = curve(x.value, self.edges, effects[: self.ordinary], False)
        else:
            otherwise = write(neutral)
        return x.guarded(case(branches, otherwise), write(effects[-1]))


def _shown(value: Any) -> str:
    """With every digit that was written, so that a reader can tell which side a value is on."""
    return repr(meaning(float(value))).removesuffix(".0")
