"""Plot an estimated learning curve: ``python learning_curve.py adult.csv curve.png``.

The file is UCI's Adult table, or any CSV file whose column ``class`` holds the labels.
That column plays the expert, and also gives the true curve, which you would not have.
"""

import sys

import pandas as pd

import fastal

X = pd.read_csv(sys.argv[1])
y = X.pop("class").to_numpy()
X = X.drop(columns="target", errors="ignore")  # some copies repeat the label as 0 or 1

learner = fastal.ActiveLearner(X, fastal.Auto(), random_state=0)
truth = {}
for budget in 50, 50, 100, 200, 200:
    learner.run(lambda rows: y[rows], budget=budget, batch_size=50)
    truth[len(learner.labels)] = (learner.predict(X) == y).mean()

rows = learner.audit(400)
learner.teach(rows, y[rows])
curve = learner.learning_curve("accuracy", n_labels=list(truth))
print(curve)
print("The true accuracies:", *(f"{value:.3f}" for value in truth.values()))

ax = curve.plot()
ax.plot(list(truth), list(truth.values()), "k--", label="true accuracy")
ax.legend(loc="lower right")
ax.figure.savefig(sys.argv[2])
