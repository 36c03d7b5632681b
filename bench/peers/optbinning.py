"""optbinning's scorecard: it bins every variable, and keeps the k of most information value."""

from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

from ..harness.data import Data


def scorecard(data: Data, k: int) -> Scorecard:
    binning = BinningProcess(
        list(data.X.columns),
        categorical_variables=list(data.X.select_dtypes(exclude="number").columns),
        selection_criteria={"iv": {"strategy": "highest", "top": k}},
    )
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(binning, LogisticRegression(), "pdo_odds", scale, rounding=True)
    # Otherwise a missing cell counts as average, whatever its rows show.
    return card.fit(data.X, data.y, metric_missing="empirical", metric_special="empirical")
