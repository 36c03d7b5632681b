"""The parameters that say which subsets are allowed. They speak of the user's variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._data.matching import plain
from .._data.schema import Schema
from .._engine.checks import Array, is_collection
from .._engine.records import expect
from .._engine.saved import savable
from .._linear.names import Names, Position


@savable
@dataclass(frozen=True)
class Selection:
    group_of: Array  # for each variable
    include: Array  # groups
    exclude: Array
    exclusive: tuple[Array, ...] = ()  # sets of groups, of which a subset holds one at most

    @classmethod
    def resolve(
        cls, schema: Schema, groups: Any, include: Any, exclude: Any, exclusive: Any, k: int
    ) -> Self:
        names = Names(schema)
        group_of = _group_of(names, groups, schema.count)

        def named(parameter: str, given: Any) -> dict[int, Any]:
            """Each group that is named, with the user's word for it."""
            return {int(group_of[names.position(parameter, e)]): e for e in _entries(given)}

        included, excluded = named("include", include), named("exclude", exclude)
        if overlap := [included[group] for group in included if group in excluded]:
            raise ValueError(f"include names {overlap[0]!r}, which exclude also covers.")
        if len(included) > k:
            raise ValueError(f"include names {list(included.values())}, which is more than k={k}.")
        rivals = []
        for entries in _sets(exclusive):
            rivals.append(named("exclusive", entries))
            _check_rivals(entries, rivals[-1], included)
        return cls(group_of, _array(included), _array(excluded), tuple(map(_array, rivals)))

    @cached_property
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
        selected[self.include] = True
        selected[chosen.astype(np.intp)] = True
        mask: Array = selected[self.group_of]
        return mask


def _group_of(names: Names, groups: Any, variables: int) -> Array:
    """Each variable's group. This also teaches `names` the names of the groups."""
    group_of = np.arange(variables)
    if groups is None:
        return group_of
    for number, (name, members) in enumerate(_members(groups, variables).items()):
        for entry in members:
            column = names.position("groups", entry)
            if group_of[column] >= variables:
                raise ValueError(f"groups names {entry!r} twice, but groups cannot overlap.")
            group_of[column] = variables + number
            names.add(name, column)  # any member stands for its group
    return np.unique(group_of, return_inverse=True)[1]


def _members(groups: Any, columns: int) -> dict[Any, list[Any]]:
    """Each group's name or number, and its columns, from any of the forms of `groups`."""
    if isinstance(groups, Mapping):
        return {name: _entries(members) for name, members in groups.items()}
    entries = _entries(groups)
    if not entries or any(map(is_collection, entries)):
        return dict(enumerate(map(_entries, entries)))
    if len(entries) != columns:
        raise ValueError(
            f"groups has {len(entries)} labels for {columns} columns. Give one label for each "
            "column, or a list of lists of columns."
        )
    members: dict[Any, list[Any]] = {}
    for column, label in enumerate(map(plain, entries)):
        if label is not None:
            members.setdefault(label, []).append(Position(column))
    return members


def _sets(exclusive: Any) -> list[list[Any]]:
    """A list of variables is one set, and a list or a dict of such lists is several."""
    entries = _entries(exclusive.values() if isinstance(exclusive, Mapping) else exclusive)
    if entries and not any(map(is_collection, entries)):
        return [entries]
    return list(map(_entries, entries))


def _check_rivals(entries: list[Any], rivals: dict[int, Any], included: dict[int, Any]) -> None:
    if len(rivals) < len(entries):
        raise ValueError(f"exclusive names one variable or group twice in {entries}.")
    if len(both := [included[group] for group in rivals if group in included]) > 1:
        raise ValueError(f"include names {both}, of which exclusive allows only one.")


def _entries(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if is_collection(given) else [given]


def _array(groups: dict[int, Any]) -> Array:
    return np.array(list(groups), dtype=np.int64)
