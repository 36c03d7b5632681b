"""scikit-learn's methods for a selector of variables."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin

from .._data.schema import as_frame
from .._engine.checks import Array
from .._engine.model import Model


class Selector(SelectorMixin, Model):
    """For an estimator whose outcome is a search's. It has the attributes of `SearchParameters`."""

    method: str
    solver: str
    gap: float
    time_limit: float | None
    max_nodes: int | None
    include: Any
    exclude: Any
    groups: Any
    n_best: int
    n_jobs: int | None
    verbose: int
    support_: Array

    def transform(self, X: Any) -> Any:
        """The selected columns of X, in the kind of container that X is."""
        self._require_fitted()
        schema, chosen = self._context["schema"], np.flatnonzero(self.support_)
        frame = as_frame(X)
        if frame is None or schema.variables is None:
            return super().transform(X)
        return frame[:, [series.name for series in schema.find(frame, chosen).values()]].to_native()

    def _get_support_mask(self) -> Array:
        self._require_fitted()
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
