"""An additive model's ramps, steps and indicators, as the columns of a linear model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from scipy import linalg, sparse

from .._engine.basis import Basis, Prior
from .._engine.checks import Array, check_finite
from .._engine.records import Record
from .plan import Form
from .shape import Shape
from .stored import read_rows

_RUNS = 4  # of a curve's ramps, in each of which a segment may depart
_WIDEST_DENSE = 4  # levels for each of the other columns; more are kept sparse


@dataclass(frozen=True)
class _Columns:
    """One variable's columns. The last three fields have an entry for each of its slots."""

    shape: Shape
    owner: Array  # the fit's column that belongs to the slot, or -1
    scale: Array  # that column's prior standard deviation, at C = 1
    trend: Array  # of a ramp, the part of it that all the ramps have in common

    @cached_property
    def slots(self) -> Array:
        """The first slot of each column. A ramp's is the one that it rises to."""
        owners, first = np.unique(self.owner, return_index=True)
        return np.sort(first[owners >= 0])

    def members(self) -> Any:
        """Slots by columns: 1 where the column is the slot's own."""
        owned = np.flatnonzero(self.owner >= 0)
        order = np.argsort(self.owner[self.slots])
        column = order[np.searchsorted(self.owner[self.slots][order], self.owner[owned])]
        shape = (len(self.owner), len(self.slots))
        return sparse.csr_array((np.ones(len(owned)), (owned, column)), shape)


class _Levels(_Columns):
    """An indicator for each level, or group of merged levels. An unseen level has none."""

    def names(self) -> list[str]:
        labels, members = [*map(str, self.shape.levels), "missing"], self.members().tocsc()
        groups = np.split(members.indices, members.indptr[1:-1]) if len(self.slots) else []
        return [f"{self.shape.term.name}={', '.join(labels[s] for s in group)}" for group in groups]

    def coef(self) -> Array:
        found: Array = self.shape.effects[self.slots]
        return found

    def effects(self, coef: Array) -> Array:
        found: Array = self.members() @ coef
        return found

    def expand(self, x: Array) -> Any:
        codes = np.append(self.shape.edges, np.nan)
        slot = np.searchsorted(codes, x)
        is_known = np.isnan(x) | (codes[slot] == x)
        cells = (np.ones(is_known.sum()), (np.flatnonzero(is_known), slot[is_known]))
        return sparse.csr_array(cells, (len(x), len(codes))) @ self.members()

    def ridge(self) -> Any:
        return sparse.diags_array(self.scale[self.slots] ** -2.0)

    def unit(self, inverse_spread: Array) -> Array:
        return np.ones(len(self.slots))

    def signs(self) -> Array:
        return np.zeros(len(self.slots))


