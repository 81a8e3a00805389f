"""Taking and stacking pandas rows, at a cost that does not grow with the frame.

pandas keeps text in Arrow, usually in many chunks, and Arrow's ``take`` joins all of a
column's chunks to fetch even one row. So such columns are read chunk by chunk.
"""

from typing import Any

import numpy as np
import pandas as pd

from fastal._cached import cached_property
from fastal._validation import Positions

# Up to this many rows of a chunk, slicing each out is quicker than one ``take``.
_FEW = 8
_NUMPY = pd.arrays.NumpyExtensionArray


class Gatherer:
    """Gives what ``X.iloc[rows]`` gives."""

    def __init__(self, X: Any) -> None:
        self._X = X
        self._arrays = [X.array] if X.ndim == 1 else []
        if X.ndim == 2 and not all(isinstance(dtype, np.dtype) for dtype in X.dtypes):
            self._arrays = [column.array for _, column in X.items()]
        self._chunks = list(map(_chunks, self._arrays))
        self._lengths = [tuple(map(len, chunks)) for chunks in self._chunks]
        is_arrow = isinstance(X.index.dtype, pd.ArrowDtype | pd.StringDtype)
        self._index_chunks = _chunks(X.index.array) if is_arrow else []

    def __call__(self, rows: Positions) -> Any:
        X = self._X
        if not len(rows) or not (any(self._chunks) or self._index_chunks):
            return X.iloc[rows]
        if not self._arrays:
            return self._unindexed.iloc[rows].set_axis(self._index(rows))
        plans = {lengths: _Plan(rows, lengths) for lengths in set(self._lengths) - {()}}
        columns = {}
        for position, array in enumerate(self._arrays):
            if chunks := self._chunks[position]:
                gathered = plans[self._lengths[position]].gather(chunks)
                columns[position] = array.dtype.__from_arrow__(gathered)
            elif array.dtype.kind == "O" and isinstance(array, _NUMPY):
                # Left to itself, pandas would turn a column of strings to Arrow.
                columns[position] = pd.Series(array.take(rows), dtype=object)
            else:
                columns[position] = array.take(rows)
        block = pd.DataFrame(columns, copy=False)
        block.index = self._index(rows)
        if X.ndim == 1:
            return block[0].rename(X.name)
        block.columns = X.columns
        return block

    @cached_property
    def _unindexed(self) -> Any:
        view = self._X.copy(deep=False)
        view.index = pd.RangeIndex(len(view))
        return view

    def _index(self, rows: Positions) -> Any:
        index, chunks = self._X.index, self._index_chunks
        if not chunks:
            return index[rows]
        gathered = _Plan(rows, tuple(map(len, chunks))).gather(chunks)
        return pd.Index(index.dtype.__from_arrow__(gathered), name=index.name)


def concatenate(blocks: list[Any], like: Any) -> Any:
    """Stack frames or series. Columns stay categorical when their levels differ."""
    if like.ndim == 1:
        return pd.concat(blocks)
    blocks = [pd.DataFrame(block, columns=like.columns) for block in blocks]
    joined = pd.concat(blocks)
    for position in np.flatnonzero(like.dtypes == "category"):
        parts = [block.iloc[:, position].array for block in blocks]
        if all(part.dtype == "category" for part in parts):
            joined.isetitem(position, _union(parts))
    return joined


def _union(parts: list[Any]) -> Any:
    # A part that holds only gaps has no levels, and pandas guesses their type.
    dtype = max((part.dtype for part in parts), key=lambda d: len(d.categories))
    parts = [part if len(part.categories) else part.astype(dtype) for part in parts]
    differ = any(part.dtype != dtype for part in parts)
    return pd.api.types.union_categoricals(parts, ignore_order=differ)


def _chunks(array: Any) -> list[Any]:
    """Return a column's Arrow chunks, or none unless it has several."""
    if not isinstance(array, pd.arrays.ArrowExtensionArray):
        return []
    chunks: list[Any] = array.__arrow_array__().chunks
    return chunks if len(chunks) > 1 else []


class _Plan:
    """Where rows lie in chunks of these lengths."""

    def __init__(self, rows: Positions, lengths: tuple[int, ...]) -> None:
        import pyarrow as pa

        self._concatenate = pa.concat_arrays
        distinct, inverse = np.unique(rows, return_inverse=True)
        self._order = None if np.array_equal(distinct, rows) else pa.array(inverse)
        starts = np.cumsum((0, *lengths))
        bounds = distinct.searchsorted(starts)
        self._steps: list[tuple[int, Any]] = []
        for chunk in np.flatnonzero(np.diff(bounds)).tolist():
            offsets = distinct[bounds[chunk] : bounds[chunk + 1]] - starts[chunk]
            picks = [pa.array(offsets)] if len(offsets) > _FEW else offsets.tolist()
            self._steps += [(chunk, pick) for pick in picks]

    def gather(self, chunks: list[Any]) -> Any:
        """Return the rows of one column."""
        pieces = [
            chunks[at].slice(pick, 1) if type(pick) is int else chunks[at].take(pick)
            for at, pick in self._steps
        ]
        joined = self._concatenate(pieces)
        return joined if self._order is None else joined.take(self._order)
