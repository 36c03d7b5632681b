"""Loads the compiled core that suits this CPU. Importing any other could crash the process."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def usable_variants() -> list[str]:
    """The variants that were built and that this CPU can run, the fastest first."""
    supported = import_module("bregman._cpu").supported_variants()
    return [name for name in supported if find_spec(f"bregman._core_{name}")]


def _choose_variant() -> str:
    usable = usable_variants()
    if not usable:
        raise ImportError(
            "bregman was built for a newer CPU than this one. Install a wheel, or build it again "
            "here, or with -Ccmake.define.BREGMAN_VARIANTS=all."
        )
    wanted = os.environ.get("BREGMAN_INSTRUCTION_SET") or usable[0]
    if wanted not in usable:
        raise ImportError(
            f"The {wanted!r} core was not built, or this CPU cannot run it. "
            f"BREGMAN_INSTRUCTION_SET may be one of {usable}."
        )
    return wanted


_VARIANT = _choose_variant()
core: Any = import_module(f"bregman._core_{_VARIANT}")


def instruction_set() -> str:
    """The compiled core in use: "baseline", "avx2" or "avx512".

    Examples
    --------
    >>> bregman.instruction_set() in ("baseline", "avx2", "avx512")
    True
    """
    return _VARIANT
