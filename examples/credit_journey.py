"""From a DataFrame of made-up loans to a model that runs in a database. It needs pandas."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import bregman


def make_loans(rows: int) -> pd.DataFrame:
    """Text, numbers and booleans, with missing cells. Four of the columns carry the risk."""
    rng = np.random.default_rng(0)
    loans = pd.DataFrame(
        {
            "age": rng.integers(19, 75, rows),
            "income": rng.lognormal(10.4, 0.4, rows).round(-2),
            "months": rng.choice([12, 24, 36, 48, 60], rows),
            "housing": rng.choice(["own", "rent", "parents' home"], rows, p=[0.5, 0.4, 0.1]),
            "purpose": rng.choice(["car", "furniture", "education", "travel"], rows),
            "missed a payment": rng.random(rows) < 0.15,
            "has phone": rng.random(rows) < 0.8,
            "branch": rng.choice(["north", "east", "south", "west"], rows),
        }
    )
    log_odds = (
        loans["housing"].map({"own": -2.2, "rent": -1.3, "parents' home": -1.0})
        - loans["income"] / 25_000
        + 0.03 * loans["months"]
        + 1.4 * loans["missed a payment"]
    )
    loans["outcome"] = np.where(rng.logistic(size=rows) < log_odds, "defaulted", "repaid")
    for name in ("income", "housing"):
        loans[name] = loans[name].mask(rng.random(rows) < 0.05)
    return loans


loans = make_loans(8000)
outcome = loans.pop("outcome")
X, X_new, y, y_new = train_test_split(loans, outcome, random_state=0)

# Fit the table as it is. k counts variables, however many categories each one has.
model = bregman.BestSubsetClassifierCV(max_k=6, Cs=[1], one_standard_error=True, exclude=["age"])
model.fit(X, y)
print(model.summary())

# Prediction matches columns by name, and needs only the selected ones.
needed = X_new[model.get_feature_names_out()]
risk = model.predict_proba(needed)[:, 0]
print(f"\nHeld-out AUC: {roc_auc_score(y_new == 'defaulted', risk):.3f}")

# Ship it as JSON, which runs no code when it is loaded.
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.json")
    bregman.save(model, path)
    same = np.array_equal(bregman.load(path).predict_proba(needed)[:, 0], risk)
print(f"The loaded model gives identical predictions: {same}")

# Or ship it as one SQL expression.
expression = bregman.to_sql(model, "defaulted", table="loans")
with closing(sqlite3.connect(":memory:")) as database:
    needed.to_sql("loans", database, index=False)
    scored = pd.read_sql(f"SELECT {expression} AS risk FROM loans ORDER BY rowid", database)
print(f"SQLite agrees to 1e-9: {np.abs(scored['risk'] - risk).max() < 1e-9}")

# One model for each branch, with a pooled model for branches that open later.
batch = bregman.fit_batch(bregman.BestSubsetClassifier(k=4), X, y, by="branch", fallback="pooled")
print(f"\n{pd.DataFrame(batch.report).to_string(index=False)}")
print("At a new branch:", batch.predict(X_new[:3].assign(branch="harbour"), by="branch"))
