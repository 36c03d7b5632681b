"""Estimators and fitted models to and from JSON."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._data.codec import decode, encode, encode_parameter
from .._engine.model import Model
from .._engine.records import Records
from .._engine.task import Context
from .numbers import read_numbers, write_numbers


@cache
def estimators() -> dict[str, type[Model]]:
    """The package's public estimators. Importing them also registers every savable class."""
    package = import_module("bregman")
    public = {name: getattr(package, name) for name in package.__all__}
    return {
        name: kind
        for name, kind in public.items()
        if isinstance(kind, type) and issubclass(kind, Model)
    }


def _is_own(estimator: Any) -> bool:
    return estimators().get(type(estimator).__name__) is type(estimator)


def write_estimator(estimator: Any) -> dict[str, Any]:
    if not _is_own(estimator):
        raise ValueError(
            f"{type(estimator).__name__} cannot be saved without code: only bregman's own models, "
            "scorecards, links and batches can. If it is inside a CalibratedClassifier, save each "
            "of calibrators_ on its own."
        )
    given = estimator.get_params(deep=False)
    parameters = {name: _write_parameter(value) for name, value in given.items()}
    return {"type": type(estimator).__name__, "parameters": parameters}


def read_estimator(data: dict[str, Any]) -> Model:
    parameters = {name: _read_parameter(value) for name, value in data["parameters"].items()}
    return estimators()[data["type"]](**parameters)


def _write_parameter(value: Any) -> Any:
    if isinstance(value, FrozenEstimator):
        return {"type": "FrozenEstimator", "model": write_model(value.estimator)}
    return write_estimator(value) if _is_own(value) else encode_parameter(value)


def _read_parameter(data: Any) -> Any:
    kind = data["type"] if isinstance(data, dict) else None
    if kind == "FrozenEstimator":
        return FrozenEstimator(read_model(data["model"]))
    return read_estimator(data) if kind in estimators() else decode(data)


def write_value(value: Any) -> Any:
    """Any value of the codec's, in which fitted models may stand."""
    return encode(value, lambda part: write_model(part) if hasattr(part, "fit") else encode(part))


def read_value(data: Any) -> Any:
    estimators()
    return decode(data, read_model)


def write_context(context: Context) -> dict[str, Any]:
    return {name: write_value(value) for name, value in context.items()}


def read_context(data: dict[str, Any]) -> Context:
    return {name: read_value(value) for name, value in data.items()}


def write_model(model: Any) -> dict[str, Any]:
    data = write_estimator(model)
    model._require_fitted()
    as_loaded = model._blank_copy()._adopt(model._context, model._record)
    for name in ("coef_", "intercept_", "link_", "classes_"):
        now, fitted = (np.ravel(getattr(each, name, 0)) for each in (model, as_loaded))
        if not np.array_equal(now, fitted):
            raise ValueError(f"{name} was replaced after fitting, and that change would be lost.")
    record = {name: write_numbers(values) for name, values in model._record.items()}
    return data | {"context": write_context(model._context), "record": record}


def read_model(data: dict[str, Any]) -> Model:
    model, context = read_estimator(data), read_context(data["context"])
    record = {name: read_numbers(name, items) for name, items in data["record"].items()}
    model._check_records(context, Records.of(record))
    return model._adopt(context, record)
