"""The rows of ``fastal bench`` for Auto's kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import fastal.reference as reference
from fastal._features._text import count_terms
from fastal._kernels import isa, update
from fastal._models._auto._herding import herd
from fastal._models._auto._trees import grow_random
from fastal._neighbors._similarity import Similarity, Votes
from fastal.reference import _auto as twin
from fastal.reference._update import add_label


def works() -> Iterator[tuple[str, Callable[[ModuleType, int], Callable[[], Any]]]]:
    """Yield each work's name, and what gives fastal's call or the twin's."""
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 32), np.float32), rng.random(500)
    few, once = X[:500], np.ones((1, 500), np.int32)
    texts = [
        " ".join(words) for words in rng.integers(9999, size=(200, 50)).astype(str)
    ]

    similar, weights = X.reshape(-1, 2000), X.reshape(-1, 2000)[:2]

    def cover() -> Any:
        near = twin.similarities(few, X[:1500], 1)
        return twin.herd(near[:, :500], y, near[:, 500:].max(axis=1), 100)

    ours, theirs = _one_more_label(X[:2048], X[-2000:])
    pairs = {
        "Auto's update, 2,000 labels x 2,048 rows": (ours, theirs),
        "Auto's similarities, 4,000 x 500 x 32": (
            partial(Similarity(few, 1), X),
            partial(twin.similarities, X, few, 1),
        ),
        "Auto's votes, 64 x 2,000 x 2": (
            partial(Votes(weights), similar, np.empty((64, 2))),
            partial(twin.votes, similar, weights),
        ),
        "Auto's herding, 100 of 500": (partial(herd, few, y, X[500:1500], 100), cover),
        "Auto's random tree, 500 x 32": (
            partial(grow_random, few, y, once, np.zeros(1, np.int64), 1),
            partial(twin.random_tree, few, y, np.arange(500), 16, 3, 0),
        ),
        "Auto's terms, 200 documents": (
            partial(count_terms, texts),
            partial(twin.count_terms, texts),
        ),
    }
    for name, pair in pairs.items():
        yield name, partial(_side, pair)


def _one_more_label(candidates: Any, labeled: Any) -> list[Callable[[], Any]]:
    """Return the kernel's call and the twin's, which add the last labelled row."""
    n, similar = len(labeled) - 1, Similarity(candidates, 1)(labeled)
    gram = Similarity(labeled, 1)(labeled)
    factor = np.linalg.cholesky(gram + np.eye(n + 1, dtype=np.float32))
    scratch = np.empty_like(gram[0]), np.empty_like(similar[0])

    def add(by_twin: bool) -> Any:
        factor[n], votes = gram[n], np.zeros((len(candidates), 2))
        arrays = factor, n, 1.0, similar, np.ones((1, 2)), votes
        if by_twin:
            add_label(*arrays)
        else:
            update.add_label(isa(), *arrays, *scratch)
        return votes

    return [partial(add, False), partial(add, True)]


def _side(pair: Any, module: ModuleType, n_jobs: int) -> Any:
    return pair[module is reference]
