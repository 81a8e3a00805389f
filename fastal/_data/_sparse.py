"""SciPy's sparse matrices, which are never made dense."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._cached import cached_property
from fastal._data._column import Column
from fastal._data._pool import LocalPool
from fastal._validation import Positions


def adopt(X: Any) -> LocalPool | None:
    """Wrap a sparse matrix of any format."""
    if not sp.issparse(X):
        return None
    if X.ndim != 2:
        raise ValueError(f"A sparse X must be two-dimensional, got shape {X.shape}.")
    return SparsePool(X if X.format == "csc" else X.tocsr(), X.shape)


def canonical(X: Any) -> Any:
    """Return CSR or CSC with sorted, distinct indices, copying only to mend it."""
    try:
        # A new object on the same arrays: checking sets flags, and may replace them.
        X = type(X)((X.data, X.indices, X.indptr), X.shape)
        X.check_format()
        if not X.nnz and X.indptr.any():
            raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"X is a damaged sparse matrix: {error}.") from error
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


class SparsePool(LocalPool):
    """CSR or CSC. Rows come as CSR."""

    rank = 2

    @cached_property
    def _csr(self) -> Any:
        return self.X.tocsr()

    @property
    def row_bytes(self) -> int:
        return 16 + 16 * int(self._csr.nnz) // max(1, self.n_rows)

    @property
    def may_hold_objects(self) -> bool:
        return False

    def take(self, rows: Positions | slice) -> Any:
        block = self._csr[rows]
        block.sum_duplicates()
        # Many estimators refuse 64-bit indices, which a few rows seldom need.
        if max(block.nnz, *block.shape) < 2**31:
            block.indices = block.indices.astype(np.int32, copy=False)
            block.indptr = block.indptr.astype(np.int32, copy=False)
        return block

    def stored(self, rows: Positions | slice) -> Any:
        X = self._csr
        if not isinstance(rows, slice):
            return X[rows]
        start, stop, _ = rows.indices(self.n_rows)
        starts = X.indptr[start : stop + 1]
        # SciPy's slicing and its constructor would both copy the entries.
        view, entries = type(X)((stop - start, X.shape[1])), slice(*starts[[0, -1]])
        view.data, view.indices = X.data[entries], X.indices[entries]
        view.indptr = starts - starts[0]
        return view

    def whole(self) -> Any:
        return self._csr

    def pick(self, positions: list[int]) -> list[Column]:
        return list(map(Column, self.X[:, positions].toarray().T, positions))

    def matrix(self) -> Any:
        if self.X.dtype.kind not in "biuf":
            raise TypeError(f"A sparse X must hold real numbers, got {self.X.dtype}.")
        return self.X

    def numbers(self) -> Any:
        return canonical(self.matrix()).tocsr()

    def join(self, pools: Sequence[LocalPool]) -> Any:
        kind = sp.csr_matrix if sp.isspmatrix(self.X) else sp.csr_array
        parts = [pool.whole() for pool in pools]
        parts = [part.astype("f4") if part.dtype == "f2" else part for part in parts]
        return sp.vstack(list(map(kind, parts)), format="csr")
