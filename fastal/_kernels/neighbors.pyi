from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Reals: TypeAlias = NDArray[np.floating[Any]]
_Floats: TypeAlias = NDArray[np.float64]
_Ints: TypeAlias = NDArray[np.int32]
_Longs: TypeAlias = NDArray[np.int64]
_Bytes: TypeAlias = NDArray[np.uint8]
_Sparse: TypeAlias = tuple[_Longs, _Ints, _Floats]
_State: TypeAlias = tuple[_Reals, NDArray[Any], _Reals, _Ints, _Bytes, int, bool]

EPSILON: float
GROUP_BYTES: int
LIMBS: int
LIMB_BITS: int
MASK_KEYS: int
RECOUNT: int
REFILL: int

def work_size(stride: int, depth: int) -> int: ...
def address(array: NDArray[Any]) -> int: ...
def survey(isa: int, X: _Reals, lengths: _Floats) -> None: ...
def add_up(
    isa: int, X: _Reals, tile: _Reals | None, scale: float, sums: _Longs
) -> None: ...
def dense_keys(
    isa: int,
    X: _Reals,
    rows: _Longs | None,
    scales: _Reals | None,
    panel: _Reals,
    panel_scales: _Reals,
    out: _Reals,
    n_columns: int,
    tile: _Reals | None = None,
) -> None: ...
def widen(isa: int, halves: NDArray[np.uint16], out: NDArray[np.float32]) -> None: ...
def peaks(isa: int, X: _Reals, out: _Floats) -> None: ...
def sparse_lengths(X: _Sparse, lengths: _Floats) -> None: ...
def dots_by_row(
    X: _Sparse, rows: _Longs, panel_columns: _Sparse, out: _Reals, n_columns: int
) -> None: ...
def dots_by_column(
    columns: _Sparse, first: int, panel: _Sparse, out: _Reals, n_columns: int
) -> None: ...
def dots_to_cosines(scales: _Floats, panel_scales: _Reals, out: _Reals) -> None: ...
def dots_to_distances(
    X: _Sparse,
    rows: _Longs,
    squares: _Floats,
    panel: _Sparse,
    panel_squares: _Reals,
    out: _Reals,
) -> None: ...
def raise_to_best(isa: int, block: _Reals, n_columns: int, best: _Reals) -> None: ...
def nearest(
    isa: int,
    block: _Reals,
    n_columns: int,
    own: _Ints,
    best: _Reals,
    columns: _Ints,
    work: _Floats,
) -> None: ...
def fill(
    isa: int,
    state: _State,
    rows: _Longs,
    block: _Reals,
    n_columns: int,
    own: _Ints,
    codes: _Reals,
    work: _Floats,
) -> None: ...
def recount(
    isa: int, state: _State, rows: _Longs, block: _Reals, n_columns: int, work: _Floats
) -> None: ...
def insert(
    isa: int, state: _State, first: int, block: _Reals, codes: _Ints, work: _Floats
) -> None: ...
def revote(isa: int, state: _State, first: int, last: int, work: _Floats) -> None: ...
def refresh(
    isa: int,
    state: _State,
    first: int,
    last: int,
    ks: _Longs,
    redo: _Bytes,
    n_labeled: int,
    logs: _Floats,
) -> None: ...
def measure(
    isa: int, state: _State, rows: _Longs, ks: _Longs, n_labeled: int, values: _Floats
) -> None: ...
def tabulate(isa: int, state: _State, rows: _Longs, table: _Floats) -> None: ...
def calibrate(
    table: _Floats, predicted: _Ints, codes: _Ints, thresholds: _Floats, counts: _Longs
) -> None: ...
def moments(isa: int, values: _Floats, sums: _Longs) -> None: ...
def score(
    isa: int,
    state: _State,
    logs: _Floats,
    ks: _Longs,
    n_labeled: int,
    thresholds: _Floats,
    limits: _Floats,
    used: Sequence[int],
    means: _Floats,
    scales: _Floats,
    bonus: _Floats | None,
    first: int,
    scores: _Floats,
) -> None: ...
