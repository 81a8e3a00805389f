"""Learn prices from 700 appraisals: ``python diamond_prices.py diamonds.csv``.

The file is the diamonds table of ggplot2, or any CSV file whose last column, or whose
column ``price``, is the amount to learn. That column plays the appraiser.
"""

import sys

import numpy as np
import pandas as pd

import fastal

table = pd.read_csv(sys.argv[1]).sample(frac=1, random_state=0)
prices = table.pop("price" if "price" in table else table.columns[-1]).to_numpy()
n_test = min(1200, len(table) // 4)
X, X_test = table.iloc[n_test:], table.iloc[:n_test]
y, y_test = prices[n_test:], prices[:n_test]

# The text columns go in as they are.
learner = fastal.ActiveLearner(X, fastal.Auto(), task="regression", random_state=0)
for _ in range(14):
    rows = learner.query(50)
    learner.teach(rows, y[rows])
    error = np.sqrt(np.mean((learner.predict(X_test) - y_test) ** 2))
    print(f"{len(learner.labeled_rows):4} labels: RMSE {error:,.2f}")

predicted, spread = learner.model.predict(X_test, return_std=True)
held = np.mean(abs(y_test - predicted) <= 1.645 * spread)
print(f"The 90% intervals hold {held:.0%} of the test rows.")
