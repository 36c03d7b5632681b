"""The `groups`, `include` and `exclude` parameters, which speak of the user's variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from .._data.factorize import plain
from .._data.schema import Schema
from .._engine.checks import Array
from .._engine.records import expect


@dataclass(frozen=True)
class Selection:
    group_of: Array  # for each variable
    include: Array  # groups
    exclude: Array

    @classmethod
    def resolve(cls, schema: Schema, groups: Any, include: Any, exclude: Any, k: int) -> Self:
        names = {variable.name: j for j, variable in enumerate(schema.variables or ())}

        def position(parameter: str, entry: Any) -> int:
            if isinstance(entry, str) and entry in names:
                return names[entry]
            if _is_index(entry) and 0 <= entry < schema.count:
                return int(entry)
            raise ValueError(
                f"{parameter} names {entry!r}, which is neither a column's name nor an index from "
                f"0 to {schema.count - 1}."
            )

        group_of = np.arange(schema.count)
        for number, (name, members) in enumerate(_members(groups, schema.count).items()):
            for entry in members:
                column = position("groups", entry)
                if group_of[column] >= schema.count:
                    raise ValueError(f"groups names {entry!r} twice, but groups cannot overlap.")
                group_of[column] = schema.count + number
                names.setdefault(name, column)  # any member stands for its group
        if groups is not None:
            group_of = np.unique(group_of, return_inverse=True)[1]

        def chosen(parameter: str, given: Any) -> dict[int, Any]:
            return {int(group_of[position(parameter, entry)]): entry for entry in _entries(given)}

        included, excluded = chosen("include", include), chosen("exclude", exclude)
        if overlap := [included[group] for group in included if group in excluded]:
            raise ValueError(f"include names {overlap[0]!r}, which exclude also covers.")
        if len(included) > k:
            raise ValueError(f"include names {list(included.values())}, which is more than k={k}.")
        return cls(group_of, *(np.array(list(g), dtype=np.int64) for g in (included, excluded)))

    @property
    def n_groups(self) -> int:
        return int(self.group_of.max()) + 1

    def check(self, variables: int) -> None:
        """For a selection read from a file."""
        expect(self.group_of.shape == (variables,), "groups do not match the columns")
        for groups, end in ((self.group_of, variables), (self.include, self.n_groups)):
            known = groups.dtype.kind == "i" and np.all((groups >= 0) & (groups < end))
            expect(known, "a group is unknown")

    def mask(self, chosen: Array) -> Array:
        """The variables of the included groups and of these."""
        selected = np.zeros(self.n_groups, dtype=bool)
        selected[self.include] = selected[chosen.astype(np.intp)] = True
        mask: Array = selected[self.group_of]
        return mask


def _members(groups: Any, columns: int) -> dict[Any, list[Any]]:
    """Each group's name or number, and its columns, from any of the forms of `groups`."""
    if isinstance(groups, Mapping):
        return {name: _entries(members) for name, members in groups.items()}
    entries = _entries(groups)
    if not entries or any(map(_is_collection, entries)):
        return dict(enumerate(map(_entries, entries)))
    if len(entries) != columns:
        raise ValueError(
            f"groups has {len(entries)} labels for {columns} columns. Give one label for each "
            "column, or a list of lists of columns."
        )
    members: dict[Any, list[Any]] = {}
    for column, label in enumerate(map(plain, entries)):
        if label is not None:
            members.setdefault(label, []).append(column)
    return members


def _entries(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if _is_collection(given) else [given]


def _is_collection(given: Any) -> bool:
    return np.iterable(given) and not isinstance(given, str)


def _is_index(entry: Any) -> bool:
    return isinstance(entry, Integral) and not isinstance(entry, bool)
