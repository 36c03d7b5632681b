"""BregmanTron, and SLIsotron on the same loop."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._data.labels import as_target
from .._data.schema import Schema
from .._engine.checks import (
    Array,
    as_floats,
    as_vector,
    check_choice,
    check_count,
    check_number,
    is_auto,
)
from .._engine.records import Record, Records, as_columns, expect
from .._engine.summary import Table
from .._engine.task import Context
from .index_classifier import Coupling, IndexClassifier
from .index_model import IndexModel

_HISTORY = ("loss", "squared_error", "learning_rate", "min_slope", "max_slope", "theorem_holds")


def _per_round(name: str, slopes: Any) -> list[float]:
    values: list[float] = as_vector(name, np.atleast_1d(as_floats(name, slopes))).tolist()
    check_count(f"The length of {name}", len(values), 1)
    return values


def _loop_settings(model: Any, *rates: str) -> dict[str, Any]:
    rate = model.learning_rate
    return {
        "max_slopes": _per_round("max_slope", model.max_slope),
        "learning_rate": check_choice("learning_rate", rate, *rates)
        if isinstance(rate, str)
        else check_number("learning_rate", rate, 1e-300, 1e300),
        "max_iter": check_count("max_iter", model.max_iter, 1),
        "tol": check_number("tol", model.tol, 0),
    }


def _histories(record: Record) -> list[dict[str, Array]]:
    ends = len(_HISTORY) * np.cumsum(record["n_iter"][:-1], dtype=np.intp)
    tables = [as_columns(part, _HISTORY) for part in np.split(record["history"], ends)]
    return [table | {"theorem_holds": table["theorem_holds"] > 0} for table in tables]


def _check_histories(records: Records) -> None:
    links = records.sizes("knot_counts")
    records.expect_sizes(n_iter=links, converged=links)
    records.expect_integers("n_iter", 0, len(records.values("history")))
    rounds = np.r_[0, np.cumsum(records.values("n_iter"))][records.offsets("n_iter")]
    expect(len(_HISTORY) * rounds == records.offsets("history"), "the history is incomplete")


class BregmanTronClassifier(IndexClassifier):
    """Nock and Menon's BregmanTron, which learns a link, and so a loss, along with the weights.

    Each round takes a gradient step under the current loss, then refits a link with bounded
    slopes to the new scores. There is no ridge: `max_iter` is what regularises, so reaching it
    gives no warning. For accuracy, prefer `LearnedLinkClassifier`.

    Parameters
    ----------
    target : {"labels", "previous"}
        What the link is fitted to. "previous" is Step 3 as in the paper: the last round's fit,
        under the last link's divergence. It ranks well, but does not calibrate.
    min_slope : "auto", float or list of float
        A list gives one bound for each round, and its last serves the rest. "auto" is the lesser
        of ``max_slope / 100`` and ``0.02 / range of scores``. Any bound is lowered in a round where
        no link between 0 and 1 could meet it.
    max_slope : float or list of float
    learning_rate : "auto", "theorem" or float
        "auto" is one over `max_slope` times the largest eigenvalue of E[x x']. "theorem" is the
        step of the paper's Theorem 5, and ends the fit once that step is no longer positive.
    stability : (alpha, beta), optional
        Keeps the least fitted value within ``[1 - beta, 1 + alpha]`` times the last link's.
    max_iter : int
    tol : float
        The fit has converged once the gradient is this share of the first round's.
    standardize : bool
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    link_ : Link, or a list with one for each of more than two classes
        It reaches 0 and 1 exactly. `predict_proba` stays 1e-6 away from them.
    history_ : dict of arrays, or a list of them
        For each round: "loss" (the link's own matching loss), "squared_error", "learning_rate",
        "min_slope", "max_slope", and "theorem_holds" for Theorem 5's conditions.
    converged_ : bool
    n_iter_ : int
    coef_, intercept_, coef_names_, classes_
        As in `LinearClassifier`.
    """

    _core_function = "fit_bregmantron"
    _scale = "probability"

    def __init__(
        self,
        *,
        target: str = "labels",
        min_slope: str | ArrayLike = "auto",
        max_slope: ArrayLike = 1.0,
        learning_rate: str | float = "auto",
        stability: tuple[float, float] | None = None,
        max_iter: int = 300,
        tol: float = 1e-3,
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _settings(self, schema: Schema) -> dict[str, Any]:
        automatic = is_auto("min_slope", self.min_slope)
        stability = None if self.stability is None else as_floats("stability", self.stability)
        if stability is not None and stability.shape != (2,):
            raise ValueError(f"stability must be a pair (alpha, beta), not {self.stability!r}.")
        return _loop_settings(self, "auto", "theorem") | {
            "target": check_choice("target", self.target, "labels", "previous"),
            "min_slopes": [] if automatic else _per_round("min_slope", self.min_slope),
            "stability": None if stability is None else stability.tolist(),
        }

    def _coupling(self, context: Context) -> Coupling:
        return "one_vs_rest"

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        histories = _histories(record)
        self.history_ = histories[0] if len(histories) == 1 else histories
        self.converged_ = bool(record["converged"].all())
        self.n_iter_ = int(record["n_iter"].max())

    def _check_records(self, context: Context, records: Records) -> None:
        super()._check_records(context, records)
        _check_histories(records)


class SLIsotronRegressor(RegressorMixin, IndexModel):
    """A single-index regression, ``y = link_(X @ coef_ + intercept_)``, with a learned link.

    This is BregmanTron's loop with the targets in Step 3 and no least slope. The targets are
    scaled to [0, 1] for the fit, so their units do not matter.

    Parameters
    ----------
    max_slope : float or list of float
        In units of the targets' range. Infinity gives Isotron.
    learning_rate : "auto" or float
    max_iter, tol, standardize
        As in `BregmanTronClassifier`.

    Attributes
    ----------
    coef_ : array of shape (n_columns,)
    intercept_ : float
    link_ : Link
        In the units of y, and level beyond the training scores.
    history_, converged_, n_iter_, coef_names_
        As in `BregmanTronClassifier`. The loss is the squared error of the scaled targets.
    """

    _core_function = "fit_slisotron"

    def __init__(
        self,
        *,
        max_slope: ArrayLike = 1.0,
        learning_rate: str | float = "auto",
        max_iter: int = 300,
        tol: float = 1e-3,
        standardize: bool = True,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to an array, a sparse matrix or a DataFrame. Weights are counts."""
        return self._fit_task(self._prepare(X, y, sample_weight))

    def predict(self, X: Any) -> Array:
        """The link's value at each row's score."""
        scores = self._scores(self._encode(X))
        predictions: Array = self.link_(scores[:, 0])
        return predictions

    def _settings(self, schema: Schema) -> dict[str, Any]:
        fixed = {"target": "labels", "min_slopes": [0.0], "stability": None}
        return _loop_settings(self, "auto") | fixed

    def _targets(self, y: Any, rows: int) -> dict[str, Any]:
        return {"y": as_floats("y", as_target(y, rows)), "context": {}}

    def _unpack(self, context: Context, record: Record) -> None:
        super()._unpack(context, record)
        self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])
        (self.link_,) = self._links_of(record, "probability")
        (self.history_,) = _histories(record)
        self.converged_, self.n_iter_ = bool(record["converged"][0]), int(record["n_iter"][0])

    def _predict_many(self, context: Context, records: Records, X: Any, owner: Array) -> Array:
        scores = self._scores_many(records, self._encode_many(context, records, X, owner), owner, 1)
        curve = records.offsets("knot_counts")[owner]
        return self._curves_many(records, curve, scores[:, 0], "probability")

    def _check_records(self, context: Context, records: Records) -> None:
        self._check_coefficients(context, records, 1)
        expect(records.expect_curves(1, 2) >= 0, "a link falls")
        _check_histories(records)

    def _describe(self) -> list[str | Table]:
        return ["The prediction is given by this link:", self._link_table(self.link_, "prediction")]
