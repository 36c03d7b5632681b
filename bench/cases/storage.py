"""Saving and loading, beside pickle and joblib on the matching scikit-learn model.

Those copy bytes and can run code on loading, so they are context, and not rivals.
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib

import bregman

from ..harness.case import Call, Case, Contender, our_fit, peer
from ..harness.data import Data, binary, mixed_frame, sparse_binary
from ..harness.loops import per_key
from ..harness.metrics import LOG_LOSS, predict_proba
from ..harness.options import Size
from .batch import our_batch, predict_proba_by_key, small_tables
from .frames import PIPELINES

Format = tuple[Callable[[Any, Path], Any], Callable[[Path], Any]]

_FORMATS: dict[str, Format] = {
    "bregman": (bregman.save, bregman.load),
    "pickle": (
        lambda model, path: path.write_bytes(pickle.dumps(model)),
        lambda path: pickle.loads(path.read_bytes()),
    ),
    "joblib": (joblib.dump, joblib.load),
}
_FOLDER = TemporaryDirectory()  # removed when the run ends


def cases(size: Size) -> Iterator[Case]:
    logistic, count = peer("sklearn", "logistic"), size.pick(4, 100, 500)
    linear = our_fit(bregman.LinearClassifier, standardize=False)
    batch = our_batch(bregman.LinearClassifier(standardize=False))
    frame = our_fit(bregman.LinearClassifier)
    wide = partial(sparse_binary, 5000, 50_000, 0.001)
    models = [
        ("linear-20", partial(binary, 1000, 20), linear, logistic),
        (f"batch-{count}", partial(small_tables, count), batch, per_key(logistic)),
        ("dataframe", partial(mixed_frame, 5000), frame, PIPELINES[0]),
        ("linear-50000", wide, linear, logistic),
    ]
    for name, build, own, other in models[: size.pick(2, 2, 4)]:
        metric = LOG_LOSS.held_out(predict_proba_by_key if own is batch else predict_proba)
        forms = {"bregman": own, "pickle": other, "joblib": other}
        savers = [_storing(model, form, saving=True) for form, model in forms.items()]
        loaders = [_storing(model, form, saving=False) for form, model in forms.items()]
        yield Case(
            f"save/{name}", build, metric.after(lambda load, data: load()), savers, comparable=False
        )
        yield Case(f"load/{name}", build, metric, loaders, comparable=False)


def _storing(model: Contender, form: str, saving: bool) -> Contender:
    """Times a save, which returns the matching load, or times that load."""
    write, read = _FORMATS[form]
    path = Path(_FOLDER.name) / form

    def save(fitted: Any, data: Data) -> Call:
        write(fitted, path)
        return partial(read, path)

    saver = replace(model.then(save), name=form)
    return saver if saving else saver.then(lambda load, data: load())