class _Number(_Columns):
    """Ramps or steps, and then indicators of codes and missing cells. All are centred, and a slot
    that fitting never met is zero in all of them."""

    @cached_property
    def ramps(self) -> int:
        return int(np.sum(self.slots < self.shape.ordinary))

    @cached_property
    def mix(self) -> Array:
        """Each ramp's rise under each of the first columns."""
        return np.eye(self.ramps)

    @property
    def others(self) -> Array:
        return self.slots[self.ramps :]

    def rise_names(self) -> list[str]:
        edges = self.shape.edges
        if self.shape.form == Form.STEPS:
            return [f">= {edge:.6g}" for edge in edges[: self.ramps]]
        return [f"from {low:.6g} to {high:.6g}" for low, high in pairwise(edges[: self.ramps + 1])]

    def names(self) -> list[str]:
        codes = [*(f"= {code:g}" for code in self.shape.codes), "is missing"]
        endings = self.rise_names() + [codes[slot - self.shape.ordinary] for slot in self.others]
        return [f"{self.shape.term.name} {ending}" for ending in endings]

    def rise_coef(self) -> Array:
        return np.diff(self.shape.effects[: self.ramps + 1], axis=0)

    def coef(self) -> Array:
        effects, rows = self.shape.effects, self.shape.rows[: self.shape.ordinary]
        typical = rows @ effects[: len(rows)] / rows.sum() if rows.any() else 0
        return np.vstack([self.rise_coef(), effects[self.others] - typical])

    def effects(self, coef: Array) -> Array:
        rises = self.mix @ coef[: self.mix.shape[1]]
        rises[self.shape.direction * rises < 0] = 0  # by rounding alone
        return self._values(rises, coef[self.mix.shape[1] :])

    def _values(self, rises: Array, others: Array) -> Array:
        """Rises are added up in order, so that a monotone curve stays one to the last bit."""
        rows, ordinary = self.shape.rows, self.shape.ordinary
        values = np.zeros((len(rows), rises.shape[1]))
        if self.ramps:
            values[1:ordinary] = rises.cumsum(axis=0)
            values[:ordinary] -= rows[:ordinary] @ values[:ordinary] / rows[:ordinary].sum()
        values[self.others] = others
        is_met = (np.arange(len(rows)) < ordinary) & rows[:ordinary].any()
        is_met[self.slots] = True
        values[is_met] -= rows @ values / rows.sum()
        return values

    def expand(self, x: Array) -> Array:
        shape, mixed = self.shape, self.mix.shape[1]
        each = np.eye(mixed + len(self.others))
        table = self._values(self.mix @ each[:mixed], each[mixed:])
        if shape.form == Form.STEPS or not self.ramps:
            place = np.searchsorted(shape.edges, x, side="right") * float(self.ramps > 0)
        else:
            place = np.interp(x, shape.edges, np.arange(shape.ordinary))
        for slot, code in enumerate(shape.codes, shape.ordinary):
            place[x == code] = slot
        place[np.isnan(x)] = len(table) - 1
        slots = place.astype(np.intp)
        rise = np.diff(table, axis=0, append=0)
        columns: Array = table[slots] + (place - slots)[:, None] * rise[slots]
        return columns

    def rise_ridge(self) -> Array:
        scale, trend = self.scale[1 : self.ramps + 1], self.trend[1 : self.ramps + 1]
        ridge: Array = np.linalg.inv(np.diag(scale**2) + np.outer(trend, trend))
        return ridge

    def ridge(self) -> Any:
        return linalg.block_diag(self.rise_ridge(), np.diag(self.scale[self.others] ** -2.0))

    def unit(self, inverse_spread: Array) -> Array:
        return np.ones(len(inverse_spread))

    def signs(self) -> Array:
        return np.repeat([self.shape.direction, 0], [self.mix.shape[1], len(self.others)])


@dataclass(frozen=True)
class _PooledCurve(_Number):
    """Segments cannot afford a departure at every knot. So the first columns are a few runs of
    ramps, then the trend, and then the first fit's own curve, which keeps all of its detail."""

    first_rises: Array  # ramps by scores

    @cached_property
    def runs(self) -> list[Array]:
        has_detail = self.first_rises.shape[1] == 1 and self.ramps > _RUNS
        return np.array_split(np.arange(self.ramps), _RUNS if has_detail else self.ramps)

    @cached_property
    def mix(self) -> Array:
        trend = self.trend[1 : self.ramps + 1]
        runs = linalg.block_diag(*(trend[run, None] / trend[run].sum() for run in self.runs))
        # A column rises wherever its variable must, so that one sign serves them all.
        detail = self.first_rises * (self.shape.direction or 1)
        return np.column_stack([runs, trend, detail][: 2 if len(self.runs) == self.ramps else 3])

    def rise_names(self) -> list[str]:
        ends = [self.shape.edges[[run[0], run[-1] + 1]] for run in self.runs]
        names = [f"from {low:.6g} to {high:.6g}" for low, high in ends]
        return [*names, "as a trend", "as its shared curve"][: self.mix.shape[1]]

    def rise_coef(self) -> Array:
        coef = np.zeros((self.mix.shape[1], self.first_rises.shape[1]))
        if len(self.runs) == self.ramps:
            coef[: self.ramps] = self.first_rises
        else:
            coef[-1] = self.shape.direction or 1
        return coef

    def rise_ridge(self) -> Array:
        variances = [np.sum(self.scale[run + 1] ** 2) for run in self.runs]
        detail = self.mix[:, len(self.runs) + 1 :]
        of_detail = (detail.T @ super().rise_ridge() @ detail).diagonal()
        return np.diag(np.r_[np.reciprocal(variances), 1, of_detail])

    def unit(self, inverse_spread: Array) -> Array:
        """A whole curve counts as a number does, and all the runs together as one indicator."""
        unit, whole = np.ones(len(inverse_spread)), slice(len(self.runs), self.mix.shape[1])
        unit[: len(self.runs)] = len(self.runs) ** -0.5
        unit[whole] = inverse_spread[whole]
        return unit


