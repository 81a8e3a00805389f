import numpy as np
from numpy.typing import NDArray

def add_label(
    isa: int,
    factor: NDArray[np.float32],
    n: int,
    ridge: float,
    similar: NDArray[np.float32],
    surprises: NDArray[np.float64],
    votes: NDArray[np.float64],
    work: NDArray[np.float32],
    step: NDArray[np.float32],
) -> None: ...
