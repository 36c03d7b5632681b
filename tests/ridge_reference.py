"""Ridge problems with one score, restated for SciPy in the caller's units."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bregman import LinearClassifier, LinearRegressor

LOSSES = ["squared", "poisson", "logistic"]


def row_losses(loss, y, z):
    """In the precision of z."""
    if loss == "squared":
        return (z - y) ** 2 / 2
    if loss == "poisson":
        return y * (np.log(np.where(y > 0, y, 1).astype(z.dtype)) - z - 1) + np.exp(z)
    return np.logaddexp(0, (1 - 2 * y) * z)


def means(loss, z):
    return {"squared": np.positive, "poisson": np.exp, "logistic": expit}[loss](z)


def draw_target(loss, z, rng):
    if loss == "squared":
        return z + rng.normal(size=len(z))
    if loss == "poisson":
        return rng.poisson(np.exp(z)).astype(float)
    return (rng.logistic(size=len(z)) < 2 * z).astype(int)


def estimator(loss, **parameters):
    kind = LinearClassifier if loss == "logistic" else LinearRegressor
    return kind(loss=loss, **{"standardize": False} | parameters)


@dataclass
class Ridge:
    loss: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    C: float = 1.0
    signs: np.ndarray | None = None

    @classmethod
    def random(cls, loss, rows=150, columns=7, seed=0, signed=False, C=1.0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
        z = X @ rng.normal(size=columns)
        y, weights = draw_target(loss, z / z.std(), rng), rng.choice([0, 0.5, 1, 3], rows)
        return cls(loss, X, y, weights, C, rng.integers(-1, 2, columns) if signed else None)

    def fit(self, convert=np.asarray, **parameters):
        model = estimator(self.loss, C=self.C, monotonic_cst=self.signs, **parameters)
        return model.fit(convert(self.X), self.y, self.weights)

    def objective(self, coef, intercept, origin=0):
        """In extended precision where there is any, with columns measured from `origin`."""
        coef = np.ravel(coef).astype(np.longdouble)
        z = (self.X.astype(np.longdouble) - origin) @ coef + intercept
        return float(self.weights @ row_losses(self.loss, self.y, z) + coef @ coef / (2 * self.C))

    def objective_of(self, model):
        return self.objective(model.coef_, model.intercept_)

    def solve(self):
        """The coefficients, the intercept and the origin of the columns."""
        origin = np.median(self.X, axis=0)
        scale = np.sqrt((self.X - origin).var(axis=0) + 1 / (self.C * len(self.y)))
        A = np.c_[np.ones(len(self.y)), (self.X - origin) / scale]
        ridge = np.r_[0, scale**-2] / self.C

        def value_and_gradient(v):
            z = np.minimum(A @ v, 200) if self.loss == "poisson" else A @ v
            slopes = self.weights * (means(self.loss, z) - self.y)
            value = self.weights @ row_losses(self.loss, self.y, z) + ridge @ v**2 / 2
            return value, slopes @ A + ridge * v

        signs = np.zeros(len(scale)) if self.signs is None else self.signs
        bounds = [(0 if s > 0 else None, 0 if s < 0 else None) for s in (0, *signs)]
        options = {"ftol": 1e-15, "gtol": 1e-10, "maxcor": 30}
        start = np.zeros(A.shape[1])
        v = minimize(value_and_gradient, start, jac=True, bounds=bounds, options=options).x
        return v[1:] / scale, v[0], origin

    def optimum(self):
        return self.objective(*self.solve())
