"""Rewrites the content of a file of format 1 as format 2."""

from typing import Any

_TERMS = {"number": "Number", "boolean": "Boolean", "category": "Category"}


def from_format_1(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(from_format_1, data)) if dict in set(map(type, data)) else data
    if not isinstance(data, dict):
        return data
    if data.get("type") == "Variable":
        return _term(data)
    return {name: from_format_1(item) for name, item in data.items()}


def _term(variable: dict[str, Any]) -> dict[str, Any]:
    term = {"type": _TERMS[variable["kind"]]}
    kept = ["name", "has_missing", *["levels"] * (variable["kind"] == "category")]
    return term | {name: variable[name] for name in kept}
