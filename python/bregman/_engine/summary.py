"""A model's description, as text and as HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from .checks import Array

_MOST_KNOTS = 15  # of a curve, in a summary


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def _cells(self) -> list[list[str]]:
        body = [[f"{v:.6g}" if isinstance(v, float) else str(v) for v in row] for row in self.rows]
        return [list(self.header), *body]

    def text(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)])
            for first, *rest in cells
        )

    def html(self) -> str:
        lines = (
            "".join(f"<t{tag}>{escape(cell)}</t{tag}>" for cell in row)
            for tag, row in zip("h" + "d" * len(self.rows), self._cells(), strict=True)
        )
        return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


Paragraphs = list[str | Table]


def curve_table(header: Sequence[str], x: Array, y: Array) -> Table:
    """Some evenly chosen points of a curve, with both of its ends."""
    shown = np.unique(np.linspace(0, len(x) - 1, _MOST_KNOTS).round().astype(int))
    return Table(header, list(zip(x[shown].tolist(), y[shown].tolist(), strict=True)))


class Summary(str):
    """Text that a notebook shows as HTML."""

    _html: str

    @classmethod
    def of(cls, title: str, *parts: str | Table) -> Summary:
        wrap = textwrap.TextWrapper(88, break_long_words=False, break_on_hyphens=False).fill
        text = (wrap(part) if isinstance(part, str) else part.text() for part in parts)
        html = (
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.html() for part in parts
        )
        summary = cls("\n\n".join([title, *text]))
        summary._html = f"<div><h4>{escape(title)}</h4>{''.join(html)}</div>"
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html
