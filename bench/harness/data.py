"""Generated problems. Each is a function of its arguments alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit

Array = np.ndarray
_TEST_ROWS = 20_000


@dataclass
class Data:
    X: Any
    y: Array
    keys: Array | None = None
    test: Data | None = None
    weights: Array | None = None


def hold_out(X: Any, y: Array, rows: int, keys: Array | None = None) -> Data:
    """Trains on the first `rows` rows, and tests on the rest."""
    train, test = (
        Data(X[part], y[part], None if keys is None else keys[part])
        for part in (slice(rows), slice(rows, None))
    )
    train.test = test
    return train


def standardize(X: Array, rows: int) -> Array:
    """Centres and scales in place, by the first `rows` rows."""
    X -= X[:rows].mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", X[:rows], X[:rows]) / rows)
    X /= np.where(spread > 1e-12, spread, np.inf)
    return X


def two_steps(z: Array) -> Array:
    """A link with a plateau in the middle, which no logistic model can follow."""
    return 0.4 * expit(4 * z + 5) + 0.6 * expit(4 * z - 5)


def sequence(
    rows: int, shape: str = "noisy", dtype: str = "float64", weighted: bool = False
) -> Data:
    """Targets at sorted positions between 0 and 1."""
    rng, x = np.random.default_rng(0), np.linspace(0, 1, rows)
    y = {
        "noisy": lambda: x + rng.standard_normal(rows),
        "binary": lambda: rng.random(rows) < x,
        "sorted": lambda: x,
        "reversed": lambda: -x,
        "zigzag": lambda: x * (1 - 2 * (np.arange(rows) % 2)),
    }[shape]()
    return Data(x, y.astype(dtype), weights=rng.lognormal(size=rows) if weighted else None)


def scatter(rows: int, segments: int = 1) -> Data:
    """A noisy rising curve at unsorted positions."""
    rng, total = np.random.default_rng(0), rows + _TEST_ROWS
    x = rng.standard_normal(total)
    return hold_out(x, np.tanh(2 * x) + rng.standard_normal(total), rows, _keys(total, segments))


def scores(rows: int, segments: int = 1) -> Data:
    """Overconfident probabilities and their outcomes. Each segment has a bias of its own."""
    rng, total = np.random.default_rng(0), rows + _TEST_ROWS
    keys, z = _keys(total, segments), 3 * rng.standard_normal(total)
    bias = 0.5 * rng.standard_normal(segments)[keys]
    y = rng.random(total) < expit(np.arcsinh(z) + bias)
    return hold_out(expit(z), y.astype(np.int64), rows, keys)


def classification(
    rows: int,
    columns: int,
    classes: int = 2,
    order: str = "C",
    dtype: str = "float64",
    informative: int = 10,
    seed: int = 0,
) -> Data:
    """A softmax model on a few of many correlated columns, with nothing held out."""
    rng = np.random.default_rng(seed)
    X = _correlated(rng, rows, columns, rows)
    used = rng.choice(columns, min(informative, columns), replace=False)
    z = X[:, used] @ rng.standard_normal((len(used), classes)) * (1.5 / np.sqrt(len(used)))
    y = np.argmax(z + rng.gumbel(size=z.shape), axis=1)
    y[:classes] = np.arange(classes)
    return Data(np.asarray(X, dtype=dtype, order=order), y)


def multiclass(rows: int, columns: int, classes: int, seed: int = 0) -> Data:
    """The same, with as many rows again held out."""
    data = classification(2 * rows, columns, classes, seed=seed)
    return hold_out(standardize(data.X, rows), data.y, rows)


def single_index(
    rows: int,
    columns: int,
    link: Callable[[Array], Array] = two_steps,
    seed: int = 0,
    segments: int = 1,
) -> tuple[Data, Array]:
    """Two classes under a known link, and the true probabilities of the held-out rows."""
    rng, total = np.random.default_rng(seed), rows + _TEST_ROWS
    X = _correlated(rng, total, columns, rows)
    z = X @ rng.standard_normal(columns)
    chance = link(1.5 * z / z.std())
    y = (rng.random(total) < chance).astype(np.int64)
    return hold_out(X, y, rows, _keys(total, segments)), chance[rows:]


def binary(rows: int, columns: int, segments: int = 1) -> Data:
    return single_index(rows, columns, segments=segments)[0]


def regression(rows: int, columns: int) -> Data:
    rng, total = np.random.default_rng(0), rows + _TEST_ROWS
    X = _correlated(rng, total, columns, rows)
    z = X @ rng.standard_normal(columns)
    return hold_out(X, two_steps(1.5 * z / z.std()) + 0.1 * rng.standard_normal(total), rows)


def amounts(rows: int, columns: int) -> Data:
    """A noisy linear function of ten of many correlated columns."""
    rng, total = np.random.default_rng(0), rows + min(rows, _TEST_ROWS)
    X = _correlated(rng, total, columns, rows)
    used = rng.choice(columns, min(10, columns), replace=False)
    z = X[:, used] @ rng.standard_normal(len(used))
    return hold_out(X, z / z.std() + rng.standard_normal(total), rows)


def counts(rows: int, columns: int) -> Data:
    """Rates of about one event in three years, with their exposures as weights."""
    rng, data = np.random.default_rng(1), amounts(rows, columns)
    exposure = rng.uniform(0.1, 1, rows)
    events = rng.poisson(exposure * np.exp(0.4 * data.y - 1.2))
    return Data(data.X, events / exposure, weights=exposure)


def sparse_amounts(rows: int, columns: int, density: float) -> Data:
    rng, X = np.random.default_rng(1), sparse_binary(rows, columns, density).X
    z = X @ rng.standard_t(3, columns)
    return Data(X, z / z.std() + rng.standard_normal(rows))


def sparse_binary(rows: int, columns: int, density: float, layout: str = "csr") -> Data:
    """Positive entries at random places. A few columns matter much more than the others."""
    rng, total = np.random.default_rng(0), rows + _TEST_ROWS
    X = sparse.random_array((total, columns), density=density, format="csr", random_state=rng)
    z = X @ rng.standard_t(3, columns)
    y = logit(rng.random(total)) < 2 * (z - z.mean()) / z.std()
    data = hold_out(X, y.astype(np.int64), rows)
    data.X = data.X.asformat(layout)
    return data


def mixed_frame(rows: int) -> Data:
    """A pandas table of eight numeric columns, two of them with gaps, and four of strings."""
    rng, total = np.random.default_rng(0), rows + _TEST_ROWS
    numbers = rng.standard_normal((total, 8))
    z = numbers @ rng.standard_normal(8) / 2
    numbers[:, :2][rng.random((total, 2)) < 0.1] = np.nan
    frame = pd.DataFrame(100 * numbers, columns=[f"amount_{j}" for j in range(8)])
    for levels in (2, 5, 12, 30):
        codes = rng.integers(levels, size=total)
        frame[f"kind_{levels}"] = np.array([f"level {i}" for i in range(levels)])[codes]
        z += rng.standard_normal(levels)[codes] / 2
    return hold_out(frame, (rng.random(total) < expit(z)).astype(np.int64), rows)


def _correlated(rng: np.random.Generator, total: int, columns: int, rows: int) -> Array:
    X = rng.standard_normal((total, columns))
    X[:, 1:] += 0.7 * X[:, :-1]
    X += 0.5 * rng.standard_normal((total, 1))
    return standardize(X, rows)


def _keys(rows: int, segments: int) -> Array:
    """Interleaved, so that a batch has to gather each segment's rows."""
    return np.arange(rows) % segments
