"""Saving and loading, as versioned JSON. The format is described in docs/format.md."""

import base64
import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._batch.batch import Batch, Part
from .._calibration.calibrated_classifier import CalibratedClassifier
from .._calibration.calibrator import Calibrator
from .._engine.checks import Array
from .._engine.model import Model
from .._engine.records import Records, expect
from .._family.link import Link
from .._isotonic.estimator import IsotonicRegression
from .._linear.estimators import LinearClassifier
from .._single_index.bregmantron import BregmanTronClassifier, SLIsotronRegressor
from .._single_index.learned_link import LearnedLinkClassifier
from .._subset.cross_validation import BestSubsetClassifierCV
from .._subset.estimators import BestSubsetClassifier
from .codec import decode, encode, encode_parameter

FORMAT_VERSION = 1
_LONGEST_READABLE = 1000  # numbers in a list that is written in decimals
_MAY_BE_INFINITE = ("band", "history", "lower_bound", "trace")  # no prediction reads these
_ESTIMATORS: dict[str, type[Model]] = {
    kind.__name__: kind
    for kind in (
        BestSubsetClassifier,
        BestSubsetClassifierCV,
        BregmanTronClassifier,
        CalibratedClassifier,
        Calibrator,
        IsotonicRegression,
        LearnedLinkClassifier,
        LinearClassifier,
        SLIsotronRegressor,
    )
}


