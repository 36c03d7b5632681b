"""The machine and the software that a run used."""

import os
import platform
import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

import bregman

from ..peers import PACKAGES
from .options import Size


def describe(size: Size) -> dict[str, Any]:
    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {
        "cpu": _cpu(),
        "cores": os.cpu_count(),
        "instruction_set": bregman.instruction_set(),
        "blas": sorted({f"{p['internal_api']} {p.get('architecture', '')}".strip() for p in blas}),
        "bytes_per_second": _bandwidth(size.pick(2**20, 2**25, 2**25)),
        "versions": {"Python": platform.python_version(), "bregman": bregman.__version__}
        | {name: _version(name) for name in ("numpy", *PACKAGES)},
    }


def as_text(machine: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    return (
        f"CPU: {machine['cpu']}, {machine['cores']} cores. "
        f"Instruction set: {machine['instruction_set']}. BLAS: {', '.join(machine['blas'])}. "
        f"Memory bandwidth on one thread: {machine['bytes_per_second'] / 1e9:.1f} GB/s.\n\n"
        f"Versions: {versions}."
    )


def _bandwidth(count: int) -> float:
    """Bytes read plus bytes written per second, by the faster of a copy and a dot product."""
    a, b = np.ones(count), np.ones(count)
    passes = (lambda: np.copyto(a, b), lambda: a @ b)
    return 2 * a.nbytes / min(min(repeat(call, number=1, repeat=5)) for call in passes)


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor() or platform.machine()


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"
