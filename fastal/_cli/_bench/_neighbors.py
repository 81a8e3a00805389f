"""The cases for nearest neighbours, ACMS and furthest-first."""

from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import fastal
from fastal import reference
from fastal._cli._bench._case import Case, Pair, documents, embeddings
from fastal._neighbors import check_features
from fastal.reference import _acms as twin

_LABELED, _ROUNDS, _PICKS = np.arange(200), 3, 100


def _mostly_close(ours: Any, theirs: Any) -> bool:
    # In float32, two neighbours that all but tie may change places.
    return bool(np.isclose(ours, theirs, 1e-3, 1e-3).mean() > 0.995)


def _dense(n_rows: int) -> tuple[Any, Any]:
    return embeddings(n_rows, "float32")


def _sparse(n_rows: int) -> tuple[Any, Any]:
    return documents(n_rows), np.arange(n_rows) % 2


def _cache(pool: Any, n_rows: int) -> Pair:
    X, y = pool(n_rows)

    def measures(module: ModuleType, n_jobs: int) -> Any:
        cache = module.NeighborCache(X, n_jobs=n_jobs)
        cache.add(_LABELED, y[_LABELED])
        return cache.confidence(15, n_neighbors=3)

    return Pair(
        partial(measures, fastal), partial(measures, reference, 1), _mostly_close
    )


def _nearest(n_rows: int) -> Pair:
    X, rows = _dense(n_rows)[0], np.arange(n_rows)
    return Pair(
        lambda n: check_features(X, "cosine", n).nearest(rows, _LABELED, 15, n)[1],
        partial(twin.nearest, X, _LABELED, 15),
        _mostly_close,
    )


def _acms(n_rows: int) -> Pair:
    X, y = embeddings(n_rows, "float64")
    taught = [np.arange(len(_LABELED) + more) for more in range(_ROUNDS)]

    def ours(n_jobs: int) -> list[Any]:
        learner, scores = fastal.ActiveLearner(X, fastal.ACMS(), n_jobs=n_jobs), []
        for rows in taught:
            new = rows[len(learner.labeled_rows) :]
            learner.teach(new, y[new])
            scores.append(learner.scores())
        return scores

    return Pair(ours, lambda: [twin.acms_scores(X, rows, y[rows]) for rows in taught])


def _furthest(X: Any, theirs: Any) -> Pair:
    return Pair(
        lambda n_jobs: fastal.furthest_first(X, _PICKS, n_jobs=n_jobs),
        partial(reference.furthest_first, theirs, _PICKS),
    )


def _furthest_dense(n_rows: int) -> Pair:
    # Small whole numbers round nowhere, so both sides break their ties alike.
    X = _dense(n_rows)[0].round()
    return _furthest(X.astype(np.float16), X)


def _furthest_sparse(n_rows: int) -> Pair:
    X = documents(n_rows)
    return _furthest(X, X)


_ROWS = 300, 10_000, 100_000, True
CASES = [
    Case("NeighborCache, 200 labels, {:,} x 128", partial(_cache, _dense), *_ROWS),
    Case("NeighborCache, 200 labels, {:,} sparse", partial(_cache, _sparse), *_ROWS),
    Case("15 nearest of 200, {:,} x 128", _nearest, *_ROWS),
    Case("ACMS, 3 rounds, {:,} x 128", _acms, 300, 2000, 20_000, True),
    Case("furthest_first, 100 of {:,} x 128 float16", _furthest_dense, *_ROWS),
    Case("furthest_first, 100 of {:,} sparse", _furthest_sparse, *_ROWS),
]
