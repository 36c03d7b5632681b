"""Links, and the losses that they define."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .._engine.checks import Array, as_floats, as_vector, check_choice, check_finite
from .._engine.native import core
from .._engine.saved import savable

Scale = Literal["probability", "log_odds"]

# How near to 0 and 1 `log_odds` lets a link come, if that link reaches them exactly.
PROBABILITY_FLOOR = 1e-6
# The share of sigmoid(asinh(score)) that a classifier mixes into such a link instead. It adds
# about one expected event to twenty million rows.
TAIL_SHARE = 1e-7
_LEAST_HESSIAN = 0.05  # of the mean slope, so a booster's step is at most twenty usual ones
_LARGEST_SCORE = 1e290  # whose tail is still above zero


def curve_log_odds(values: Array, scale: str) -> Array:
    """The log-odds of some values of a link's curve, kept finite."""
    if scale == "log_odds":
        return values
    kept = np.clip(values, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
    result: Array = np.log(kept / (1 - kept))
    return result


def tailed_log_odds(values: Array, scores: Array) -> Array:
    """For a curve of probabilities. These rise strictly with the score, even where it is level."""
    odds = np.exp(np.arcsinh(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)))
    other = TAIL_SHARE / (1 + odds)
    result: Array = np.log((values + other * odds) / (1 - values + other))
    return result


