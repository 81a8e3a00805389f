"""Rows of any container as up to three views: a table, vectors, and terms."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, as_table, local_pool
from fastal._data._column import Column, is_missing
from fastal._data._numeric import Columns
from fastal._features import _columns
from fastal._features._scales import Direction, Scale, find_embedding
from fastal._features._text import N_TERMS, Terms, unit_rows

#: Float32 rows by the view's name. "terms" is sparse, and the others are dense.
Views: TypeAlias = dict[str, Any]

# A sparse matrix of no more columns is read as the table that it spells.
_NARROW = 512


class RowEncoder:
    """Learns from a sample what each column holds, and on what scale.

    The table has numbers and dates, standardised, and a 0/1 column for each level.
    Vectors are numbers that look like an embedding. Terms are the words of any text,
    or a wide sparse matrix. Ids are left out, and a cell that cannot be read is a gap.
    """

    def __init__(self, X: Any, owner: str = "Auto") -> None:
        table = as_columns(X)
        names = None if table.names is None else tuple(table.names)
        self._width = table.shape[1] if len(table.shape) == 2 else None
        self.columns = Columns(owner, self._width or 1, names)
        self._is_sparse = sp.issparse(table.X) and table.shape[1] > _NARROW
        self._kinds: dict[str, list[int]] = {}
        if self._is_sparse:
            return
        table = _dense(table)
        if self._width is not None and table.matrix() is not None:
            self._kinds["number"] = list(range(self._width))
        else:
            for j, column in enumerate(table.columns):
                kind = _columns.kind_of(column) if self._width else "text"
                self._kinds.setdefault(kind, []).append(j)
        # Where nothing else is left, the letters of short names may tell something.
        if set(self._kinds) == {"id"}:
            self._kinds = {"text": self._kinds["id"]}
        self._levels = list(map(_columns.Levels, self._pick(table, "level")))
        self._terms = Terms(self._texts(table)) if "text" in self._kinds else None
        numbers = self._numbers(table)
        self._in_vector = find_embedding(numbers)
        self._scale = Scale(numbers[:, ~self._in_vector])
        self._direction = Direction(numbers[:, self._in_vector])

    def __call__(self, X: Any) -> Views:
        """Return the views that this kind of row has."""
        table = as_columns(X)
        if self._width is not None:
            table = self.columns.read(table)
        elif table.shape[1:] not in ((), (1,)):
            raise ValueError(f"X must hold documents, got shape {table.shape}.")
        if self._is_sparse:
            return {"terms": _compressed(table.numbers())}
        table, views = _dense(table), {}
        numbers = self._numbers(table)
        vectors, measurements = (
            _part(numbers, self._in_vector),
            _part(numbers, ~self._in_vector),
        )
        blocks = [self._scale(measurements)]
        blocks += map(
            _columns.Levels.__call__, self._levels, self._pick(table, "level")
        )
        if sum(block.shape[1] for block in blocks):
            views["table"] = np.hstack(blocks)
        if vectors.shape[1]:
            views["vectors"] = self._direction(vectors)
        if self._terms is not None:
            views["terms"] = self._terms(self._texts(table))
        return views

    def _pick(self, table: LocalPool, kind: str) -> list[Column]:
        return table.pick(self._kinds[kind]) if kind in self._kinds else []

    def _numbers(self, table: LocalPool) -> NDArray[Any]:
        if set(self._kinds) == {"number"} and (matrix := table.matrix()) is not None:
            return matrix
        parts = list(map(_columns.numbers, self._pick(table, "number")))
        for column in self._pick(table, "time"):
            parts += _columns.times(column)
        return np.stack(parts, 1) if parts else np.empty((table.n_rows, 0))

    def _texts(self, table: LocalPool) -> Any:
        first, *others = map(_columns.texts, self._pick(table, "text"))
        return sum((" " + other for other in others), first)


def plain_geometry(X: Any) -> Any:
    """Return the view of some rows that is likeliest to matter, if they have any."""
    if len(getattr(X, "shape", ())) > 2:
        X = local_pool(X).take(slice(None)).reshape(len(X), -1)
    try:
        views = RowEncoder(X)(X)
    except (TypeError, ValueError):
        return None  # objects that only the user's own estimator can read
    return next(views[name] for name in ("vectors", "table", "terms") if name in views)


def as_columns(X: Any) -> LocalPool:
    """Return documents as one column, and anything else as a table."""
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    if is_flat and not sp.issparse(X):
        pool = local_pool(X)
        if len(pool.shape) == 1 and _are_documents(pool):
            return pool
    return as_table(X)


def _are_documents(pool: LocalPool) -> bool:
    if not pool.may_hold_objects or pool.holds_vectors:
        return False
    cells = local_pool(pool.take(slice(64))).columns[0].factorize()[1]
    return any(isinstance(c, str | bytes) for c in cells) or all(map(is_missing, cells))


def _part(numbers: NDArray[Any], chosen: NDArray[np.bool_]) -> NDArray[Any]:
    return numbers if chosen.all() else numbers[:, chosen]


def _dense(table: LocalPool) -> LocalPool:
    return local_pool(table.numbers().toarray()) if sp.issparse(table.X) else table


def _compressed(X: Any) -> Any:
    """Return counts or weights as rows of length 1, in which no value rules."""
    X = sp.csr_array(X, dtype=np.float64, copy=True)
    X.data = np.arcsinh(np.nan_to_num(X.data, posinf=0, neginf=0))
    parts = X.data, (X.indices % N_TERMS).astype(np.int32), X.indptr
    folded = sp.csr_array(parts, shape=(X.shape[0], N_TERMS))
    folded.sum_duplicates()
    return unit_rows(folded).astype(np.float32)
