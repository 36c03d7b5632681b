"""Standard errors and intervals for a fitted model's coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._additive.scorecard import Scorecard
from .._engine.basis import Basis, centre_levels, has_basis, measure_columns
from .._engine.checks import Array, check_flag, check_number
from .._engine.rows import check_same_order
from .._engine.summary import Summary, Table
from .covariance import Centred, Curvature
from .fitted_rows import FittedRows

_MOST_COEFFICIENTS = 5000  # their covariance takes cubic time
_OVERDISPERSED = 1.25  # Pearson's ratio, at which Poisson intervals are a tenth too narrow


class CoefficientTable(dict[str, Array]):
    """A table as a dict of columns, which pandas, polars and Arrow all read.

    Attributes
    ----------
    notes : list of str
        What the intervals assume. They are printed under the table.
    """

    notes: list[str]

    def _summary(self) -> Summary:
        rows = list(zip(*(column.tolist() for column in self.values()), strict=True))
        return Summary.of("Coefficients", Table(list(self), rows), *self.notes)

    def __repr__(self) -> str:
        return str(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()


def coefficient_table(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    level: float = 0.95,
    robust: bool = False,
) -> CoefficientTable:
    """Wald intervals for the coefficients of a linear, subset or additive model.

    As the ridge vanishes they become those of an ordinary generalised linear model. They take the
    variables, knots and C as given; `validate` measures what choosing variables and knots costs.

    Parameters
    ----------
    model : estimator
        A fitted linear, subset or additive classifier or regressor.
    X, y, sample_weight
        The rows that it was fitted on.
    level : float
        The intervals' coverage.
    robust : bool
        Whether to use the sandwich estimate (HC0), which allows unequal variances and
        overdispersion. A loss that is no likelihood, or has class weights, always uses it.

    Returns
    -------
    dict of arrays
        "term", "coef", "standard_error", "lower" and "upper", with the intercept first. Log-odds
        add "odds_ratio" and the Poisson loss "rate_ratio", each with its "_lower" and "_upper".
        With more than two classes, each "class" is compared with the first.

    Examples
    --------
    >>> from bregman import LinearClassifier, coefficient_table
    >>> X, y = [[0]] * 50 + [[1]] * 50, [0] * 40 + [1] * 35 + [0] * 25
    >>> table = coefficient_table(LinearClassifier(C=1e6).fit(X, y), X, y)
    >>> table["odds_ratio"][1].round(2), table["odds_ratio_lower"][1].round(2)
    (np.float64(4.0), np.float64(1.65))
    """
    if not 0 < check_number("level", level, 0, 1) < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, not {level!r}.")
    basis = _basis_of(model)
    check_same_order(X=X, y=y, sample_weight=sample_weight)
    columns = basis.expand(basis.encode(X))
    rows = FittedRows.of(model, basis, columns, y, sample_weight)
    rows.check_against(model._context, model._record)
    sandwich = check_flag("robust", robust) or not rows.is_likelihood
    estimate = _Estimate.of(basis, columns, rows, sandwich)

    tail = (1 + level) / 2
    is_t = rows.ratio is None and rows.is_likelihood and not sandwich
    width = special.stdtrit(estimate.rows_left, tail) if is_t else special.ndtri(tail)
    coef, errors = estimate.coef, estimate.errors
    names = np.array(["(intercept)", *basis.names], dtype=object)
    table = CoefficientTable(term=np.resize(names, len(coef)))
    if len(basis.intercept) > 1:
        table["class"] = model.classes_[1:].repeat(len(names))
    lower, upper = coef - width * errors, coef + width * errors
    table.update(coef=coef, standard_error=errors, lower=lower, upper=upper)
    if rows.ratio:
        with np.errstate(over="ignore"):
            for suffix, values in (("", coef), ("_lower", lower), ("_upper", upper)):
                table[rows.ratio + suffix] = np.exp(values)
    table.notes = _notes(model, basis, rows, estimate, level, sandwich)
    return table


def _basis_of(model: Any) -> Basis:
    if not has_basis(model):
        hint = " Pass its model." if isinstance(model, Scorecard) else ""
        raise ValueError(
            "coefficient_table takes a linear, subset or additive model, not "
            f"{type(model).__name__}.{hint}"
        )
    basis: Basis = model._basis()
    if model._context.get("pooled"):
        raise ValueError("A partially pooled model was not fitted to one set of rows alone.")
    if basis.coef.size > _MOST_COEFFICIENTS:
        raise ValueError(
            f"The model has {basis.coef.size} coefficients, but a table can have at most "
            f"{_MOST_COEFFICIENTS}."
        )
    return basis


@dataclass(frozen=True)
class _Estimate:
    coef: Array
    errors: Array  # NaN for a coefficient that the fit left at zero
    freedom: float
    rows_left: float

    @staticmethod
    def of(basis: Basis, columns: Any, rows: FittedRows, sandwich: bool) -> _Estimate:
        center, inverse_spread = measure_columns(columns, rows.weights)
        prior = basis.prior(inverse_spread)
        free = np.flatnonzero((prior.unit > 0) & ((prior.signs == 0) | basis.coef.any(axis=0)))
        # Only a column that is far from zero needs centring, and such a column has no zeros.
        shift = np.where(np.abs(center) * inverse_spread > 1, center, 0)[free]
        design = Centred(columns if len(free) == len(center) else columns[:, free], shift)
        classes = len(basis.intercept)
        # The ridge acts on weights that sum to zero over the classes.
        across = np.eye(classes - 1) - 1 / classes if classes > 1 else np.ones((1, 1))
        ridge = np.kron(across, np.pad(prior.ridge.toarray()[np.ix_(free, free)], (1, 0)))
        of_loss = design.hessian(rows.terms, rows.weights)
        curvature = Curvature(of_loss + ridge)
        freedom = curvature.freedom(of_loss)
        rows_left = rows.weights.sum() - freedom
        dispersion = 1.0
        if rows.is_likelihood and rows.ratio is None:
            if rows_left < 1e-6:
                raise ValueError("The model fits every row exactly, so its noise is unknown.")
            dispersion = rows.weights @ rows.terms.gradient[:, 0] ** 2 / rows_left

        contrasts = np.kron(np.eye(len(across)), _contrasts(basis, center, free, shift))
        if sandwich:
            middle = design.gradient_squares(rows.terms, rows.squared_weights) + dispersion * ridge
            variances = curvature.variances(contrasts, middle)
        else:
            variances = dispersion * curvature.variances(contrasts, None)
        coef = np.column_stack([basis.intercept, basis.coef])
        coef = coef[1:] - coef[0] if classes > 1 else coef
        is_free = np.resize(np.isin(np.arange(-1, len(center)), [-1, *free]), coef.size)
        errors = np.where(is_free, np.sqrt(variances), np.nan)
        return _Estimate(coef.ravel(), errors, freedom, rows_left)


def _contrasts(basis: Basis, shares: Array, free: Array, shift: Array) -> Array:
    """From the weights of the centred, free columns to the intercept and coefficients shown."""
    contrasts = np.eye(1 + len(shares))[:, np.r_[0, 1 + free]]
    contrasts[0, 1:] = -shift
    centre_levels(contrasts, basis.level_sets, shares)
    return contrasts


def _notes(
    model: Any, basis: Basis, rows: FittedRows, estimate: _Estimate, level: float, sandwich: bool
) -> list[str]:
    kind = "sandwich (HC0)" if sandwich else "model-based"
    notes = [f"{100 * level:g}% intervals, from {kind} standard errors that allow for the ridge."]
    if hasattr(model, "certificate_"):
        notes.append(
            "They ignore the selection of the variables, so they are too narrow, and the "
            "coefficients too far from zero. bregman.validate repeats the selection."
        )
    if hasattr(model, "shapes_"):
        notes.append("Knots, cuts and directions are taken as given.")
    if hasattr(model, "classes_"):
        first, second, *more = model.classes_.tolist()
        notes.append(f"{'Each class' if more else repr(second)} is compared with {first!r}.")
    if (basis.level_sets >= 0).any():
        notes.append("A category's levels are compared with their average over the rows.")
    if np.isnan(estimate.errors).any():
        notes.append("A constant term, or one that its sign holds at zero, has no interval.")
    if rows.ratio == "rate_ratio" and not sandwich:
        ratio = rows.pearson_ratio(estimate.freedom)
        if not 1 / _OVERDISPERSED < ratio < _OVERDISPERSED:
            notes.append(
                f"The rows vary {ratio:.3g} times as much as Poisson counts, which these "
                "intervals assume. robust=True allows for that."
            )
    return notes
