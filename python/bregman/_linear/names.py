"""How a parameter refers to a variable: by its name or by its position."""

from numbers import Integral
from typing import Any

from .._data.schema import Schema


class Position(int):
    """An index that cannot be a name, since it comes from a list with an entry for each column."""


class Names:
    def __init__(self, schema: Schema) -> None:
        self._count = schema.count
        self._positions = {term.name: j for j, term in enumerate(schema.variables or ())}

    def position(self, parameter: str, entry: Any) -> int:
        if isinstance(entry, str) and entry in self._positions:
            return self._positions[entry]
        is_index = isinstance(entry, Integral) and not isinstance(entry, bool)
        if not is_index or not 0 <= entry < self._count:
            raise ValueError(
                f"{parameter} names {entry!r}, which is neither a column's name nor an index from "
                f"0 to {self._count - 1}."
            )
        if not isinstance(entry, Position) and self._positions.get(str(entry), entry) != entry:
            raise ValueError(
                f"{parameter} names {entry}, which is one column's index and another's name. "
                f"Give a column's name as text, such as '{entry}'."
            )
        return int(entry)

    def add(self, name: Any, position: int) -> None:
        """Lets another name stand for a variable, unless a column has that name."""
        self._positions.setdefault(name, position)
