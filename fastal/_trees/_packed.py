"""Trees checked and laid out for the scan, and the tables of its bit-sliced method."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._kernels import forest as kernel

# These mirror the structs and flags of src/forest/forest.h.
_NODE = np.dtype([("threshold", "f4"), ("slot", "u4"), ("left", "u4"), ("tag", "u4")])
_TREE = np.dtype(
    [(name, "i8") for name in ("root", "n_nodes", "first_value", "n_values", "depths")]
)
_LEAF, _VALUE_SHIFT = 8, 4
_DAMAGE = {
    -1: "a node's children must stand after it in its tree and have no other parent",
    -2: "a threshold is NaN",
    -3: "a left share is outside [0, 1]",
    -4: "a leaf's probability is outside [0, 1]",
}
_MAX_TREE_NODES = 2**28
_MAX_SLICED_NODES = 2**24
_MAX_SLICED_VALUES = 2**13


class PackedTrees:
    """The node arrays of a ``Forest``, with equal leaves of a tree stored once."""

    def __init__(
        self,
        *,
        sizes: ArrayLike,
        feature: ArrayLike,
        threshold: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        left_share: ArrayLike,
        values: ArrayLike,
        value_row: ArrayLike | None,
        n_features: int,
    ) -> None:
        sizes = _array(sizes, np.int64, "sizes", None)
        if not len(sizes) or sizes.min() < 1 or sizes.max() > _MAX_TREE_NODES:
            raise _damaged(
                f"there must be a tree, each of 1 to {_MAX_TREE_NODES} nodes"
            )
        n = int(sizes.sum())
        feature = _array(feature, np.int64, "feature", n)
        threshold = _array(threshold, np.float64, "threshold", n)
        left = _array(left, np.int64, "left", n)
        right = _array(right, np.int64, "right", n)
        share = _array(left_share, np.float64, "left_share", n)
        values = _array(
            values, np.float64, "values", n if value_row is None else None, ndim=2
        )
        if value_row is not None:
            value_row = _array(value_row, np.int64, "value_row", n)
            if ((left < 0) & ((value_row < 0) | (value_row >= len(values)))).any():
                raise _damaged("a leaf has no row in values")
        self.columns = np.unique(feature[left >= 0])
        if (
            len(self.columns)
            and not 0 <= self.columns[0] <= self.columns[-1] < n_features
        ):
            raise _damaged(f"a node tests a column outside the {n_features} features")

        self.trees = np.empty(len(sizes), _TREE)
        nodes, shares = np.empty(n, _NODE), np.empty(n)
        distinct, work = np.empty(n, np.int64), np.empty(6 * sizes.max(), np.uint32)
        self.handle = kernel.Nodes(self.trees, nodes, shares, self.columns)
        arrays = sizes, feature, threshold, left, right, share, values, value_row
        n_values = self.handle.pack(*arrays, distinct, work)
        if n_values < 0:
            raise _damaged(_DAMAGE[n_values])
        self.values = values.take(distinct[:n_values], axis=0)
        reached = self.trees["n_nodes"].sum()
        self.nodes, self.shares = nodes[:reached], shares[:reached]

    def arrays(self) -> dict[str, Any]:
        """Return node arrays from which the same trees are packed."""
        nodes, sizes = self.nodes, self.trees["n_nodes"]
        inner = nodes["tag"] & _LEAF == 0
        left = np.where(inner, nodes["left"].astype(np.int32), -1)
        first_value = np.repeat(self.trees["first_value"], sizes)
        return {
            "sizes": sizes.copy(),
            "feature": np.append(self.columns, 0)[nodes["slot"]],
            "threshold": nodes["threshold"].copy(),
            "left": left,
            "right": left + inner,
            "left_share": self.shares.copy(),
            "values": self.values.copy(),
            "value_row": first_value + (nodes["tag"] >> _VALUE_SHIFT),
        }

    def can_be_sliced(self) -> bool:
        """Say whether a plan's offsets are wide enough for these trees."""
        return (
            len(self.columns) > 0
            and len(self.nodes) <= _MAX_SLICED_NODES
            and self.trees["n_values"].max() <= _MAX_SLICED_VALUES
        )

    def plan(self) -> kernel.Plan:
        """Rank each column's thresholds, and compile the trees to steps on masks."""
        inner = np.flatnonzero(self.nodes["tag"] & _LEAF == 0)
        slots, thresholds = self.nodes["slot"][inner], self.nodes["threshold"][inner]
        # Flipping these bits makes floats sort as unsigned integers.
        raw = thresholds.view(np.int32)
        ordered = (raw ^ (raw >> 31 | np.int32(-(2**31)))).view(np.uint32)
        keys, test = np.unique(
            slots.astype(np.int64) << 32 | ordered, return_inverse=True
        )

        slot = keys >> 32
        counts = np.bincount(slot)
        bits = np.frexp(counts)[1].astype(np.int64)
        low_bits = np.where(bits > 2, bits // 2, 0)
        n_high = (counts >> low_bits) + 1
        heap, heaps_size = _offsets(1 << bits)
        line, n_lines = _offsets(n_high + (1 << low_bits))
        plane, n_planes = _offsets(bits)

        # A row goes right when it is above at least `rank` of the column's thresholds.
        rank = np.arange(1, len(keys) + 1) - _offsets(counts)[0][slot]
        place = heap[slot] + (rank + (1 << bits)[slot]) // (2 * (rank & -rank))
        heaps = np.full(
            heaps_size + 16, np.inf, np.float32
        )  # vectors read past the end
        heaps[place[test]] = thresholds
        high_digit, low_digit = np.divmod(rank, (1 << low_bits)[slot])
        high, low = np.zeros((2, len(self.nodes)), np.uint32)
        high[inner] = (line[slot] + high_digit)[test]
        low[inner] = (
            line[slot] + np.where(low_digit, n_high[slot] + low_digit, high_digit)
        )[test]

        ranks = np.column_stack([heap, bits, low_bits, n_high, line, plane])
        work = np.empty(self.trees["n_nodes"].max(), np.uint32)
        return kernel.Plan(
            self.handle, ranks, heaps, high, low, work, n_lines, n_planes
        )


def _offsets(sizes: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    ends = np.cumsum(sizes)
    return ends - sizes, int(ends[-1])


def _damaged(cause: str) -> ValueError:
    return ValueError(f"These are not valid trees: {cause}.")


def _array(
    given: ArrayLike, dtype: Any, name: str, length: int | None, ndim: int = 1
) -> NDArray[Any]:
    array = np.asarray(given)
    if array.ndim != ndim or length not in (None, len(array)) or 0 in array.shape[1:]:
        raise _damaged(f"{name} has the wrong shape, {array.shape}")
    if array.size and not np.can_cast(array.dtype, dtype, "same_kind"):
        raise _damaged(f"{name} has the wrong type, {array.dtype}")
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
