"""What the model reads, and the check that its rows have kept their places."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastal._data import Pool, local_pool, spread
from fastal._data._pool import Job, Result
from fastal._progress import progress_bar
from fastal._project._ids import PoolIds
from fastal._tables._cells import as_text, is_plain, is_vector
from fastal._tables._source import Source
from fastal._text import folded, listed, quoted
from fastal._validation import Positions, warn

_BLOCK = 1 << 16
_PROBES = 32


class FilePool(Pool):
    """Some columns of a source, for a learner. A row is read when it is wanted."""

    def __init__(self, source: Source, names: list[str]) -> None:
        self._source, self._names = source, names
        self.shape = source.n_rows, len(names)

    def take(self, rows: Positions) -> Any:
        return self._source.values(rows, self._names)

    def records(self, rows: Positions) -> Any:
        return local_pool(self.take(rows)).records(np.arange(len(rows)))

    @property
    def may_hold_objects(self) -> bool:
        return True

    def whole(self) -> Any:
        return pa.concat_tables(self._source.blocks(self._names)).combine_chunks()

    def map_parts(
        self, function: Job[Result], n_threads: int, progress: bool | None
    ) -> list[Result]:
        results, start = [], 0
        with progress_bar(progress, self.n_rows, "row") as advance:
            for block in self._source.blocks(self._names):
                results.append(function(local_pool(block), start, n_threads, advance))
                start += len(block)
        return results


def usable_columns(source: Source, without: Iterable[str | None]) -> list[str]:
    """Return the columns that a model can read, but for these."""
    left_out = {source.name_of(name) for name in without if name is not None}
    # pandas keeps a frame's index in such a column.
    fields = [f for f in source.schema if not f.name.startswith("__index_level_")]
    fields = [field for field in fields if field.name not in left_out]
    odd = [f.name for f in fields if not (is_plain(f.type) or _is_matrix(source, f))]
    if odd:
        warn(f"The model cannot read {listed(odd)}, and goes without.")
    return [field.name for field in fields if field.name not in odd]


def _is_matrix(source: Source, field: Any) -> bool:
    """Say whether a column's first cells are all vectors of one length."""
    if not is_vector(field.type):
        return False
    lengths = pc.list_value_length(next(source.blocks([field.name]))[0])
    return not lengths.null_count and len(pc.unique(lengths)) == 1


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


class Features:
    """The pool's columns, or its embeddings.

    Rows without ids, and embeddings, are known only by their place. A *mark* is a
    row's id, its position, and checksums of its cells and its vector, for later.
    """

    def __init__(
        self, source: Source, columns: list[str], vectors: Any, *, by_order: bool
    ) -> None:
        self._source, self._vectors, self._by_order = source, vectors, by_order
        needed = columns if vectors is None or by_order else []
        self._names = list(map(source.name_of, needed))
        if vectors is None and not columns:
            raise ValueError("No column is left for the model to learn from.")

    def pool(self, *, in_memory: bool) -> Any:
        """Return the learner's ``X``."""
        if self._vectors is not None:
            return self._vectors
        pool = FilePool(self._source, self._names)
        return pool.whole() if in_memory else pool

    def blocks(self) -> Iterator[Any]:
        """Yield all rows, a part at a time."""
        if (vectors := self._vectors) is None:
            return self._source.blocks(self._names)
        return (vectors[at : at + _BLOCK] for at in range(0, len(vectors), _BLOCK))

    def marks(self, rows: Iterable[int], ids: PoolIds) -> list[list[Any]]:
        """Return the marks of these rows, or of a few throughout the pool."""
        if self._vectors is None and not self._by_order:
            return []
        rows = list(rows) or spread(self._source.n_rows, _PROBES).tolist()
        rows = rows if self._by_order else rows[:_PROBES]
        parts = ids.at(rows), rows, self._cell_sums(rows), map(self._vector_sum, rows)
        return list(map(list, zip(*parts, strict=True)))

    def check(self, marks: list[list[Any]], ids: PoolIds) -> None:
        """Refuse a pool in which labels would land on other rows than they were for."""
        if any(list(map(type, mark)) != [str, int, int, int] for mark in marks):
            raise ValueError("The 'marks' in one of the project's files are damaged.")
        marks = [mark for mark in marks if 0 <= mark[1] < self._source.n_rows]
        if self._by_order:
            sums = self._cell_sums([mark[1] for mark in marks])
            for (_, row, before, _), now in zip(marks, sums, strict=True):
                if before != now:
                    raise ValueError(
                        f"{self._source.place(row)} is not the row that it was. This "
                        "project has no --id and knows rows by their order, so put "
                        "them back as they were, with any new rows at the end."
                    )
        elif self._vectors is not None:
            places = ids.find(mark[0] for mark in marks)
            for own, row, _, before in marks:
                moved = places.get(own, row)
                if self._vector_sum(row) == before != self._vector_sum(moved):
                    raise ValueError(
                        f"The row with the id {quoted(own)} has moved in the pool, but "
                        "its embedding has not. Put the embeddings in the pool's order."
                    )

    def _cell_sums(self, rows: list[int]) -> list[int]:
        if not (self._by_order and self._names and rows):
            return [0] * len(rows)
        table = self._source.cells(np.array(rows, np.int64)).select(self._names)
        columns = [as_text(cells).to_pylist() for cells in table]
        texts = ("\0".join(map(_settled, row)) for row in zip(*columns, strict=True))
        return [zlib.crc32(text.encode()) for text in texts]

    def _vector_sum(self, row: int) -> int:
        if self._vectors is None:
            return 0
        return zlib.crc32(self._vectors[row].astype("<f4").tobytes())


def _settled(cell: str) -> str:
    """Return a cell so that exporting the pool again leaves it as it is."""
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return folded(cell)
