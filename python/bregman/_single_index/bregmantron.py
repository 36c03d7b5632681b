"""BregmanTron, and SLIsotron on the same loop."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.schema import Schema
from .._engine.checks import as_floats, as_vector, check_choice, check_count, check_number, is_auto
from .._engine.outcome import Outcome
from .._engine.records import Record, Records, as_columns, expect
from .._engine.settings import Settings
from .._engine.task import Context
from .._family.amounts import Amounts
from .._family.classes import Classes
from .._family.classifier import Classifier
from .._family.link import Link
from .._family.regressor import Regressor
from .index_model import IndexModel

_HISTORY = ("loss", "squared_error", "learning_rate", "min_slope", "max_slope", "theorem_holds")


def _per_round(name: str, slopes: Any) -> list[float]:
    values: list[float] = as_vector(name, np.atleast_1d(as_floats(name, slopes))).tolist()
    check_count(f"The length of {name}", len(values), 1)
    return values


@dataclass(frozen=True)
class LoopSettings(Settings):
    """The defaults are SLIsotron's, which fits the labels with no least slope."""

    core_function = "fit_slisotron"

    max_slopes: list[float]
    learning_rate: str | float
    max_iter: int
    tol: float
    target: str = "labels"
    min_slopes: list[float] = field(default_factory=lambda: [0.0])  # empty for "auto"
    stability: list[float] | None = None

    @classmethod
    def of(cls, model: Any, *named_rates: str) -> Self:
        rate = model.learning_rate
        return cls(
            _per_round("max_slope", model.max_slope),
            check_choice("learning_rate", rate, *named_rates)
            if isinstance(rate, str)
            else check_number("learning_rate", rate, 1e-300, 1e300),
            check_count("max_iter", model.max_iter, 1),
            check_number("tol", model.tol, 0),
        )


class BregmanTronSettings(LoopSettings):
    core_function = "fit_bregmantron"


class LoopOutcome(Outcome):
    """There is one run of the loop, and one history, for each link."""

    def attributes(self, record: Record) -> dict[str, Any]:
        ends = len(_HISTORY) * np.cumsum(record["n_iter"][:-1], dtype=np.intp)
        tables = [as_columns(part, _HISTORY) for part in np.split(record["history"], ends)]
        histories = [table | {"theorem_holds": table["theorem_holds"] > 0} for table in tables]
        return {
            "history_": histories[0] if len(histories) == 1 else histories,
            "converged_": bool(record["converged"].all()),
            "n_iter_": int(record["n_iter"].max()),
        }

    def check(self, records: Records) -> None:
        links = records.sizes("knot_counts")
        records.expect_sizes(n_iter=links, converged=links)
        records.expect_integers("n_iter", 0, len(records.values("history")))
        expected = len(_HISTORY) * records.sums("n_iter")
        expect(records.sizes("history") == expected, "the history is incomplete")


