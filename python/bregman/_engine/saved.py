"""The dataclasses that a saved file may name. Loading builds no others."""

from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)

STRUCTS: dict[str, Any] = {}


def savable(kind: _Class) -> _Class:
    """Lets `save` write a dataclass by its constructor's fields, which may hold fitted models.

    `load` calls the constructor with whatever the file holds, so it must validate its fields.
    """
    STRUCTS[kind.__name__] = kind
    return kind
