"""Each folder uses only those that docs/architecture.md lists above it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LISTED = re.findall(
    r"^\| `([\w/]+)` \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.M
)


def python_imports(file, top):
    depth = len(file.relative_to(top).parts)
    return re.findall(
        rf"^\s*(?:lazy )?from \.{{{depth}}}(\w+)", file.read_text(encoding="utf-8"), re.M
    )


def cpp_includes(file, top):
    return re.findall(r'#include "(bindings|bregman/\w+)/', file.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("top", "pattern", "uses"),
    [("python/bregman", "*/**/*.py", python_imports), ("cpp", "*/**/*.?pp", cpp_includes)],
)
def test_folders_depend_one_way(top, pattern, uses):
    upward, count = [], 0
    for file in (ROOT / top).glob(pattern):
        path = file.relative_to(ROOT / top).as_posix()
        listed = [folder for folder in LISTED if path.startswith(f"{folder}/")]
        assert listed, f"The folder of {path} is not listed."
        allowed, used = LISTED[: LISTED.index(listed[0]) + 1], uses(file, ROOT / top)
        upward += [(path, folder) for folder in used if folder not in allowed]
        count += len(used)
    assert count > 100
    assert upward == []
