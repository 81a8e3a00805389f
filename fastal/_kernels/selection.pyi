from typing import Self

import numpy as np
from numpy.typing import NDArray

class Draw:
    def __new__(
        cls, seed: int, number: int, blocked: NDArray[np.int64], isa: int
    ) -> Self: ...
    def rows_between(
        self,
        start: int,
        stop: int,
        low: float,
        high: float,
        rows: NDArray[np.int64],
        variates: NDArray[np.float64],
    ) -> int: ...

class Best:
    def __new__(
        cls,
        entries: NDArray[np.int64],
        size: int,
        count: int,
        sampled: bool,
        lowest: float,
        highest: float,
    ) -> Self: ...
    @property
    def count(self) -> int: ...
    def offer_span(
        self, draw: Draw, done: float, start: int, scores: NDArray[np.float64]
    ) -> int: ...
    def offer_rows(
        self,
        rows: NDArray[np.int64],
        variates: NDArray[np.float64],
        scores: NDArray[np.float64],
    ) -> int: ...

def sort_best(entries: NDArray[np.int64], size: int) -> None: ...
def reach(entries: NDArray[np.int64], weight: float) -> float: ...
