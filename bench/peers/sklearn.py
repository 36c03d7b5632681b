"""scikit-learn, at its default tolerances."""

from dataclasses import dataclass
from typing import Any

import narwhals
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ..harness.data import Array, Data
from ..harness.deviance import mean_ridge


@dataclass
class Platt:
    model: LogisticRegression

    def predict(self, scores: Array) -> Array:
        return self.model.predict_proba(logit(scores)[:, None])[:, 1]


def isotonic(data: Data) -> IsotonicRegression:
    return IsotonicRegression(out_of_bounds="clip").fit(data.X, data.y)


def platt(data: Data) -> Platt:
    return Platt(LogisticRegression().fit(logit(data.X)[:, None], data.y))


def calibrated(data: Data, estimator: Any, method: str) -> CalibratedClassifierCV:
    model = CalibratedClassifierCV(estimator, method=method, ensemble=False)
    return model.fit(data.X, data.y)


def logistic(data: Data, C: float = 1.0, solver: str = "lbfgs") -> LogisticRegression:
    return LogisticRegression(alpha=1 / C, solver=solver, max_iter=10_000).fit(data.X, data.y)


def ridge(data: Data, C: float = 1.0) -> Ridge:
    return Ridge(alpha=1 / C).fit(data.X, data.y, data.weights)


def poisson(data: Data, C: float = 1.0, solver: str = "lbfgs") -> PoissonRegressor:
    model = PoissonRegressor(alpha=mean_ridge(data, C), solver=solver, max_iter=10_000)
    return model.fit(data.X, data.y, data.weights)


def table_logistic(data: Data, solver: str = "lbfgs") -> Pipeline:
    """Imputes, scales and one-hot encodes a DataFrame, as bregman does by itself."""
    schema = narwhals.from_native(data.X).schema
    numeric = [name for name, dtype in schema.items() if dtype.is_numeric()]
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numeric),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = LogisticRegression(solver=solver, max_iter=10_000)
    return make_pipeline(encoder, model).fit(data.X, data.y)
