"""Learn several tags a comment: ``python emotion_tags.py goemotions.npz``.

The file holds ``X``, an embedding of each comment in GoEmotions (Demszky et al. 2020),
and ``y``, a 0/1 matrix with a column for each emotion. ``y`` plays the annotator.
"""

import sys

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

import fastal

with np.load(sys.argv[1]) as stored:
    embeddings, tags = normalize(stored["X"].astype(np.float32)), stored["y"]
order = np.random.default_rng(0).permutation(len(tags))
test, pool = np.split(order, [min(1200, len(tags) // 4)])
X, y = embeddings[pool], tags[pool]

learner = fastal.ActiveLearner(X, fastal.Auto(), task="multilabel", random_state=0)
for _ in range(14):
    rows = learner.query(50)
    learner.teach(rows, y[rows])
    proba = learner.predict_proba(embeddings[test])
    precision = average_precision_score(tags[test], proba, average="micro")
    print(f"{len(learner.labeled_rows):4} labels: average precision {precision:.3f}")

print(f"{learner.labels.any(axis=0).sum()} of the {y.shape[1]} tags have been seen.")
