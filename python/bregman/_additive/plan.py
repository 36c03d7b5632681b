"""The parameters that say what form each variable takes, checked, as the core reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._data.schema import Schema
from .._data.terms import Category
from .._engine.checks import Array, check_choice, is_auto
from .._engine.records import expect
from .._engine.saved import savable
from .._engine.task import Context
from .._linear.names import Names
from .._linear.ridge import RidgeSettings
from .._linear.signs import variable_signs
from .._subset.search import SearchSettings


class Form(IntEnum):
    CURVE = 0
    STEPS = 1
    LEVELS = 2


@savable
@dataclass(frozen=True)
class Layout:
    """What every model of a batch shares: each variable's form and its special codes."""

    forms: Array
    special: list[Array]

    def check(self, schema: Schema) -> None:
        """For a layout read from a file."""
        expect(
            self.forms.dtype.kind == "i" and np.isin(self.forms, list(Form)), "a form is unknown"
        )
        expect(len(self.forms) == len(self.special) == schema.count, "the forms are missing")
        expect((self.forms == Form.LEVELS) == _are_categories(schema), "a form is of another kind")
        for form, codes in zip(self.forms, self.special, strict=True):
            valid = codes.dtype == np.float64 and len(set(codes.tolist())) == len(codes)
            expect(valid and np.isfinite(codes), "special codes are invalid")
            expect(form != Form.LEVELS or not len(codes), "a category has special codes")

    @cached_property
    def with_fractional_codes(self) -> list[int]:
        return [j for j, codes in enumerate(self.special) if len(codes) and (codes % 1).any()]

    @cached_property
    def other_slots(self) -> Array:
        """How many more slots than edges each variable has. The last is for missing cells."""
        codes = np.array(list(map(len, self.special)))
        return np.asarray(codes + (self.forms == Form.STEPS) + 1)


@dataclass(frozen=True)
class Plan:
    """The fields with an entry for each variable come first."""

    forms: Array
    special: list[Array]
    knots: list[Array | None]
    directions: Array
    excluded: Array
    stepped: bool
    choose_directions: bool
    coarse: bool  # whether curves should have few pieces

    @classmethod
    def of(cls, given: Any, schema: Schema, excluded: Array) -> Self:
        """`given` is the estimator."""
        stepped = check_choice("shape", given.shape, "smooth", "steps") == "steps"
        automatic = is_auto("monotonic_cst", given.monotonic_cst)
        directions = variable_signs(schema, None if automatic else given.monotonic_cst)
        schema.signs(directions)  # refuses a direction for a category
        special = _numbers_by_variable("special", given.special, schema)
        knots = _numbers_by_variable("knots", given.knots, schema)
        for j, own in knots.items():
            if len(own) < (1 if stepped else 2):
                raise ValueError(
                    f"knots gives {schema.names[j]!r} {len(own)} distinct values, but steps need "
                    "at least one, and a curve two."
                )
        return cls(
            np.where(_are_categories(schema), Form.LEVELS, Form.STEPS if stepped else Form.CURVE),
            [special.get(j, np.empty(0)) for j in range(schema.count)],
            [knots.get(j) for j in range(schema.count)],
            directions,
            excluded,
            stepped,
            automatic,
            coarse=given.k is not None,
        )

    def context(self) -> Context:
        fixed = ["cuts" if self.stepped else "knots", "each column's scale under the ridge"]
        fixed += ["directions"] if self.choose_directions else []
        return {"layout": Layout(self.forms, self.special), "fixed": tuple(fixed)}

    def check_targets(self, context: Context) -> None:
        constrained = self.choose_directions or self.directions.any()
        if constrained and (count := len(context.get("classes", ()))) > 2:
            raise ValueError(f"monotonic_cst needs two classes, but y has {count}.")


@dataclass(frozen=True, kw_only=True)
class AdditiveSettings(RidgeSettings):
    """For a fit on all variables."""

    core_function = "fit_additive"

    plan: Plan

    def coarsened(self) -> Self:
        return replace(self, plan=replace(self.plan, coarse=True))

    def context(self) -> Context:
        return super().context() | self.plan.context()

    def check_targets(self, context: Context) -> None:
        self.plan.check_targets(context)


@dataclass(frozen=True, kw_only=True)
class AdditiveSearchSettings(AdditiveSettings, SearchSettings):
    """For a search. Each column of the task is one variable."""


def _are_categories(schema: Schema) -> Array:
    return np.array([isinstance(term, Category) for term in schema.terms])


def _numbers_by_variable(parameter: str, given: Any, schema: Schema) -> dict[int, Array]:
    """The sorted, distinct numbers that a mapping gives to each variable that it names."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{parameter} must be a dict from columns to numbers, not {given!r}.")
    names, found = Names(schema), {}
    for entry, numbers in given.items():
        position = names.position(parameter, entry)
        if isinstance(schema.terms[position], Category):
            raise ValueError(
                f"{parameter} names {entry!r}, which is a category. Its levels have no order, and "
                "already get effects of their own."
            )
        values = np.atleast_1d(list(numbers) if isinstance(numbers, set | frozenset) else numbers)
        if values.ndim > 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            raise ValueError(
                f"{parameter} must give {entry!r} finite numbers, not {numbers!r}. Missing cells "
                "and the two ends need no entry."
            )
        found[position] = np.unique(values.astype(np.float64))
    return found
