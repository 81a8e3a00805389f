import numpy as np
from numpy.typing import NDArray

TERM_BITS: int

def standardize(
    isa: int,
    values: NDArray[np.float32] | NDArray[np.float64],
    centers: NDArray[np.float64],
    factors: NDArray[np.float64],
    out: NDArray[np.float32],
) -> None: ...
def gaussian(
    isa: int,
    dots: NDArray[np.float32],
    scale: float,
    row_terms: NDArray[np.float32],
    column_terms: NDArray[np.float32],
) -> None: ...
def vote(
    isa: int,
    similar: NDArray[np.float32],
    weights: NDArray[np.float32],
    out: NDArray[np.float64],
) -> None: ...
def herd(
    isa: int,
    similar: NDArray[np.float32],
    weights: NDArray[np.float32],
    covered: NDArray[np.float32],
    gains: NDArray[np.float32],
    picks: NDArray[np.int64],
) -> None: ...
def grow_random(
    columns: NDArray[np.float32],
    targets: NDArray[np.float64],
    rows: NDArray[np.int32],
    n_tried: int,
    min_split: int,
    seed: int,
    links: NDArray[np.int64],
    numbers: NDArray[np.float64],
    work: NDArray[np.int32],
    scratch: NDArray[np.float64],
    sharp: bool = False,
) -> int: ...
def add_out_of_bag(
    columns: NDArray[np.float32],
    counts: NDArray[np.int32],
    sizes: NDArray[np.int64],
    feature: NDArray[np.int64],
    threshold: NDArray[np.float64],
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    value_row: NDArray[np.int64],
    values: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None: ...
def count_terms(
    text: bytes,
    ends: NDArray[np.int64],
    places: NDArray[np.int32],
    starts: NDArray[np.int64],
    terms: NDArray[np.int32],
    counts: NDArray[np.float32],
) -> int: ...
