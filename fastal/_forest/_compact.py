"""Leaves that list only their own classes, for trees with very many."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._parallel import spans
from fastal._validation import Floats

_CHUNK_CELLS = 2**18


class CompactLeaves(NamedTuple):
    """A table with a row for each leaf, most of whose cells are the leaf's floor.

    Row i is ``floors[i] * patterns[pattern_row[i]]``, except in the ``channels`` from
    ``starts[i]`` to ``starts[i + 1]``, which hold those ``amounts``. A pattern has a 1
    for each class that a tree saw, and 0 elsewhere.
    """

    floors: Floats
    patterns: Floats
    amounts: Floats
    pattern_row: NDArray[np.int64]
    starts: NDArray[np.int64]
    channels: NDArray[np.int64]

    @classmethod
    def checked(cls, arrays: dict[str, Any]) -> "CompactLeaves":
        """Return leaves from their fields, which the kernel will not check again."""
        types = 3 * [np.float64] + 3 * [np.int64]
        leaves = cls(
            *(
                np.require(arrays[name], dtype, ["C", "A", "E"])
                for name, dtype in zip(cls._fields, types, strict=True)
            )
        )
        if not leaves._is_sound():
            raise ValueError("These are not valid trees: their leaves are damaged.")
        return leaves

    def _is_sound(self) -> bool:
        floors, patterns, amounts, pattern_row, starts, channels = self
        return (
            [part.ndim for part in self] == [1, 2, 1, 1, 1, 1]
            and len(floors) == len(pattern_row) == len(starts) - 1
            and starts[0] == 0
            and starts[-1] == len(channels) == len(amounts)
            and bool((starts[:-1] <= starts[1:]).all())
            and _lie_within(pattern_row, len(patterns) - 1)
            and _lie_within(channels, patterns.shape[1] - 1)
            and all(_lie_within(p, 1 + 1e-9) for p in (floors, patterns, amounts))
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The table's rows and columns."""
        return len(self.floors), self.patterns.shape[1]

    def arrays(self) -> dict[str, Any]:
        """Return a copy of each field."""
        return {name: part.copy() for name, part in self._asdict().items()}

    def take(self, rows: NDArray[np.int64]) -> "CompactLeaves":
        """Return some rows."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, sizes.cumsum())
        listed = np.arange(starts[-1]) + (self.starts[rows] - starts[:-1]).repeat(sizes)
        return self._replace(
            floors=self.floors[rows],
            amounts=self.amounts[listed],
            pattern_row=self.pattern_row[rows],
            starts=starts,
            channels=self.channels[listed],
        )

    def dense(self) -> Floats:
        """Return the whole table."""
        table = self.patterns[self.pattern_row]
        table *= self.floors[:, None]
        rows = np.arange(len(table)).repeat(np.diff(self.starts))
        table[rows, self.channels] = self.amounts
        return table

    def by_rows(self, function: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Return a number for each row, from a function that gets a few at a time."""
        n_rows, width = self.shape
        chunks = spans(n_rows, _CHUNK_CELLS // width + 1)
        parts = (self.take(np.arange(span.start, span.stop)) for span in chunks)
        return np.concatenate([function(part.dense()) for part in parts])

    def without(self, column: int) -> "CompactLeaves":
        """Return the table less one column."""
        kept = self.channels != column
        return self._replace(
            patterns=self.patterns.compress(np.arange(self.shape[1]) != column, axis=1),
            amounts=self.amounts[kept],
            starts=np.append(0, kept.cumsum())[self.starts],
            channels=(self.channels - (self.channels > column))[kept],
        )

    def beside(self, column: Floats) -> "CompactLeaves":
        """Return the table with one more column."""
        return self._replace(
            patterns=np.pad(self.patterns, [(0, 0), (0, 1)]),
            amounts=np.insert(self.amounts, self.starts[1:], column),
            starts=self.starts + np.arange(len(self.starts)),
            channels=np.insert(self.channels, self.starts[1:], self.shape[1]),
        )

    def one_hot(self, columns: NDArray[Any]) -> "CompactLeaves":
        """Return a table of this shape with a single 1 in each row."""
        return self._replace(
            floors=np.zeros(len(columns)),
            amounts=np.ones(len(columns)),
            starts=np.arange(len(columns) + 1),
            channels=columns.astype(np.int64),
        )


def _lie_within(values: NDArray[Any], most: float) -> bool:
    return bool(((values >= 0) & (values <= most)).all())
