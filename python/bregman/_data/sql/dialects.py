"""Where the engines differ: in names, text, types and limits. Methods take and return SQL."""

import re
from collections.abc import Sequence

from ..._engine.checks import check_choice
from ..matching import NUMBER_PATTERN, SPACES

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
    """What most engines share."""

    most_names = 2000  # columns of one SELECT; with none, there are no subqueries
    most_characters = 16_000_000  # MariaDB's default packet; others plan such SQL for minutes
    ignores_case = True  # of a column's name, even in quotes
    has_nan = True
    exp_raises = False  # whether EXP fails, where it could give 0 or infinity

    def identifier(self, name: str) -> str:
        return quoted(name, '"')

    def column(self, name: str, table: str | None) -> str:
        qualifier = f"{self.identifier(table)}." if table else ""
        return qualifier + self.identifier(name)

    def becomes_text(self, name: str, table: str | None) -> bool:
        """Whether the engine would read this name as text, if there were no such column."""
        return False

    def string(self, text: str) -> str:
        return quoted(text, "'")

    def double(self, x: str) -> str:
        return f"CAST({x} AS DOUBLE)"

    def is_number(self, x: str) -> str:
        """Whether a cell holds or spells a finite number.

        Beside a CAST, SQLite compares text that spells a number as one, and other text as greater.
        """
        return f"{x} BETWEEN {self.double('-1e308')} AND {self.double('1e308')}"

    def is_missing_number(self, x: str) -> str:
        raise NotImplementedError

    def text(self, x: str) -> str:
        return f"CAST({x} AS TEXT)"

    def trimmed(self, x: str) -> str:
        return f"TRIM({self.text(x)}, {self.spaces()})"

    def spaces(self) -> str:
        return self.string(SPACES)

    def exactly(self, text: str) -> str:
        """Text that compares by its characters, whatever its column's collation."""
        return f'{text} COLLATE "binary"'

    def folded(self, x: str) -> str:
        """Trimmed and in lower case, though perhaps only its ASCII letters."""
        return f"LOWER({self.trimmed(x)})"

    def is_text(self, x: str) -> str:
        """TRUE or FALSE, or NULL if the engine cannot say."""
        raise NotImplementedError

    def is_ascii(self, x: str) -> str:
        raise NotImplementedError

    def number_in(self, x: str) -> str:
        """The number that a cell of any type holds or spells, or else NULL."""
        raise NotImplementedError

    def bounded(self, x: str, limit: int) -> str | None:
        """x within a limit, if the engine can say so with one mention of x, and keep NULL."""
        return None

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

    def translated(self, expression: str) -> str:
        return expression


class SQLite(Dialect):
    has_nan = False

    def identifier(self, name: str) -> str:
        """In double quotes, the name of an absent column would be read as text."""
        return quoted(name, "`")

    def is_missing_number(self, x: str) -> str:
        return f"COALESCE(TRIM({x}), '') = ''"

    def spaces(self) -> str:
        return f"CHAR({', '.join(str(ord(space)) for space in SPACES)})"

    def is_text(self, x: str) -> str:
        return f"TYPEOF({x}) = 'text'"

    def is_ascii(self, x: str) -> str:
        return f"{self.trimmed(x)} NOT GLOB '*[^ -~]*'"

    def number_in(self, x: str) -> str:
        number = self.double(self._spelling(x))
        return f"CASE WHEN {self._spelling(x)} = {number} THEN {number} END"

    def _spelling(self, x: str) -> str:
        """A number is left as it is, since its text has only 15 digits."""
        return f"CASE WHEN {self.is_text(x)} THEN {self.trimmed(x)} ELSE {x} END"

    def bounded(self, x: str, limit: int) -> str:
        return f"MAX(MIN({x}, {limit}), -{limit})"


class DuckDB(Dialect):
    def is_number(self, x: str) -> str:
        return f"ISFINITE({self.double(x)})"

    def is_missing_number(self, x: str) -> str:
        return f"{x} IS NULL OR ISNAN({self.double(x)})"

    def spaces(self) -> str:
        return " || ".join(f"CHR({ord(space)})" for space in SPACES)

    def is_text(self, x: str) -> str:
        return f"LEFT(TYPEOF({x}), 4) IN ('VARC', 'ENUM')"

    def is_ascii(self, x: str) -> str:
        return f"REGEXP_MATCHES({self.trimmed(x)}, '^[ -~]*$')"

    def number_in(self, x: str) -> str:
        spelt = f"REGEXP_MATCHES({self.folded(x)}, '^{NUMBER_PATTERN}$')"
        return f"CASE WHEN {spelt} THEN {self.double(self.trimmed(x))} END"


