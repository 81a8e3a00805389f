"""Sort bank customers' questions into Banking77's 77 intents, from no labels.

Usage: python label_queries.py FILE

FILE is either JSON Lines with a "text" and a "label" on each line, or an .npz file
with embeddings X and labels y. Its labels stand in for the person who would give them.
"""

import sys

import numpy as np
import pandas as pd

import fastal

if sys.argv[1].endswith(".npz"):
    arrays = np.load(sys.argv[1])
    pool, truth = arrays["X"], arrays["y"]
else:
    records = pd.read_json(sys.argv[1], lines=True)
    pool, truth = records["text"].tolist(), records["label"].to_numpy()

learner = fastal.ActiveLearner(pool, fastal.Auto(), random_state=0)
learner.run(lambda rows: truth[rows], budget=800, batch_size=100)

right = np.delete(learner.predict(pool) == truth, learner.labeled_rows)
print(f"Accuracy {right.mean():.3f} on the unlabelled rows, from 800 labels")
