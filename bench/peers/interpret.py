"""InterpretML's explainable boosting machine without interactions, on one thread."""

from interpret.glassbox import ExplainableBoostingClassifier

from ..harness.data import Data


def additive(data: Data, **options: int) -> ExplainableBoostingClassifier:
    return ExplainableBoostingClassifier(interactions=0, n_jobs=1, **options).fit(data.X, data.y)
