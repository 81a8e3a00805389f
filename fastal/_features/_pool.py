"""What is learnt once from a whole pool, and serves every fit on it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fastal._data import Pool
from fastal._features._encoder import RowEncoder
from fastal._parallel import single_threaded_blas

#: The rows from which an encoder learns its columns' kinds and scales.
SAMPLE = 4096
# Keeps the sample's random numbers apart from those of every query and fit.
_STREAM = 4, 0


class PoolFeatures:
    """The reading of a pool's columns. No row is read until it is needed."""

    def __init__(
        self, pool: Pool, seed: int, columns: Mapping[Any, str] | None = None
    ) -> None:
        self._pool, self._seed, self.columns = pool, seed, columns

    @cached_property
    def encoder(self) -> RowEncoder:
        """The encoder, learnt from a fixed sample."""
        n_rows = self._pool.n_rows
        rng = np.random.default_rng(
            np.random.SeedSequence(self._seed, spawn_key=_STREAM)
        )
        rows = rng.choice(n_rows, min(n_rows, SAMPLE), False)
        with single_threaded_blas():
            return RowEncoder(self._pool.take(np.sort(rows)))
