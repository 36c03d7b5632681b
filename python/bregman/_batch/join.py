"""One batch from several."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import compress
from typing import Any

import numpy as np

from .._data.codec import same_value
from .._data.keys import KeyIndex, canonical
from .._engine.checks import Array
from .._engine.model import Model
from .._engine.records import Records
from .._engine.task import Context
from .batch import Batch
from .parts import Part, PooledPart


def join_batches(batches: Iterable[Batch], *, fallback: Model | None = None) -> Batch:
    """One batch from several of the same estimator, such as one for each partition of a table.

    Parameters
    ----------
    batches : iterable of Batch
        No key may be in two of them, unless Ctrl-C stopped one before it reached that key.
    fallback : fitted estimator, optional
        It predicts for failed and unknown keys. The batches' own fallbacks each saw only a part of
        the data, so they are dropped.

    Examples
    --------
    >>> from bregman import IsotonicRegression, fit_batch, join_batches
    >>> parts = [fit_batch(IsotonicRegression(), [1, 2], [3, 4], by=[key, key]) for key in "ab"]
    >>> list(join_batches(parts))
    ['a', 'b']
    """
    given = list(batches)
    if not given or not all(isinstance(batch, Batch) for batch in given):
        raise ValueError("join_batches takes a list of one or more results of fit_batch.")
    estimator = given[0].estimator
    if not all(same_value(batch.estimator, estimator) for batch in given[1:]):
        raise ValueError("Only batches of one estimator, with equal parameters, can be joined.")
    names = next((batch._index.names for batch in given if batch._index.names), None)
    if len({batch._index.width for batch in given}) > 1:
        raise ValueError("The batches' keys have different numbers of columns.")
    key_lists = [_keys_in_order(batch._index, names) for batch in given]
    keys = [key for listed in key_lists for key in listed]
    sources = np.repeat(np.arange(len(given)), list(map(len, key_lists))).tolist()
    parts = [part for batch in given for part in batch._parts]
    _check_labels_agree([part.context for part in parts])
    unreached = np.concatenate([part.records.unreached() for part in parts])
    dropped = _superseded(keys, sources, unreached)
    joined = Batch(
        estimator,
        KeyIndex(list(compress(keys, ~dropped)), names),
        np.concatenate([batch._row_counts for batch in given])[~dropped],
        _merged(parts, dropped),
        fallback,
    )
    joined._check_fallback()
    return joined


def _keys_in_order(index: KeyIndex, names: tuple[str, ...] | None) -> list[Any]:
    if index.width == 1 or names is None or index.names is None:
        return index.keys
    if set(index.names) != set(names):
        raise ValueError(f"One batch has keys in the columns {names}, another in {index.names}.")
    order = list(map(index.names.index, names))
    return [tuple(key[j] for j in order) for key in index.keys]


def _merged(parts: list[Part], dropped: Array) -> list[Part]:
    """Neighbours with equal contexts and fields become one part, which predicts in one pass."""
    masks = np.split(dropped, np.cumsum([part.records.count for part in parts])[:-1])
    runs: list[tuple[Context, list[Records]]] = []
    for before, part, mask in zip([None, *parts], parts, masks, strict=False):
        if before is None or not _can_merge(before, part):
            runs.append((part.context, []))
        runs[-1][1].append(part.records.without(mask))
    return [Part.of(context, Records.join(records)) for context, records in runs]


def _can_merge(part: Part, other: Part) -> bool:
    same_fields = part.records.fields.keys() == other.records.fields.keys()
    is_pooled = isinstance(part, PooledPart) or isinstance(other, PooledPart)
    return same_fields and not is_pooled and same_value(part.context, other.context)


def _check_labels_agree(contexts: list[Context]) -> None:
    events = {context.get("pos_label") for context in contexts}
    if len(events) > 1:
        raise ValueError(f"The batches calibrate different labels, {events}. Set pos_label.")
    if len({isinstance(c["classes"][0], str) for c in contexts if "classes" in c}) > 1:
        raise ValueError("Some batches have classes that are text, and others do not.")


def _superseded(keys: list[Any], sources: list[int], unreached: Array) -> Array:
    """Which entries give way to the same key in another batch."""
    kept: dict[Hashable, list[int]] = defaultdict(list)
    dropped = np.zeros(len(keys), dtype=bool)
    for position in np.argsort(unreached, kind="stable").tolist():
        key = keys[position]
        alike = kept[canonical(key)]
        if not any(sources[at] != sources[position] and _is_same(keys[at], key) for at in alike):
            alike.append(position)
        elif unreached[position]:
            dropped[position] = True
        else:
            raise ValueError(f"The key {key!r} is in two batches. Partition the rows by key first.")
    return dropped


def _is_same(key: Any, other: Any) -> bool:
    """For keys of one meaning. A reader may have turned "1" into 1, but never into "01"."""
    if isinstance(key, tuple):
        return all(map(_is_same, key, other, strict=False))
    return type(key) is not type(other) or bool(key == other)
