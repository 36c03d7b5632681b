"""Learns a link and proves a best subset, on the breast cancer data that scikit-learn bundles."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import bregman

data = load_breast_cancer()
malignant = data.target == 0
X, X_test, y, y_test = train_test_split(data.data, malignant, stratify=malignant, random_state=0)
print(f"Is a tumour malignant? {len(X)} training rows of {X.shape[1]} features.")

tron = bregman.BregmanTronClassifier().fit(X, y)
print(f"\n1. BregmanTron learned this link, and so its own loss, in {tron.n_iter_} rounds.\n")
print("   score  probability")
for score in np.linspace(*tron.link_.inverse([0.02, 0.98]), 7):
    probability = tron.link_(score)
    print(f"{score:8.2f}  {probability:.2f} {'#' * round(40 * probability)}".rstrip())

subset = bregman.BestSubsetClassifier(k=3).fit(X, y)
proof = subset.certificate_
print("\n2. The best 3 features for logistic regression:\n")
for j in np.flatnonzero(subset.support_):
    print(f"   {data.feature_names[j]:24}{subset.coef_[0, j]:8.3f}")
print(f"\n   Status: {proof.status}, after searching {proof.nodes} nodes.")
print(f"   Its objective is {proof.objective:.3f}; no 3 features go below {proof.lower_bound:.3f}.")

print(f"\n3. On {len(X_test)} held-out rows:            AUC  Brier score\n")
for name, model in [
    ("logistic regression", bregman.LinearClassifier().fit(X, y)),
    ("BregmanTron", tron),
    ("the best 3 features", subset),
]:
    chance = model.predict_proba(X_test)[:, 1]
    print(
        f"   {name:30}{roc_auc_score(y_test, chance):6.3f}{brier_score_loss(y_test, chance):13.3f}"
    )
