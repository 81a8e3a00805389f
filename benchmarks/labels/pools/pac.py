"""The baseline: PAC labelling (Candès, Ilyas and Zrnic 2025), tuned in hindsight."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.labels.lab import Lab
from benchmarks.labels.pools.sets import JOBS, shuffled

TRAINING_SIZES = (100, 200, 400, 800, 1600, 3200)
_ALPHA = 0.05


def costs(lab: Lab, name: str, goal: float, seed: int) -> list[int]:
    """Return the distinct rows labelled, for each pair of sizes of its two samples."""
    X, y = shuffled(lab.data, name, seed)
    X, model = _usual(X, JOBS[name].kind, seed)
    found = []
    for n_train in (size for size in TRAINING_SIZES if size < len(y)):
        proba = model.fit(X[:n_train], y[:n_train]).predict_proba(X[n_train:])
        wrong = model.classes_[proba.argmax(axis=1)] != y[n_train:]
        # The pool is shuffled, so a threshold may also fall among rows that tie.
        wrong = wrong[np.argsort(-proba.max(axis=1), kind="stable")]
        for n_test in 250, 500, len(y) // 10:
            rng = np.random.default_rng([seed, n_train, n_test])
            drawn = rng.integers(len(wrong), size=n_test)
            # Training rows are right, so the others get the whole pool's errors.
            kept = certified(wrong, drawn, goal * len(y) / len(wrong))
            found.append(len(y) - kept + len(np.unique(drawn[drawn < kept])))
    return found


def certified(wrong: NDArray[np.bool_], drawn: NDArray[np.int64], eps: float) -> int:
    """Return how many of the surest rows, which come first, may keep their answers."""
    is_wrong, m = wrong[drawn], len(drawn)
    # Only passing a drawn error changes a test, so no other threshold can be highest.
    thresholds = np.append(np.unique(drawn[is_wrong]), len(wrong))
    z = is_wrong & (drawn < thresholds[:, None])
    # The running moments of Waudby-Smith and Ramdas, known before each draw.
    steps = np.arange(2, m + 2)
    means = (0.5 + z.cumsum(axis=1)) / steps
    variances = (0.25 + ((z - means) ** 2).cumsum(axis=1)) / steps
    before = np.pad(variances[:, :-1], [(0, 0), (1, 0)], constant_values=0.25)
    bets = np.sqrt(2 * math.log(2 / _ALPHA) / (m * before)).clip(max=0.75 / (1 - eps))
    wealth = np.log1p(-bets * (z - eps)).cumsum(axis=1).max(axis=1)
    # So few rows need no test: they are within the goal even if all are wrong.
    free = min(int(eps * len(wrong)), len(wrong))
    return int(thresholds[wealth >= -math.log(_ALPHA)].max(initial=free))


def _usual(X: Any, kind: str, seed: int) -> tuple[Any, Any]:
    """Return the pool as numbers, and the usual model for its kind."""
    if kind in ("text", "embeddings"):
        X = TfidfVectorizer(sublinear_tf=True).fit_transform(X) if kind == "text" else X
        return X, LogisticRegression(C=20, max_iter=1000)
    if isinstance(X, pd.DataFrame):
        X = pd.get_dummies(X).to_numpy(np.float32)
    return X, RandomForestClassifier(random_state=seed)
