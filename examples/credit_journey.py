"""From a DataFrame of made-up loans to a scorecard that runs in a database. It needs pandas."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import bregman

NO_CREDIT_FILE = -9  # the bureau's code, among the months since a missed payment


def make_loans(rows: int) -> pd.DataFrame:
    """Text, numbers and booleans, with missing cells. Four of the columns carry the risk."""
    rng = np.random.default_rng(0)
    no_file = rng.random(rows) < 0.1
    loans = pd.DataFrame(
        {
            "age": rng.integers(19, 75, rows),
            "income": rng.lognormal(10.4, 0.4, rows).round(-2),
            "card use": rng.beta(2, 3, rows).round(2),
            "months clean": np.where(no_file, NO_CREDIT_FILE, rng.integers(0, 60, rows)),
            "housing": rng.choice(["own", "rent", "parents' home"], rows, p=[0.5, 0.4, 0.1]),
            "purpose": rng.choice(["car", "furniture", "education", "travel"], rows),
            "has phone": rng.random(rows) < 0.8,
            "branch": rng.choice(["north", "east", "south", "west"], rows),
        }
    )
    log_odds = (
        loans["housing"].map({"own": -3.4, "rent": -2.6, "parents' home": -2.2})
        - 1.2 * np.log(loans["income"] / 30_000)
        + 5 * np.maximum(loans["card use"] - 0.5, 0)
        + np.where(no_file, 0.6, 2 * np.exp(-loans["months clean"] / 12))
    )
    loans["defaulted"] = rng.logistic(size=rows) < log_odds
    for name in ("income", "housing"):
        loans[name] = loans[name].mask(rng.random(rows) < 0.05)
    return loans


loans = make_loans(20_000)
defaulted = loans.pop("defaulted")
X, X_new, y, y_new = train_test_split(loans, defaulted, random_state=0)

# Fit the table as it is. The bins come from the rows, and the best four variables are proved.
model = bregman.AdditiveClassifier(
    k=4,
    shape="steps",
    monotonic_cst={"income": -1, "card use": 1, "months clean": -1},
    special={"months clean": [NO_CREDIT_FILE]},
    exclude=["age"],
).fit(X, y)
card = bregman.Scorecard(model, points=600, odds=50, pdo=20)
print(card)

# Scoring matches columns by name, and needs only those on the card.
needed = X_new[model.get_feature_names_out()]
points = card.score(needed)
print(f"\nOn the card: {', '.join(needed.columns)}.")
print(f"Held-out AUC: {roc_auc_score(y_new, -points):.3f}")
lowest = points.argmin()
print(f"The lowest score is {points[lowest]}, because of {card.reasons(needed, n=2)[lowest]}.")

# Ship it as JSON, which runs no code when it is loaded.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "card.json")
    bregman.save(card, path)
    same = np.array_equal(bregman.load(path).score(needed), points)
print(f"The loaded card gives the same points: {same}")

# Or ship it as one SQL expression, with a line for each variable.
expression = bregman.to_sql(card, table="loans")
with closing(sqlite3.connect(":memory:")) as database:
    needed.to_sql("loans", database, index=False)
    scored = pd.read_sql(f"SELECT {expression} AS points FROM loans ORDER BY rowid", database)
print(f"SQLite gives the same points: {np.array_equal(scored['points'], points)}")

# One model for each branch, with a pooled model for branches that open later.
batch = bregman.fit_batch(model, X, y, by="branch", fallback="pooled")
print(f"\n{pd.DataFrame(batch.report).to_string(index=False)}")
risk = batch.predict_proba(X_new[:3].assign(branch=["north", "north", "harbour"]), by="branch")[
    :, 1
]
print("The risk at an old and a new branch:", risk.round(3))
