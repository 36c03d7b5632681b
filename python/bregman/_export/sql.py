"""A fitted model as one SQL expression."""

from collections.abc import Mapping
from typing import Any

from .._batch.batch import Batch
from .._data.sql.dialects import dialect_named
from .._data.sql.query import Query
from .._engine.model import Model


def to_sql(
    model: Any,
    label: Any = None,
    *,
    columns: list[str] | Mapping[str, str] | None = None,
    table: str | None = None,
    dialect: str | None = None,
) -> str:
    """One SQL expression that scores a row, with the encoding and the link included.

    For a classifier it is a class's probability, for a scorecard its points, and otherwise
    `predict`. It gives Python's answer or, for a cell that Python would refuse or that the engine
    cannot read by Python's rules, NULL or an error. Select a key beside it, since an engine may
    return the rows in any order.

    Parameters
    ----------
    model : fitted estimator or Scorecard
        For a batch, pass one model at a time, as ``batch[key]``.
    label : optional
        One of `classes_`. The default is the second of two; with more, it is required.
    columns : list of str or dict, optional
        The name of each input column, or new names for some. The default is the names seen in
        fitting, or x0, x1, ...
        A calibrator with segments takes the score's column, and then those of the keys.
    table : str, optional
        A table's name or alias, to qualify every column.
    dialect : {"sqlite", "duckdb", "postgresql", "mysql", "bigquery", "snowflake", "spark"}
        The default runs on both SQLite and DuckDB. "mysql" also serves MariaDB. The last three
        need the ``sql`` extra, and have only been parsed, not run on their engines.

    Examples
    --------
    >>> import sqlite3
    >>> curve = bregman.IsotonicRegression().fit([0, 10], [0, 1])
    >>> expression = bregman.to_sql(curve, columns=["age"], dialect="sqlite")
    >>> database = sqlite3.connect(":memory:")
    >>> database.execute(f"SELECT {expression} FROM (SELECT 5 AS age)").fetchall()
    [(0.5,)]
    >>> database.close()
    """
    if not hasattr(model, "_sql"):
        hint = " Pass one of its models, as batch[key]." if isinstance(model, Batch) else ""
        raise ValueError(
            f"to_sql takes one fitted bregman estimator, not {type(model).__name__}.{hint}"
        )
    if isinstance(model, Model):
        model._require_fitted()
    if label is not None and not hasattr(model, "classes_"):
        raise ValueError(f"{type(model).__name__} has no classes, so it takes no label.")
    query = Query(dialect_named(dialect), _names(model._sql_inputs(), columns), table)
    return query.finish(model._sql(query, label))


def _names(fitted: list[str], columns: Any) -> list[str]:
    if columns is None:
        return fitted
    if isinstance(columns, Mapping):
        renamed = {str(old): str(new) for old, new in columns.items()}
        if unknown := [name for name in renamed if name not in fitted]:
            raise ValueError(f"columns renames {unknown}, which are not among the model's inputs.")
        return [renamed.get(name, name) for name in fitted]
    if isinstance(columns, set | frozenset):
        raise ValueError("columns must be a list or a dict, since a set has no order.")
    given = [columns] if isinstance(columns, str) else list(map(str, columns))
    if len(given) != len(fitted):
        raise ValueError(
            f"columns needs {len(fitted)} names, not {len(given)}. A dict may rename only some."
        )
    return given
