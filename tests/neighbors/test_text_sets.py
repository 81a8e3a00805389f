"""The paper's loop on real documents; ``pytest -rP`` shows the accuracies."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.workloads import read_texts
from fastal import ACMS, ActiveLearner, NeighborCache, furthest_first

TWO_CLASSES = ["winxwin", "comp", "talk", "vehicle", "reuters", "spam"]


def accuracies(data_dir, name, budget, batch_size):
    """Return the share of right labels: by ACMS, by random picks, where confident."""
    texts, y = read_texts(data_dir, name)
    X = TfidfVectorizer(stop_words="english").fit_transform(texts)
    learner = ActiveLearner(X, ACMS(), random_state=0)
    learner.run(lambda rows: y[rows], budget=10)
    start = learner.labeled_rows
    assert start.tolist() == furthest_first(X, 10, metric="cosine").tolist()
    learner.run(lambda rows: y[rows], budget=budget, batch_size=batch_size)
    why, taught = learner.explain(), np.isin(range(len(y)), learner.labeled_rows)
    right = why.predicted == y
    ours, sure = np.mean(right | taught), right[why.confident & ~taught]

    chance = []
    for seed in range(5):
        others = np.setdiff1d(range(len(y)), start)
        rows = [*start, *np.random.default_rng(seed).permutation(others)[:budget]]
        cache = NeighborCache(X)
        cache.add(rows, y[rows])
        chance.append(np.mean((cache.predict() == y) | np.isin(range(len(y)), rows)))
    print(
        f"{name}: ACMS {ours:.1%}, random {np.mean(chance):.1%}; "
        f"{sure.mean():.1%} on the {len(sure)} confident rows"
    )
    return ours, np.mean(chance), sure.mean()


def test_single_queries_on_two_classes(data_dir):
    ours, chance, sure = np.transpose(
        [accuracies(data_dir, n, 100, 1) for n in TWO_CLASSES]
    )
    assert ours.min() > 0.75
    assert sure.mean() > ours.mean() > chance.mean() + 0.02


def test_batches_on_twenty_classes(data_dir):
    ours, _, sure = accuracies(data_dir, "multiclass-20newsgroups", 1000, 50)
    assert sure > ours > 0.65
