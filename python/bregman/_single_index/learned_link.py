"""Logistic regression with a link that is learned in log-odds."""

from dataclasses import dataclass
from typing import Any

from .._data.schema import Schema
from .._engine.checks import check_count, check_number
from .._engine.outcome import Outcome
from .._engine.records import Record, Records
from .._engine.settings import Settings
from .._engine.summary import Paragraphs
from .._engine.task import Context
from .._family.classes import Classes
from .._family.classifier import Classifier
from .index_model import IndexModel


@dataclass(frozen=True)
class LearnedLinkSettings(Settings):
    core_function = "fit_learned_link"

    C: float
    max_iter: int


class LearnedLinkOutcome(Outcome):
    def attributes(self, record: Record) -> dict[str, Any]:
        return {"gain_": float(record["gain"][0]), "n_iter_": int(record["n_iter"][0])}

    def describe(self, record: Record) -> Paragraphs:
        if record["gain"][0] == 0:
            return ["The data gave no clear reason to leave logistic regression."]
        return [
            "On as many new rows, the summed log loss is estimated to be "
            f"{record['gain'][0]:.4g} below logistic regression's."
        ]

    def check(self, records: Records) -> None:
        records.expect_sizes(gain=1, n_iter=1)


class LearnedLinkClassifier(Classifier, IndexModel):
    """A linear classifier that learns its link along with its weights.

    The log-odds are a rising, piecewise-linear function g of the score, with a slope of at most 1.
    With more than two classes, probabilities are the softmax of one shared g.

    An approximate leave-one-out log loss decides among four models: plain logistic regression; a
    line of slope below 1, which undoes the overconfidence of a fit with many columns for its rows;
    the sigmoid with larger weights, where the classes are separated; and the learned curve.

    Parameters
    ----------
    C : float
        The inverse strength of the ridge.
    standardize, class_weight
        As in `LinearClassifier`.
    max_iter : int
        The limit on the curve's steps, after the logistic fit.

    Attributes
    ----------
    link_ : Link
        With two classes, ``link_(X @ coef_.ravel() + intercept_)`` is the probability of
        ``classes_[1]``. ``link_.is_sigmoid`` tells whether g stayed the identity.
    gain_ : float
        The estimated fall in summed log loss from logistic regression's, on as many new rows as
        were fitted. It is 0 if the model is plain logistic regression.
    n_iter_ : int
    coef_, intercept_, coef_names_, classes_
        As in `LinearClassifier`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 2))
    >>> y = rng.random(2000) < np.where(X[:, 0] > X[:, 1], 0.8, 0.1)
    >>> bregman.LearnedLinkClassifier().fit(X, y).link_.is_sigmoid
    False
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        standardize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = 200,
    ) -> None:
        self._store_parameters(locals())

    def _family(self, context: Context) -> Classes:
        return Classes(context["classes"], "softmax")

    def _settings(self, schema: Schema) -> LearnedLinkSettings:
        C = check_number("C", self.C, 1e-30, 1e30)
        return LearnedLinkSettings(C, check_count("max_iter", self.max_iter, 1))

    def _outcome(self, context: Context) -> LearnedLinkOutcome:
        return LearnedLinkOutcome(context)