@savable
@dataclass(frozen=True, eq=False, repr=False)
class Link:
    """An immutable, non-decreasing map u from a score to a probability.

    Its integral U is convex, and gives the matching loss ``U(z) - y * z + U*(y)``, whose
    derivative in z is ``u(z) - y``. Pass a link as the `loss` of `LinearClassifier` or
    `BestSubsetClassifier` to train under that loss.

    Parameters
    ----------
    knots : array of shape (n,)
        At least two scores, strictly rising.
    values : array of shape (n,)
        The piecewise-linear curve's value at each knot.
    scale : {"probability", "log_odds"}
        With "probability", u is the curve, and is level beyond its ends. With "log_odds", u is
        the sigmoid of the curve, which must rise strictly and whose end pieces continue.

    Examples
    --------
    >>> ramp = bregman.Link(knots=[-2, 0, 1], values=[0, 0.2, 1])
    >>> ramp([-5, -1, 0.5]).round(2).tolist()
    [0.0, 0.1, 0.6]
    """

    knots: Array
    values: Array
    scale: Scale = "probability"

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, "probability", "log_odds")
        for name in ("knots", "values"):
            given = check_finite(name, as_vector(name, getattr(self, name))).astype(np.float64)
            object.__setattr__(self, name, np.frombuffer(given.tobytes()))  # read-only for good
        core.link_terms(self, self.knots[:1])  # the core checks the shape of the curve

    @classmethod
    def sigmoid(cls) -> Self:
        """The link of logistic regression."""
        return cls(np.array([-1.0, 1.0]), np.array([-1.0, 1.0]), "log_odds")

    def __call__(self, z: ArrayLike) -> Array:
        curve = self._curve(z)
        if self.scale == "probability":
            return curve
        probabilities: Array = core.probabilities(curve.reshape(-1, 1))[:, 1].reshape(curve.shape)
        return probabilities[()]

    def log_odds(self, z: ArrayLike) -> Array:
        """The log-odds of u(z). A curve of probabilities is first kept 1e-6 from 0 and 1."""
        return curve_log_odds(self._curve(z), self.scale)

    def derivative(self, z: ArrayLike) -> Array:
        """u'(z), which is the second derivative of the loss."""
        return self._terms(z)[2]

    def inverse(self, p: ArrayLike) -> Array:
        """A score at which u is p. Beyond the range of u, it is the nearer end."""
        wanted = as_floats("p", p).astype(np.float64)
        if self.scale == "probability":
            return np.asarray(np.interp(wanted, self.values, self.knots))[()]
        with np.errstate(divide="ignore"):
            log_odds = np.log(wanted.clip(0, 1)) - np.log1p(-wanted.clip(0, 1))
        return _interpolate(self.values, self.knots, log_odds, extrapolate=True)

    def potential(self, z: ArrayLike) -> Array:
        """U(z), the integral of u. For a link that starts at 0, it is the loss of the label 0."""
        return self._terms(z)[0]

    def conjugate(self, p: ArrayLike) -> Array:
        """U*(p), which is infinite beyond the range of u."""
        given = as_floats("p", p).astype(np.float64)
        low, high = self.range
        inside = core.link_conjugate(self, given.clip(low, high).ravel()).reshape(given.shape)
        outside = (given < low) | (given > high)
        values: Array = np.select([outside, np.isnan(given)], [np.inf, np.nan], inside)[()]
        return values

    def loss(self, y: ArrayLike, z: ArrayLike) -> Array:
        """The matching loss of a score z for a label, or a probability, y."""
        label, score = np.broadcast_arrays(as_floats("y", y).astype(np.float64), as_floats("z", z))
        low, high = self.range
        # U(z) - y z cancels for a high label at a high score. The mirror image has the same loss.
        top = high if self.scale == "probability" else 0
        mirror = type(self)(-self.knots[::-1], top - self.values[::-1], self.scale)
        is_high = label > (low + high) / 2
        loss: Array = np.empty(label.shape)
        loss[~is_high] = self._plain_loss(label[~is_high], score[~is_high])
        loss[is_high] = mirror._plain_loss(high - label[is_high], -score[is_high])
        losses: Array = loss[()]
        return losses

    def partial_losses(self, p: ArrayLike) -> tuple[Array, Array]:
        """The losses of predicting the probability p when the label is 0, and when it is 1."""
        score = self.inverse(p)
        if_zero, if_one = (self.loss(label, np.clip(score, -1e300, 1e300)) for label in self.range)
        return (
            np.where(score == np.inf, np.inf, if_zero)[()],
            np.where(score == -np.inf, np.inf, if_one)[()],
        )

    def approximation_bound(self, scores: ArrayLike) -> float:
        """A bound on the area between this link and any other that agrees with it at `scores`.

        It is the greatest slope times the sum of squared gaps between the sorted scores:
        inequality (133) in the BregmanTron supplement.
        """
        gaps = np.diff(np.sort(check_finite("scores", as_vector("scores", scores))))
        slopes = np.diff(self.values) / np.diff(self.knots)
        if self.scale == "log_odds":  # a piece is steepest where its log-odds are nearest zero
            nearest = np.clip(0, [-np.inf, *self.values[1:-1]], [*self.values[1:-1], np.inf])
            slopes = slopes / (2 + 2 * np.cosh(nearest.clip(-700, 700)))
        return float(slopes.max() * (gaps @ gaps))

    def objective(self, y_true: Any, scores: Any, sample_weight: Any = None) -> tuple[Array, Array]:
        """The loss's gradient and Hessian, as a custom objective for LightGBM or XGBoost.

        Pass ``objective=link.objective``, and get probabilities as ``link(raw_scores)``. It also
        takes the ``(scores, dataset)`` arguments of their ``train`` functions. The Hessian is kept
        above a twentieth of the link's mean slope, since a Newton step cannot use a level piece.
        Raw scores should start at 0: that is ``base_score=0`` in `XGBRegressor`, but
        ``base_score=0.5`` in `XGBClassifier`, which reads it as a probability.
        """
        if hasattr(scores, "get_label"):
            y_true, scores, sample_weight = scores.get_label(), y_true, scores.get_weight()
        if np.shape(scores) != np.shape(y_true):
            raise ValueError("A link's objective needs one score for each row, so two classes.")
        _, value, slope = self.as_loss()._terms(scores)
        if self.scale == "probability":
            slope = np.maximum(slope, _LEAST_HESSIAN / (self.knots[-1] - self.knots[0]))
        factor = 1.0 if sample_weight is None or len(sample_weight) == 0 else sample_weight
        return factor * (value - y_true), factor * slope

    def as_loss(self) -> Self:
        """This link with its range stretched to [0, 1], as a loss for class labels needs."""
        low, high = self.range
        if (low, high) == (0, 1):
            return self
        if low == high:
            raise ValueError("A constant link defines no loss.")
        return type(self)(self.knots, (self.values - low) / (high - low))

    @property
    def range(self) -> tuple[float, float]:
        """The limits of u at the two ends."""
        if self.scale == "log_odds":
            return 0.0, 1.0
        return float(self.values[0]), float(self.values[-1])

    @cached_property
    def is_sigmoid(self) -> bool:
        """Whether this is the link of logistic regression."""
        return self.scale == "log_odds" and np.array_equal(self.knots, self.values)

    def _curve(self, z: ArrayLike) -> Array:
        scores = as_floats("z", z)
        if self.is_sigmoid:
            return scores.astype(np.float64, copy=False)[()]
        return _interpolate(self.knots, self.values, scores, self.scale == "log_odds")

    def _terms(self, z: ArrayLike) -> tuple[Array, Array, Array]:
        scores = check_finite("z", as_floats("z", z))
        potential, value, slope = core.link_terms(self, scores.ravel()).reshape(3, *scores.shape)
        return potential, value, slope

    def _plain_loss(self, y: Array, z: Array) -> Array:
        loss: Array = np.maximum(self.potential(z) - y * z + self.conjugate(y), 0)
        return loss

    def _identity(self) -> tuple[str, bytes, bytes]:
        return self.scale, (self.knots + 0.0).tobytes(), (self.values + 0.0).tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Link) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.knots, self.values, self.scale)

    def __repr__(self) -> str:
        if self.is_sigmoid:
            return "Link.sigmoid()"
        return f"Link(<{len(self.knots)} knots>, scale={self.scale!r})"


def _interpolate(x: Array, y: Array, at: Array, extrapolate: bool) -> Array:
    values: Array = core.interpolate(x, y, None, None, at.ravel(), extrapolate).reshape(at.shape)
    return values[()]


SIGMOID = Link.sigmoid()

# The quadratic surrogate replaces a log a + (1 - a) log(1 - a) by p1 + p2 a + p3 a^2. Our choice is
# the least-squares fit, (-1/12, -5/2, 5/2), whose link rises from p2 to p2 + 2 p3.
QUADRATIC = Link(np.array([-2.5, 2.5]), np.array([0.0, 1.0]))
