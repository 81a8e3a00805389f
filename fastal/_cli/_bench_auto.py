"""The rows of ``fastal bench`` for Auto's kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import fastal.reference as reference
from fastal._features._text import count_terms
from fastal._models._auto._herding import herd
from fastal._models._auto._trees import grow_random
from fastal._neighbors._similarity import Similarity
from fastal.reference import _auto as twin


def works() -> Iterator[tuple[str, Callable[[ModuleType, int], Callable[[], Any]]]]:
    """Yield each work's name, and what gives fastal's call or the twin's."""
    rng = np.random.default_rng(0)
    X, y = rng.random((4000, 32), np.float32), rng.random(500)
    few, once = X[:500], np.ones((1, 500), np.int32)
    texts = [
        " ".join(words) for words in rng.integers(9999, size=(200, 50)).astype(str)
    ]

    def cover() -> Any:
        similar = twin.similarities(few, X[:1500], 1)
        return twin.herd(similar[:, :500], y, similar[:, 500:].max(axis=1), 100)

    pairs = {
        "Auto's similarities, 4,000 x 500 x 32": (
            partial(Similarity(few, 1), X),
            partial(twin.similarities, X, few, 1),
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


def _side(pair: Any, module: ModuleType, n_jobs: int) -> Any:
    return pair[module is reference]
