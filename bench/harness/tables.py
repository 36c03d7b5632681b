"""Real tables: scikit-learn's bundled ones, CSV files and Fashion-MNIST."""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from .data import Array, Data, hold_out, standardize

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
_MOST_CLASSES = 50  # a numeric label with more values than this is a quantity


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame
    y: Array
    classes: int  # 0 for a regression

    def whole(self) -> Data:
        """Every row, as a standardised matrix."""
        return Data(_encode(self.frame, len(self.y)), self.y)

    def split(self, seed: int = 0, most_rows: int | None = None, encode: bool = True) -> Data:
        """Holds out a quarter of each class, and trains on at most `most_rows` of the others."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        strata = pd.Series(self.y[order] if self.classes else np.zeros(len(order)))
        rank = strata.groupby(strata).cumcount().to_numpy()
        # The first row of each class goes first, so that no limit on rows loses a class.
        train = np.r_[order[rank == 0], order[(rank > 0) & (rank % 4 != 3)]][:most_rows]
        rows = np.r_[train, order[rank % 4 == 3]]
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return hold_out(_encode(frame, len(train)) if encode else frame, self.y[rows], len(train))

    def two_classes(self) -> Table:
        """With more than two classes, the odd ones against the even ones."""
        if self.classes == 2:
            return self
        return replace(self, name=f"{self.name} (odd or even)", y=self.y % 2, classes=2)


def bundled(name: str) -> Table:
    return _table(name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True))


def load_tables(names: Iterable[str], files: list[Path] | None) -> list[Table]:
    return [*map(bundled, names), *map(_read_csv, files or [])]


def fashion_mnist(rows: int, test_rows: int) -> Data:
    """Odd against even classes, on the official split. Raises FileNotFoundError if absent."""

    def read(name: str, header: int, count: int) -> Array:
        with gzip.open(FASHION_MNIST / f"{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(header + count), np.uint8, offset=header)

    parts = {"train": rows, "t10k": test_rows}
    X = np.concatenate([read(f"{part}-images-idx3", 16, 784 * n) for part, n in parts.items()])
    y = np.concatenate([read(f"{part}-labels-idx1", 8, n) for part, n in parts.items()])
    return hold_out(standardize(X.reshape(-1, 784).astype(float), rows), y.astype(int) % 2, rows)


def _read_csv(path: Path) -> Table:
    frame = pd.read_csv(path)
    label = "target" if "target" in frame else frame.columns[-1]
    frame = frame.dropna(subset=[label])
    name = path.name.removesuffix(".gz").removesuffix(".csv")
    return _table(name, frame.drop(columns=label), frame[label])


def _table(name: str, frame: pd.DataFrame, label: pd.Series) -> Table:
    codes, values = pd.factorize(label, sort=True)
    if pd.api.types.is_numeric_dtype(label) and len(values) > _MOST_CLASSES:
        return Table(name, frame, label.to_numpy(float), 0)
    return Table(name, frame, codes, len(values))


def _encode(frame: pd.DataFrame, rows: int) -> Array:
    """Indicators for categories, then medians for gaps and scaling from the first `rows` rows."""
    frame = pd.get_dummies(frame).astype(float)
    X = frame.fillna(frame[:rows].median()).to_numpy()
    return standardize(np.array(X[:, np.ptp(X[:rows], axis=0) > 0], order="C"), rows)
