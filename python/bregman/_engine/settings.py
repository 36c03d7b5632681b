"""Checked parameters, as the compiled core reads them."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from .progress import Progress


@dataclass(frozen=True)
class Settings:
    """The core's function `core_function` reads these fields by name."""

    core_function: ClassVar[str]

    def context(self) -> dict[str, Any]:
        """What a fitted model must remember of these settings."""
        return {}

    def check_targets(self, context: dict[str, Any]) -> None:
        """Raises ValueError if these settings do not suit the family's part of a context."""

    def alone(self) -> tuple[Self, AbstractContextManager[Progress | None]]:
        """The settings and the progress bar of a fit that is not part of a batch."""
        return self, nullcontext()
