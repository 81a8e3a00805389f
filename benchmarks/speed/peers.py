"""The adapters and the embedder, against the libraries that they stand in for."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import modAL
import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from skactiveml import pool
from skactiveml.classifier import SklearnClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import fastal
from benchmarks.harness import Row, peak_memory
from benchmarks.speed._contenders import BATCH
from benchmarks.speed._setting import Call, Setting
from benchmarks.workloads import read_texts
from fastal.compat import modal, skactiveml

#: The work, the peer's name, fastal's call and the peer's.
Case = tuple[str, str, Call, Call]


def measure(setting: Setting) -> Iterator[Row]:
    """Time each query with both sides' peak memory, and then the embedders."""
    for work, peer, ours, theirs in _queries(setting):
        (row,) = setting.compare(work, ours, {peer: theirs})
        with threadpool_limits(1):
            row["fastal"] += f", {peak_memory(ours)}"
            row["baseline"] += f", {peak_memory(theirs)}"
        yield row

    torch.set_num_threads(1)
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    model.max_seq_length = 128
    texts = read_texts(setting.data, "multiclass-banking77")[0][: setting.size(500, 8)]
    yield from setting.compare(
        "embedding 500 questions",
        lambda: fastal.Embedder(cache=False, n_jobs=1).transform(texts),
        {"sentence-transformers": partial(model.encode, texts)},
    )


def _queries(setting: Setting) -> Iterator[Case]:
    (X, truth), n = setting.table(), setting.n_labels
    y = np.where(np.arange(len(X)) < n, truth, np.nan)

    def in_skactiveml(work: str, name: str, options: Any, *args: Any) -> Case:
        ours, theirs = (
            partial(getattr(module, name)(**options).query, *args, batch_size=BATCH)
            for module in (skactiveml, pool)
        )
        return work, "scikit-activeml", ours, theirs

    def in_modal(work: str, fitted: Any) -> Case:
        ours = modal.ActiveLearner(fitted, modal.margin_sampling)
        theirs = modAL.ActiveLearner(fitted, modAL.uncertainty.margin_sampling)
        calls = (partial(it.query, X[n:], n_instances=BATCH) for it in (ours, theirs))
        return work, "modAL", *calls

    forest = SklearnClassifier(RandomForestClassifier(10, random_state=0))
    forest.fit(X[:n], truth[:n])
    seeded, part = {"random_state": 0}, slice(len(X) // 10)
    margin = seeded | {"method": "margin_sampling"}
    work = "margin, forest"
    yield in_skactiveml(work, "UncertaintySampling", margin, X, y, forest, False)
    yield in_modal(work, forest.estimator_)
    yield in_modal("margin, logistic", LogisticRegression().fit(X[:n], truth[:n]))
    yield in_skactiveml("core set, 100,000 rows", "CoreSet", seeded, X[part], y[part])
