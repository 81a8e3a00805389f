"""Columns that float32 is too coarse for, which the kernels read as ranks instead.

The rank of a value among sorted ``cuts`` keeps every comparison with a cut, and is a
small whole number. Ranks are counted from that of 0, so sparse rows stay sparse.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._kernels.forest import rank_values
from fastal._validation import Floats

#: For each such column, its sorted and distinct cuts.
Cuts = dict[int, Floats]


def ranks(values: Any, cuts: Floats) -> NDArray[np.float32]:
    """Return each value's rank. NaN stays, and so does what the kernels refuse."""
    values = np.require(values, np.float64, ["A"])
    out = np.empty(len(values), np.float32)
    rank_values(values, cuts, int(cuts.searchsorted(0.0)), out)
    return out


def cuts_at(places: NDArray[Any], cuts: Floats) -> Floats:
    """Return the cuts that have these ranks."""
    return cuts[places.astype(np.intp) + cuts.searchsorted(0.0)]


def ranked_rows(table: Any, span: slice, cuts: Cuts) -> Any:
    """Return a run of the rows of ``as_table``'s result, with ranks in some columns."""
    if not isinstance(table, list):
        return _ranked_sparse(table, span, cuts)
    parts = [part[span] for part in table]
    if np.ndim(parts[0]) == 1:
        return [ranks(x, cuts[j]) if j in cuts else x for j, x in enumerate(parts)]
    # The columns between the ranked ones stay views of the matrix.
    matrix, start = parts.pop(), 0
    for j in sorted(cuts):
        parts += [matrix[:, start:j], ranks(matrix[:, j], cuts[j])]
        start = j + 1
    return [part for part in (*parts, matrix[:, start:]) if 0 not in part.shape[1:]]


def _ranked_sparse(X: Any, span: slice, cuts: Cuts) -> Any:
    starts = X.indptr[span.start : span.stop + 1]
    stored = slice(starts[0], starts[-1])
    arrays = X.data[stored], X.indices[stored], starts - starts[0]
    rows = sp.csr_array(arrays, (len(starts) - 1, X.shape[1]), np.float64, copy=True)
    rows.check_format()
    rows.sum_duplicates()
    chosen = np.flatnonzero(np.isin(rows.indices, list(cuts)))
    for j, column_cuts in cuts.items():
        entries = chosen[rows.indices[chosen] == j]
        rows.data[entries] = ranks(rows.data[entries], column_cuts)
    return rows