def save(model: Model | Link | Batch, path: str | os.PathLike[str]) -> None:
    """Writes a fitted model, a link or a batch as JSON. The file is replaced whole, or not at all.

    A `CalibratedClassifier` can be saved only around one of this package's classifiers, since
    any other would need code to load.
    """
    content = _canonical(encode(model) if isinstance(model, Link) else _write(model))
    header = f'{{"format":"bregman","version":{FORMAT_VERSION},"sha256":"{_digest(content)}",\n'
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file, so it cannot be replaced.")
    draft = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines([header.encode(), b'"content":', content, b"}\n"])
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads what `save` wrote, running no code from the file.

    A file that is truncated, edited, inconsistent or from a newer release raises ValueError.
    """
    written = Path(path).read_bytes()
    try:
        document = json.loads(written)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, edited or not a saved model: {error}") from error
    if not isinstance(document, dict) or document.get("format") != "bregman":
        raise ValueError(f"{path} is not a model saved by bregman.")
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this release reads only version "
            f"{FORMAT_VERSION}. It needs a newer release of bregman."
        )
    try:
        expect(version == FORMAT_VERSION, f"{version!r} is not a format version")
        content = document["content"]
        expect(_digest(_canonical(content)) == document["sha256"], "it was edited after saving")
        return decode(content) if content["type"] == "Link" else _read(content)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        fault = error if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(f"{path} is damaged or inconsistent: {fault}") from error


def _canonical(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":"), sort_keys=True, allow_nan=False).encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write_estimator(estimator: Any) -> dict[str, Any]:
    if _ESTIMATORS.get(type(estimator).__name__) is not type(estimator):
        raise ValueError(
            f"{type(estimator).__name__} cannot be saved without code: only bregman's own models, "
            "links and batches can. If it is calibrated, save each of calibrators_ on its own."
        )
    given = estimator.get_params(deep=False)
    parameters = {name: _write_parameter(value) for name, value in given.items()}
    return {"type": type(estimator).__name__, "parameters": parameters}


def _read_estimator(data: dict[str, Any]) -> Model:
    parameters = {name: _read_parameter(value) for name, value in data["parameters"].items()}
    return _ESTIMATORS[data["type"]](**parameters)


def _write_parameter(value: Any) -> Any:
    if isinstance(value, FrozenEstimator):
        return {"type": "FrozenEstimator", "model": _write(value.estimator)}
    is_own = type(value) in _ESTIMATORS.values()
    return _write_estimator(value) if is_own else encode_parameter(value)


def _read_parameter(data: Any) -> Any:
    kind = data["type"] if isinstance(data, dict) else None
    if kind == "FrozenEstimator":
        return FrozenEstimator(_read(data["model"]))
    return _read_estimator(data) if kind in _ESTIMATORS else decode(data)


def _write_context(context: dict[str, Any]) -> dict[str, Any]:
    if "calibrators" not in context:
        return {name: encode(value) for name, value in context.items()}
    return {
        "estimator": _write(context["estimator"]),
        "calibrators": list(map(_write, context["calibrators"])),
    }


def _read_context(data: dict[str, Any]) -> dict[str, Any]:
    if "calibrators" not in data:
        return {name: decode(value) for name, value in data.items()}
    return {
        "estimator": _read(data["estimator"]),
        "calibrators": list(map(_read, data["calibrators"])),
    }


def _checked(name: str, values: Array) -> Array:
    expect(name in _MAY_BE_INFINITE or np.isfinite(values), f"'{name}' is not finite")
    return values


def _write(model: Any) -> dict[str, Any]:
    if isinstance(model, Batch):
        return {
            "type": "Batch",
            "estimator": _write_estimator(model.estimator),
            "keys": encode(model._keys),
            "rows": model._row_counts.tolist(),
            "parts": list(map(_write_part, model._parts)),
            "fallback": None if model.fallback is None else _write(model.fallback),
        }
    data = _write_estimator(model)
    model._require_fitted()
    as_loaded = model._blank_copy()._adopt(model._context, model._record)
    for name in ("coef_", "intercept_", "link_", "classes_"):
        now, fitted = (np.ravel(getattr(each, name, 0)) for each in (model, as_loaded))
        if not np.array_equal(now, fitted):
            raise ValueError(f"{name} was replaced after fitting, and that change would be lost.")
    record = {name: _write_numbers(values) for name, values in model._record.items()}
    return data | {"context": _write_context(model._context), "record": record}


def _read(data: dict[str, Any]) -> Any:
    if data["type"] == "Batch":
        batch = Batch(
            _read_estimator(data["estimator"]),
            list(decode(data["keys"])),
            np.fromiter(data["rows"], np.int64),
            list(map(_read_part, data["parts"])),
            None if data["fallback"] is None else _read(data["fallback"]),
        )
        batch._check()
        return batch
    model, context = _read_estimator(data), _read_context(data["context"])
    record = {name: _checked(name, _read_numbers(items)) for name, items in data["record"].items()}
    model._check_records(context, Records.of(record))
    return model._adopt(context, record)


def _write_numbers(values: Array) -> Any:
    return encode(values.tolist()) if len(values) <= _LONGEST_READABLE else _packed(values)


def _read_numbers(data: Any) -> Array:
    return _unpacked(data) if isinstance(data, str) else np.fromiter(decode(data), np.float64)


def _packed(values: Array) -> str:
    """For long lists and batches, since decimals are slow to write and to read."""
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def _unpacked(text: str) -> Array:
    return np.frombuffer(base64.b64decode(text, validate=True), "<f8").astype(np.float64)


def _write_part(part: Part) -> dict[str, Any]:
    return {
        "context": _write_context(part.context),
        "errors": [part.records.errors.get(index) for index in range(part.records.count)],
        "fields": {
            name: {"values": _packed(values), "sizes": np.diff(offsets).tolist()}
            for name, (values, offsets) in part.records.fields.items()
        },
    }


def _read_part(data: dict[str, Any]) -> Part:
    errors = {index: str(error) for index, error in enumerate(data["errors"]) if error is not None}
    records = Records(len(data["errors"]), {}, errors)
    for name, field in data["fields"].items():
        values = _checked(name, _unpacked(field["values"]))
        sizes = np.fromiter(field["sizes"], np.int64)
        fits = len(sizes) == records.count and sum(field["sizes"]) == len(values)
        expect(fits and np.all(sizes >= 0), f"'{name}' has the wrong length")
        records.fields[name] = values, np.r_[0, np.cumsum(sizes)]
    return Part(_read_context(data["context"]), records)
