"""Rank customers by their chance of responding, from few costly offers.

The customers are made up. Their frame has numbers, text, categories, booleans and
gaps, and Bootstrap-LV's tree takes it as it is.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import fastal

rng = np.random.default_rng(0)
n = 100_000
customers = pd.DataFrame(
    {
        "age": pd.array(rng.integers(18, 85, n), dtype="Int64"),
        "spend": rng.lognormal(5, 1, n),
        "region": rng.choice(["north", "south", "east", "west"], n),
        "plan": pd.Categorical(rng.choice(["basic", "plus", "family"], n)),
        "newsletter": rng.random(n) < 0.3,
    }
)
interest = (
    1.5 * (customers.age < 35).astype(float)
    + 1.5 * (customers.plan == "plus")
    + 1.0 * customers.newsletter
    + np.log(customers.spend)
)
responds = (interest + rng.logistic(size=n) > 8).to_numpy()
customers.loc[rng.random(n) < 0.1, "age"] = pd.NA


def send_offers(rows: np.ndarray) -> np.ndarray:
    """Stand in for a campaign, which tells who responded."""
    return responds[rows]


learner = fastal.ActiveLearner(customers, fastal.BootstrapLV(), random_state=0)
learner.run(send_offers, budget=2_000, batch_size=100)

# Bagged trees rank better than one tree, and serve as well on the same labels.
model = fastal.BaggedPETClassifier(30, random_state=0)
model.fit(customers.iloc[learner.labeled_rows], learner.labels)
others = np.setdiff1d(np.arange(n), learner.labeled_rows)
chance = model.predict_proba(customers.iloc[others])[:, 1]

print(f"AUC {roc_auc_score(responds[others], chance):.3f} after 2,000 offers")
print(customers.iloc[others].assign(chance=chance).nlargest(5, "chance"))
