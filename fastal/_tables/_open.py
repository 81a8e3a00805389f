"""Opening a pool, and the source for files that are read whole."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastal._extras import require
from fastal._tables import _files
from fastal._tables._cells import joined
from fastal._tables._header import Known
from fastal._tables._parquet import ParquetSource
from fastal._tables._read import FileTable, read_tables
from fastal._tables._source import (
    ReviewSettings,
    Source,
    TableSource,
    aligned,
    check_has,
)


def open_source(
    paths: Sequence[Path],
    id: str | None = None,
    encoding: str | None = None,
    progress: bool | None = False,
    *,
    label: str | None = None,
    columns: Sequence[str] = (),
    verbatim: bool = False,
    review: ReviewSettings | None = None,
) -> "Source":
    """Open Parquet files, or read files of any other kind.

    ``id``, ``label`` and ``columns`` are names that the header is known to have.
    """
    for path in filter(Path.is_dir, paths):
        if len(paths) > 1:
            raise ValueError(f"{path} holds images, so it must be the only --pool.")
        from fastal._tables._image_folder import FolderSource

        return FolderSource(path, columns)
    for path in filter(_files.is_image, paths):
        raise ValueError(f"{path} is an image. Name its folder as the pool.")
    # In a project of version 1, every .txt file is a table or lines.
    named = (x for x in paths if not (verbatim and _files.format_of(x) == ".txt"))
    if any(map(_files.is_tagged, named)):
        require("A review", "rispy")
        from fastal._tables._reviews._source import ReviewSource

        _checked_size(paths)
        return ReviewSource(paths, encoding, review or ReviewSettings())
    kinds = set(map(_files.is_parquet, paths))
    if len(kinds) > 1:
        raise ValueError("A pool's files must all be Parquet, or none of them.")
    if kinds == {True}:
        return ParquetSource(paths, progress)
    return _WholeSource(paths, Known(id, label, columns, verbatim=verbatim), encoding)


def _checked_size(paths: Sequence[Path]) -> tuple[object, int]:
    size = sum(path.stat().st_size for path in paths)
    name = "The pool" if len(paths) > 1 else paths[0]
    _files.check_size(name, size, _files.MAX_POOL_BYTES)
    return name, size


class _WholeSource(TableSource):
    def __init__(
        self, paths: Sequence[Path], known: Known, encoding: str | None
    ) -> None:
        name, size = _checked_size(paths)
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
        lengths = [len(files[p].table) if p in files else 0 for p in paths]
        super().__init__(paths, lengths, _stacked(files))
        self.encodings = {
            p: file.encoding for p, file in files.items() if file.encoding
        }
        self._numbers = np.concatenate([file.numbers for file in files.values()])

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
