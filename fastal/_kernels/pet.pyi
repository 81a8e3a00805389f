from typing import Self

import numpy as np
from numpy.typing import NDArray

def narrow(
    values: NDArray[np.float64],
    indptr: NDArray[np.int64] | None,
    n_rows: int,
    by_rows: bool,
    out: NDArray[np.float32],
    harmed: NDArray[np.uint8],
) -> int: ...

class Fitter:
    @property
    def max_nodes(self) -> int: ...
    def __new__(
        cls,
        values: NDArray[np.float32],
        row_stride: int,
        column_stride: int,
        indptr: NDArray[np.int64] | None,
        indices: NDArray[np.int32] | None,
        n_levels: NDArray[np.int32],
        labels: NDArray[np.int32],
        n_classes: int,
        n_trees: int,
        min_leaf: float,
        total_weight: float,
        max_nodes: int,
        isa: int,
        distinct: NDArray[np.float64] | None = None,
        origins: NDArray[np.int64] | None = None,
    ) -> Self: ...
    def sort(self, part: int, n_parts: int) -> None: ...
    def grow(self, index: int, weights: NDArray[np.float64]) -> int: ...
    def count_values(self) -> int: ...
    def count_classes(self) -> int: ...
    def export_compact(
        self,
        floors: NDArray[np.float64],
        patterns: NDArray[np.float64],
        amounts: NDArray[np.float64],
        pattern_row: NDArray[np.int64],
        sizes: NDArray[np.int64],
        classes: NDArray[np.int64],
    ) -> None: ...
    def export(
        self,
        feature: NDArray[np.int64],
        threshold: NDArray[np.float64],
        left: NDArray[np.int64],
        right: NDArray[np.int64],
        left_share: NDArray[np.float64],
        value_row: NDArray[np.int64],
        values: NDArray[np.float64] | None,
    ) -> None: ...
