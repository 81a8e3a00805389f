"""Trees checked and laid out for the scan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._forest._compact import CompactLeaves
from fastal._kernels import forest as kernel
from fastal._validation import Floats

# These mirror the structs and flags of src/forest/forest.h.
_NODE = np.dtype([("threshold", "f4"), ("slot", "u4"), ("left", "u4"), ("tag", "u4")])
_TREE = np.dtype(
    [(name, "i8") for name in ("root", "n_nodes", "first_value", "n_values", "depths")]
)
_LEAF, _VALUE_SHIFT = 8, 4
_DAMAGE = {
    -5: "a node's children must stand after it in its tree and have no other parent",
    -4: "a threshold is NaN",
    -3: "a left share is outside [0, 1]",
    -2: "a leaf has no row in values",
    -1: "a leaf's probability is outside [0, 1], or its number is not finite",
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
        values: ArrayLike | dict[str, Any],
        value_row: ArrayLike | None,
        n_features: int,
        is_real: bool = False,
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
        compact = CompactLeaves.checked(values) if isinstance(values, dict) else None
        if compact is not None:
            # The kernel then packs each leaf's number in place of its probabilities.
            values, is_real = np.arange(compact.shape[0])[:, None], True
        values = _array(
            values, np.float64, "values", n if value_row is None else None, ndim=2
        )
        if value_row is not None:
            value_row = _array(value_row, np.int64, "value_row", n)
        self.columns = _columns(feature.compress(left >= 0), n_features)

        self.trees = np.empty(len(sizes), _TREE)
        nodes, shares = np.empty(n, _NODE), np.empty(n)
        distinct, work = np.empty(n, np.int64), np.empty(6 * sizes.max(), np.uint32)
        self.handle = kernel.Nodes(self.trees, nodes, shares, self.columns)
        arrays = sizes, feature, threshold, left, right, share, values, value_row
        n_values = self.handle.pack(*arrays, is_real, distinct, work)
        if n_values < 0:
            raise _damaged(_DAMAGE[n_values])
        self.values: Floats | CompactLeaves = (
            values.take(distinct[:n_values], axis=0)
            if compact is None
            else compact.take(distinct[:n_values])
        )
        reached = int(self.trees["n_nodes"].sum())
        self.n_steps = (reached - len(sizes)) // 2  # one for each inner node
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
            "values": self.values.arrays()
            if isinstance(self.values, CompactLeaves)
            else self.values.copy(),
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
        return kernel.Plan(self.handle, self.n_steps)


def _columns(tested: NDArray[np.int64], n_features: int) -> NDArray[np.int64]:
    """Return the distinct columns among those that nodes test, in order."""
    # As unsigned numbers, negative columns are too large.
    last = int(tested.view(np.uint64).max(initial=0))
    if last >= min(n_features, 2**63):
        raise _damaged(f"a node tests a column outside the {n_features} features")
    if last > 16 * len(tested):
        return np.unique(tested)
    return np.bincount(tested).nonzero()[0]


def _damaged(cause: str) -> ValueError:
    return ValueError(f"These are not valid trees: {cause}.")


def _array(
    given: Any, dtype: Any, name: str, length: int | None, ndim: int = 1
) -> NDArray[Any]:
    array = np.asarray(given)
    if array.ndim != ndim or length not in (None, len(array)) or 0 in array.shape[1:]:
        raise _damaged(f"{name} has the wrong shape, {array.shape}")
    if array.size and not np.can_cast(array.dtype, dtype, "same_kind"):
        raise _damaged(f"{name} has the wrong type, {array.dtype}")
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
