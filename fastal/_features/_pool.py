"""What is learnt once from a whole pool, and serves every fit on it."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from fastal._cached import cached_property
from fastal._data import Pool, Schema, local_pool
from fastal._data._pool_reader import PoolReader
from fastal._data._schema import SAMPLE, Overrides, sample_rows
from fastal._embedders import Embedder, check_embedder
from fastal._embedders._cells import image_cells
from fastal._features._embedded import (
    check_images,
    embedded_kinds,
    image_reader,
)
from fastal._features._encoder import RowEncoder
from fastal._features._names import Names, among_rows, words_for
from fastal._features._reach import first_rows, reach
from fastal._parallel import single_threaded_blas
from fastal._positions import NO_ROWS
from fastal._storage._state import Plain
from fastal._validation import Positions

# Keeps the sample's random numbers apart from those of every query and fit.
_STREAM = 4, 0


class PoolFeatures:
    """The reading of a pool's columns. No row is read until it is needed.

    Any thread may ask, and each part is worked out once.
    """

    def __init__(
        self,
        pool: Pool,
        seed: int,
        columns: Overrides = None,
        embedder: Embedder | None = None,
        descriptions: Mapping[Any, str] | None = None,
    ) -> None:
        self._pool, self._seed = pool, seed
        self.embedder, self.descriptions = embedder, descriptions or {}
        self._names: dict[tuple[str, ...], Names] = {}
        self.columns = dict(columns) if isinstance(columns, Mapping) else columns
        self._lock = threading.RLock()
        self._schema: Schema | None = None
        self._encoder: RowEncoder | None = None
        self._amended: PoolFeatures | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        told = self.columns, self.embedder, self.descriptions
        return type(self), (self._pool, self._seed, *told)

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
                schema, sample = self.schema, self._pool.take(self._sample())
                with single_threaded_blas():
                    self._encoder = RowEncoder.fit(
                        schema, sample, "Auto", self.embedder
                    )
            return self._encoder

    def _sample(self) -> Positions:
        if self.embedder is not None:
            return self.first_rows(SAMPLE)
        n_rows = self._pool.n_rows
        seeds = np.random.SeedSequence(self._seed, spawn_key=_STREAM)
        rng = np.random.default_rng(seeds)
        return np.sort(rng.choice(n_rows, min(n_rows, SAMPLE), False))

    @cached_property
    def embedded_kinds(self) -> list[str]:
        """The kinds of column that are embedded."""
        if self.embedder is None or not self._pool.n_rows:
            return []
        return embedded_kinds(self.schema, self.embedder)

    def reach(self, n_labels: int) -> int:
        """Return how many rows a sample may have embedded by then; 0 for no limit."""
        return reach(kinds, n_labels) if (kinds := self.embedded_kinds) else 0

    def first_rows(self, count: int, blocked: Positions = NO_ROWS) -> Positions:
        """Return free rows in the random order in which they come to be embedded."""
        return first_rows(self._pool.n_rows, self._seed, count, blocked)

    def marks(self) -> Plain:
        """Find the embedder's models, and return the mark of each by its kind."""
        return {
            kind: self.embedder._reader(kind, anew=True).source.mark.to_state()
            for kind in self.embedded_kinds
            if self.embedder is not None
        }

    def unreadable(self, rows: Positions) -> NDArray[np.bool_]:
        """Say of each row whether it has a bad image, or needs one and has none."""
        is_bad = np.zeros(len(rows), bool)
        if self.embedder is None or "image" not in self.embedded_kinds or not len(rows):
            return is_bad
        schema = self.schema
        is_blank = np.full(len(rows), schema.kinds_used == {"image"})
        for column in local_pool(self._pool.take(rows)).pick(schema.positions("image")):
            cells = image_cells(column)
            is_bad |= image_reader(self.embedder).unreadable(cells)
            is_blank &= np.array([not cell for cell in cells])
        return is_bad | is_blank

    def names(self, classes: NDArray[Any]) -> Names | None:
        """Return what the classes' names say of texts, if at least two say anything."""
        if "text" not in self.embedded_kinds:
            return None
        texts = tuple(words_for(c, self.descriptions.get(c)) for c in classes.tolist())
        if len(set(filter(None, texts))) < 2:
            return None
        with self._lock, single_threaded_blas():
            if texts not in self._names:
                part = self.encoder.meaning
                sample = self._pool.take(self.first_rows(self.reach(0)))
                named = np.flatnonzero(list(map(bool, texts)))
                points = part.of([texts[at] for at in named])
                points = among_rows(points, part(self.encoder.table(sample)))
                self._names[texts] = Names(classes, named, points)
            return self._names[texts]._replace(classes=classes)

    def as_read_by(self, estimator: Any) -> "PoolFeatures":
        """Return these features, with the estimator's own ``columns`` and embedder."""
        # The learner's word is the last, since `learner.columns` reports it.
        columns, embedder = self.columns, self.embedder
        own = getattr(estimator, "columns", None)
        if own and not isinstance(columns, Schema):
            columns = {**own, **(columns or {})} if isinstance(own, Mapping) else own
        if embedder is None and isinstance(unfrozen := _inside(estimator), PoolReader):
            embedder = check_embedder(getattr(unfrozen, "embedder", None))
        if columns is self.columns and embedder is self.embedder:
            return self
        with self._lock:
            last = self._amended
            if last is None or last.columns != columns or not _alike(last, embedder):
                told = columns, embedder, self.descriptions
                self._amended = last = PoolFeatures(self._pool, self._seed, *told)
            return last

    def check_readable_by(self, estimator: Any) -> None:
        """Refuse one of fastal's estimators if it can read none of the columns."""
        if not self._pool.n_rows:
            return
        if (own := self.as_read_by(estimator)).embedder is not None:
            if "image" in own.embedded_kinds:
                sample = self._pool.take(sample_rows(self._pool.n_rows))
                check_images(own.schema, local_pool(sample), own.embedder)
            return
        if not isinstance(estimator, PoolReader):
            return
        # Plain numbers can always be read, so none need be fetched to find out.
        if (
            self._pool.may_hold_objects
            or self.columns
            or getattr(estimator, "columns", None)
        ):
            estimator._check_readable(self.as_read_by(estimator).schema)


def _inside(estimator: Any) -> Any:
    return estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator


def _alike(features: PoolFeatures, embedder: Embedder | None) -> bool:
    if features.embedder is None or embedder is None:
        return features.embedder is embedder
    return features.embedder._readers is embedder._readers
