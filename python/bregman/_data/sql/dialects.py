"""Where the engines differ: in names, text, types and limits."""

import re
from collections.abc import Sequence

from ..matching import SPACES

LARGEST_NUMBER = "1.7976931348623157e308"
NUMBER_PATTERN = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9][0-9]?)?$"
LARGEST_EXPONENT = 690  # EXP overflows not far beyond this

Step = Sequence[tuple[str, str]]  # names, and the expressions that they stand for

# The words that SQLite or DuckDB does not take as a column's name without quotes.
_RESERVED = frozenset(
    """add all alter analyse analyze and anti any array as asc asof asymmetric at authorization
    autoincrement between binary both by case cast check collate collation column commit
    concurrently constraint create cross default deferrable delete desc describe distinct do drop
    else end escape except exists false fetch for foreign freeze from full glob group having ilike
    in index initially inner insert intersect into is isnull join lambda lateral leading left like
    limit natural not nothing notnull null offset on only or order outer overlaps pivot
    pivot_longer pivot_wider placing positional primary qualify raise references returning right
    select semi set show similar some summarize symmetric table tablesample then to trailing
    transaction true union unique unpack unpivot update using values variadic verbose when where
    window with current_date current_time current_timestamp""".split()  # noqa: SIM905
)


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


class Dialect:
    """The default: what SQLite and DuckDB both read. Each method takes and returns SQL."""

    most_columns = 2000  # in one SELECT

    def identifier(self, name: str) -> str:
        return quoted(name, '"')

    def column(self, name: str, table: str | None) -> str:
        """SQLite reads a name in double quotes as text, if it has no table and is absent."""
        if table:
            return f"{self.identifier(table)}.{self.identifier(name)}"
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in _RESERVED:
            return name
        return self.identifier(name)

    def absent(self, column: str) -> str | None:
        """A condition for a column that does not exist, if the engine would not say so."""
        if not re.fullmatch(r'"([^"]|"")*"', column):
            return None
        name = column[1:-1].replace('""', '"')
        return f"{self.text(column)} = {self.string(name)}"

    def string(self, text: str) -> str:
        return quoted(text, "'")

    def double(self, x: str) -> str:
        return f"CAST({x} AS DOUBLE)"

    def boolean(self, x: str) -> str:
        """A boolean or a number as a double."""
        return self.double(x)

    def is_number(self, x: str) -> str:
        """Whether a cell is a finite number. SQLite would cast any other text to 0."""
        return f"{x} = {self.double(x)} AND ABS({self.double(x)}) <= {LARGEST_NUMBER}"

    def is_missing_number(self, x: str) -> str:
        return f"COALESCE(TRIM({self.text(x)}), '') IN ('', 'nan', '-nan')"

    def text(self, x: str) -> str:
        return f"CAST({x} AS TEXT)"

    def trimmed(self, x: str) -> str:
        return f"TRIM({self.text(x)}, {self.string(SPACES)})"

    def exactly(self, text: str) -> str:
        """Text that compares by its characters, whatever its column's collation."""
        return f'{text} COLLATE "binary"'

    def folded(self, x: str) -> str:
        return f"LOWER({self.trimmed(x)})"

    def is_text(self, x: str) -> str:
        return f"SUBSTR(TYPEOF({x}), 1, 4) IN ('text', 'VARC', 'ENUM')"

    def is_nan(self, x: str) -> str | None:
        """Whether a cell is a float's NaN, if the engine has those."""
        return f"{self.text(x)} IN ('nan', '-nan') AND NOT {self.is_text(x)}"

    def is_ascii(self, x: str) -> str:
        printable = "".join(map(chr, range(32, 127)))
        return f"TRIM({self.trimmed(x)}, {self.string(printable)}) = ''"

    def number_in(self, x: str) -> str:
        """The number that a cell of any type holds or spells, or NULL."""
        return (
            f"CASE WHEN TRIM({self.folded(x)}, '0123456789.+-e') <> '' THEN NULL "
            f"WHEN {x} = {self.double(x)} THEN {self.double(x)} END"
        )

    def bounded(self, x: str, limit: int) -> str | None:
        """x kept within a limit, mentioning it once and keeping NULL, if the engine can."""
        return None

    exp_overflows = False  # whether EXP raises an error, instead of giving 0 or infinity

    def select(self, steps: Sequence[Step], result: str, prefix: str) -> str:
        """A scalar subquery whose steps can each use the names of those before."""
        tables = []
        for count, step in enumerate(steps):
            listed = [f"{expression} AS {name}" for name, expression in step]
            source = f" FROM {prefix}{count}" if count else ""
            columns = ",\n  ".join(["*"] * bool(count) + listed)
            # An OFFSET stops the planner from copying each expression into all of its uses.
            tables.append(f"{prefix}{count + 1} AS (SELECT {columns}{source} LIMIT 1 OFFSET 0)")
        return "(WITH " + ",\n".join(tables) + f"\nSELECT {result} FROM {prefix}{len(steps)})"


DIALECTS: dict[str | None, Dialect] = {None: Dialect()}
