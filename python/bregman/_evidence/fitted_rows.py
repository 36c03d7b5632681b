"""A fitted model's loss on its training rows, and the check that they are those rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import kl_div

from .._data.labels import balancing_factors, refuse_missing_labels
from .._engine.basis import Basis
from .._engine.checks import Array, check_finite
from .._engine.records import Record
from .._engine.task import Context
from .._family.amounts import Amounts
from .._family.classes import Classes
from .._family.family import Targets
from .covariance import RowTerms

_ROUNDING = 1e-5  # of a total, whose terms may have passed through a file or a float32
_LOSS_ROUNDING = 1e-3  # of the objective, for cells that a file holds to a few digits


@dataclass(frozen=True)
class FittedRows:
    terms: RowTerms
    losses: Array
    y: Array  # the amounts, or a column of indicators for each class
    weights: Array
    squared_weights: Array  # of a squared gradient: a count enters once, any other weight twice
    is_likelihood: bool
    ratio: str | None  # the name of a coefficient's exponential

    @classmethod
    def of(cls, model: Any, basis: Basis, columns: Any, y: Any, sample_weight: Any) -> Self:
        targets, family = model._targets(y, sample_weight, columns.shape[0]), model._fitted_family()
        counts = np.ones(len(targets.y)) if targets.sample_weight is None else targets.sample_weight
        if not np.all(check_finite("sample_weight", counts) >= 0):
            raise ValueError("sample_weight contains a negative value.")
        scores = check_finite("X", columns @ basis.coef.T + basis.intercept)
        if isinstance(family, Classes):
            return cls._of_classes(model, family, scores, targets, counts)
        return cls._of_amounts(family, scores, targets, counts)

    @classmethod
    def _of_amounts(cls, family: Amounts, scores: Array, targets: Targets, counts: Array) -> Self:
        means = family.predict(scores)[:, None]
        # A rate without exposure may be 0 / 0.
        y = check_finite("y", np.where(counts > 0, targets.y, 0))[:, None]
        if family.mean == "exp":
            terms = RowTerms(means - y, means)
            return cls(terms, kl_div(y, means)[:, 0], y, counts, counts**2, True, "rate_ratio")
        terms = RowTerms(means - y, np.ones_like(means))
        return cls(terms, terms.gradient[:, 0] ** 2 / 2, y, counts, counts, True, None)

    @classmethod
    def _of_classes(
        cls, model: Any, family: Classes, scores: Array, targets: Targets, counts: Array
    ) -> Self:
        refuse_missing_labels(targets.y)
        given, (link,), factors = targets.context["classes"], family.links, targets.class_weight
        if targets.balanced or factors is None:
            factors = balancing_factors(targets.y, counts, len(given))
        factor = factors[targets.y]
        is_class = given[targets.y, None] == family.classes
        if not np.all(is_class.any(axis=1) | (factor * counts == 0)):
            raise ValueError(f"y has labels beyond the model's classes, {family.classes.tolist()}.")
        if scores.shape[1] == 1:
            terms = RowTerms(link(scores) - is_class[:, 1:], link.derivative(scores))
            losses = link.loss(is_class[:, 1], scores[:, 0])
        elif model.loss == "logistic" or model._context.get("refit"):
            chances = family.predict(scores)
            terms = RowTerms(chances - is_class, chances)
            losses = -(np.log(chances) * is_class).sum(axis=1)
        else:
            raise ValueError("With more than two classes, intervals need the logistic loss.")
        is_likelihood = link.is_sigmoid and bool(np.all(factors == 1))
        ratio = "odds_ratio" if link.is_sigmoid else None
        weights = counts * factor
        return cls(terms, losses, is_class, weights, weights * factor, is_likelihood, ratio)

    def check_against(self, context: Context, record: Record) -> None:
        """Other rows, or forgotten weights, would give intervals of the wrong width."""
        if "class_rows" in record:  # format 1 does not record them
            self._check_totals(record)
        if not context.get("refit"):  # whose objective is under another loss
            self._check_loss(record)

    def _check_totals(self, record: Record) -> None:
        rows, found = record["class_rows"].sum(), np.count_nonzero(self.weights)
        total = record["class_totals"][: len(record["class_rows"])].sum()
        if rows != found or not np.isclose(total, self.weights.sum()):
            raise ValueError(
                f"The model was fitted on {rows:.0f} rows whose weights add up to {total:g}, but "
                f"these are {found} with {self.weights.sum():g}. Pass the training rows."
            )
        differences = self.weights @ self.y - record["class_totals"][-self.y.shape[1] :]
        if np.any(np.abs(differences) > _ROUNDING * (self.weights @ np.abs(self.y))):
            raise ValueError("y is not the one that the model was fitted on: its totals differ.")

    def _check_loss(self, record: Record) -> None:
        """The objective is the training rows' loss plus terms that are never negative."""
        objective = record["objective" if "objective" in record else "objectives"][0]
        of_exact_fit = self.weights @ ((_ROUNDING * self.y) ** 2).sum(axis=1)
        if (loss := self.weights @ self.losses) > (1 + _LOSS_ROUNDING) * objective + of_exact_fit:
            raise ValueError(
                f"These rows have a loss of {loss:g}, but the fit reached {objective:g}. Pass the "
                "training rows, in their units, with X and y in one order."
            )

    def pearson_ratio(self, freedom: float) -> float:
        squares = self.weights @ (self.terms.gradient**2 / self.terms.curvature)[:, 0]
        return float(squares / max(np.count_nonzero(self.weights) - freedom, 1))
