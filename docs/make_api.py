"""Writes api.md from the package's signatures and docstrings: python docs/make_api.py"""

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

import bregman
from bregman import plot

INTRODUCTION = """# API reference

Estimators also have scikit-learn's `get_params` and `set_params`, classifiers and regressors its
`score`, and subset estimators its `get_support` and `get_feature_names_out`. `make_api.py` writes
this page from the docstrings, whose examples assume `import bregman` and `import numpy as np`."""


def signature(name: str, value: Any) -> str:
    if isinstance(value, property | cached_property | type(Enum)):
        return f"`{name}`"
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(value).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def markdown(docstring: str) -> str:
    """NumPy-style sections become lists."""
    prose, *sections = re.split(r"\n+(\w+)\n-{3,}\n", docstring.replace("``", "`"))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        prose += f"\n\n**{title}**\n"
        if title not in ("Parameters", "Attributes", "Returns"):
            prose += f"\n```pycon\n{body}\n```" if title == "Examples" else f"\n{body}"
            continue
        for entry in re.split(r"\n(?=\S)", body):
            head, *lines = map(str.strip, entry.splitlines())
            names, _, kind = head.partition(" : ")
            prose += f"\n- `{names}`" + f" ({kind})" * bool(kind) + ":" * bool(lines)
            prose += "".join(f" {line}" for line in lines)
    return prose


def members(owner: type) -> Iterator[str]:
    ours = [base for base in owner.__mro__ if base.__module__.startswith("bregman")]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        value = getattr(owner, name, None)
        is_code = inspect.isroutine(value) or isinstance(value, property | cached_property)
        if is_code and not name.startswith(("_", "set_")) and value.__doc__:
            text = " ".join(markdown(inspect.getdoc(value)).split())
            yield f"- {signature(name, value)}: {text}"


def page() -> str:
    public = {name: getattr(bregman, name) for name in bregman.__all__}
    for name in plot.__all__:
        public[f"plot.{name}"] = getattr(plot, name)
    parts = [INTRODUCTION]
    for name, value in public.items():
        parts.append(f"## {name}")
        if value is not bregman.Batch:  # only fit_batch and join_batches make one
            parts.append(signature(name, value))
        parts.append(markdown(inspect.getdoc(value)))
        if inspect.isclass(value) and (listed := "\n".join(members(value))):
            parts += ["**Methods and properties**", listed]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
