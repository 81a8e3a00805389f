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
        table: NDArray[np.float64] | tuple[NDArray[Any], ...],
        mixable: NDArray[np.float64] | tuple[NDArray[Any], ...],
        hot: NDArray[np.int64] | None,
    ) -> None: ...

class Rows(_Holder):
    @staticmethod
    def dense(arrays: list[NDArray[Any]], n_rows: int) -> Rows: ...
    @staticmethod
    def sparse(
        starts: NDArray[np.int64],
        slots: NDArray[np.int32],
        entries: NDArray[np.floating[Any]],
        has_nan: bool,
    ) -> Rows: ...

class Cuts(_Holder):
    def __init__(
        self,
        starts: NDArray[np.int64],
        exact: NDArray[np.float64],
        rounded: NDArray[np.float32],
        limits: NDArray[np.float32],
        tests: NDArray[np.uint32],
    ) -> None: ...
    @property
    def n_lines(self) -> int: ...

class Boosted(_Holder):
    def __init__(
        self,
        cuts: Cuts,
        set_tests: NDArray[np.uint32],
        set_ends: NDArray[np.int64],
        splits: NDArray[np.uint32],
        stages: NDArray[np.int64],
        channel_ends: NDArray[np.int64],
        bias: NDArray[np.floating[Any]],
        leaves: NDArray[np.floating[Any]],
        halves: NDArray[np.uint32],
        most_leaves: int,
    ) -> None: ...
    def scratch_bytes(self, rows: Rows) -> int: ...
    def scan(
        self,
        isa: int,
        rows: Rows,
        columns: NDArray[np.int64],
        refused: int,
        is_exact: bool,
        absent_is_nan: bool,
        scratch: NDArray[np.uint8],
        out: NDArray[np.floating[Any]],
    ) -> int: ...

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
def rank_values(
    values: NDArray[np.float64],
    cuts: NDArray[np.float64],
    zero: int,
    out: NDArray[np.float32],
) -> None: ...
def uncertainty(
    isa: int, measure: int, proba: NDArray[np.float64], out: NDArray[np.float64]
) -> None: ...
