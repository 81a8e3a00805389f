"""Sampled queries against their own full scan, from unsure models to confident ones."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

import fastal
from benchmarks.harness import Row
from benchmarks.speed._setting import Setting
from fastal._data import local_pool
from fastal._models import as_model
from fastal._selection import Query, select
from fastal._timing import format_seconds


class Called:
    """Hides a model's type, so that no kernel takes it."""

    def __init__(self, model: LogisticRegression) -> None:
        self.classes_, self.predict_proba = model.classes_, model.predict_proba


def measure(setting: Setting) -> Iterator[Row]:
    """Race each query against the same one with no bound, which scores every row."""
    rng = np.random.default_rng(0)
    X = rng.random((48, setting.size(3_000_000, 20_000)), np.float32).T
    known, noise = X[:2_000], rng.normal(size=2_000)
    clean, noisy = known[:, 0] > 0.5, known[:, 0] + 0.2 * noise > 0.5
    bag = partial(fastal.BaggedPETClassifier, n_estimators=10, random_state=0)
    sharp = LogisticRegression(C=1e4, max_iter=999).fit(known, clean)
    models = {
        "10 trees, a clean threshold": (bag().fit(known, clean), "local_variance"),
        "10 trees, noisy labels": (bag().fit(known, noisy), "local_variance"),
        "logistic, a clean threshold": (sharp, "least_confident"),
        "the same, through its own methods": (Called(sharp), "least_confident"),
    }
    for order in "FC":
        pool = local_pool(X := np.asarray(X, order=order))
        for name, (fitted, score) in models.items():
            scorer = as_model(fitted).scorer(score, sampled=True)
            for size in 1, 100, 5_000:
                query = Query(size, seed=0)
                scan = partial(select, pool, replace(scorer, bound=None), query)
                stop = partial(select, pool, scorer, query)
                # A float32 model's own rounding, and so the order, varies by block.
                assert set(stop()) == set(scan())
                ours, full = setting.race(stop, scan)
                yield {
                    "model": name,
                    "order": order,
                    "batch": f"{size:,}",
                    "query": format_seconds(ours),
                    "full scan": format_seconds(full),
                    "share of the scan's time": f"{ours / full:.3f}",
                }
