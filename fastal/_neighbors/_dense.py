"""Dense features, read where they lie or converted a tile at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._blocks import Unread
from fastal._kernels import isa, neighbors
from fastal._neighbors._features import (
    HostSpace,
    Panel,
    Reals,
    Rows,
    aligned,
    inverse,
    round_up,
)
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions


class DenseFeatures(HostSpace):
    """An array of any dtype and layout, computed on as ``dtype``."""

    def __init__(
        self, X: NDArray[Any], dtype: np.dtype[Any], euclidean: bool, lengths: Floats
    ) -> None:
        self.shape, self.dtype = (X.shape[0], X.shape[1]), dtype
        self.euclidean, self.lengths = euclidean, lengths
        self._X = X
        self._scales = None if euclidean else inverse(lengths).astype(dtype)

    def take(self, rows: Positions) -> "DenseFeatures":
        X = self._matrix(rows)
        return DenseFeatures(X, self.dtype, self.euclidean, self.lengths[rows])

    def panel(self, rows: Positions, after: Panel | None = None) -> Panel:
        return self._pack(self._matrix(rows), self.lengths[rows], after)

    def mean_panel(self) -> Panel:
        sums = np.zeros(self.shape[1])
        measure_lengths(self._X, self.dtype, 1, sums)
        mean = (sums[None] / len(self)).astype(self.dtype)
        return self._pack(mean, measure_lengths(mean, self.dtype, 1))

    def _threads(self, n_threads: int) -> int:
        return _threads(self._X, n_threads)

    def _matrix(self, rows: Rows) -> Reals:
        return _convert(self._X[rows], self.dtype)

    def _pack(
        self, values: Reals, lengths: Floats, after: Panel | None = None
    ) -> Panel:
        first, group = (
            after.size if after else 0,
            neighbors.GROUP_BYTES // values.itemsize,
        )
        size = first + len(values)
        scales = np.zeros(round_up(size, group), self.dtype)
        packed = aligned((len(scales) // group, self.shape[1], group), self.dtype)
        packed[-1] = 0
        if after:
            packed[: len(after.values)] = after.values
            scales[:first] = after.scales[:first]
        if not self.euclidean:
            # A power of two keeps products in range and rounds nothing, so ties stay.
            shifts = _powers_of_two(lengths, self.dtype)
            values = values * shifts[:, None]
            scales[first:size] = inverse(lengths * shifts)
        groups, lanes = np.divmod(np.arange(first, size), group)
        packed[groups, :, lanes] = values
        return Panel(size, packed, scales)

    def _in_place(self, whole: bool, panel: Panel) -> bool:
        X = self._X
        by_column = whole and panel.size == 1 and isinstance(X, np.ndarray)
        return _readable(X, self.dtype) or (by_column and _readable(X.T, self.dtype))

    def _prepare(self, whole: bool, panel: Panel) -> int:
        return _tile_rows(self._X, self.dtype, self._in_place(whole, panel))

    def _keys(self, rows: Rows, panel: Panel, out: Reals) -> None:
        if not self._in_place(isinstance(rows, slice), panel):
            X, picks = self._matrix(rows), None
        elif isinstance(rows, slice):
            X, picks = self._X[rows], None
        else:
            X, picks = self._X, rows
        scales = None if self._scales is None else self._scales[rows]
        neighbors.dense_keys(
            isa(), X, picks, scales, panel.values, panel.scales, out, panel.size
        )


def measure_lengths(
    X: NDArray[Any], dtype: np.dtype[Any], n_threads: int, sums: Floats | None = None
) -> Floats:
    """Return each row's length. With one thread, add the rows to ``sums`` too."""
    lengths, in_place = np.empty(len(X)), _readable(X, dtype)

    def run(span: slice) -> None:
        with np.errstate(over="ignore"):
            tile = X[span] if in_place else _convert(X[span], dtype)
        neighbors.survey(isa(), tile, lengths[span], sums)

    map_threads(
        run, spans(len(X), _tile_rows(X, dtype, in_place)), _threads(X, n_threads)
    )
    return lengths


def _threads(X: Any, n_threads: int) -> int:
    return X.pool.threads(n_threads) if isinstance(X, Unread) else n_threads


def _convert(X: NDArray[Any], dtype: np.dtype[Any]) -> Reals:
    if X.dtype != np.float16 or dtype != np.float32 or not X.size:
        return np.require(X, dtype, ["C", "A"])
    halves, out = np.require(X, None, ["C", "A"]), np.empty(X.shape, np.float32)
    neighbors.widen(isa(), halves.ravel().view(np.uint16), out.ravel())
    return out


def _powers_of_two(lengths: Floats, dtype: np.dtype[Any]) -> Reals:
    exponents = np.maximum(np.frexp(lengths)[1], np.finfo(dtype).minexp)
    return np.ldexp(np.ones(len(lengths), dtype), -exponents)


def _readable(X: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    is_plain = isinstance(X, np.ndarray) and X.dtype == dtype and X.flags.aligned
    return is_plain and X.strides[1] == dtype.itemsize


def _tile_rows(X: NDArray[Any], dtype: np.dtype[Any], in_place: bool) -> int:
    # A converted tile has to stay in the cache; any other only has to be worth a call.
    size = 1 << 23 if in_place else 1 << 19
    return max(1, size // (X.shape[1] * dtype.itemsize))
