"""A round's answers for new rows, or for the pool with its hints."""

from functools import partial
from typing import Any

import numpy as np

from fastal._data import Pool, as_pool
from fastal._models import Model
from fastal._selection import Scorer, map_blocks, map_rows
from fastal._strategies import Round
from fastal._validation import Floats


def probabilities(current: Round, X: Any, start: int | None = None) -> Floats:
    """Return a column for each class or tag. With None for ``X``, it is the pool."""
    if current.task.is_numeric:
        raise TypeError("Regression has no probabilities: use predict.")
    pool, model, scorer = _scan(current, X, "proba", start)
    if not (width := len(model.classes)):  # no row has had a tag
        return np.empty((pool.n_rows, 0))
    found = map_rows(pool, scorer, width, current.n_threads)
    return current.task.probabilities(found, model)


def predictions(current: Round, X: Any, start: int | None = None) -> Any:
    """Return a label for each row, in the form in which labels were taught."""
    pool, model, scorer = _scan(current, X, "predict", start)
    blocks = map_blocks(pool, scorer, current.n_threads)
    found = np.concatenate(blocks or [model.classes[:0]])
    return current.task.predictions(found, current.labels)


def _scan(
    current: Round, X: Any, method: str, start: int | None
) -> tuple[Pool, Model, Scorer]:
    """With ``start``, ``X`` holds the pool's own rows from there on."""
    pool = current.pool if X is None else as_pool(X)
    model = (
        current.pool_model() if X is None or start is not None else current.predictor()
    )
    answer = partial(_answer, model, method, start or 0)
    return pool, model, model.by_blocks(answer, positional=True)


def _answer(model: Model, method: str, start: int, X: Any, rows: slice) -> Any:
    rows = slice(start + rows.start, start + rows.stop) if start else rows
    return getattr(model.at(rows), method)(X)
