"""Training rows as the kernel reads them: float32 values, or ranks where those blur."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._forest._ranks import Cuts, ranks
from fastal._kernels.pet import narrow
from fastal._validation import Floats

_MAX_RANKS = 2**24 - 2  # float32 holds every rank, with that of 0


class Layout(NamedTuple):
    """Flat values, with their two strides if dense or their CSC structure if sparse."""

    values: NDArray[Any]
    row_stride: int
    column_stride: int
    indptr: NDArray[np.int64] | None = None
    indices: NDArray[np.int32] | None = None

    def column(self, j: int, n_rows: int) -> slice:
        """Return where a column stands among the values."""
        if self.indptr is not None:
            return slice(self.indptr[j], self.indptr[j + 1])
        start = j * self.column_stride
        return slice(start, start + n_rows * self.row_stride, self.row_stride)


def lay_out(matrix: Any) -> tuple[Layout, Cuts]:
    """Return a matrix in float32, and the distinct values of each ranked column."""
    n_rows, n_features = matrix.shape
    if sp.issparse(matrix):
        matrix = sp.csc_array(matrix, copy=True)
        matrix.sum_duplicates()
        structure = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        given = Layout(_flat(matrix.data), 0, 0, *structure)
    elif matrix.flags.f_contiguous:
        given = Layout(_flat(matrix.T), 1, n_rows)
    else:
        given = Layout(_flat(matrix), n_features, 1)
    if given.values.dtype == np.float32:
        return given, {}

    values, harmed = np.empty(len(given.values), np.float32), np.empty(n_features, "u1")
    cuts = {}
    if narrow(given.values, given.indptr, n_rows, given.row_stride > 1, values, harmed):
        for j in harmed.nonzero()[0].tolist():
            column = given.column(j, n_rows)
            cuts[j] = _distinct(given.values[column])
            values[column] = ranks(given.values[column], cuts[j])
    return Layout(values, *given[1:]), cuts


def joined_cuts(cuts: Cuts, n_features: int) -> tuple[Floats, NDArray[np.int64]]:
    """Return all the cuts end to end, and where each column's 0 stands, or -1."""
    origins, start = np.full(n_features, -1, np.int64), 0
    for j, values in cuts.items():
        origins[j] = start + values.searchsorted(0.0)
        start += len(values)
    return np.concatenate(list(cuts.values())), origins


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    """Return the values in the narrower of the two float types that holds them."""
    is_narrow = array.itemsize <= (4 if array.dtype.kind == "f" else 2)
    dtype = np.float32 if is_narrow else np.float64
    if array.dtype == dtype and array.flags.aligned:
        return array.ravel()
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(dtype, order="C").ravel()


def _distinct(values: Floats) -> Floats:
    distinct = np.unique(values[np.isfinite(values)])
    # Counted from the top, so that no value lies above the last one kept.
    return np.union1d(distinct[:: -1 - len(distinct) // _MAX_RANKS], 0.0)