class BregmanTronClassifier(Classifier, IndexModel):
    """Nock and Menon's BregmanTron, which learns a link, and so a loss, along with the weights.

    Each round takes a gradient step under the current loss, then refits a link with bounded
    slopes to the new scores. There is no ridge: `max_iter` is what regularises, so reaching it
    gives no warning. For accuracy, prefer `LearnedLinkClassifier`.

    Parameters
    ----------
    target : {"labels", "previous"}
        What the link is fitted to. "previous" is Step 3 as Nock and Menon have it: the last
        round's fit, under the last link's divergence. It ranks well, but does not calibrate.
    min_slope : "auto", float or list of float
        A list gives one bound for each round, and its last serves the rest. "auto" is the lesser
        of ``max_slope / 100`` and the slope that rises, over the range of the scores, by 0.02 or a
        tenth of the rarer label's share, whichever is less. Any bound is lowered in a round where
        no link between 0 and 1 could meet it.
    max_slope : float or list of float
        The steepest that the link may be, or a list with one bound for each round.
    learning_rate : "auto", "theorem" or float
        "auto" follows the gradient's change, after a long first step. With ``target="previous"``
        it is one over `max_slope` times the largest E[x x'] along any gradient so far.
        "theorem" is the step of Nock and Menon's Theorem 5, and ends the fit once that step is no
        longer positive.
    stability : (alpha, beta), optional
        Keeps the least fitted value within ``[1 - beta, 1 + alpha]`` times the last link's.
    max_iter : int
        The most rounds. Steps of a fixed length need over ten times as many as "auto".
    tol : float
        The fit has converged once the gradient is this share of the first round's.
    standardize, class_weight
        As in `LinearClassifier`.

    Attributes
    ----------
    link_ : Link, or a list with one for each of more than two classes
        It reaches 0 and 1 exactly. `predict_proba` mixes in 1e-7 of a sigmoid, so it reaches
        neither, and keeps the order of scores beyond the link's ends.
    history_ : dict of arrays, or a list of them
        For each round: "loss" (the link's own matching loss), "squared_error", "learning_rate",
        "min_slope", "max_slope", and "theorem_holds" for Theorem 5's conditions.
    converged_ : bool
    n_iter_ : int
    coef_, intercept_, coef_names_, classes_
        As in `LinearClassifier`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = bregman.BregmanTronClassifier().fit(X, X[:, 0] > X[:, 1])
    >>> model.predict([[2, 0, 0], [0, 2, 0]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        *,
        target: str = "labels",
        min_slope: str | ArrayLike = "auto",
        max_slope: ArrayLike = 1.0,
        learning_rate: str | float = "auto",
        stability: tuple[float, float] | None = None,
        max_iter: int = 20,
        tol: float = 1e-3,
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _family(self, context: Context) -> Classes:
        return Classes(
            context["classes"], "one_vs_rest", scale="probability", has_tails="tails" in context
        )

    def _settings(self, schema: Schema) -> BregmanTronSettings:
        automatic = is_auto("min_slope", self.min_slope)
        stability = None if self.stability is None else as_floats("stability", self.stability)
        if stability is not None and stability.shape != (2,):
            raise ValueError(f"stability must be a pair (alpha, beta), not {self.stability!r}.")
        return replace(
            BregmanTronSettings.of(self, "auto", "theorem"),
            target=check_choice("target", self.target, "labels", "previous"),
            min_slopes=[] if automatic else _per_round("min_slope", self.min_slope),
            stability=None if stability is None else stability.tolist(),
        )

    def _outcome(self, context: Context) -> LoopOutcome:
        return LoopOutcome(context)


class SLIsotronRegressor(Regressor, IndexModel):
    """A single-index regression, ``y = link_(X @ coef_ + intercept_)``, with a learned link.

    This is BregmanTron's loop with the targets in Step 3 and no least slope. The targets are
    scaled to [0, 1] for the fit, so their units do not matter.

    Parameters
    ----------
    max_slope : float or list of float
        In units of the targets' range. Infinity gives Isotron.
    learning_rate : "auto" or float
        The length of each gradient step. "auto" follows the gradient's change.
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

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> y = np.tanh(X[:, 0] - X[:, 1])
    >>> bregman.SLIsotronRegressor().fit(X, y).score(X, y) > 0.99
    True
    """

    link_: Link

    def __init__(
        self,
        *,
        max_slope: ArrayLike = 1.0,
        learning_rate: str | float = "auto",
        max_iter: int = 40,
        tol: float = 1e-3,
        standardize: bool = True,
    ) -> None:
        self._store_parameters(locals())

    def _family(self, context: Context) -> Amounts:
        return Amounts("curve")

    def _settings(self, schema: Schema) -> LoopSettings:
        return LoopSettings.of(self, "auto")

    def _outcome(self, context: Context) -> LoopOutcome:
        return LoopOutcome(context)
