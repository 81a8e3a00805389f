"""Learn which customers will leave, from no labels and a table as it was published.

Usage: python label_customers.py Telco-Customer-Churn.csv

The table has an id, text categories, and a column of numbers with blanks in it. Its
own Churn column stands in for the person who would label the rows.
"""

import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

import fastal

customers = pd.read_csv(sys.argv[1])
churn = customers.pop("Churn").to_numpy()

learner = fastal.ActiveLearner(customers, fastal.Auto(), random_state=0)
for _ in range(10):
    rows = learner.query(40)
    learner.teach(rows, churn[rows])

others = ~customers.index.isin(learner.labeled_rows)
chance = learner.predict_proba(customers[others])[:, 1]
print(f"AUC {roc_auc_score(churn[others], chance):.3f} from 400 labels")
print(customers.loc[others, ["customerID"]].assign(chance=chance).nlargest(5, "chance"))
