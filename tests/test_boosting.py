"""A link's loss as XGBoost's objective, set up as its docstring says."""

import pytest
from numpy.testing import assert_allclose

from bregman import Link
from references import classification

xgboost = pytest.importorskip("xgboost")


@pytest.mark.parametrize(("kind", "base_score"), [("XGBRegressor", 0), ("XGBClassifier", 0.5)])
def test_the_sigmoid_gives_xgboosts_own_logistic_model(kind, base_score):
    X, y = classification(400, 4)
    link, settings = Link.sigmoid(), {"n_estimators": 10, "max_depth": 2, "n_jobs": 1}
    ours = getattr(xgboost, kind)(objective=link.objective, base_score=base_score, **settings)
    theirs = xgboost.XGBClassifier(base_score=0.5, **settings).fit(X, y)
    scores = ours.fit(X, y).predict(X, output_margin=True)
    assert_allclose(link(scores), theirs.predict_proba(X)[:, 1], atol=1e-5)
