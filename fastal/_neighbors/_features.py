"""A validated feature matrix, and the scan that compares its rows with a panel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastal._kernels import isa, neighbors
from fastal._parallel import map_threads, spans
from fastal._positions import NO_ROWS
from fastal._validation import Floats, Positions

METRICS = ("cosine", "euclidean")

Reals: TypeAlias = NDArray[np.floating[Any]]
Rows: TypeAlias = slice | Positions
#: Some columns, and their sums as whole numbers in ``neighbors.LIMBS`` parts.
Sums: TypeAlias = tuple[Positions, NDArray[np.int64]]

# A block of keys is written and then read while still in the second-level cache.
_BLOCK_BYTES = 1 << 19
# With fewer rows than this, reading a large panel would cost more than using it.
_MIN_BLOCK_ROWS = 96


@dataclass
class Panel:
    """The rows that a pool is compared with, laid out for its kernels."""

    size: int
    values: Any
    scales: Reals


class Space(ABC):
    """Finite numeric rows under a metric, as far as a traversal needs them.

    Neighbours are ordered by a *key*, larger meaning nearer: the cosine, or minus the
    squared distance.
    """

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    euclidean: bool
    #: The rows that are similar to nothing: all-zero ones, under cosine.
    blank: Positions
    #: The greatest length, and a row that has it.
    longest: tuple[float, int]

    def __len__(self) -> int:
        return self.shape[0]

    def _note(self, lengths: Floats) -> None:
        """Keep what is needed of the rows' lengths."""
        self.blank = NO_ROWS if self.euclidean else np.flatnonzero(lengths == 0)
        row = int(lengths.argmax()) if len(lengths) else 0
        self.longest = float(lengths[row]) if len(lengths) else 0.0, row

    @abstractmethod
    def take(self, rows: Positions) -> "Space":
        """Return a copy of these rows."""

    @abstractmethod
    def panel(self, rows: Positions) -> Panel:
        """Return these rows, at least one, ready to be compared with."""

    @abstractmethod
    def mean_panel(self) -> Panel:
        """Return the mean of all rows, ready to be compared with."""

    @abstractmethod
    def best_keys(self, rows: Positions | None, panel: Panel, n_threads: int) -> Reals:
        """Return each row's key to its nearest row of the panel; None is all rows."""

    def distances(self, keys: Reals) -> Floats:
        """Turn keys into one less the cosine, or the Euclidean distance."""
        if self.euclidean:
            return np.sqrt(np.abs(keys, dtype=np.float64))
        return np.maximum(np.subtract(1, keys, dtype=np.float64), 0)


