"""A fitted model as one SQL expression."""

from typing import Any

import numpy as np

from .._calibration.calibrated_classifier import CalibratedClassifier
from .._calibration.calibrator import Calibrator
from .._data.variable import Variable
from .._engine.checks import Array
from .._engine.model import Model
from .._family.link import PROBABILITY_FLOOR, Link
from .._isotonic.estimator import IsotonicRegression
from .._single_index.index_classifier import IndexClassifier
from .._single_index.index_model import IndexModel
from .sql_text import Steps, case, clamp, curve, identifier, is_finite, literal, number, total

_LARGEST_LOG_ODDS = 690  # EXP overflows not far beyond this


def to_sql(
    model: Model, label: Any = None, *, columns: list[str] | None = None, table: str | None = None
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
    if not isinstance(model, Model):
        raise ValueError(f"to_sql takes one fitted bregman estimator, not {type(model).__name__}.")
    model._require_fitted()
    inner = model.estimator_ if isinstance(model, CalibratedClassifier) else model
    if not isinstance(inner, Model) or isinstance(inner, CalibratedClassifier):
        raise ValueError(f"{type(inner).__name__} cannot be written in SQL.")
    columns = [columns] if isinstance(columns, str) else columns
    names = _input_names(inner) if columns is None else list(map(str, columns))
    if len(names) != len(_input_names(inner)):
        raise ValueError(f"columns needs {len(_input_names(inner))} names, not {len(names)}.")
    qualifier = f"{identifier(table)}." if table else ""
    inputs = [qualifier + identifier(name) for name in names]
    steps = Steps([*names, table or ""])

    if isinstance(inner, IndexClassifier):
        chosen, scores = _class_position(inner.classes_, label), _scores(inner, inputs)
        if model is inner and len(scores) == 1 and inner.link_.is_sigmoid:
            return f"({_softmax(scores, chosen)})"  # short enough to need no subquery
        log_weights = _log_weights(steps, inner, steps.let(scores))
        if isinstance(model, CalibratedClassifier):
            log_weights = _calibrated_log_weights(steps, model, log_weights)
        return steps.result(_softmax(steps.let(log_weights), chosen))
    if label is not None:
        raise ValueError(f"{type(model).__name__} has no classes, so it takes no label.")
    if isinstance(model, IndexModel):
        (score,) = steps.let(_scores(model, inputs))
        return steps.result(curve(score, model.link_.knots, model.link_.values, False))
    if isinstance(model, Calibrator):
        (log_odds,) = _calibrate(steps, [model], [_finite_or_null(_as_double(inputs[0]))])
        if hasattr(model, "segments_"):
            log_odds = _by_segment(model, steps.let([log_odds])[0], inputs[1:])
        return steps.result(_softmax(steps.let([log_odds]), 1))
    assert isinstance(model, IsotonicRegression)
    x, knots = _as_double(inputs[0]), model._record["knots"]
    outside = [(f"{x} < {number(knots[0])} OR {x} > {number(knots[-1])}", "NULL")]
    branches = [(f"NOT {is_finite(x)}", "NULL"), *outside * (model._out_of_bounds() != "clip")]
    return f"({case(branches, curve(x, knots, model._record['values'], False))})"


def _input_names(model: Model) -> list[str]:
    if isinstance(model, IndexModel):
        return [variable.name for variable in model._context["schema"].columns]
    keys = getattr(model, "segments_", None)
    return [f"x{j}" for j in range(1 + (0 if keys is None else len(_key_parts(keys[0]))))]


def _key_parts(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _class_position(classes: Array, label: Any) -> int:
    labels = classes.tolist()
    if label is None and len(labels) == 2:
        return 1
    if label not in labels:
        raise ValueError(f"label must be one of the classes {labels}, not {label!r}.")
    return int(labels.index(label))


def _as_double(column: str) -> str:
    return f"CAST({column} AS DOUBLE PRECISION)"


def _finite_or_null(value: str) -> str:
    return case([(is_finite(value), value)], "NULL")


def _term(variable: Variable, column: str, coef: Array, center: float | None) -> str:
    """One variable's share of a score. With no `center`, NULL stays NULL, as NaN is an error."""
    if_missing = coef[-1] if variable.has_missing else 0.0
    if variable.kind == "category":
        effects = [
            (literal(level), number(c))
            for level, c in zip(variable.levels, coef, strict=False)
            if c
        ]
        is_text = all(isinstance(level, str) for level in variable.levels)
        subject = f"CAST({column} AS TEXT)" if is_text else column
        missing = f"COALESCE({subject}, '') = ''" if is_text else f"{column} IS NULL"
        return case(
            [(missing, number(if_missing))] * bool(if_missing), case(effects, number(0), subject)
        )
    value = _as_double(f"CAST({column} AS INTEGER)" if variable.kind == "boolean" else column)
    stand_in = "NULL" if center is None else number(coef[0] * center + if_missing)
    return case([(is_finite(value), f"{number(coef[0])} * {value}")], stand_in)


def _scores(model: IndexModel, inputs: list[str]) -> list[str]:
    schema, center = model._context["schema"], model._record["center"]
    scores = []
    for coef, intercept in zip(
        model.coef_.reshape(-1, schema.width), np.ravel(model.intercept_), strict=True
    ):
        terms = [number(intercept)]
        for j in np.flatnonzero(model._variables_in_use(schema, coef)):
            start, end = schema.starts[j : j + 2]
            stand_in = center[start] if schema.variables else None
            terms.append(_term(schema.columns[j], inputs[j], coef[start:end], stand_in))
        scores.append(total(terms))
    return scores


def _log_odds(steps: Steps, links: list[Link], scores: list[str]) -> list[str]:
    """`scores` are names from the last step."""
    if links[0].is_sigmoid:
        return scores
    extrapolate = links[0].scale == "log_odds"
    values = [
        curve(z, link.knots, link.values, extrapolate)
        for z, link in zip(scores, links, strict=True)
    ]
    if extrapolate:
        return values
    kept = [clamp(p, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR) for p in steps.let(values)]
    return [f"LN({p} / (1 - {p}))" for p in kept]


def _exp(x: str) -> str:
    return f"EXP({clamp(x, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)})"


def _log_sigmoid(x: str) -> str:
    return f"(({x} - ABS({x})) / 2 - LN(1 + {_exp(f'-ABS({x})')}))"


def _log_weights(steps: Steps, model: IndexClassifier, scores: list[str]) -> list[str]:
    """The SQL form of the couplings in _index_classifier."""
    width, coupling = len(scores), model._coupling(model._context)
    links = model.link_ if isinstance(model.link_, list) else [model.link_] * width
    if width == 1 or coupling == "softmax":
        return _log_odds(steps, links, scores)
    if coupling == "one_vs_rest":
        return list(map(_log_sigmoid, steps.let(_log_odds(steps, links, scores))))
    differences = steps.let([f"{a} - {b}" for a in scores for b in scores])
    logs = steps.let(
        list(map(_log_sigmoid, steps.let(_log_odds(steps, links * width, differences))))
    )

    def log_weight(c: int) -> str:
        ratios = [f"({logs[s * width + c]} - {logs[c * width + s]})" for s in range(width)]
        return f"-LN({total(list(map(_exp, ratios)))})"

    return list(map(log_weight, range(width)))


def _softmax(log_weights: list[str], chosen: int) -> str:
    names = [number(0), *log_weights] if len(log_weights) == 1 else log_weights
    terms = [_exp(f"({name} - {names[chosen]})") for name in names]
    terms[chosen] = number(1)
    return f"1 / {total(terms)}"


def _asinh(x: str) -> str:
    return f"CASE WHEN {x} < 0 THEN -1 ELSE 1 END * LN(ABS({x}) + SQRT({x} * {x} + 1))"


def _calibrate(steps: Steps, calibrators: list[Calibrator], scores: list[str]) -> list[str]:
    """Calibrated log-odds. This is the SQL form of the core's ScoreScale."""
    arguments: list[str] = []
    for calibrator, score in zip(calibrators, steps.let(scores), strict=True):
        is_probability, first, second = calibrator._record["scale"]
        inside = f"({clamp(score, 0, 1)})"
        odds = f"({inside} + {number(first)}) / (1 - {inside} + {number(second)})"
        margin = f"({score} - {number(first)}) / {number(second)}", number(0)
        arguments += (f"LN({odds}) / 2", f"{score} - {inside}") if is_probability else margin
    terms = list(map(_asinh, steps.let(arguments)))
    scaled = steps.let([f"{a} + {b}" for a, b in zip(terms[::2], terms[1::2], strict=True)])
    return [
        curve(x, c._record["knots"], c._record["values"], True)
        for x, c in zip(scaled, calibrators, strict=True)
    ]


def _calibrated_log_weights(
    steps: Steps, model: CalibratedClassifier, log_weights: list[str]
) -> list[str]:
    if len(log_weights) == 1:
        return _calibrate(steps, model.calibrators_, log_weights)
    names = steps.let(log_weights)
    # A calibrator magnifies differences near 0 and 1, so these keep the core's exact limits.
    exact = steps.let([_softmax(names, c) for c in range(len(names))])
    chances = [clamp(p, np.exp(-_LARGEST_LOG_ODDS), np.nextafter(1, 0)) for p in exact]
    return list(map(_log_sigmoid, steps.let(_calibrate(steps, model.calibrators_, chances))))


def _by_segment(model: Calibrator, pooled: str, keys: list[str]) -> str:
    def matches(column: str, part: Any) -> str:
        return f"{column} IS NULL" if part is None else f"{column} = {literal(part)}"

    branches = [
        (
            " AND ".join(map(matches, keys, _key_parts(key))),
            f"{number(offset)} + {number(slope)} * {pooled}",
        )
        for key, offset, slope in zip(
            model.segments_, model.segment_offsets_, model.segment_slopes_, strict=True
        )
    ]
    return case(branches, pooled)