def _part(shape: Shape, priors: Array, first_effects: Array | None) -> _Levels | _Number:
    owner, scale, trend = priors.T
    if shape.form == Form.LEVELS:
        return _Levels(shape, owner, scale, trend)
    if first_effects is None or not trend.any():
        return _Number(shape, owner, scale, trend)
    rises = np.diff(first_effects[: shape.ordinary], axis=0)
    return _PooledCurve(shape, owner, scale, trend, rises)


class AdditiveBasis(Basis):
    """Pooling has columns of its own. They follow from the first fit, so a pooled model's record
    keeps that fit's effects, and its own coefficients on those columns."""

    def __init__(self, model: Any, for_pooling: bool) -> None:
        record, shapes = model._record, list(model.shapes_.values())
        self._model, intercept = model, record["intercept"]
        self._first = record.get("first_effects", record["effects"]) if for_pooling else None
        ends = np.cumsum([len(shape.rows) for shape in shapes], dtype=np.intp)
        priors = np.split(record["slot_priors"].reshape(-1, 3), ends)
        firsts: Iterable[Array | None] = repeat(None)
        if self._first is not None:
            firsts = np.split(self._first.reshape(-1, len(intercept)), ends)
        self._parts = list(map(_part, shapes, priors, firsts, strict=False))
        coefs = [part.coef() for part in self._parts]
        widths = list(map(len, coefs))
        self._starts = np.cumsum(widths, dtype=np.intp)
        self.coef = np.vstack([np.empty((0, len(intercept))), *coefs]).T
        if for_pooling and "pooled_coef" in record:
            self.coef = record["pooled_coef"].reshape(self.coef.shape)
            coefs = np.split(self.coef.T, self._starts)
        # Class weights make a fit centre its effects otherwise than these columns do.
        self.intercept = intercept + sum(map(_offset, self._parts, coefs, strict=False))
        sets = [j if isinstance(part, _Levels) else -1 for j, part in enumerate(self._parts)]
        self.level_sets = np.repeat(np.array(sets, dtype=np.intp), widths)

    @property
    def names(self) -> list[str]:
        return [name for part in self._parts for name in part.names()]

    def encode(self, X: Any) -> Any:
        model = self._model
        return read_rows(model._context, model._record["variables"], X, type(model).__name__)

    def expand(self, encoded: Any) -> Any:
        cells = encoded[:, self._model._record["variables"].astype(np.intp)].astype(float).T
        check_finite("X", cells[~np.isnan(cells)])
        levels = np.count_nonzero(self.level_sets >= 0)
        blocks = (part.expand(x) for part, x in zip(self._parts, cells, strict=True))
        if levels > _WIDEST_DENSE * (len(self.level_sets) - levels + len(self._parts)):
            return sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
        columns = np.empty((len(encoded), len(self.level_sets)))
        for end, block in zip(self._starts, blocks, strict=True):
            dense = block if isinstance(block, np.ndarray) else block.toarray()
            columns[:, end - block.shape[1] : end] = dense
        return columns

    def prior(self, inverse_spread: Array) -> Prior:
        parts, spreads = self._parts, np.split(inverse_spread, self._starts)
        ridge = sparse.block_diag(
            [sparse.csr_array((0, 0)), *(part.ridge() for part in parts)], "csr"
        )
        units = [part.unit(own) for part, own in zip(parts, spreads, strict=False)]
        return Prior(
            sparse.csr_array(ridge) / self._model.C_,
            np.concatenate([[], *units]) * (inverse_spread > 0),
            np.concatenate([[], *(part.signs() for part in parts)]),
        )

    def record_with(self, coef: Array, intercept: Array) -> Record:
        pairs = zip(self._parts, np.split(coef.T, self._starts), strict=False)
        effects = np.concatenate([[], *(part.effects(own).ravel() for part, own in pairs)])
        record = {name: values.copy() for name, values in self._model._record.items()}
        if self._first is not None:
            record |= {"first_effects": self._first.copy(), "pooled_coef": coef.ravel()}
        return record | {"effects": effects, "intercept": intercept}


def _offset(part: _Levels | _Number, coef: Array) -> Array:
    rows = part.shape.rows
    offset: Array = rows @ (part.shape.effects - part.effects(coef)) / rows.sum()
    return offset
