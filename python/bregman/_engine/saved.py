"""The dataclasses that a saved file may name. Loading builds no others."""

from typing import Any

STRUCTS: dict[str, Any] = {}


def savable[Class: type](kind: Class) -> Class:
    """Lets `save` write a dataclass by its constructor's fields, which may hold fitted models.

    `load` calls the constructor with whatever the file holds, so it must validate its fields.
    """
    STRUCTS[kind.__name__] = kind
    return kind
