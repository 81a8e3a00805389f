"""Sparse features, compared through inverted indexes and never made dense."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._kernels import neighbors
from fastal._neighbors._features import (
    HostSpace,
    Panel,
    Reals,
    Rows,
    Sums,
    inverse,
    limb_scale,
)
from fastal._parallel import spans
from fastal._validation import Floats, Positions

Parts: TypeAlias = tuple[Positions, NDArray[np.int32], Floats]

# Up to this many rows are compared with a whole pool by walking only their own columns.
_FEW = 32


@dataclass
class SparsePanel(Panel):
    """CSR rows; ``scales`` holds their sums of squares when the metric is Euclidean."""

    columns: Parts | None = None  # their inverted index, once it is needed


class SparseFeatures(HostSpace):
    """The parts of a CSR matrix with sorted, distinct indices."""

    def __init__(self, parts: Parts, n_features: int, euclidean: bool) -> None:
        self.shape, self.dtype = (len(parts[0]) - 1, n_features), np.dtype(np.float64)
        self.euclidean = euclidean
        self._parts, self.n_indexed = parts, len(parts[2])
        self.lengths, self._squares = _measure(parts)
        self._note(self.lengths)
        with np.errstate(over="ignore"):  # check_features refuses such rows
            self._scales = inverse(self.lengths)
        self._columns: Parts | None = None

    def take(self, rows: Positions) -> "SparseFeatures":
        return SparseFeatures(self._gather(rows), self.shape[1], self.euclidean)

    def panel(self, rows: Positions, after: Panel | None = None) -> Panel:
        panel = self._pack(self._gather(rows))
        return _join(after, panel) if isinstance(after, SparsePanel) else panel

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._parts)

    def join(self, others: Sequence["SparseFeatures"]) -> "SparseFeatures":
        parts = _stack([space._parts for space in (self, *others)])
        return SparseFeatures(parts, self.shape[1], self.euclidean)

    def sums(self, longest: float) -> Sums:
        _, indices, values = self._parts
        sums = np.zeros((neighbors.LIMBS, self.shape[1]), np.int64)
        for span in spans(len(values), 1 << 16):
            rest = values[span] * limb_scale(longest)
            for row in sums:
                limb = rest.astype(np.int64)
                np.add.at(row, indices[span], limb)
                rest = (rest - limb) * 2**neighbors.LIMB_BITS
        used = np.flatnonzero(sums.any(axis=0))
        return used, sums[:, used]

    def _vector_panel(self, columns: Positions, values: Floats) -> Panel:
        return self._pack(typed_parts([0, len(columns)], columns, values))

    def _gather(self, rows: Positions) -> Parts:
        starts, indices, values = self._parts
        sizes = starts[rows + 1] - starts[rows]
        ends = np.concatenate([[0], np.cumsum(sizes)])
        at = np.arange(ends[-1]) + np.repeat(starts[rows] - ends[:-1], sizes)
        return ends, indices[at], values[at]

    def _pack(self, parts: Parts) -> SparsePanel:
        lengths, scales = _measure(parts)
        if not self.euclidean:
            # A power of two keeps products in range and rounds nothing, so ties stay.
            fractions, exponents = np.frexp(lengths)
            values = np.ldexp(parts[2], np.repeat(-exponents, np.diff(parts[0])))
            parts, scales = (parts[0], parts[1], values), inverse(fractions)
        return SparsePanel(len(lengths), parts, scales)

    def _by_column(self, whole: bool, panel: Panel) -> bool:
        return whole and panel.size <= _FEW

    def _prepare(self, whole: bool, panel: Panel) -> int:
        assert isinstance(panel, SparsePanel)
        if not self._by_column(whole, panel):
            panel.columns = panel.columns or _transpose(panel.values, self.shape[1])
        elif self._columns is None:
            self._columns = _transpose(self._parts, self.shape[1])
        return len(self)

    def _keys(self, rows: Rows, panel: Panel, out: Reals) -> None:
        assert isinstance(panel, SparsePanel)
        whole = isinstance(rows, slice)
        picks = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        if self._by_column(whole, panel):
            assert self._columns is not None
            first = int(picks[0])
            neighbors.dots_by_column(
                self._columns, first, panel.values, out, panel.size
            )
        else:
            assert panel.columns is not None
            neighbors.dots_by_row(self._parts, picks, panel.columns, out, panel.size)
        if self.euclidean:
            neighbors.dots_to_distances(
                self._parts, picks, self._squares, panel.values, panel.scales, out
            )
        else:
            neighbors.dots_to_cosines(self._scales[rows], panel.scales, out)


def from_csr(X: Any, euclidean: bool, *, is_part: bool = False) -> SparseFeatures:
    """Wrap a canonical CSR matrix, sharing what arrays it can.

    A part of a pool keeps the numbers of its columns, so that it suits the others.
    """
    indices, n_features = X.indices[: X.nnz], X.shape[1]
    if n_features > max(X.nnz, 1 << 16) and not is_part:
        # Hashed features: an inverted index must not grow with columns that are unused.
        used, indices = np.unique(indices, return_inverse=True)
        n_features = max(1, len(used))
    if max(X.shape[0], n_features) >= 2**31:
        raise ValueError(
            f"A sparse X must have under 2**31 rows and used columns, got {X.shape}."
        )
    parts = typed_parts(X.indptr, indices, X.data[: X.nnz])
    return SparseFeatures(parts, n_features, euclidean)


def typed_parts(starts: Any, indices: Any, values: Any) -> Parts:
    """Return a compressed matrix's arrays in the types that the kernels take."""
    return (
        np.require(starts, np.int64, ["C", "A"]),
        np.require(indices, np.int32, ["C", "A"]),
        np.require(values, np.float64, ["C", "A"]),
    )


def _transpose(parts: Parts, n_features: int) -> Parts:
    starts, indices, values = parts
    if starts[-1] < 2**31:  # or SciPy would widen the indices to match
        starts = starts.astype(np.int32)
    shape = len(starts) - 1, n_features
    columns = sp.csr_array((values, indices, starts), shape=shape).tocsc()
    return typed_parts(columns.indptr, columns.indices, columns.data)


def _stack(all_parts: list[Parts]) -> Parts:
    starts, indices, values = zip(*all_parts, strict=True)
    ends = np.concatenate([[0], *map(np.diff, starts)]).cumsum()
    return ends, np.concatenate(indices), np.concatenate(values)


def _join(old: SparsePanel, new: SparsePanel) -> SparsePanel:
    """Return both as one. A few rows enter an index faster than it is rebuilt."""
    ends, columns, values = new.values
    scales = np.concatenate([old.scales, new.scales])
    panel = SparsePanel(len(scales), _stack([old.values, new.values]), scales)
    if old.columns and new.size <= _FEW:
        starts, old_rows, old_values = old.columns
        order = columns.argsort(kind="stable")
        rows = np.arange(old.size, panel.size).repeat(np.diff(ends))[order]
        nexts = columns[order] + 1
        runs = np.diff(nexts, prepend=0, append=len(starts))
        panel.columns = (
            starts + np.arange(len(runs)).repeat(runs),
            np.insert(old_rows, starts[nexts], rows),
            np.insert(old_values, starts[nexts], values[order]),
        )
    return panel


def _measure(parts: Parts) -> Floats:
    out = np.empty((2, len(parts[0]) - 1))
    if out.size:
        neighbors.sparse_lengths(parts, out)
    return out
