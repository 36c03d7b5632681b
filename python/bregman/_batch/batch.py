"""Many fitted models, held compactly and predicting together."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data.frames import count_rows, take_rows
from .._data.keys import KeyIndex, grouped_order, split_keys
from .._data.labels import aligned
from .._data.schema import warn_caller
from .._engine.checks import Array
from .._engine.model import Model
from .._engine.records import expect
from .._engine.rows import check_same_order
from .parts import Part, PooledPart


class Batch(Mapping[Hashable, Model]):
    """The result of `fit_batch`: a read-only mapping from each fitted key to its model.

    Attributes
    ----------
    estimator : estimator
        The unfitted estimator that every model copies.
    fallback : estimator or None
        The model that predicts for a failed or unknown key. Under partial pooling it is the shared
        model.

    Examples
    --------
    >>> batch = bregman.fit_batch(bregman.IsotonicRegression(), [1, 1], [3, 4], by=["a", "b"])
    >>> batch["b"].predict([1])
    array([4.])
    """

    # A Mapping would compare by building every model.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(
        self,
        estimator: Model,
        index: KeyIndex,
        row_counts: Array,
        parts: list[Part],
        fallback: Model | None = None,
    ) -> None:
        self.estimator, self.fallback = estimator, fallback
        self._index, self._row_counts, self._parts = index, row_counts, parts
        self._starts = np.cumsum([0, *(part.records.count for part in parts)])
        self._fitted = np.concatenate([part.records.fitted() for part in parts])

    @property
    def _keys(self) -> list[Any]:
        return self._index.keys

    @property
    def classes_(self) -> Array:
        """Every class of any segment, in the order of the columns of `predict_proba`."""
        if not is_classifier(self.estimator):
            raise AttributeError(f"A batch of {type(self.estimator).__name__} has no classes.")
        classes = [part.context["classes"] for part in self._parts]
        if self.fallback is not None:
            classes.append(self.fallback.classes_)
        return np.unique(np.concatenate(classes))

    @property
    def report(self) -> dict[str, Array]:
        """A table of every segment's "key", "rows", "status", "gap" and "error", as columns."""
        status = np.full(len(self._keys), "interrupted", dtype=object)
        gap, error = np.full(len(status), np.nan), np.full(len(status), None, dtype=object)
        for start, part in zip(self._starts, self._parts, strict=False):
            if (done := np.flatnonzero(part.records.fitted())).size:
                statuses, gaps = part.statuses(self.estimator)
                status[start + done], gap[start + done] = statuses[done], gaps[done]
            for index, message in part.records.errors.items():
                status[start + index], error[start + index] = "failed", message
        keys = np.fromiter(self._keys, dtype=object, count=len(status))
        return {
            "key": keys,
            "rows": self._row_counts.copy(),
            "status": status,
            "gap": gap,
            "error": error,
        }

    @property
    def spread(self) -> dict[str, Array]:
        """How much the segments of a partially pooled batch differ, as columns.

        For each "term", "spread" is the standard deviation of its true coefficient over segments.
        The intercept's is that of the score at a typical row.
        """
        part, *others = self._parts
        if others or not isinstance(part, PooledPart):
            raise AttributeError("Only the result of one fit with pooling='partial' has a spread.")
        terms = np.array(["(intercept)", *part.basis.names], dtype=object)
        return {"term": terms, "spread": part.context["spread"].copy()}

    def predict(self, X: Any, *, by: Any) -> Array:
        """Each row's prediction by the model of its key. `by` is as in `fit_batch`."""
        if is_classifier(self.estimator):
            labels: Array = self.classes_[self.predict_proba(X, by=by).argmax(axis=1)]
            return labels
        return self._apply(X, by, None)

    def predict_proba(self, X: Any, *, by: Any) -> Array:
        """A column for each of `classes_`. A class that a segment never saw has probability 0."""
        return self._apply(X, by, self.classes_)

    def _apply(self, X: Any, by: Any, classes: Array | None) -> Array:
        check_same_order(X=X, by=by)
        X, by = split_keys(X, by)
        rows = count_rows(X)
        if not rows:
            raise ValueError("X has no rows.")
        codes, keys, position = self._index.find("by", by, rows)
        lost = (position < 0) | ~self._fitted[position]
        if lost.any() and self.fallback is None:
            raise self._no_model(keys[int(lost.argmax())], int(lost.sum()) - 1)
        if (position < 0).all():
            warn_caller(
                f"No key matches a fitted one, so the fallback predicts for every row. The first "
                f"is {keys[0]!r}, and the first fitted one is {self._keys[0]!r}."
            )
        part_of = np.where(lost, -1, np.searchsorted(self._starts, position, side="right") - 1)
        owner = position - self._starts[part_of]

        def predict_part(index: int, data: Any, key_codes: Array) -> Array:
            if index < 0:
                assert self.fallback is not None
                if classes is None:
                    return np.asarray(self.fallback.predict(data))
                return aligned(self.fallback.predict_proba(data), self.fallback.classes_, classes)
            part = self._parts[index]
            values = part.predict(self.estimator, data, owner[key_codes])
            return values if classes is None else aligned(values, part.context["classes"], classes)

        used = np.unique(part_of).tolist()
        if len(used) == 1:
            return predict_part(used[0], X, codes)
        sizes = np.bincount(part_of[codes] + 1)
        order = grouped_order(part_of[codes] + 1, len(sizes))
        pieces = [
            predict_part(index, take_rows(X, chosen), codes[chosen])
            for index, chosen in enumerate(np.split(order, np.cumsum(sizes)[:-1]), -1)
            if len(chosen)
        ]
        grouped = np.concatenate(pieces)
        result = np.empty_like(grouped)
        result[order] = grouped
        return result

    def _locate(self, position: int) -> tuple[Part, int]:
        index = int(np.searchsorted(self._starts, position, side="right")) - 1
        return self._parts[index], position - int(self._starts[index])

    def _no_model(self, key: Any, others: int = 0) -> NoModelError:
        reason = "it was not among the fitted keys."
        if (position := self._index.position(key)) >= 0:
            part, index = self._locate(position)
            reason = part.records.errors.get(index, "the fit was interrupted before it.")
        more = f" {others} more keys have no model." if others else ""
        return NoModelError(
            f"There is no model for the key {key!r}: {reason}{more} To predict for such keys, fit "
            "with fallback='pooled'."
        )

    def __getitem__(self, key: Hashable) -> Model:
        if key not in self:
            raise self._no_model(key)
        part, index = self._locate(self._index.position(key))
        return part.member(self.estimator, index)

    def __contains__(self, key: object) -> bool:
        position = self._index.position(key)
        return position >= 0 and bool(self._fitted[position])

    def __iter__(self) -> Iterator[Hashable]:
        return (self._keys[position] for position in np.flatnonzero(self._fitted))

    def __len__(self) -> int:
        return int(self._fitted.sum())

    def __repr__(self) -> str:
        return f"Batch({self.estimator!r}, {len(self)} of {len(self._keys)} models fitted)"

    def __reduce__(self) -> tuple[Any, ...]:
        index = KeyIndex(self._keys, self._index.names)  # without its caches
        return Batch, (self.estimator, index, self._row_counts, self._parts, self.fallback)

    def _check(self) -> None:
        """For a batch read from a file."""
        widths = {len(key) if isinstance(key, tuple) else 1 for key in self._keys}
        names = self._index.names
        expect(
            names is None or len(names) == 1 or {len(set(names))} == widths,
            "the keys do not match their names",
        )
        distinct = len(set(self._keys))
        counts = {len(self._keys), distinct, len(self._row_counts), len(self._fitted)}
        expect(len(counts) == 1, "the keys do not match the models")
        expect(self.estimator._fits_in_batches, "the estimator cannot be in a batch")
        expect(self._row_counts > 0, "a key has no rows")
        for part in self._parts:
            part.check(self.estimator)
        self._check_fallback()

    def _check_fallback(self) -> None:
        fallback = self.fallback
        if fallback is not None and not (
            isinstance(fallback, Model)
            and fallback.__sklearn_is_fitted__()
            and is_classifier(fallback) == is_classifier(self.estimator)
        ):
            raise ValueError(
                f"fallback must be a fitted model that predicts what {self.estimator!r} does."
            )


class NoModelError(KeyError, ValueError):
    """A key that is unknown, or whose fit failed."""

    __str__ = ValueError.__str__
