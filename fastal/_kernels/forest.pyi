from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_ROWS: int

class _Holder: ...

class Nodes(_Holder):
    def __init__(
        self,
        trees: NDArray[np.void],
        nodes: NDArray[np.void],
        shares: NDArray[np.float64],
        columns: NDArray[np.int64],
    ) -> None: ...
    def pack(
        self,
        sizes: NDArray[np.int64],
        feature: NDArray[np.int64],
        threshold: NDArray[np.float64],
        left: NDArray[np.int64],
        right: NDArray[np.int64],
        share: NDArray[np.float64],
        values: NDArray[np.float64],
        value_row: NDArray[np.int64] | None,
        is_real: bool,
        distinct: NDArray[np.int64],
        work: NDArray[np.uint32],
    ) -> int: ...

class Plan(_Holder):
    def __init__(self, nodes: Nodes, n_steps: int) -> None: ...

class LeafTerms(_Holder):
    def __init__(
        self,
        measure: int,
        table: NDArray[np.float64],
        mixable: NDArray[np.float64],
        hot: NDArray[np.int64] | None,
    ) -> None: ...

class Rows(_Holder):
    @staticmethod
    def dense(arrays: list[NDArray[Any]], n_rows: int) -> Rows: ...
    @staticmethod
    def sparse(
        starts: NDArray[np.int64],
        slots: NDArray[np.int32],
        entries: NDArray[np.float32],
        has_nan: bool,
    ) -> Rows: ...

def scratch_bytes(
    nodes: Nodes, plan: Plan | None, terms: LeafTerms, rows: Rows
) -> int: ...
def scan(
    isa: int,
    nodes: Nodes,
    plan: Plan | None,
    terms: LeafTerms,
    rows: Rows,
    refused: int,
    scratch: NDArray[np.uint8],
    out: NDArray[np.float64],
) -> int: ...
def uncertainty(
    isa: int, measure: int, proba: NDArray[np.float64], out: NDArray[np.float64]
) -> None: ...
