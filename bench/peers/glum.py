"""glum, which has no multinomial model, at its default tolerance."""

from glum import GeneralizedLinearRegressor

from ..harness.data import Data


def logistic(data: Data, C: float = 1.0, solver: str = "auto") -> GeneralizedLinearRegressor:
    alpha = 1 / (C * len(data.y))  # glum averages the loss
    model = GeneralizedLinearRegressor(family="binomial", alpha=alpha, l1_ratio=0, solver=solver)
    return model.fit(data.X, data.y)
