"""Batches to and from JSON."""

from typing import Any

import numpy as np

from .._batch.batch import Batch
from .._batch.parts import Part
from .._data.codec import decode, encode
from .._data.keys import KeyIndex
from .._engine.records import Records, expect
from .models import (
    read_context,
    read_estimator,
    read_model,
    write_context,
    write_estimator,
    write_model,
)
from .numbers import packed, read_numbers


def write_batch(batch: Batch) -> dict[str, Any]:
    return {
        "type": "Batch",
        "estimator": write_estimator(batch.estimator),
        "keys": encode(batch._keys),
        "key_names": encode(batch._index.names),
        "rows": batch._row_counts.tolist(),
        "parts": list(map(_write_part, batch._parts)),
        "fallback": None if batch.fallback is None else write_model(batch.fallback),
    }


def read_batch(data: dict[str, Any]) -> Batch:
    batch = Batch(
        read_estimator(data["estimator"]),
        KeyIndex(list(decode(data["keys"])), decode(data.get("key_names"))),
        np.fromiter(data["rows"], np.int64),
        list(map(_read_part, data["parts"])),
        None if data["fallback"] is None else read_model(data["fallback"]),
    )
    batch._check()
    return batch


def _write_part(part: Part) -> dict[str, Any]:
    return {
        "context": write_context(part.context),
        "errors": [part.records.errors.get(index) for index in range(part.records.count)],
        "fields": {
            name: {"values": packed(values), "sizes": np.diff(offsets).tolist()}
            for name, (values, offsets) in part.records.fields.items()
        },
    }


def _read_part(data: dict[str, Any]) -> Part:
    errors = {index: str(error) for index, error in enumerate(data["errors"]) if error is not None}
    records = Records(len(data["errors"]), {}, errors)
    for name, field in data["fields"].items():
        values = read_numbers(name, field["values"])
        sizes = np.fromiter(field["sizes"], np.int64)
        fits = len(sizes) == records.count and sum(field["sizes"]) == len(values)
        expect(fits and np.all(sizes >= 0), f"'{name}' has the wrong length")
        records.fields[name] = values, np.r_[0, np.cumsum(sizes)]
    return Part.of(read_context(data["context"]), records)
