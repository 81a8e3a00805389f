"""The choice between walking and bit-slicing, by what each is expected to cost.

Both give the same bits, so a poor guess only loses time. Costs are rough nanoseconds.
"""

import math

from fastal._kernels import forest as kernel
from fastal._kernels import isa
from fastal._trees._packed import PackedTrees

_WALK_LEVEL = 1.5  # a row down one level
# For a block, on each instruction set: one node, and one bit of one column's ranks.
_SLICE_NODE = (5.0, 3.0, 2.5)
_SLICE_BIT = (200.0, 80.0, 40.0)
_PLAN, _PLAN_NODE = 100_000.0, 80.0
_LOAD_VALUE = 0.3
_MIN_CHUNK, _MAX_CHUNK = 400_000.0, 20_000_000.0


class Method:
    """Builds a forest's plan once the rows asked for so far would have paid for it."""

    def __init__(self, packed: PackedTrees) -> None:
        self._packed = packed
        self._plan: kernel.Plan | None = None
        self._forgone = 0.0
        leaves = (packed.trees["n_nodes"] + 1) // 2
        self._n_steps = len(packed.nodes) // 2
        self._walk = _WALK_LEVEL * float((packed.trees["depths"] / leaves + 1).sum())
        n_slots = max(len(packed.columns), 1)
        self._bits = n_slots * math.log2(2 + self._n_steps / n_slots)

    def plan_for(self, n_rows: int) -> kernel.Plan | None:
        """Return the plan if these rows are best sliced, and None to walk them."""
        saving = n_rows * self._walk - math.ceil(n_rows / kernel.BLOCK) * self._slice()
        if saving <= 0:
            return None
        if self._plan is None:
            self._forgone += saving
            paid = self._forgone > _PLAN + _PLAN_NODE * self._n_steps
            if paid and self._packed.can_be_sliced():
                self._plan = self._packed.plan()
        return self._plan

    def chunk_rows(self, n_rows: int, n_threads: int, limit: int) -> int:
        """Return a chunk size that is worth a call, and lets threads and Ctrl-C in."""
        route = self._walk if self._plan is None else self._slice() / kernel.BLOCK
        row = route + _LOAD_VALUE * (
            len(self._packed.columns)
            + self._packed.values.shape[1] * len(self._packed.trees)
        )
        even = n_rows / (4 * n_threads) if n_threads > 1 else n_rows
        rows = min(max(even, _MIN_CHUNK / row), _MAX_CHUNK / row, limit)
        return max(1, math.ceil(rows / kernel.BLOCK)) * kernel.BLOCK

    def _slice(self) -> float:
        return _SLICE_NODE[isa()] * self._n_steps + _SLICE_BIT[isa()] * self._bits
