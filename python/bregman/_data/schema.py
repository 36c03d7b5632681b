"""The one path from an array, a sparse matrix or a DataFrame to the matrix that solvers read."""

import inspect
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._engine.checks import Array, check_count
from .._engine.saved import savable
from .cells import Cells, float_bits
from .frames import Frame, as_frame, as_matrix, columns_by_name, plain_numbers
from .matching import meaning
from .sql.query import Query
from .sql.text import number, total
from .terms import Encoded, Number, Term, learn_term

_WIDEST_DENSE = 4  # encoded columns for each variable read; a wider encoding is kept sparse
_CORE_COLUMN = re.compile(r"\b([Cc]olumn) (\d+)\b")
_UNSEEN_IS_EXPECTED = ContextVar("unseen_is_expected", default=False)


@contextmanager
def expecting_unseen_values() -> Iterator[None]:
    """Silences this thread's warnings of them, for a fold whose final model sees every row."""
    token = _UNSEEN_IS_EXPECTED.set(True)
    try:
        yield
    finally:
        _UNSEEN_IS_EXPECTED.reset(token)


@savable
@dataclass(frozen=True)
class Schema:
    """The terms that a model was fitted on. An array, which may be very wide, has only a count."""

    count: int
    variables: tuple[Term, ...] | None = None

    def __post_init__(self) -> None:
        check_count("The number of variables", self.count, 1)
        if self.variables is None:
            return
        if len(self.variables) != self.count or not all(
            isinstance(t, Term) for t in self.variables
        ):
            raise ValueError("the variables do not match their count")
        names = Counter(term.name for term in self.variables)
        if repeated := [name for name, times in names.items() if times > 1]:
            raise ValueError(f"Column names must be distinct, but {repeated} repeat.")

    @classmethod
    def learn(cls, X: Any, compact: bool = False) -> tuple[Self, Any]:
        """The schema of some training data, and their matrix, with NaN for a missing number.

        A `compact` matrix has one column for each variable: see `Term.compact`.
        """
        frame = as_frame(X)
        if frame is None:
            matrix = as_matrix(X)
            return cls(matrix.shape[1]), matrix
        if 0 in frame.shape:
            raise ValueError(f"X has shape {frame.shape}, but a row and a column are required.")
        if (matrix := plain_numbers(frame)) is not None:
            missing = list(map(bool, np.isnan(matrix.min(axis=0))))
            if compact or not any(missing):
                bits = map(float_bits, frame.to_native().dtypes)
                numbers = tuple(map(Number, map(str, frame.columns), missing, bits, strict=True))
                return cls(len(numbers), numbers), matrix
        learned = (learn_term(frame.get_column(label)) for label in frame.columns)
        if compact:
            return cls._learn_compact(learned, frame.shape)
        terms, cells = zip(*learned, strict=True)
        schema = cls(len(terms), terms)
        return schema, schema._one_hot(enumerate(cells), len(frame), None)

    @classmethod
    def _learn_compact(
        cls, learned: Iterable[tuple[Term, Cells]], shape: tuple[int, int]
    ) -> tuple[Self, Array]:
        terms, matrix = [], np.empty(shape, order="F")
        for position, (term, cells) in enumerate(learned):
            terms.append(term)
            [(_, matrix[:, position])] = term.compact(cells).entries
        return cls(len(terms), tuple(terms)), matrix

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The variables, with those of an array called x0, x1, ..."""
        return self.variables or tuple(Number(f"x{j}") for j in range(self.count))

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    @cached_property
    def starts(self) -> Array:
        """Each variable's first encoded column, then the number of encoded columns."""
        if self.variables is None:
            return np.arange(self.count + 1)
        return np.cumsum([0, *(term.width for term in self.variables)])

    @property
    def width(self) -> int:
        return self.count if self.variables is None else int(self.starts[-1])

    @property
    def owners(self) -> Array:
        """The variable of each encoded column."""
        variables = np.arange(self.count)
        return variables if self.width == self.count else variables.repeat(np.diff(self.starts))

    @cached_property
    def is_value(self) -> Array:
        """Which encoded columns may be standardised. A rare level would escape the ridge."""
        if self.variables is None:
            return np.ones(self.count, dtype=bool)
        mask = np.zeros(self.width, dtype=bool)
        for term, start in zip(self.variables, self.starts, strict=False):
            for column in term.scaled_columns():
                mask[start + column] = True
        return mask

    @cached_property
    def level_sets(self) -> Array:
        """For each encoded column, its variable if it is a level's indicator, or else -1."""
        sets = np.full(self.width, -1)
        for position, term in enumerate(self.variables or ()):
            sets[self.starts[position] + np.array(term.level_columns(), dtype=int)] = position
        return sets

    @property
    def epsilons(self) -> Array | None:
        """The precision in which each encoded column came. An array's is that of its dtype."""
        if self.variables is None:
            return None
        return np.array([term.epsilon for term in self.variables])[self.owners]

    def signs(self, directions: Array) -> Array:
        """The sign of each encoded column's weight, from -1, 0 or 1 for each variable."""
        if self.variables is None:
            return directions
        pairs = zip(self.variables, directions.tolist(), strict=True)
        return np.concatenate([term.signs(direction) for term, direction in pairs])

    def column_names(self) -> list[str]:
        return [name for term in self.terms for name in term.column_names()]

    def in_use(self, coef: Array) -> Array:
        """Which variables have a weight other than zero."""
        used = coef.reshape(-1, self.width).any(axis=0)
        return np.bincount(self.owners[used], minlength=self.count) > 0

    def notes(self, coef: Array) -> list[str]:
        """What a summary must say of the variables in use."""
        used = (self.terms[j] for j in np.flatnonzero(self.in_use(coef)))
        return sorted({term.note() for term in used} - {""})

    def with_names(self, message: str, compact: bool = False) -> str:
        """A message of the core's, with the user's name in place of each column's number."""
        if self.variables is None:
            return message
        owners = np.arange(self.count) if compact else self.owners
        return _CORE_COLUMN.sub(
            lambda found: f"{found[1]} {self.terms[owners[int(found[2])]].name!r}", message
        )

    def sql_score(self, query: Query, coef: Array, intercept: float, center: Array) -> str:
        """One row of weights as a sum. An array has no missing cells, so there NULL stays NULL."""
        parts = [number(intercept)]
        for j in np.flatnonzero(self.in_use(coef)):
            own = slice(*self.starts[j : j + 2])
            means = center[own] if self.variables else None
            parts.append(self.terms[j].sql(query.cells[j], coef[own], means))
        return total(parts, one_to_a_line=True)

    def encode(
        self, X: Any, needed: Callable[[], Array], fill: Callable[[int], Any], model: str
    ) -> Any:
        """The matrix of new rows. Only `needed()` variables are read, and `fill(column)` gives
        the stand-in for a missing number."""
        frame = self._frame_of(X)
        if frame is None:
            matrix = self._by_position(X, model)
            if self.width == self.count:
                return matrix
            return matrix @ sparse.eye_array(self.width, format="csr")[self.starts[:-1]]
        positions = np.flatnonzero(needed())
        if self.width == self.count and (matrix := self._as_fitted(frame, positions)) is not None:
            return matrix
        return self._one_hot(self._read(frame, positions), len(frame), fill)

    def encode_compact(self, X: Any, needed: Callable[[], Array], model: str) -> Any:
        """New rows with one column for each variable: see `Term.compact`."""
        frame = self._frame_of(X)
        if frame is None:
            return self._by_position(X, model)
        positions = np.flatnonzero(needed())
        if (matrix := self._as_fitted(frame, positions)) is not None:
            return matrix
        matrix, unseen = np.zeros((len(frame), self.count), order="F"), {}
        for position, cells in self._read(frame, positions):
            encoded = self.terms[position].compact(cells)
            [(_, matrix[:, position])] = encoded.entries
            unseen[self.terms[position].name] = encoded.unseen
        _warn_of_unseen(unseen)
        return matrix

    def find(self, frame: Frame, positions: Iterable[int]) -> dict[int, nw.Series[Any]]:
        """These variables' columns in a table, matched by name."""
        given = columns_by_name(frame)
        names = {int(position): self.terms[position].name for position in positions}
        if absent := [name for name in names.values() if name not in given]:
            meant = set(map(meaning, absent))
            alike = [name for name in given if meaning(name) in meant]
            hint = f" It has {alike}, but names must match exactly." if alike else ""
            raise ValueError(f"X lacks the columns {absent}, which the model needs.{hint}")
        return {position: frame.get_column(given[name]) for position, name in names.items()}

    def select(self, X: Any, positions: Array) -> Any | None:
        """These variables as a table of X's own kind, or None unless both fit and X are tables."""
        frame = as_frame(X) if self.variables else None
        if frame is None:
            return None
        place = {label: j for j, label in enumerate(frame.columns)}
        found = self.find(frame, positions).values()
        return frame[:, [place[series.name] for series in found]].to_native()

    def _frame_of(self, X: Any) -> Frame | None:
        frame = as_frame(X) if self.variables else None
        if frame is not None and not len(frame):
            raise ValueError("X is empty, but a row is required.")
        return frame

    @cached_property
    def _reads_arrays(self) -> bool:
        return all(term.reads_arrays for term in self.variables or ())

    def _as_fitted(self, frame: Frame, positions: Array) -> Array | None:
        """The table itself, if it is the training columns as finite numbers, and most are used."""
        if 2 * len(positions) <= self.count or not self._reads_arrays:
            return None
        matrix = plain_numbers(frame) if list(map(str, frame.columns)) == self.names else None
        return matrix if matrix is not None and np.isfinite(matrix).all() else None

    def _read(self, frame: Frame, positions: Array) -> Iterator[tuple[int, Cells]]:
        for position, series in self.find(frame, positions).items():
            yield position, self.terms[position].read(series)

    def _by_position(self, X: Any, model: str) -> Any:
        if not self._reads_arrays:
            raise ValueError(
                "The model was fitted on a table with categories, so X must be one, such as a "
                f"DataFrame, and not {type(X).__name__}."
            )
        matrix = as_matrix(X)
        if matrix.shape[1] != self.count:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {model} is expecting {self.count} "
                "features as input."
            )
        if self.variables is not None:
            warn_caller("X has no column names, so they are matched by position.")
        return matrix

    def _one_hot(
        self, read: Iterable[tuple[int, Cells]], rows: int, fill: Callable[[int], Any] | None
    ) -> Any:
        entries, unseen = [], {}
        for position, cells in read:
            encoded = self._encode_term(position, cells, fill)
            start = int(self.starts[position])
            entries += [(start + column, values) for column, values in encoded.entries]
            unseen[self.terms[position].name] = encoded.unseen
        _warn_of_unseen(unseen)
        return _matrix_of(entries, rows, self.width)

    def _encode_term(
        self, position: int, cells: Cells, fill: Callable[[int], Any] | None
    ) -> Encoded:
        start = int(self.starts[position])
        center = None if fill is None else lambda column: fill(start + column)
        return self.terms[position].encode(cells, center)


def _matrix_of(entries: list[tuple[Any, Any]], rows: int, width: int) -> Any:
    if width <= _WIDEST_DENSE * len(entries):
        matrix = np.zeros((rows, width), order="F")
        for columns, values in entries:
            matrix[slice(None) if isinstance(columns, int) else np.arange(rows), columns] = values
        return matrix
    indices = np.empty((len(entries), rows), dtype=np.int32)
    data = np.empty(indices.shape)
    for slot, (columns, values) in enumerate(entries):
        indices[slot], data[slot] = columns, values
    # SciPy would widen all the indices to the type of the starts.
    starts = np.arange(rows + 1, dtype=np.int32 if data.size < 2**31 else np.int64) * len(entries)
    return sparse.csr_array((data.T.ravel(), indices.T.ravel(), starts), shape=(rows, width))


def _warn_of_unseen(unseen: dict[str, list[Any]]) -> None:
    listed = "; ".join(f"{name!r} has {values}" for name, values in unseen.items() if values)
    if listed and not _UNSEEN_IS_EXPECTED.get():
        warn_caller(f"Values not seen in fitting get a neutral effect: {listed}.")


def warn_caller(message: str) -> None:
    """Points at the caller's own line, however deep in this package the table is read."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("bregman."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
