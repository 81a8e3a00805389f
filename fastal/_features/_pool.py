"""What is learnt once from a whole pool, and serves every fit on it."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastal._data import Pool, Schema
from fastal._data._pool_reader import PoolReader
from fastal._data._schema import SAMPLE, Overrides
from fastal._features._encoder import RowEncoder
from fastal._parallel import single_threaded_blas

# Keeps the sample's random numbers apart from those of every query and fit.
_STREAM = 4, 0


class PoolFeatures:
    """The reading of a pool's columns. No row is read until it is needed.

    Any thread may ask, and each part is worked out once.
    """

    def __init__(self, pool: Pool, seed: int, columns: Overrides = None) -> None:
        self._pool, self._seed = pool, seed
        self.columns = dict(columns) if isinstance(columns, Mapping) else columns
        self._lock = threading.RLock()
        self._schema: Schema | None = None
        self._encoder: RowEncoder | None = None
        self._amended: PoolFeatures | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._pool, self._seed, self.columns)

    @property
    def schema(self) -> Schema:
        """Each column's kind and spelling."""
        with self._lock:
            if self._schema is None:
                self._schema = Schema.of(self._pool, self.columns)
            return self._schema

    @property
    def encoder(self) -> RowEncoder:
        """The encoder, learnt from a fixed sample."""
        with self._lock:
            if self._encoder is None:
                n_rows = self._pool.n_rows
                seeds = np.random.SeedSequence(self._seed, spawn_key=_STREAM)
                rows = np.random.default_rng(seeds).choice(
                    n_rows, min(n_rows, SAMPLE), False
                )
                schema, sample = self.schema, self._pool.take(np.sort(rows))
                with single_threaded_blas():
                    self._encoder = RowEncoder.fit(schema, sample)
            return self._encoder

    def as_read_by(self, estimator: Any) -> "PoolFeatures":
        """Return these features, amended by the estimator's own ``columns``."""
        if not (own := getattr(estimator, "columns", None)):
            return self
        if isinstance(self.columns, Schema):
            return self
        # The learner's word is the last, since `learner.columns` reports it.
        is_mapping = isinstance(own, Mapping)
        columns = {**own, **(self.columns or {})} if is_mapping else own
        with self._lock:
            if self._amended is None or self._amended.columns != columns:
                self._amended = PoolFeatures(self._pool, self._seed, columns)
            return self._amended

    def check_readable_by(self, estimator: Any) -> None:
        """Refuse one of fastal's estimators if it can read none of the columns."""
        if not isinstance(estimator, PoolReader) or not self._pool.n_rows:
            return
        # Plain numbers can always be read, so none need be fetched to find out.
        if (
            self._pool.may_hold_objects
            or self.columns
            or getattr(estimator, "columns", None)
        ):
            estimator._check_readable(self.as_read_by(estimator).schema)
