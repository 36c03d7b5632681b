"""The `groups`, `include` and `exclude` parameters, which speak of the user's variables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np

from ._checks import Array
from ._factorize import as_column, factorize
from ._schema import Schema


@dataclass(frozen=True)
class Selection:
    group_of: Array  # for each variable
    include: Array  # groups
    exclude: Array

    @classmethod
    def resolve(cls, schema: Schema, groups: Any, include: Any, exclude: Any, k: int) -> Self:
        @cache
        def names() -> dict[str, int]:
            return {variable.name: j for j, variable in enumerate(schema.variables or ())}

        def position(parameter: str, entry: Any) -> int:
            if isinstance(entry, str) and entry in names():
                return names()[entry]
            if (
                isinstance(entry, Integral)
                and not isinstance(entry, bool)
                and 0 <= int(entry) < schema.count
            ):
                return int(entry)
            raise ValueError(
                f"{parameter} names {entry!r}, which is neither a column's name nor an index from "
                f"0 to {schema.count - 1}."
            )

        group_of, named = np.arange(schema.count), {}
        members = list(groups.values()) if isinstance(groups, Mapping) else _entries(groups)
        if any(np.ndim(member) or isinstance(member, set) for member in members) or isinstance(
            groups, Mapping
        ):
            for number, member in enumerate(members):
                for entry in _entries(member):
                    if group_of[position("groups", entry)] >= schema.count:
                        raise ValueError(
                            f"groups names {entry!r} twice, but groups cannot overlap."
                        )
                    group_of[position("groups", entry)] = schema.count + number
            if isinstance(groups, Mapping):
                named = {name: _entries(member)[:1] for name, member in groups.items()}
        elif groups is not None and members:
            if len(members) != schema.count:
                raise ValueError(
                    f"groups has {len(members)} labels for {schema.count} columns. Give one label "
                    "for each column, or a list of lists of columns."
                )
            group_of = factorize(as_column(members))[0]
        if groups is not None:
            group_of = np.unique(group_of, return_inverse=True)[1]

        def chosen(parameter: str, given: Any) -> dict[int, Any]:
            found = {}
            for entry in _entries(given):
                is_group = isinstance(entry, str) and entry not in names() and named.get(entry)
                found[
                    int(group_of[position(parameter, named[entry][0] if is_group else entry)])
                ] = entry
            return found

        included, excluded = chosen("include", include), chosen("exclude", exclude)
        if overlap := [included[group] for group in included if group in excluded]:
            raise ValueError(f"include names {overlap[0]!r}, which exclude also covers.")
        if len(included) > k:
            raise ValueError(f"include names {list(included.values())}, which is more than k={k}.")
        return cls(group_of, *(np.array(list(g), dtype=np.int64) for g in (included, excluded)))

    @property
    def n_groups(self) -> int:
        return int(self.group_of.max()) + 1

    def mask(self, chosen: Array) -> Array:
        """The variables of the included groups and of these."""
        selected = np.zeros(self.n_groups, dtype=bool)
        selected[self.include] = selected[chosen.astype(np.intp)] = True
        mask: Array = selected[self.group_of]
        return mask


def _entries(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]
