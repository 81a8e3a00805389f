"""The choice between walking and bit-slicing, by what each is expected to cost.

Both give the same bits, so a poor guess only loses time. Costs are rough nanoseconds.
"""

import math

from fastal._forest._packed import PackedTrees
from fastal._kernels import forest as kernel
from fastal._kernels import isa

# A row down one level: when trees and tile fit a core's own cache, and when not.
_WALK_LEVEL, _FAR_WALK_LEVEL = 1.3, 2.0
_NEAR_NODES, _NEAR_COLUMNS = 2**16, 128
# For a block, on each instruction set: one node, and one bit of one column's ranks.
_SLICE_NODE = (4.8, 2.8, 2.6)
_SLICE_BIT = (120.0, 65.0, 40.0)
_PLAN, _PLAN_NODE = 4_000.0, 18.0
_VALUE = 0.3  # read from a row, or added to its sums
_MIN_CHUNK, _MAX_CHUNK = 400_000.0, 20_000_000.0


class Planner:
    """Builds a forest's plan once the rows asked for so far would have paid for it."""

    def __init__(self, packed: PackedTrees) -> None:
        self._packed = packed
        self._plan: kernel.Plan | None = None
        self._forgone = 0.0
        self._n_steps, n_slots = packed.n_steps, max(len(packed.columns), 1)
        is_near = len(packed.nodes) <= _NEAR_NODES and n_slots <= _NEAR_COLUMNS
        leaves = packed.trees["n_nodes"] // 2 + 1
        levels = float((packed.trees["depths"] / leaves).sum()) + len(leaves)
        self._walk = levels * (_WALK_LEVEL if is_near else _FAR_WALK_LEVEL)
        self._bits = n_slots * math.log2(2 + self._n_steps / n_slots)

    def plan_for(self, n_rows: int) -> kernel.Plan | None:
        """Return the plan if these rows are best sliced, and None to walk them."""
        saving = (
            n_rows * self._walk - math.ceil(n_rows / kernel.BLOCK_ROWS) * self._slice()
        )
        if saving <= 0:
            return None
        if self._plan is None:
            self._forgone += saving
            paid = self._forgone > _PLAN + _PLAN_NODE * self._n_steps
            if paid and self._packed.can_be_sliced():
                self._plan = self._packed.plan()
        return self._plan

    def chunk_rows(self, n_rows: int, n_threads: int, cells: int, limit: int) -> int:
        """Return a chunk size that is worth a call, and lets threads and Ctrl-C in.

        A row has ``cells`` values to read; a chunk has at most about ``limit`` rows.
        """
        route = min(self._walk, self._slice() / kernel.BLOCK_ROWS)
        sums = self._packed.values.shape[1] * len(self._packed.trees)
        row = route + _VALUE * (cells + sums)
        even = n_rows / (8 * n_threads) if n_threads > 1 else n_rows
        rows = min(max(even, _MIN_CHUNK / row), _MAX_CHUNK / row, limit)
        return max(1, math.ceil(rows / kernel.BLOCK_ROWS)) * kernel.BLOCK_ROWS

    def _slice(self) -> float:
        return _SLICE_NODE[isa()] * self._n_steps + _SLICE_BIT[isa()] * self._bits
