"""Many calls as one: a model for each key, or for each of several inputs."""

import multiprocessing
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .case import Call, Contender
from .data import Array, Data


class Models(dict[int, Any]):
    """Predicts like a `bregman.Batch`."""

    def predict(self, X: Array, by: Array) -> Array:
        return self._apply("predict", X, by)

    def predict_proba(self, X: Array, by: Array) -> Array:
        return self._apply("predict_proba", X, by)

    def _apply(self, method: str, X: Array, by: Array) -> Array:
        groups = _rows_by_key(by)
        values = np.concatenate([getattr(self[key], method)(X[at]) for key, at in groups.items()])
        result = np.empty_like(values)
        result[np.concatenate(list(groups.values()))] = values
        return result


def per_key(contender: Contender, workers: int = 1) -> Contender:
    """Loops over the keys. Several workers are processes, since such a loop holds the GIL."""
    fit = partial(_fit_one, contender.prepare)
    return replace(
        contender,
        name=f"{contender.name} loop" + f", {workers} processes" * (workers > 1),
        prepare=lambda data: partial(_fit_all, fit, data, workers),
    )


def on_several_inputs(contender: Contender, count: int) -> Contender:
    """Runs on noisier copies of the data, and last on the data itself, whose result it returns.

    A processor learns the branches that one small input takes, which no user's next input repeats.
    """

    def prepare(data: Data) -> Call:
        noises = np.random.default_rng(0).standard_normal((count - 1, len(data.y)))
        inputs = [*(replace(data, y=data.y + noise) for noise in noises), data]
        return partial(_last_of, [contender.prepare(own) for own in inputs])

    return replace(contender, prepare=prepare)


def _last_of(calls: list[Call]) -> Any:
    for call in calls[:-1]:
        call()
    return calls[-1]()


def _fit_one(prepare: Callable[[Data], Call], data: Data) -> Any:
    return prepare(data)()


def _fit_all(fit: Callable[[Data], Any], data: Data, workers: int) -> Models:
    groups = _rows_by_key(data.keys)
    segments = (Data(data.X[rows], data.y[rows]) for rows in groups.values())
    if workers == 1:
        return Models(zip(groups, map(fit, segments), strict=True))
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        return Models(zip(groups, pool.map(fit, segments), strict=True))


def _rows_by_key(keys: Array) -> dict[int, Array]:
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order])) + 1
    return dict(zip(keys[order[np.r_[0, starts]]].tolist(), np.split(order, starts), strict=True))
