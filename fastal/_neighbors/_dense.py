"""Dense features, read where they lie or converted a tile at a time."""

from collections.abc import Sequence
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
    Sums,
    aligned,
    inverse,
    limb_scale,
    round_up,
)
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

# Rows of float16 that are widened at a time, unless the panel is too large for that.
_TILE_ROWS, _SMALL_PANEL = 24, 1 << 18


class DenseFeatures(HostSpace):
    """An array of any dtype and layout, computed on as ``dtype``."""

    def __init__(
        self, X: NDArray[Any], dtype: np.dtype[Any], euclidean: bool, lengths: Floats
    ) -> None:
        self.shape, self.dtype = (X.shape[0], X.shape[1]), dtype
        self._X, self.euclidean = X, euclidean
        self._note(lengths)
        self._scales = None if euclidean else inverse(lengths).astype(dtype)

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.shape[1] * self._X.dtype.itemsize

    def take(self, rows: Positions) -> "DenseFeatures":
        return self._like(self._matrix(rows))

    def join(self, others: Sequence["DenseFeatures"]) -> "DenseFeatures":
        return self._like(np.concatenate([part._X for part in (self, *others)]))

    def panel(self, rows: Positions, after: Panel | None = None) -> Panel:
        return self._pack(self._matrix(rows), after)

    def sums(self, longest: float) -> Sums:
        X, sums = self._X, np.zeros((neighbors.LIMBS, self.shape[1]), np.int64)
        for span in spans(len(X), _tile_rows(X, self.dtype, _readable(X, self.dtype))):
            rows = _read(X, span, self.dtype)
            neighbors.add_up(isa(), rows, _tile(rows, 1), limb_scale(longest), sums)
        return np.arange(self.shape[1]), sums

    def _vector_panel(self, columns: Positions, values: Floats) -> Panel:
        return self._pack(values[None].astype(self.dtype))

    def _like(self, X: Reals) -> "DenseFeatures":
        lengths = measure_lengths(X, self.dtype, 1)
        return DenseFeatures(X, self.dtype, self.euclidean, lengths)

    def _threads(self, n_threads: int) -> int:
        return _threads(self._X, n_threads)

    def _matrix(self, rows: Rows) -> Reals:
        return _convert(self._X[rows], self.dtype)

    def _pack(self, values: Reals, after: Panel | None = None) -> Panel:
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
            neighbors.survey(isa(), values, lengths := np.empty(len(values)))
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
        by_column = by_column and X.dtype == self.dtype and _readable(X.T, self.dtype)
        return by_column or _readable(X, self.dtype)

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
        is_small = panel.values.nbytes <= _SMALL_PANEL
        tile = _tile(X, 2 * _TILE_ROWS * (1 if is_small else 4))
        neighbors.dense_keys(
            isa(), X, picks, scales, panel.values, panel.scales, out, panel.size, tile
        )


def measure_lengths(
    X: NDArray[Any], dtype: np.dtype[Any], n_threads: int, *, is_rough: bool = False
) -> Floats:
    """Return each row's length or, if ``is_rough`` and that is quicker, largest value.

    That is so for float16, whose finite rows are never too long or short to compare.
    """
    in_place = _readable(X, dtype)
    lengths, step = np.empty(len(X)), _tile_rows(X, dtype, in_place)
    is_rough = is_rough and in_place and X.itemsize == 2
    survey = neighbors.peaks if is_rough else neighbors.survey

    def run(span: slice) -> None:
        survey(isa(), _read(X, span, dtype), lengths[span])

    map_threads(run, spans(len(X), step), _threads(X, n_threads))
    return lengths


def _read(X: NDArray[Any], span: slice, dtype: np.dtype[Any]) -> Reals:
    if _readable(X, dtype):
        return X[span]
    with np.errstate(over="ignore"):
        return _convert(X[span], dtype)


def _tile(X: Reals, n_rows: int) -> Reals | None:
    """Return the scratch that the kernels widen float16 into."""
    return aligned((n_rows, X.shape[1]), np.float32) if X.itemsize == 2 else None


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
    is_plain = isinstance(X, np.ndarray) and X.flags.aligned
    suits = X.dtype == dtype or (X.dtype == np.float16 and dtype == np.float32)
    return is_plain and suits and X.strides[1] == X.itemsize


def _tile_rows(X: NDArray[Any], dtype: np.dtype[Any], in_place: bool) -> int:
    # A converted tile has to stay in the cache; any other only has to be worth a call.
    size = 1 << 23 if in_place else 1 << 19
    return max(1, size // (X.shape[1] * dtype.itemsize))
