from typing import Any

import numpy as np
from numpy.typing import NDArray

GROUP_BYTES: int
SPARE: int
SPAN: int
ROW_LENGTH: int
TYPES: tuple[str, ...]
MEASURES: tuple[str, ...]

def work_size(n_features: int, n_outputs: int) -> int: ...
def decide(
    X: NDArray[Any],
    kind: int,
    weights: NDArray[np.float64],
    bias: NDArray[np.float64],
    narrow: bool,
    work: NDArray[np.float64],
    out: NDArray[np.float64],
    isa: int,
) -> bool: ...
def decide_csr(
    values: NDArray[Any],
    starts: NDArray[Any],
    indices: NDArray[Any],
    weights: NDArray[np.float64],
    bias: NDArray[np.float64],
    out: NDArray[np.float64],
    isa: int,
) -> bool: ...
def ceilings(
    X: NDArray[Any],
    kind: int,
    weights: NDArray[np.float32],
    bias: NDArray[np.float32],
    n_outputs: int,
    slope: float,
    offset: float,
    rounded: tuple[NDArray[Any], ...],
    measure: int,
    bar: float,
    work: NDArray[np.float64],
    out: NDArray[np.float64],
    isa: int,
) -> None: ...
def logistic(
    decisions: NDArray[np.float64], out: NDArray[np.float64], isa: int
) -> None: ...
def softmax(decisions: NDArray[np.float64], isa: int) -> None: ...
