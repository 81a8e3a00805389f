import numpy as np
from numpy.typing import NDArray

def local_variance(
    cells: NDArray[np.float64],
    n_classes: int,
    majority: int,
    out: NDArray[np.float64],
    isa: int,
) -> bool: ...
