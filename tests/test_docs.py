"""The manual's code runs, its links lead somewhere, and its reference is current."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import bregman

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NEW_VENV = "python3 -m venv .venv && . .venv/bin/activate\n"


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.process
@pytest.mark.parametrize("page", [p for p in PAGES if "```" in read(p)], ids=lambda p: p.name)
def test_code_blocks_run(page, tmp_path, monkeypatch):
    """A page's blocks share their names, as they would in a reader's notebook."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for language, code in FENCE.findall(read(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "json":
            Path("saved.json").write_text(code)
            assert bregman.load("saved.json").summary()
        elif language != "pycon":  # test_docstrings runs those
            # These install the package and start the tests, so CI runs them instead.
            assert language == "sh"
            assert code.removeprefix(NEW_VENV).strip() in read(ROOT / ".ci" / "run")
    pyplot.close("all")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", FENCE.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in read(PAGES[0]) for page in PAGES[1:])


def test_the_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["page"]()
    assert read(ROOT / "docs" / "api.md") == written, "Run python docs/make_api.py"
