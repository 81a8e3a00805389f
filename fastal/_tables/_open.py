"""Opening a pool, and the source for files that are read whole."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._tables import _files
from fastal._tables._cells import joined
from fastal._tables._header import Known
from fastal._tables._parquet import ParquetSource
from fastal._tables._read import FileTable, read_tables
from fastal._tables._source import Source, aligned, check_has
from fastal._validation import Positions


def open_source(
    paths: Sequence[Path],
    id: str | None = None,
    encoding: str | None = None,
    progress: bool | None = False,
    *,
    label: str | None = None,
    columns: Sequence[str] = (),
    verbatim: bool = False,
) -> "Source":
    """Open Parquet files, or read files of any other kind.

    ``id``, ``label`` and ``columns`` are names that the header is known to have.
    """
    kinds = set(map(_files.is_parquet, paths))
    if len(kinds) > 1:
        raise ValueError("A pool's files must all be Parquet, or none of them.")
    if kinds == {True}:
        return ParquetSource(paths, progress)
    return _WholeSource(paths, Known(id, label, columns, verbatim=verbatim), encoding)


class _WholeSource(Source):
    def __init__(
        self, paths: Sequence[Path], known: Known, encoding: str | None
    ) -> None:
        size = sum(path.stat().st_size for path in paths)
        name = "The pool" if len(paths) > 1 else paths[0]
        _files.check_size(name, size, _files.MAX_POOL_BYTES)
        # A day with no rows may have left an empty file among the others.
        files = {}
        for path in paths:
            for file in read_tables(path, known, encoding):
                files[path] = file
                if _files.is_packed(path):
                    size += file.size - path.stat().st_size
                    _files.check_size(name, size, _files.MAX_POOL_BYTES)
        if not files:
            raise ValueError(f"{paths[0]} is empty.")
        super().__init__(
            paths, [len(files[p].table) if p in files else 0 for p in paths]
        )
        self.encodings = {
            p: file.encoding for p, file in files.items() if file.encoding
        }
        self._table = _stacked(files)
        self._numbers = np.concatenate([file.numbers for file in files.values()])
        self.schema = self._table.schema

    def column(self, name: str) -> Any:
        return self._table[name]

    def cells(self, rows: Positions) -> pa.Table:
        return self._table.take(rows)

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        return self._table.select(names).take(rows)

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        table = self._table.select(names)
        return (table.slice(at, 1 << 16) for at in range(0, len(table), 1 << 16))

    def _number(self, row: int, file: int) -> int:
        return int(self._numbers[row])


def _stacked(files: dict[Path, FileTable]) -> pa.Table:
    """Return the files' rows as one table, with the first one's columns."""
    model, (first, *_) = next(iter(files.items()))
    if len(files) == 1:
        return first
    names, parts = first.column_names, []
    for path, (table, *_) in files.items():
        own = aligned(table.column_names, names)
        if _files.format_of(path) in _files.JSON:  # Its objects may leave out any key.
            names = list(dict.fromkeys(names + own))
        else:
            check_has(own, first.column_names, path, model)
        parts.append((dict(zip(own, table.columns, strict=True)), len(table)))
    _files.check_area(
        model,
        sum(n_rows for _, n_rows in parts),
        len(names),
        sum(len(columns) * n_rows for columns, n_rows in parts),
    )
    whole = [
        joined(
            [
                columns[name]
                if name in columns
                else pa.chunked_array([pa.nulls(n_rows)])
                for columns, n_rows in parts
            ]
        )
        for name in names
    ]
    return pa.table(whole, names)
