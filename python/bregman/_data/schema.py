"""The one path from an array, a sparse matrix or a DataFrame to the matrix that solvers read."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._engine.checks import Array, as_floats, check_count
from .variable import Cells, Variable, describe, read_cells

Frame = nw.DataFrame[Any]
_WIDEST_DENSE = 4  # encoded columns for each variable read; a wider encoding is kept sparse


def as_frame(X: Any) -> Frame | None:
    if isinstance(X, np.ndarray):
        return None
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"Column names must be distinct. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy table. Call its collect() or compute() first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_matrix(X: Any) -> Any:
    """A dense matrix of floats in any layout, or a CSR matrix. NaN is left for the caller."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32):
        return X
    if np.ma.isMaskedArray(X):
        X = as_floats("X", X)
    X = check_array(
        X,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name="X",
    )
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _plain_numbers(frame: Frame) -> Array | None:
    """A pandas table of finite numbers alone. One call converts it, often without a copy."""
    native = frame.to_native()
    if not frame.implementation.is_pandas() or not all(
        isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(native.dtypes)
    ):
        return None
    matrix: Array = native.to_numpy(np.float64)
    return matrix if np.isfinite(matrix).all() else None


@dataclass(frozen=True)
class Schema:
    """The variables that a model was fitted on. Arrays have only a count."""

    count: int
    variables: tuple[Variable, ...] | None = None

    def __post_init__(self) -> None:
        """A schema may come from a file."""
        check_count("The number of variables", self.count, 1)
        if self.variables is None:
            return
        if [type(variable) for variable in self.variables].count(Variable) != self.count:
            raise ValueError("the variables do not match their count")
        names = Counter(variable.name for variable in self.variables)
        if repeated := [name for name, times in names.items() if times > 1]:
            raise ValueError(f"Column names must be distinct, but {repeated} repeat.")

    @classmethod
    def learn(cls, X: Any) -> tuple[Self, Any]:
        """The schema of some training data, and their matrix, with NaN for a missing number."""
        frame = as_frame(X)
        if frame is None:
            matrix = as_matrix(X)
            return cls(matrix.shape[1]), matrix
        if 0 in frame.shape:
            raise ValueError(f"X has shape {frame.shape}, but a row and a column are required.")
        if (matrix := _plain_numbers(frame)) is not None:
            return cls(matrix.shape[1], tuple(Variable(str(n)) for n in frame.columns)), matrix
        variables, cells = zip(*map(describe, frame.iter_columns()), strict=True)
        schema = cls(len(variables), variables)
        return schema, schema._assemble(dict(enumerate(cells)), len(frame), None)

    @cached_property
    def columns(self) -> tuple[Variable, ...]:
        """The variables, with those of an array called x0, x1, ..."""
        return self.variables or tuple(Variable(f"x{j}") for j in range(self.count))

    @cached_property
    def starts(self) -> Array:
        """Each variable's first encoded column, then the number of encoded columns."""
        if self.variables is None:
            return np.arange(self.count + 1)
        return np.cumsum([0, *(variable.width for variable in self.variables)])

    @property
    def width(self) -> int:
        return self.count if self.variables is None else int(self.starts[-1])

    @property
    def owners(self) -> Array:
        """The variable of each encoded column."""
        return np.repeat(np.arange(self.count), np.diff(self.starts))

    @property
    def is_value(self) -> Array:
        """Which encoded columns hold a number, rather than an indicator."""
        if self.variables is None:
            return np.ones(self.count, dtype=bool)
        mask = np.zeros(self.width, dtype=bool)
        mask[self.starts[:-1][[variable.kind != "category" for variable in self.variables]]] = True
        return mask

    @cached_property
    def _plain_names(self) -> list[str] | None:
        """The variables' names, if their values need no encoding."""
        plain = self.width == self.count and self.is_value.all()
        return [variable.name for variable in self.columns] if plain else None

    def column_names(self) -> list[str]:
        return [name for variable in self.columns for name in variable.column_names()]

    def encode(
        self, X: Any, needed: Callable[[], Array], fill: Callable[[int], Any], model: str
    ) -> Any:
        """The matrix of new rows. Only `needed()` variables are read, and `fill(column)` gives
        the stand-in for a missing number."""
        frame = as_frame(X) if self.variables else None
        if frame is None:
            return self._by_position(X, model)
        if not len(frame):
            raise ValueError("X is empty, but a row is required.")
        positions = np.flatnonzero(needed())
        as_fitted = 2 * len(positions) > self.count and frame.columns == self._plain_names
        if as_fitted and (matrix := _plain_numbers(frame)) is not None:
            return matrix
        cells = {}
        for position, series in self.find(frame, positions).items():
            variable = self.columns[position]
            cells[position] = read = read_cells(series, as_category=variable.kind == "category")
            if variable.kind != "category" and read.levels is not None:
                text = [level for level in read.levels if level is not None]
                raise ValueError(
                    f"Column {variable.name!r} held numbers in fitting, but now holds text, from "
                    f"{text[0]!r} to {text[-1]!r}."
                )
        return self._assemble(cells, len(frame), fill)

    def find(self, frame: Frame, positions: Iterable[int]) -> dict[int, nw.Series[Any]]:
        """These variables' columns in a table, matched by name."""
        given = {str(name): name for name in frame.columns}
        names = {int(position): self.columns[position].name for position in positions}
        if absent := [name for name in names.values() if name not in given]:
            raise ValueError(f"X lacks the columns {absent}, which the model needs.")
        return {position: frame.get_column(given[name]) for position, name in names.items()}

    def _by_position(self, X: Any, model: str) -> Any:
        if self.variables and any(variable.kind == "category" for variable in self.variables):
            raise ValueError("The model was fitted on a table with categories, so X must be one.")
        matrix = as_matrix(X)
        if matrix.shape[1] != self.count:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but {model} is expecting {self.count} "
                "features as input."
            )
        if self.variables is None:
            return matrix
        _warn("X has no column names, so they are matched by position.")
        if self.width == self.count:
            return matrix
        return matrix @ sparse.eye_array(self.width, format="csr")[self.starts[:-1]]

    def _assemble(
        self, cells: dict[int, Cells], rows: int, fill: Callable[[int], Any] | None
    ) -> Any:
        entries: list[tuple[Any, Any]] = []  # a column, or one for each row, and the values
        novel: dict[str, list[Any]] = {}
        for position, read in cells.items():
            variable, start = self.columns[position], int(self.starts[position])
            if read.levels is not None:
                codes = variable.positions(read.levels)
                novel[variable.name] = [read.levels[i] for i in np.flatnonzero(codes < 0)[:3]]
                seen = 1.0 if codes.min(initial=0) >= 0 else (codes >= 0)[read.values]
                entries.append(((start + codes.clip(0))[read.values], seen))
                continue
            values, missing = read.values, np.isnan(read.values)
            if fill is not None and missing.any():
                values = np.where(missing, fill(start), values)
                novel[variable.name] = [] if variable.has_missing else [None]
            entries.append((start, values))
            if variable.has_missing:
                entries.append((start + 1, missing))
        if listed := "; ".join(f"{name!r} has {seen}" for name, seen in novel.items() if seen):
            _warn(f"Values not seen in fitting get a neutral effect: {listed}.")
        return _matrix_of(entries, rows, self.width)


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


def _warn(message: str) -> None:
    """Points at the caller's own line, however deep in this package the table is read."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("bregman."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
