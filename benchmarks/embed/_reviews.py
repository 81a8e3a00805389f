"""The reading to find 95% of a review's papers, on sets that nothing was tuned on."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import sem
from sklearn.feature_extraction.text import TfidfVectorizer

import fastal
from benchmarks.embed._setting import Setting
from benchmarks.harness import Row
from benchmarks.kept import kept
from benchmarks.measure._searches import _asreview, _needed, read_review, started

_BATCH = 20
_TITLES = "ASReview's default", "fastal", "with the embedder"


def _run(given: Setting, name: str, seed: int) -> list[float]:
    texts, y = read_review(given.data, name)
    first = started(texts, y, seed).labeled_rows
    terms = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95)
    found = [_needed(_asreview(terms.fit_transform(texts), y, first), y)]
    for embedder in None, given.embedder:
        learner = fastal.ActiveLearner(
            texts, fastal.RelevanceSampling(1), embedder=embedder, random_state=seed
        )
        learner.teach(first, y[first])
        while learner.labels.sum() < 0.95 * y.sum():
            learner.run(y.__getitem__, budget=_BATCH, batch_size=_BATCH)
        found.append(_needed(learner.labels, y))
    return found


def _row(name: str, runs: Any) -> Row:
    shares = np.mean(runs, axis=0)
    cells = {title: f"{x:.1%}" for title, x in zip(_TITLES, shares, strict=True)}
    ratio = shares[2] / shares[0]
    error = sem(np.asarray(runs) @ [-ratio, 0, 1]) / shares[0]
    return {"set": name} | cells | {"over ASReview's": f"{ratio:.2f} ± {error:.2f}"}


def reading(given: Setting) -> Iterator[Row]:
    """Yield the share of each set that is read, from one paper of each class."""
    shares = []
    for path in sorted((given.data / "screening-more").glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        work = partial(partial, _run, given, name)
        runs = [kept(given.runs, (name, seed), work(seed)) for seed in given.seeds]
        shares.append(runs)
        yield _row(name.removeprefix("cohen-"), runs)
    yield _row("**mean**", np.mean(shares, axis=0))
