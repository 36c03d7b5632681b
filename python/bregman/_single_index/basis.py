"""A linear model's own encoded columns, as its basis."""

from typing import Any

import numpy as np
from scipy import sparse

from .._engine.basis import Basis, Prior
from .._engine.checks import Array
from .._engine.records import Record
from .._engine.task import filled


class LinearBasis(Basis):
    """The columns of the variables that the model selected, or of all."""

    def __init__(self, model: Any) -> None:
        self._model, self._fitted = model, model._coefficients()
        schema = self._schema = self._fitted.schema
        self._variables = getattr(model, "support_", np.ones(schema.count, dtype=bool))
        self._used = np.flatnonzero(self._variables[schema.owners])
        self.coef, self.intercept = self._fitted.coef[:, self._used], self._fitted.intercept
        self.level_sets = schema.level_sets[self._used]

    @property
    def names(self) -> list[str]:
        names = self._schema.column_names()
        return [names[j] for j in self._used]

    def encode(self, X: Any) -> Any:
        stand_in, name = self._fitted.center.__getitem__, type(self._model).__name__
        return self._schema.encode(X, lambda: self._variables, stand_in, name)

    def expand(self, encoded: Any) -> Any:
        columns = encoded if len(self._used) == self._schema.width else encoded[:, self._used]
        has_gaps = self._schema.variables is not None
        return filled(columns, self._fitted.center[self._used]) if has_gaps else columns

    def prior(self, inverse_spread: Array) -> Prior:
        model, schema, used = self._model, self._schema, self._used
        signs = model._settings(schema).signs
        signs = np.zeros(len(used)) if signs is None else signs[used]
        # The fit saw each column in its first precision, so it is the judge of what is constant.
        varies = (inverse_spread > 0) & (self.coef.any(axis=0) | (signs != 0))
        spread = 1 / np.where(varies, inverse_spread, 1)
        C = model.C_ if hasattr(model, "C_") else model.C  # format 1 does not record it
        ridge = np.where(model._scaled(schema)[used], spread**2, 1) / C
        unit = np.where(schema.is_value[used], inverse_spread, 1) * varies
        return Prior(sparse.diags_array(ridge, format="csr"), unit, signs)

    def record_with(self, coef: Array, intercept: Array) -> Record:
        whole = np.zeros_like(self._fitted.coef)
        whole[:, self._used] = coef
        record = {name: values.copy() for name, values in self._model._record.items()}
        return record | {"coef": whole.ravel(), "intercept": intercept}
