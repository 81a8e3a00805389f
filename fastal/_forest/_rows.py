"""Rows as the scan's kernel reads them: in place if it can, else a chunk at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._kernels import forest as kernel

SAW_NAN, SAW_INFINITY = 1, 2
_NATIVE = (np.dtype(np.float32), np.dtype(np.float64))


def refusal(flags: int) -> ValueError:
    """Return the error for values that the kernel, or a check like it, has seen."""
    if flags & SAW_INFINITY:
        return ValueError(
            "Input X contains infinity or a value too large for dtype('float32')."
        )
    return ValueError("Input X contains NaN, which this model does not accept.")


def as_table(X: Any, n_features: int) -> tuple[Any, int]:
    """Return a CSR matrix, or a list of matrices and columns, and its row count."""
    if isinstance(X, list):
        lengths = {len(column) for column in X}
        if len(lengths) != 1 or any(getattr(c, "ndim", 1) != 1 for c in X):
            raise ValueError("X's columns must be one-dimensional and of one length.")
        table, shape = X, (lengths.pop(), len(X))
    elif sp.issparse(X):
        table, shape = X.tocsr(), X.shape
    else:
        table = [np.asarray(X)]
        shape = table[0].shape
    if len(shape) != 2:
        raise ValueError(f"Expected a 2D array of rows, got one of shape {shape}.")
    if shape[1] != n_features:
        raise ValueError(
            f"X has {shape[1]} features, but the model is expecting {n_features} "
            "features as input."
        )
    return table, shape[0]


def is_in_place(table: Any) -> bool:
    """Say whether the kernel reads all of a table without a cast."""
    return isinstance(table, list) and all(map(_is_native, table))


def dense_rows(parts: list[Any], span: slice, dtype: type = np.float32) -> kernel.Rows:
    """Return a run of rows, casting the parts that the kernel cannot read."""
    chunks = [part[span] for part in parts]
    arrays = [chunk if _is_native(chunk) else _cast(chunk, dtype) for chunk in chunks]
    return kernel.Rows.dense(arrays, span.stop - span.start)


def sparse_rows(
    X: Any,
    span: slice,
    slots_of: Callable[[NDArray[Any]], NDArray[np.int32]],
    refused: int,
    dtype: type = np.float32,
    stored_as: type = np.float32,
) -> tuple[kernel.Rows, bool]:
    """Return a run of a CSR matrix's rows, and whether they hold NaN.

    Values are rounded to ``dtype``, and handed to the kernel as ``stored_as``.
    """
    starts = X.indptr[span.start : span.stop + 1].astype(np.int64)
    stored = slice(starts[0], starts[-1])
    indices, entries = X.indices[stored], _cast(X.data[stored], dtype)
    starts -= starts[0]
    if (
        len(starts) != span.stop - span.start + 1
        or not len(indices) == len(entries) == starts[-1]
        or (starts[1:] < starts[:-1]).any()
        or (len(indices) and not 0 <= indices.min() <= indices.max() < X.shape[1])
    ):
        raise ValueError("X is a damaged sparse matrix: its indices are out of range.")
    rising = np.ones(len(indices) + 1, bool)
    np.greater(indices[1:], indices[:-1], out=rising[1:-1])
    rising[starts] = True
    if not rising.all():
        shape = len(starts) - 1, X.shape[1]
        chunk = sp.csr_array((X.data[stored], indices, starts), shape, copy=True)
        chunk.sum_duplicates()
        starts = chunk.indptr.astype(np.int64)
        indices, entries = chunk.indices, _cast(chunk.data, dtype)

    flags = 0
    if not np.isfinite(entries).all():
        flags |= SAW_NAN if np.isnan(entries).any() else 0
        flags |= SAW_INFINITY if np.isinf(entries).any() else 0
    if flags & refused:
        raise refusal(flags & refused)
    entries = np.require(entries, stored_as, ["C", "A"])
    has_nan = bool(flags)
    return kernel.Rows.sparse(starts, slots_of(indices), entries, has_nan), has_nan


def _is_native(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype in _NATIVE


def _cast(chunk: Any, dtype: type) -> NDArray[Any]:
    if getattr(chunk.dtype, "kind", None) == "c":
        raise ValueError("Complex data not supported.")
    # What overflows becomes infinity, which is then refused by name.
    with np.errstate(over="ignore"):
        return np.asarray(chunk, dtype=dtype)
