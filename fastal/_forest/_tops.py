"""Ceilings on the variance of regression trees, from their top few splits.

The top of a tree ends in nodes whose leaves all lie within some reach of one value. If
no tree's answer moves by more than that reach, nor does their standard deviation.
"""

from typing import Any

import numpy as np

from fastal._cached import cached_property
from fastal._forest._forest import Forest
from fastal._validation import Floats

# Splits a tree. With fewer, reading the rows costs most; with more, a walk is as quick.
_FEWEST, _MOST = 16, 2048
# Each top has a quarter of the next one's splits, and the last this share of them all.
_LARGEST_SHARE = 0.4


class Tops:
    """Smaller forests that keep the splits with the widest range of leaves below."""

    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        counts = (int(_LARGEST_SHARE * forest.n_splits) // 4**i for i in range(12))
        #: The numbers of splits that are worth keeping, fewest first.
        self.sizes = sorted(n for n in counts if _FEWEST <= n / forest.n_trees <= _MOST)
        self._made: dict[int, tuple[Forest, float]] = {}

    def ceilings(self, size: int, X: Any) -> Floats:
        """Return values that the rows' variance does not exceed, even as rounded."""
        if size not in self._made:
            self._made[size] = self._top(size)
        top, reach = self._made[size]
        # The scan sums squares about the first tree: n_trees + 1 variances at most.
        rounding = 1 + 1e-14 * (top.n_trees + 1) ** 2
        return (np.sqrt(top.reduce(X, "variance") + 1e-300) + reach) ** 2 * rounding

    @cached_property
    def _nodes(self) -> tuple[dict[str, Any], Any, Any, Floats, Floats]:
        """The state, the roots, and each node's left child and range of leaves."""
        state = self._forest.__getstate__()
        roots = state["sizes"].cumsum() - state["sizes"]
        left = state["left"] + roots.repeat(state["sizes"])
        levels, nodes = [], roots
        while len(nodes := nodes[state["left"][nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([left[nodes], left[nodes] + 1])
        low = state["values"][state["value_row"], 0]
        high = low.copy()
        for nodes in reversed(levels):
            low[nodes] = np.minimum(low[left[nodes]], low[left[nodes] + 1])
            high[nodes] = np.maximum(high[left[nodes]], high[left[nodes] + 1])
        return state, roots, left, low, high

    def _top(self, size: int) -> tuple[Forest, float]:
        """Return a forest of at most ``size`` splits, and its reach."""
        state, roots, left, low, high = self._nodes
        # No child is wider than its parent, so the widest nodes hang together.
        width = high - low
        splits = width > np.partition(width, -size - 1)[-size - 1]
        kept = np.sort(np.concatenate([roots, left[splits], left[splits] + 1]))
        starts, is_split = kept.searchsorted(roots), splits[kept]
        sizes = np.diff(starts, append=len(kept))
        child = np.where(
            is_split, kept.searchsorted(left[kept]) - starts.repeat(sizes), -1
        )
        middle = (low[kept] + high[kept]) / 2
        reach = np.maximum(high[kept] - middle, middle - low[kept])[~is_split].max()
        top = {
            name: state[name][kept] for name in ("feature", "threshold", "left_share")
        }
        top |= {"sizes": sizes, "left": child, "right": child + 1}
        top |= {"values": middle[:, None], "value_row": None}
        return Forest(**state | top), float(reach)
