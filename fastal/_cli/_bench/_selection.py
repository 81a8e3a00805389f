"""The cases that turn probabilities into scores, and scores into a batch."""

from typing import Any

import numpy as np

import fastal
from fastal import reference
from fastal._cli._bench._case import Case, Pair
from fastal._forest._forest import uncertainty
from fastal._selection import Query, select_by
from fastal.reference import _forest as twin
from fastal.reference._plain import top_k

_BATCH = 100


def _variance(n_rows: int) -> Pair:
    probas = np.random.default_rng(0).random((10, n_rows))
    return Pair(
        lambda n_jobs: fastal.local_variance(probas, n_jobs=n_jobs),
        lambda: reference.local_variance(probas),
    )


def _entropy(n_rows: int) -> Pair:
    proba = np.random.default_rng(0).dirichlet(np.ones(10), n_rows)
    return Pair(
        lambda _: uncertainty(proba, "entropy"),
        lambda: twin.uncertainty(proba, "entropy"),
    )


def _weights(n_rows: int) -> Any:
    return np.random.default_rng(0).random(n_rows) ** 4


def _top(n_rows: int) -> Pair:
    scores = _weights(n_rows)
    return Pair(
        lambda n_jobs: select_by(scores, Query(_BATCH, 0, n_threads=n_jobs)),
        lambda: top_k(scores, _BATCH),
    )


def _sample(n_rows: int) -> Pair:
    w = _weights(n_rows)
    return Pair(
        lambda n_jobs: fastal.weighted_sample(w, _BATCH, random_state=0, n_jobs=n_jobs),
        lambda: reference.weighted_sample(w, _BATCH, random_state=0),
    )


def _early_stop(n_rows: int) -> Pair:
    w = _weights(n_rows)
    return Pair(
        lambda _: select_by(w, Query(_BATCH, 0), sampled=True, bound=1),
        lambda: reference.weighted_sample(w, _BATCH, random_state=0),
    )


CASES = [
    Case("local_variance, 10 x {:,}", _variance, 100, 10**6, 10**7, True),
    Case("entropy of 10 classes, {:,} rows", _entropy, 100, 10**5, 10**6),
    Case("top-k, 100 of {:,}", _top, 1000, 10**6, 10**7, True),
    Case("weighted_sample, 100 of {:,}", _sample, 1000, 10**6, 10**7, True),
    Case("the early stop, 100 of {:,}", _early_stop, 1000, 10**6, 10**7),
]
