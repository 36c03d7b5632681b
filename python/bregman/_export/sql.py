"""A fitted model as one SQL expression."""

from typing import Any

from .._data.sql.dialects import dialect_named
from .._data.sql.query import Query
from .._engine.model import Model
from .._family.score_model import ScoreModel
from .._family.sql import prediction_sql


def to_sql(
    model: Any,
    label: Any = None,
    *,
    columns: list[str] | None = None,
    table: str | None = None,
    dialect: str | None = None,
) -> str:
    """One SQL expression that scores a row, with the encoding and the link included.

    For a classifier it is a class's probability, for a scorecard its points, and otherwise
    `predict`. It gives Python's answer or, for a cell that Python would refuse or that the engine
    cannot read by Python's rules, NULL or an error.

    Parameters
    ----------
    model : fitted estimator or Scorecard
        For a batch, pass one model at a time, as ``batch[key]``.
    label : optional
        One of `classes_`. The default is the second of two; with more, it is required.
    columns : list of str, optional
        The name of each input column. The default is the names seen in fitting, or x0, x1, ...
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
    if not isinstance(model, ScoreModel) and not hasattr(model, "_sql"):
        raise ValueError(f"to_sql takes one fitted bregman estimator, not {type(model).__name__}.")
    if isinstance(model, Model):
        model._require_fitted()
    if label is not None and not hasattr(model, "classes_"):
        raise ValueError(f"{type(model).__name__} has no classes, so it takes no label.")
    query = Query(dialect_named(dialect), _names(_inputs(model), columns), table)
    return query.finish(_expression(model, query, label))


def _names(fitted: list[str], columns: list[str] | None) -> list[str]:
    if columns is None:
        return fitted
    given = [columns] if isinstance(columns, str) else list(map(str, columns))
    if len(given) != len(fitted):
        raise ValueError(f"columns needs {len(fitted)} names, not {len(given)}.")
    return given


def _inputs(model: Any) -> list[str]:
    return list(model._sql_inputs() if hasattr(model, "_sql") else model._context["schema"].names)


def _expression(model: Any, query: Query, label: Any) -> str:
    if hasattr(model, "_sql"):
        return str(model._sql(query, label))
    return prediction_sql(model._fitted_family(), query, model._sql_scores(query), label)
