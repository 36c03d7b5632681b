"""glum, which has no multinomial model, at its default tolerance."""

from glum import GeneralizedLinearRegressor

from ..harness.data import Data
from ..harness.deviance import mean_ridge


def logistic(data: Data, C: float = 1.0, solver: str = "auto") -> GeneralizedLinearRegressor:
    return _fit(data, "binomial", C, solver)


def regression(data: Data, loss: str, C: float = 1.0) -> GeneralizedLinearRegressor:
    return _fit(data, "normal" if loss == "squared" else loss, C, "auto")


def _fit(data: Data, family: str, C: float, solver: str) -> GeneralizedLinearRegressor:
    alpha = mean_ridge(data, C)
    model = GeneralizedLinearRegressor(family=family, alpha=alpha, l1_ratio=0, solver=solver)
    return model.fit(data.X, data.y, sample_weight=data.weights)
