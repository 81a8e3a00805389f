"""Small pools for the tests."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import fastal


def table(n_rows=600, n_classes=2, seed=0):
    X, y = make_classification(
        n_rows,
        6,
        n_informative=5,
        n_redundant=0,
        n_classes=n_classes,
        n_clusters_per_class=1,
        flip_y=0.05,
        random_state=seed,
    )
    # Few enough digits that float32 and float16 hold the same numbers.
    return np.round(X * 32) / 32, y


def mixed_frame(n_rows=600):
    X, y = table(n_rows)
    rng = np.random.default_rng(0)
    gaps = rng.random((3, n_rows)) < 0.1
    frame = pd.DataFrame(
        {
            "number": np.where(gaps[0], np.nan, X[:, 0]),
            "text": np.where(gaps[1], None, np.where(X[:, 1] > 0, "up", "down")),
            "category": pd.Categorical(np.array(list("abcd"))[X[:, 2].astype(int) % 4]),
            "flag": X[:, 3] > 0,
            "nullable": pd.Series(X[:, 4].astype(int), dtype="Int64").mask(gaps[2]),
        }
    )
    return frame, y


def documents(n_rows=200):
    rng = np.random.default_rng(0)
    words = np.array([f"word{i}" for i in range(30)])
    y = rng.integers(0, 2, n_rows)
    texts = [" ".join(rng.choice(words[10 * c : 10 * c + 20], 8)) for c in y]
    return texts, np.array(["ham", "spam"])[y]


def taught(X, y, /, strategy=None, n=40, **options):
    """Return a learner that knows the first n labels. Its trees keep tests quick."""
    strategy = fastal.BootstrapLV() if strategy is None else strategy
    learner = fastal.ActiveLearner(X, strategy, **{"random_state": 0} | options)
    learner.teach(np.arange(n), y[:n])
    return learner
