"""A fitted model as one SQL expression."""

from typing import Any

import numpy as np

from .._calibration.calibrated_classifier import CalibratedClassifier
from .._calibration.calibrator import Calibrator
from .._data.keys import KeyIndex
from .._data.labels import class_position
from .._data.sql.dialects import dialect_named
from .._data.sql.query import LARGEST_EXPONENT, Query
from .._data.sql.text import asinh, case, clamp, curve, number, total
from .._engine.model import Model
from .._family.score_model import ScoreModel
from .._family.sql import log_weights_sql, prediction_sql
from .._isotonic.estimator import IsotonicRegression


def to_sql(
    model: Any,
    label: Any = None,
    *,
    columns: list[str] | None = None,
    table: str | None = None,
    dialect: str | None = None,
) -> str:
    """One SQL expression that scores a row, with the encoding and the link included.

    For a classifier it is the probability of `label`, which by default is ``classes_[1]`` of two
    classes. For any other model it is `predict`. It needs only CASE, scalar subqueries, EXP, LN,
    SQRT and ABS, and is tested on SQLite and DuckDB. Where Python would refuse a missing value,
    it gives NULL. Select a key beside it, since an engine may return the rows in any order.

    Parameters
    ----------
    model : fitted estimator
    label : optional
        One of `classes_`. It is required with more than two classes.
    columns : list of str, optional
        The name of each input column. The default is the names seen in fitting, or x0, x1, ...
        A calibrator with segments takes the score's column, and then those of the keys.
    table : str, optional
        Qualifies every column. Without it, SQLite reads a misspelt column's name as text.
    """
    if not isinstance(model, Model) and not hasattr(model, "_sql"):
        raise ValueError(f"to_sql takes one fitted bregman estimator, not {type(model).__name__}.")
    if isinstance(model, Model):
        model._require_fitted()
    names = _input_names(model)
    if columns is not None:
        given = [columns] if isinstance(columns, str) else list(map(str, columns))
        if len(given) != len(names):
            raise ValueError(f"columns needs {len(names)} names, not {len(given)}.")
        names = given
    if label is not None and not hasattr(model, "classes_"):
        raise ValueError(f"{type(model).__name__} has no classes, so it takes no label.")
    query = Query(dialect_named(dialect), names, table)
    if hasattr(model, "_sql"):
        return query.finish(model._sql(query, label))
    return query.finish(_expression(model, query, label))


def _input_names(model: Any) -> list[str]:
    if hasattr(model, "_sql_inputs"):
        return list(model._sql_inputs())
    if isinstance(model, CalibratedClassifier):
        if not isinstance(model.estimator_, Model) or hasattr(model.estimator_, "calibrators_"):
            raise ValueError(f"{type(model.estimator_).__name__} cannot be written in SQL.")
        return _input_names(model.estimator_)
    if isinstance(model, ScoreModel):
        return list(model._context["schema"].names)
    keys = getattr(model, "segments_", None)
    return [f"x{j}" for j in range(1 + (0 if keys is None else KeyIndex(keys).width))]


def _expression(model: Model, query: Query, label: Any) -> str:
    if isinstance(model, ScoreModel):
        return prediction_sql(model._fitted_family(), query, _scores(query, model), label)
    if isinstance(model, CalibratedClassifier):
        inner = model.estimator_
        log_weights = log_weights_sql(inner._fitted_family(), query, _scores(query, inner))
        log_weights = _calibrated_log_weights(query, model, log_weights)
        return query.softmax(log_weights, class_position(inner.classes_, label))
    x = query.cells[0].as_number()
    if isinstance(model, Calibrator):
        log_odds = query.let(_calibrate(query, model, x.guarded(x.value)))
        if hasattr(model, "segments_"):
            effects = zip(model.segment_offsets_, model.segment_slopes_, strict=True)
            shifted = [f"{number(a)} + {number(b)} * {log_odds}" for a, b in effects]
            log_odds = query.by_key(query.cells[1:], KeyIndex(model.segments_), shifted, log_odds)
        return query.sigmoid(log_odds)
    assert isinstance(model, IsotonicRegression)
    knots = model._record["knots"]
    outside = [(f"{x.value} < {number(knots[0])} OR {x.value} > {number(knots[-1])}", "NULL")]
    inside = curve(x.value, knots, model._record["values"], False)
    return x.guarded(case(outside * (model._out_of_bounds() != "clip"), inside))


def _scores(query: Query, model: Any) -> list[str]:
    if hasattr(model, "_sql_scores"):
        return list(model._sql_scores(query))
    linear = model._coefficients()
    rows = zip(linear.coef, linear.intercept, strict=True)
    return [linear.schema.sql_score(query, coef, b, linear.center) for coef, b in rows]


def _calibrate(query: Query, calibrator: Calibrator, score: str) -> str:
    """Calibrated log-odds. This is the SQL form of the core's ScoreScale."""
    is_probability, first, second = calibrator._record["scale"]
    score = query.let(score)
    inside = query.let(clamp(score, 0, 1))
    odds = f"({inside} + {number(first)}) / (1 - {inside} + {number(second)})"
    margin = f"({score} - {number(first)}) / {number(second)}"
    arguments = [f"LN({odds}) / 2", f"{score} - {inside}"] if is_probability else [margin]
    scaled = query.let(total([asinh(query.let(argument)) for argument in arguments]))
    return curve(scaled, calibrator._record["knots"], calibrator._record["values"], True)


def _calibrated_log_weights(
    query: Query, model: CalibratedClassifier, log_weights: list[str]
) -> list[str]:
    if len(log_weights) == 1:
        return [_calibrate(query, model.calibrators_[0], log_weights[0])]
    # A calibrator magnifies differences near 0 and 1, so these keep the core's exact limits.
    limits = np.exp(-LARGEST_EXPONENT), np.nextafter(1, 0)
    exact = [query.let(query.softmax(log_weights, c)) for c in range(len(log_weights))]
    return [
        query.log_sigmoid(_calibrate(query, calibrator, clamp(p, *limits)))
        for calibrator, p in zip(model.calibrators_, exact, strict=True)
    ]
