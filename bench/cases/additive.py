"""Scorecards beside optbinning, and additive models of all variables beside InterpretML's EBM."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bregman import AdditiveClassifier, Scorecard

from ..harness.case import Case, our_fit, ours, peer
from ..harness.data import Data, hold_out
from ..harness.metrics import LOG_LOSS, predict_proba
from ..harness.options import Size

HELD_OUT = LOG_LOSS.held_out(predict_proba)
ON_THE_CARD = 8
TEST_ROWS = 20_000


def applicants(rows: int, variables: int = 20) -> Data:
    """Correlated variables of five kinds, whose effects taper off and are mostly not straight."""
    rng = np.random.default_rng(0)
    total = rows + TEST_ROWS
    common, log_odds, columns = rng.normal(size=total), np.full(total, -1.8), {}
    for j in range(variables):
        z = 0.5 * common + 0.87 * rng.normal(size=total)
        level = np.digitize(z, [-1.2, -0.5, 0, 0.5, 1.2])
        missing = rng.random(total) < 0.1
        kind, values, effect = [
            ("amount", np.exp(8 + z).round(), -np.tanh(z)),
            ("age", (45 + 12 * z).round(), 0.5 * np.minimum(z * z, 4) - 0.5),
            ("count", np.floor(np.maximum(2 * z, 0)), np.clip(z, 0, 2) - 0.4),
            ("level", np.array(list("fbeadc"), dtype=object)[level], np.cos(2 * level)),
            ("ratio", np.where(missing, np.nan, z), np.where(missing, 1, z > 1)),
        ][j % 5]
        columns[f"{kind}{j}"] = values
        log_odds += 0.8 * 0.87**j * effect
    return hold_out(pd.DataFrame(columns), 1 * (rng.logistic(size=total) < log_odds), rows)


def card(data: Data, method: str) -> AdditiveClassifier:
    model = AdditiveClassifier(ON_THE_CARD, shape="steps", monotonic_cst="auto", method=method)
    made = Scorecard(model.fit(data.X, data.y))
    assert len(made.table["points"])  # the peer builds its table in fitting
    return made.model


def cases(size: Size) -> Iterator[Case]:
    variables = size.pick(10, 20, 20)
    for rows in size.up_to([300], [2000, 20_000], [200_000]):
        build, shape = partial(applicants, rows, variables), f"{rows}x{variables}"
        for name, method in [("heuristic", "heuristic"), ("proved", "auto")]:
            contenders = [ours(card, method=method), peer("optbinning", "scorecard", k=ON_THE_CARD)]
            yield Case(f"additive/card-{name}/{shape}", build, HELD_OUT, contenders)
        boosting = peer("interpret", "additive", **size.pick({"outer_bags": 1}, {}, {}))
        contenders = [our_fit(AdditiveClassifier), boosting]
        yield Case(f"additive/all-variables/{shape}", build, HELD_OUT, contenders)
