"""Inductive Venn-Abers calibration."""

from dataclasses import dataclass

import numpy as np
from venn_abers import VennAbers

from ..harness.data import Array, Data


@dataclass
class Calibrator:
    model: VennAbers

    def predict(self, scores: Array) -> Array:
        return self.model.predict_proba(np.column_stack([1 - scores, scores]))[0][:, 1]


def calibrator(data: Data) -> Calibrator:
    model = VennAbers()
    model.fit(np.column_stack([1 - data.X, data.X]), data.y)
    return Calibrator(model)
