"""What the model reads: the pool's columns, or its embeddings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._cached import cached_property
from fastal._data import Pool, Schema, local_pool
from fastal._data._pool import Job, Result
from fastal._data._schema import sample_rows
from fastal._progress import progress_bar
from fastal._strategies import Need, Strategy
from fastal._tables._source import Source
from fastal._text import listed, quoted
from fastal._validation import Floats, Positions

_BLOCK = 1 << 16
NO_MATRIX = "A review's rows are in an order of fastal's own, so use --embed."


class FilePool(Pool):
    """Some columns of a source, for a learner. A row is read when it is wanted."""

    def __init__(self, source: Source, names: list[str]) -> None:
        self._source, self._names = source, names
        self.shape = source.n_rows, len(names)

    def take(self, rows: Positions) -> Any:
        return self._source.values(rows, self._names)

    def blocks(self) -> Iterator[Any]:
        """Yield all rows, a part at a time."""
        return self._source.blocks(self._names)

    def converted(self, table: Any) -> Any:
        """Return rows of these columns in the form that ``take`` gives."""
        return table

    @property
    def may_hold_objects(self) -> bool:
        return True

    def whole(self) -> Any:
        return pa.concat_tables(self.blocks()).combine_chunks()

    def map_parts(
        self, function: Job[Result], n_threads: int, progress: bool | None
    ) -> list[Result]:
        results, start = [], 0
        with progress_bar(progress, self.n_rows, "row") as advance:
            for block in self.blocks():
                results.append(function(local_pool(block), start, n_threads, advance))
                start += len(block)
        return results


class _NumberPool(FilePool):
    """The same as a matrix, in which a gap holds its column's usual value."""

    def __init__(self, source: Source, schema: Schema) -> None:
        super().__init__(source, list(schema.names or ()))
        self._readings = list(map(schema.reading, range(schema.n_columns)))
        self.shape = source.n_rows, sum(reading.width for reading in self._readings)

    def take(self, rows: Positions) -> Any:
        return self.converted(super().take(rows))

    def blocks(self) -> Iterator[Any]:
        return map(self.converted, super().blocks())

    def whole(self) -> Any:
        return np.concatenate(list(self.blocks()))

    @cached_property
    def _usual(self) -> Floats:
        sample = self._matrix(super().take(sample_rows(self.n_rows)))
        return np.asarray(np.ma.median(np.ma.masked_invalid(sample), axis=0).filled(0))

    def _matrix(self, table: Any) -> Any:
        pairs = zip(self._readings, local_pool(table).columns, strict=True)
        return np.column_stack(
            [(r.vectors if r.kind == "vector" else r.numbers)(c) for r, c in pairs]
        )

    def converted(self, table: Any) -> Any:
        is_known = np.isfinite(matrix := self._matrix(table))
        if is_known.all():
            return matrix
        return np.where(is_known, matrix, self._usual.astype(matrix.dtype))


class Features:
    """A learner's ``X`` and ``columns``, for one strategy."""

    def __init__(
        self,
        source: Source,
        schema: Schema,
        vectors: Any,
        strategy: Strategy,
        *,
        is_embedded: bool = False,
    ) -> None:
        self._vectors, self._needs = vectors, strategy._needs()
        has_vectors = vectors is not None or is_embedded
        #: Whether the model gets a matrix that is made from the columns.
        self.are_converted = not has_vectors and Need.DISTANCES in self._needs
        if vectors is not None:
            self.schema = Schema(vectors.shape[1], None, {})
            return
        kinds = {name: kind for name, kind in schema.kinds.items() if kind != "ignore"}
        if not kinds:
            causes = [
                f" {quoted(k)} is left out: {v}." for k, v in schema.reasons.items()
            ]
            raise ValueError(
                f"No column is left for the model to learn from.{''.join(causes[:3])}"
            )
        #: The pool's columns that are read.
        self.columns = self.schema = schema.select([*kinds])
        self._pool = FilePool(source, [*kinds])
        if not self.are_converted:
            return
        if texts := [k for k, kind in kinds.items() if kind in ("category", "text")]:
            raise ValueError(
                f"{type(strategy).__name__} compares numbers, but there is text in "
                f"{listed(texts)}. Use --ignore, --embed or the default strategy."
            )
        self._pool = _NumberPool(source, self.schema)
        self.schema = Schema(self._pool.shape[1], None, {})

    def pool(self) -> Any:
        """Return all rows, which stay in their files unless the strategy needs them."""
        if self._vectors is not None:
            return self._vectors
        return self._pool.whole() if Need.EVERY_ROW in self._needs else self._pool

    def take(self, rows: Positions) -> Any:
        """Return some rows."""
        return self._pool.take(rows) if self._vectors is None else self._vectors[rows]

    def blocks(self) -> Iterator[Any]:
        """Yield all rows, a part at a time."""
        vectors = self._vectors
        return self._pool.blocks() if vectors is None else row_blocks(vectors)

    def converted(self, table: pa.Table) -> Any:
        """Return other rows of ``columns`` as the model reads them."""
        return self._pool.converted(table)


def row_blocks(vectors: Any) -> Iterator[Any]:
    """Yield a matrix, a part at a time."""
    return (vectors[at : at + _BLOCK] for at in range(0, len(vectors), _BLOCK))


def open_embeddings(path: Path, n_rows: int) -> Any:
    """Map a .npy file that has a row of numbers for each row of the pool."""
    try:
        vectors = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"{path} is not a .npy file of numbers: {error}") from None
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not vectors.shape[1]:
        raise ValueError(
            f"{path} must hold a matrix of numbers, not {vectors.dtype} of shape "
            f"{vectors.shape}."
        )
    if len(vectors) != n_rows:
        raise ValueError(
            f"{path} has {len(vectors):,} rows and the pool has {n_rows:,}. It needs "
            "one for each row of the pool, in the same order."
        )
    return vectors
