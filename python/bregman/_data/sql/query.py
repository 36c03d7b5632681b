"""One SQL expression, built from values that are each computed once."""

import re
from collections import Counter
from collections.abc import Sequence

from ..keys import KeyIndex
from .cell import Cell
from .dialects import Dialect
from .text import case, clamp, number, total

LARGEST_EXPONENT = 690  # EXP overflows not far beyond this

_Written = tuple[str, int]  # a value's text, and the number of steps that it needs
# A value's place in an expression, until `finish` names it. No user's text can hold a NUL.
_PLACE = re.compile("\0(\\d+)\0")
# Text in quotes may hold anything, so it is matched whole.
_NESTING = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|[()]|\bCASE\b|\bEND\b""")


class Query:
    """What a model writes its expression with. `cells` has one for each of its inputs."""

    def __init__(self, dialect: Dialect, names: Sequence[str], table: str | None) -> None:
        if dialect.ignores_case:
            _refuse_case_variants(names)
        self.dialect = dialect
        self.cells = [Cell(name, table, dialect, self.let) for name in names]
        self._values: dict[str, int] = {}
        self._prefix = "v"  # no name may shadow the user's columns or table
        while any(re.match(f"{self._prefix}_?\\d", name.lower()) for name in [*names, table or ""]):
            self._prefix += "v"

    def let(self, expression: str) -> str:
        """A name for an expression, which any later one can mention at no cost.

        One that is mentioned only once is written in its place.
        """
        if _PLACE.fullmatch(expression):
            return expression
        return f"\0{self._values.setdefault(expression, len(self._values))}\0"

    def exp(self, x: str) -> str:
        """Neither overflows nor reaches zero."""
        once = self.dialect.bounded(x, LARGEST_EXPONENT)
        return f"EXP({once or clamp(self.let(x), -LARGEST_EXPONENT, LARGEST_EXPONENT)})"

    def sigmoid(self, x: str) -> str:
        return self.softmax([number(0), x], 1)

    def log_sigmoid(self, x: str) -> str:
        x = self.let(x)
        return f"(({x} - ABS({x})) / 2 - LN(1 + {self._exp_or_limit(f'-ABS({x})')}))"

    def softmax(self, log_weights: Sequence[str], chosen: int) -> str:
        """One class's share. A single log-weight is the log-odds of the second of two classes."""
        weights = [number(0), *log_weights] if len(log_weights) == 1 else log_weights
        names = [weight if weight == number(0) else self.let(weight) for weight in weights]
        others = [name for c, name in enumerate(names) if c != chosen]
        ratios = [self._exp_or_limit(_difference(name, names[chosen])) for name in others]
        return f"(1 / {total([number(1), *ratios])})"

    def _exp_or_limit(self, x: str) -> str:
        """For where 0 and infinity are right, if the engine gives them."""
        return self.exp(x) if self.dialect.exp_raises else f"EXP({x})"

    def by_key(
        self, cells: Sequence[Cell], index: KeyIndex, results: Sequence[str], otherwise: str
    ) -> str:
        """The result of the key that the cells match, or `otherwise`."""
        codes = [
            self.let(cell.choose(levels, list(map(str, range(len(levels.levels)))), "-1"))
            for cell, levels in zip(cells, index.levels, strict=True)
        ]
        undecided = " OR ".join(f"{code} IS NULL" for code in codes)
        branches = [
            (" AND ".join(map("{} = {}".format, codes, key, strict=True)), result)
            for key, result in zip(index.by_codes, results, strict=True)
        ]
        return case([(undecided, "NULL"), *branches], otherwise)

    def finish(self, result: str) -> str:
        """The whole expression, with a subquery only if some value is needed twice."""
        values, mentions = list(self._values), self._mentions(result)
        steps: list[list[tuple[str, str]]] = []
        written: dict[int, _Written] = {}
        named = self._worth_a_name(mentions)
        for place in sorted(mentions):
            text, depth = self._write(values[place], written)
            if place not in named:
                written[place] = _bracketed(text), depth
                continue
            if depth == len(steps):
                steps.append([])
            name = f"{self._prefix}{depth + 1}_{len(steps[depth])}"
            steps[depth].append((name, text))
            written[place] = name, depth + 1
        text, _ = self._write(result, written)
        whole = self.dialect.select(steps, text, self._prefix) if steps else _bracketed(text)
        self._check_length(len(whole))
        return self.dialect.translated(whole)

    def _mentions(self, result: str) -> Counter[int]:
        """How often the result, and the values that it needs, mention each value."""
        mentions = Counter(_places(result))
        for expression, place in reversed(self._values.items()):
            if place in mentions:
                mentions.update(_places(expression))
        return mentions

    def _worth_a_name(self, mentions: Counter[int]) -> set[int]:
        """The values mentioned twice. If they are too many, the earliest are repeated instead,
        since those are the cells, and later values would repeat them too."""
        repeated = sorted(place for place, times in mentions.items() if times > 1)
        return set(repeated[max(len(repeated) - self.dialect.most_names, 0) :])

    def _write(self, expression: str, written: dict[int, _Written]) -> _Written:
        parts = [written[place] for place in _places(expression)]
        self._check_length(sum(len(text) for text, _ in parts))
        text = _PLACE.sub(lambda found: written[int(found[1])][0], expression)
        return text, max((depth for _, depth in parts), default=0)

    def _check_length(self, characters: int) -> None:
        if characters > self.dialect.most_characters:
            raise ValueError(
                f"This model's SQL needs over {self.dialect.most_characters:,} characters, the "
                "dialect's limit. Fit fewer classes, variables or knots, or score in Python."
            )


def _places(expression: str) -> list[int]:
    return list(map(int, _PLACE.findall(expression)))


def _refuse_case_variants(names: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise ValueError(
                f"SQL would take the columns {other!r} and {name!r} to be one. Give other names "
                "as columns=."
            )


def _difference(first: str, second: str) -> str:
    if second == number(0):
        return first
    return f"-{second}" if first == number(0) else f"{first} - {second}"


def _bracketed(text: str) -> str:
    """As one operand: in brackets, unless one pair of them or one CASE already spans it."""
    depth = 0
    for found in _NESTING.finditer(text):
        depth += {"(": 1, "CASE": 1, ")": -1, "END": -1}.get(found[0], 0)
        if depth == 0:
            spans = text.startswith(("(", "CASE ")) and found.end() == len(text)
            return text if spans else f"({text})"
    return f"({text})"