class HostSpace(Space):
    """Rows that the kernels can reach. ``check_features`` makes one.

    A pair's key has the same bits however it is asked for.
    """

    n_indexed = 0  # the values that an inverted index of the pool holds

    @abstractmethod
    def take(self, rows: Positions) -> "HostSpace":
        """Return a copy of these rows, whose keys are the same to the bit."""

    @abstractmethod
    def panel(self, rows: Positions, after: Panel | None = None) -> Panel:
        """Return these rows, at least one, ready to be compared with.

        They follow the rows of ``after``, which is left as it is.
        """

    @abstractmethod
    def join(self, others: Sequence[Self]) -> Self:
        """Return these rows followed by others of the same kind and width."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """What the rows take."""

    @abstractmethod
    def sums(self, longest: float) -> Sums:
        """Return the columns' sums, in a form that adds up alike in any order.

        ``longest`` is the greatest length of all the rows that will be added up.
        """

    @abstractmethod
    def _vector_panel(self, columns: Positions, values: Floats) -> Panel:
        """Return one row, which is zero elsewhere, ready to be compared with."""

    def mean_panel(self) -> Panel:
        longest = self.longest[0]
        return self.panel_of_sums([self.sums(longest)], len(self), longest)

    def panel_of_sums(self, parts: list[Sums], n_rows: int, longest: float) -> Panel:
        """Return the mean of the rows behind these sums."""
        columns, at = np.unique(np.hstack([p[0] for p in parts]), return_inverse=True)
        limbs = np.zeros((len(columns), neighbors.LIMBS), np.int64)
        np.add.at(limbs, at, np.hstack([p[1] for p in parts]).T)
        total = np.zeros(len(columns))
        for limb in limbs.T[::-1]:
            total = limb + total / 2**neighbors.LIMB_BITS
        return self._vector_panel(columns, total / n_rows / limb_scale(longest))

    @abstractmethod
    def _keys(self, rows: Rows, panel: Panel, out: Reals) -> None:
        """Write the keys of ``rows`` against ``panel`` to ``out``'s first columns."""

    @abstractmethod
    def _prepare(self, whole: bool, panel: Panel) -> int:
        """Build what threads will share, and return the most rows for one block."""

    def _threads(self, n_threads: int) -> int:
        """Return how many of these threads may read rows at once."""
        return n_threads

    def scan(
        self,
        rows: Positions | None,
        panel: Panel,
        consume: Callable[[slice, Reals, Floats], object],
        n_threads: int,
        *,
        depth: int = 0,
        padded: bool = False,
    ) -> None:
        """Call ``consume(span, keys, work)`` for each block of ``rows``; None is all.

        ``keys`` has a column for each row of the panel, then spare ones if ``padded``.
        ``work`` is scratch for lists of ``depth``. Both are reused after the call.
        """
        n_rows = len(self) if rows is None else len(rows)
        if not n_rows:
            return
        stride = round_up(panel.size, neighbors.MASK_KEYS) if padded else panel.size
        step = max(_MIN_BLOCK_ROWS, _BLOCK_BYTES // (stride * self.dtype.itemsize))
        step = min(round_up(min(step, self._prepare(rows is None, panel)), 24), n_rows)
        spare: list[tuple[Reals, Floats]] = []

        def run(span: slice) -> None:
            try:
                block, work = spare.pop()
            except IndexError:
                block = aligned((step, stride), self.dtype)
                work = aligned((neighbors.work_size(stride, depth),), np.float64)
            keys = block[: span.stop - span.start]
            self._keys(span if rows is None else rows[span], panel, keys)
            consume(span, keys, work)
            spare.append((block, work))

        # Part of a block is not worth starting a thread for.
        n_threads = min(self._threads(n_threads), n_rows // step)
        map_threads(run, spans(n_rows, step), n_threads)

    def best_keys(self, rows: Positions | None, panel: Panel, n_threads: int) -> Reals:
        best = np.full(len(self) if rows is None else len(rows), -np.inf, self.dtype)

        def consume(span: slice, keys: Reals, _: Floats) -> None:
            neighbors.raise_to_best(isa(), keys, panel.size, best[span])

        self.scan(rows, panel, consume, n_threads)
        return best

    def nearest(
        self, rows: Positions, among: Positions, count: int, n_threads: int
    ) -> tuple[Reals, NDArray[np.int32]]:
        """Return each row's ``count`` best keys ``among`` others, and their indices.

        A row is not its own neighbour, and a tie goes to the lower index. Missing
        neighbours have the key -inf and the index -1.
        """
        order = among.argsort()
        itself = order[among[order[:-1]].searchsorted(rows)].astype(np.int32)
        itself[among[itself] != rows] = -1
        return self.nearest_in(rows, self.panel(among), itself, count, n_threads)

    def nearest_in(
        self,
        rows: Positions,
        panel: Panel,
        itself: NDArray[np.int32],
        count: int,
        n_threads: int,
    ) -> tuple[Reals, NDArray[np.int32]]:
        """Do as ``nearest``, given each row's own place in the panel, or -1."""
        best = np.empty((len(itself), count), self.dtype)
        indices = np.empty((len(itself), count), np.int32)

        def consume(span: slice, keys: Reals, work: Floats) -> None:
            neighbors.nearest(
                isa(), keys, panel.size, itself[span], best[span], indices[span], work
            )

        self.scan(rows, panel, consume, n_threads, depth=count, padded=True)
        return best, indices

    def similarities(self, keys: Reals) -> Floats:
        """Turn keys into the cosine clipped at 0, or ``1 / (1 + distance)``."""
        if self.euclidean:
            return 1 / (1 + self.distances(keys))
        return np.maximum(keys, 0, dtype=np.float64)


def limb_scale(longest: float) -> float:
    """Return the power of two that fits the values of such rows into one limb."""
    # Rows are refused long before 2**-980, but only once the whole pool is known.
    return 2.0 ** (neighbors.LIMB_BITS - 1 - max(int(np.frexp(longest)[1]), -980))


def round_up(value: int, step: int) -> int:
    """Return the least multiple of ``step`` that reaches ``value``."""
    return -(-value // step) * step


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an empty array that starts on a cache line."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -neighbors.address(raw) % 64)


def inverse(lengths: Floats) -> Floats:
    """Return one over each length, and 0 for an all-zero row."""
    return np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