class SQLiteAndDuckDB(Dialect):
    """The default. It is longer than either, having to do without what one of them lacks."""

    def column(self, name: str, table: str | None) -> str:
        return name if not table and _needs_no_quotes(name) else super().column(name, table)

    def becomes_text(self, name: str, table: str | None) -> bool:
        return not table and not _needs_no_quotes(name)

    def is_missing_number(self, x: str) -> str:
        return f"COALESCE(TRIM({self.text(x)}), '') IN ('', 'nan', '-nan')"

    def is_text(self, x: str) -> str:
        return f"SUBSTR(TYPEOF({x}), 1, 4) IN ('text', 'VARC', 'ENUM')"

    def is_ascii(self, x: str) -> str:
        printable = "".join(map(chr, range(ord(" "), ord("~") + 1)))
        return f"TRIM({self.trimmed(x)}, {self.string(printable)}) = ''"

    def number_in(self, x: str) -> str:
        """DuckDB would fail to cast other text, and SQLite would take its leading digits."""
        text, number = self.trimmed(x), self.double(self.trimmed(x))
        return (
            f"CASE WHEN TYPEOF({x}) = 'real' THEN {self.double(x)} "
            f"WHEN TRIM({text}, '0123456789.+-eE') <> '' OR {text} NOT LIKE '_%' THEN NULL "
            f"WHEN {text} = {number} THEN {number} END"
        )


