"""scikit-learn's methods for a selector of variables."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin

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
    exclusive: Any
    groups: Any
    n_best: int
    n_jobs: int | None
    verbose: int
    support_: Array

    def transform(self, X: Any) -> Any:
        """The selected columns of X, in the kind of container that X is."""
        self._require_fitted()
        selected = self._context["schema"].select(X, np.flatnonzero(self.support_))
        if selected is None:
            return super().transform(X)
        # scikit-learn's own conversion for set_output cannot read an Arrow table.
        own = getattr(self, "_sklearn_output_config", {})
        wanted = own.get("transform", get_config()["transform_output"])
        frame = nw.from_native(selected, eager_only=True)
        if wanted == "pandas":
            return frame.to_pandas()
        return frame.to_polars() if wanted == "polars" else selected

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the selected variables, taken from `input_features` if it is given."""
        self._require_fitted()
        names = getattr(self, "feature_names_in_", ())
        # scikit-learn sees no names in integer labels, so its containers pass names of their own.
        numbered = len(names) and all(name.lstrip("-").isdigit() for name in names)
        if numbered and input_features is not None and len(input_features) == len(names):
            return np.asarray(input_features, dtype=object)[self.support_]
        return np.asarray(super().get_feature_names_out(input_features))

    def _get_support_mask(self) -> Array:
        self._require_fitted()
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
