"""Recognises what X is: a table, or a dense or sparse matrix."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from .._engine.checks import Array, as_floats
from .._engine.rows import refuse_times

Frame = nw.DataFrame[Any]


def as_frame(X: Any) -> Frame | None:
    if isinstance(X, np.ndarray):
        return None
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.RecordBatch):
        X = arrow.table(X)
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
    if type(X) is dict or (isinstance(X, np.ndarray) and X.dtype.names):
        raise ValueError("X has named columns, but is not a table. Make a DataFrame of it.")
    if isinstance(X, np.ndarray | list):
        refuse_times("X", np.asarray(X))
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


def plain_numbers(frame: Frame) -> Array | None:
    """A pandas table of NumPy's numbers alone. One call converts it, often without a copy."""
    if not frame.implementation.is_pandas():
        return None
    native = frame.to_native()
    dtypes = set(native.dtypes)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
        return None
    matrix: Array = native.to_numpy(np.float32 if dtypes == {np.dtype("f4")} else np.float64)
    return matrix


def count_rows(X: Any) -> int:
    """A sparse matrix has no length, and a list no shape."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of a table, an array or a sparse matrix, in a container of the same kind."""
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.Table | arrow.RecordBatch):
        table = arrow.table(X)
        columns = list(map(without_views, table.columns))
        return arrow.Table.from_arrays(columns, table.column_names).take(rows)
    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)


def without_views(column: Any) -> Any:
    """An Arrow column in a type that has kernels, unlike the views of text that polars exports."""
    arrow, kind = nw.dependencies.get_pyarrow(), column.type
    stored = {"string_view": arrow.large_string(), "binary_view": arrow.large_binary()}
    if arrow.types.is_dictionary(kind):
        values = stored.get(str(kind.value_type), kind.value_type)
        return column.cast(arrow.dictionary(arrow.int32(), values))
    return column.cast(stored.get(str(kind), kind))


def columns_by_name(frame: Frame) -> dict[str, Any]:
    """Each column's own label, such as an integer, under its name as text."""
    return {str(label): label for label in frame.columns}