def _needs_no_quotes(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and name.lower() not in _RESERVED


class PostgreSQL(Dialect):
    most_names = 1664
    ignores_case = False
    exp_raises = True

    def string(self, text: str) -> str:
        """A backslash in plain quotes depends on the server's settings."""
        escaped = text.replace("\\", "\\\\")
        return "E" * (escaped != text) + quoted(escaped, "'")

    def double(self, x: str) -> str:
        return f"CAST({x} AS FLOAT8)"

    def is_number(self, x: str) -> str:
        return f"ABS({self.double(x)}) < 'Infinity'"

    def is_missing_number(self, x: str) -> str:
        return f"COALESCE({self.double(x)}, 'NaN') = 'NaN'"

    def trimmed(self, x: str) -> str:
        spaces = "".join(f"\\u{ord(space):04x}" for space in SPACES)
        return f"BTRIM({self.text(x)}, E'{spaces}')"

    def exactly(self, text: str) -> str:
        return f'{text} COLLATE "C"'

    def folded(self, x: str) -> str:
        """In a Turkish locale, even I would not become i."""
        return f"LOWER({self.exactly(self.trimmed(x))})"

    def is_text(self, x: str) -> str:
        others = "(small|big)int|integer|numeric|real|double|boolean|date|time"
        return f"CAST(PG_TYPEOF({x}) AS TEXT) !~ '^({others})'"

    def is_ascii(self, x: str) -> str:
        return f"{self.trimmed(x)} ~ '^[ -~]*$'"

    def number_in(self, x: str) -> str:
        spelt = f"{self.folded(x)} ~ '^{NUMBER_PATTERN}$'"
        return f"CASE WHEN {spelt} THEN {self.double(self.trimmed(x))} END"

    def bounded(self, x: str, limit: int) -> str:
        """These are behind MAX and MIN. GREATEST and LEAST would turn NULL into the limit."""
        return f"FLOAT8LARGER(FLOAT8SMALLER({x}, {limit}), -{limit})"


class MySQL(Dialect):
    """And MariaDB."""

    has_nan = False
    exp_raises = True

    def identifier(self, name: str) -> str:
        return quoted(name, "`")

    def string(self, text: str) -> str:
        """A backslash in quotes depends on the server's mode."""
        return f"_utf8mb4 X'{text.encode().hex()}'" if "\\" in text else quoted(text, "'")

    def is_number(self, x: str) -> str:
        """Other text would be cast to 0, and a date to its digits."""
        return f"CAST({x} AS CHAR) REGEXP '^ *{NUMBER_PATTERN} *$'"

    def is_missing_number(self, x: str) -> str:
        return f"COALESCE(TRIM({x}), '') = ''"

    def text(self, x: str) -> str:
        return f"CONVERT({x} USING utf8mb4)"

    def trimmed(self, x: str) -> str:
        pattern = f"^[{SPACES}]+|[{SPACES}]+$"
        return f"REGEXP_REPLACE({self.text(x)}, _utf8mb4 X'{pattern.encode().hex()}', '')"

    def exactly(self, text: str) -> str:
        """The binary collation would still ignore trailing spaces."""
        return f"CAST({text} AS BINARY)"

    def folded(self, x: str) -> str:
        return f"LOWER({self.trimmed(x)}) COLLATE utf8mb4_bin"

    def is_text(self, x: str) -> str:
        return f"CHARSET({x}) <> 'binary'"

    def is_ascii(self, x: str) -> str:
        return f"LENGTH({self.trimmed(x)}) = CHAR_LENGTH({self.trimmed(x)})"

    def number_in(self, x: str) -> str:
        spelt = f"{self.folded(x)} REGEXP '^{NUMBER_PATTERN}$'"
        return f"CASE WHEN {spelt} THEN {self.double(self.trimmed(x))} END"

    def bounded(self, x: str, limit: int) -> str:
        return f"GREATEST(LEAST({x}, {limit}), -{limit})"

    def select(self, steps: Sequence[Step], result: str, prefix: str) -> str:
        """In MariaDB, JSON_TABLE is the only derived table that can read the outer row."""
        tables = []
        for count, step in enumerate(steps, 1):
            values = ",\n  ".join(expression for _, expression in step)
            names = ", ".join(f"{name} DOUBLE PATH '$[{j}]'" for j, (name, _) in enumerate(step))
            tables.append(
                f"JSON_TABLE(JSON_ARRAY({values}),\n  '$' COLUMNS ({names})) AS {prefix}{count}"
            )
        return f"(SELECT {result}\nFROM " + ",\n".join(tables) + ")"


class Translated(Dialect):
    """Written in sqlglot's own dialect, which it then translates."""

    most_names = 0  # these engines take few correlated subqueries
    most_characters = 1_000_000

    def __init__(self, name: str) -> None:
        self.name = name
        self.exp_raises = name != "spark"

    def bounded(self, x: str, limit: int) -> str | None:
        """Spark's GREATEST and LEAST would turn NULL into the limit."""
        return None if self.name == "spark" else f"GREATEST(LEAST({x}, {limit}), -{limit})"

    def is_number(self, x: str) -> str:
        return f"{self.double(x)} BETWEEN -1e308 AND 1e308"

    def is_missing_number(self, x: str) -> str:
        return f"{x} IS NULL OR LOWER({self.text(x)}) = 'nan'"

    def exactly(self, text: str) -> str:
        return text

    def is_text(self, x: str) -> str:
        return "CAST(NULL AS BOOLEAN)"

    def is_ascii(self, x: str) -> str:
        return "FALSE"

    def number_in(self, x: str) -> str:
        return f"TRY_CAST({self.trimmed(x)} AS DOUBLE)"

    def translated(self, expression: str) -> str:
        try:
            import sqlglot
        except ImportError as error:
            raise ImportError(
                f"dialect={self.name!r} needs sqlglot: pip install 'bregman[sql]'."
            ) from error
        tree = sqlglot.parse_one(expression)
        for extreme in tree.find_all(sqlglot.exp.Greatest, sqlglot.exp.Least):
            extreme.set("ignore_nulls", False)
        return tree.sql(self.name, unsupported_level=sqlglot.ErrorLevel.RAISE)


DIALECTS: dict[str | None, Dialect] = {
    None: SQLiteAndDuckDB(),
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "mysql": MySQL(),
    **{name: Translated(name) for name in ("bigquery", "snowflake", "spark")},
}
_ALIASES = {"postgres": "postgresql", "mariadb": "mysql"}


def dialect_named(name: str | None) -> Dialect:
    """Takes the names that SQLAlchemy and sqlglot use too."""
    known = name.lower() if isinstance(name, str) else name
    known = _ALIASES.get(known, known) if isinstance(known, str) else known
    return DIALECTS[check_choice("dialect", known, *DIALECTS)]
