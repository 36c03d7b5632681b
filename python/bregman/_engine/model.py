"""The protocol that lets one piece of code fit, batch, save and load every estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .checks import Array, as_weights
from .native import core
from .outcome import Outcome
from .progress import Progress
from .records import Record, Records
from .summary import Summary
from .task import Context, Segments, Task


class Model(BaseEstimator):
    """An estimator whose whole fitted state follows from a context and a record.

    Fitting changes nothing until it has succeeded, so a failed refit keeps the earlier model.
    """

    _fits_in_batches: ClassVar[bool] = True
    _context: Context
    _record: Record

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Keeps a constructor's arguments unchanged, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Task:
        """Validates the parameters and the data."""
        raise NotImplementedError

    def _weights(self, y: Array, sample_weight: Any, segment: Array | None = None) -> Array | None:
        """The weights to fit by, where `segment` numbers each row's model in a batch."""
        return as_weights(sample_weight, len(y), segment)

    def _unpack(self, context: Context, record: Record) -> None:
        """Sets the public fitted attributes."""
        raise NotImplementedError

    def _check_records(self, context: Context, records: Records) -> None:
        """Raises ValueError unless these could be the results of a fit."""
        raise NotImplementedError

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        """Each row's prediction or probabilities, by the model that `owner` gives for it."""
        raise NotImplementedError

    def _summary(self) -> Summary:
        raise NotImplementedError

    def _statuses(self, context: Context, records: Records) -> tuple[Array, Array]:
        """Each model's status and relative gap, for a batch's report."""
        return Outcome(context).statuses(records)

    def _solve(self, task: Task, segments: Segments) -> Records:
        function = getattr(core, task.settings.core_function)
        return Records(*function(task, segments, vars(task.settings)))

    def _solve_one(self, task: Task, progress: Progress | None = None) -> Records:
        records = self._solve(task, Segments(np.array([0, len(task.y)]), progress=progress))
        if records.errors:
            raise ValueError(records.errors[0])
        return records

    def _fit_task(self, task: Task, progress: Progress | None = None) -> Self:
        records = self._solve_one(task, progress)
        if records.fields:
            self._adopt(task.context, records.only())
        if records.stopped_by:
            raise records.stopped_by
        return self

    def _adopt(self, context: Context, record: Record) -> Self:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._context, self._record = context, record
        self._unpack(context, record)
        return self

    def _blank_copy(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def __sklearn_is_fitted__(self) -> bool:
        return "_record" in self.__dict__

    def _require_fitted(self) -> None:
        if "_record" not in self.__dict__:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def summary(self) -> Summary:
        """The fitted model in words and tables: text when printed, and HTML in a notebook."""
        self._require_fitted()
        return self._summary()
