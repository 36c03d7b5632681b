"""Saving and loading, as versioned JSON. The format is described in docs/format.md."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import bregman

from .._batch.batch import Batch
from .._engine.records import expect
from .._engine.saved import STRUCTS
from .batches import read_batch, write_batch
from .files import replace_file
from .migration import from_format_1
from .models import read_value, write_model, write_value

FORMAT_VERSION = 2


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a model as JSON. The file is replaced whole or not at all, and keeps its owner.

    Parameters
    ----------
    model : fitted estimator, Scorecard, Link or Batch
        A `CalibratedClassifier` can be saved only around one of this package's classifiers, since
        any other would need code to load.
    path : str or path
        The file to write.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bregman.save(bregman.Link.sigmoid(), f"{folder}/link.json")
    ...     bregman.load(f"{folder}/link.json")
    Link.sigmoid()
    """
    if isinstance(model, str | os.PathLike) and not isinstance(path, str | os.PathLike):
        raise ValueError("save takes the model first, and then the path.")
    content = _canonical(_with_whole_numbers(_write(model)))
    header = f'{{"format":"bregman","version":{FORMAT_VERSION},"sha256":"{_digest(content)}",\n'
    replace_file(path, [header.encode(), b'"content":', content, b"}\n"])


def load(path: str | os.PathLike[str]) -> Any:
    """Reads what `save` wrote in this release or an earlier one, running no code from the file.

    Parameters
    ----------
    path : str or path
        A file that is truncated, edited, inconsistent or from a newer release raises ValueError.

    Examples
    --------
    >>> import tempfile
    >>> curve = bregman.IsotonicRegression().fit([0, 10], [0, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bregman.save(curve, f"{folder}/curve.json")
    ...     bregman.load(f"{folder}/curve.json").predict([5])
    array([0.5])
    """
    written = Path(path).read_bytes()
    try:
        document = json.loads(written)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, edited or not a saved model: {error}") from error
    if not isinstance(document, dict) or document.get("format") != "bregman":
        raise ValueError(f"{path} is not a model saved by bregman.")
    version = document.get("version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this release reads only up to version "
            f"{FORMAT_VERSION}. It needs a newer release of bregman."
        )
    try:
        expect(version in (1, FORMAT_VERSION), f"{version!r} is not a format version")
        content = document["content"] if version == 1 else _with_whole_numbers(document["content"])
        expect(_digest(_canonical(content)) == document["sha256"], "it was edited after saving")
        return _read(from_format_1(content) if version == 1 else content)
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


def _with_whole_numbers(data: Any) -> Any:
    """With 1.0 as 1, so that the digest does not depend on how a store writes numbers."""
    if isinstance(data, dict):
        return {name: _with_whole_numbers(item) for name, item in data.items()}
    if isinstance(data, list) and set(map(type, data)) & {dict, list, float}:
        return list(map(_with_whole_numbers, data))
    return int(data) if isinstance(data, float) and data.is_integer() else data


def _write(model: Any) -> Any:
    if isinstance(model, Batch):
        return write_batch(model)
    return write_value(model) if type(model) in STRUCTS.values() else write_model(model)


def _read(content: dict[str, Any]) -> Any:
    if content["type"] == "Batch":
        return read_batch(content)
    model = read_value(content)
    public = type(model).__name__ in bregman.__all__
    expect(public, f"a {content['type']} is not a model")
    return model
