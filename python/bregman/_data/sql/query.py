"""One SQL expression, built from values that are each computed once."""

import re
from collections import Counter
from collections.abc import Sequence

from ..keys import KeyIndex
from .cell import Cell
from .dialects import LARGEST_EXPONENT, Dialect
from .text import case, clamp, number, total

# A value's place in an expression, until `finish` names it. No user's text can hold a NUL.
_PLACE = re.compile("\0(\\d+)\0")


class Query:
    """What a model writes its expression with. `cells` has one for each of its inputs."""

    def __init__(self, dialect: Dialect, names: Sequence[str], table: str | None) -> None:
        self.dialect = dialect
        self.cells = [Cell(dialect.column(name, table), dialect) for name in names]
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
        return self.exp(x) if self.dialect.exp_overflows else f"EXP({x})"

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
            (" AND ".join(map("{} = {}".format, codes, key)), results[position])
            for key, position in index.by_codes.items()
        ]
        return case([(undecided, "NULL"), *branches], otherwise)

    def finish(self, result: str) -> str:
        """The whole expression, with a subquery only if some value is needed twice."""
        values = list(self._values)
        mentions = Counter(map(int, _PLACE.findall(result)))
        for place in reversed(range(len(values))):
            if mentions[place]:
                mentions.update(map(int, _PLACE.findall(values[place])))

        steps: list[list[tuple[str, str]]] = []
        written: dict[int, tuple[str, int]] = {}  # each value's text, and the steps that it needs

        def write(expression: str) -> tuple[str, int]:
            depth = max((written[int(p)][1] for p in _PLACE.findall(expression)), default=0)
            return _PLACE.sub(lambda found: written[int(found[1])][0], expression), depth

        for place in sorted(+mentions):
            text, depth = write(values[place])
            if mentions[place] == 1:
                written[place] = _bracketed(text), depth
                continue
            steps += [[]] if depth == len(steps) else []
            name = f"{self._prefix}{depth + 1}_{len(steps[depth])}"
            steps[depth].append((name, text))
            written[place] = name, depth + 1
        text = write(result)[0]
        if sum(map(len, steps)) > self.dialect.most_columns:
            raise ValueError(
                f"This model needs {sum(map(len, steps))} named values in SQL, but the engine "
                f"allows {self.dialect.most_columns}."
            )
        return self.dialect.select(steps, text, self._prefix) if steps else _bracketed(text)


def _difference(first: str, second: str) -> str:
    if second == number(0):
        return first
    return f"-{second}" if first == number(0) else f"{first} - {second}"


def _bracketed(text: str) -> str:
    """In one pair of brackets. Text in quotes may hold any, so it is skipped."""
    depth = 0
    for found in re.finditer(r"""'[^']*'|"[^"]*"|`[^`]*`|[()]""", text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            return text if text[0] == "(" and found.end() == len(text) else f"({text})"
    return f"({text})"
