"""A pool's files as one table, of which only a part need be in memory."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastal._progress import progress_bar
from fastal._tables import _files
from fastal._tables._read import read_table
from fastal._tables._values import typed
from fastal._text import folded, listed, quoted, suggestion
from fastal._validation import Positions

PARQUET = ".parquet", ".pq"
#: Row groups stay in memory until they fill this. The rest are read again if needed.
_KEPT_BYTES = 400 << 20
_BATCH_BYTES = 16 << 20


def find_files(pattern: str, base: Path) -> list[Path]:
    """Return the files that a name, a pattern or a folder stands for, in order."""
    if (path := base / pattern).is_file():
        return [path]
    if path.is_dir():
        paths = [file for file in path.rglob("*") if file.suffix.lower() in PARQUET]
    else:
        names = glob.glob(pattern, root_dir=base, recursive=True)
        paths = [base / name for name in names]

    def natural(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split("([0-9]+)", path.as_posix())]

    paths = [p for p in paths if p.is_file() and not _files.is_litter(p.name)]
    return sorted(paths, key=natural)


def open_source(
    paths: Sequence[Path],
    id: str | None = None,
    encoding: str | None = None,
    progress: bool | None = False,
    *,
    label: str | None = None,
    columns: Sequence[str] = (),
) -> "Source":
    """Open Parquet files, or read files of any other kind.

    ``id``, ``label`` and ``columns`` are names that the header is known to have.
    """
    kinds = {path.suffix.lower() in PARQUET for path in paths}
    if len(kinds) > 1:
        raise ValueError("A pool's files must all be Parquet, or none of them.")
    if kinds == {True}:
        return _ParquetSource(paths, progress)
    return _TextSource(paths, id or label, encoding or "cp1252")


class Source:
    """Rows by position, over all the files."""

    schema: pa.Schema

    def __init__(self, paths: Sequence[Path], lengths: Sequence[int]) -> None:
        self.paths, self._ends = paths, np.cumsum(lengths)
        #: The encoding that each text file was found to have.
        self.encodings: dict[Path, str] = {}
        self.n_rows = int(self._ends[-1])
        if not self.n_rows:
            raise ValueError(f"{paths[0]} has no rows.")

    def name_of(self, wanted: str) -> str:
        """Return the column's name as the files spell it."""
        if wanted in (names := self.schema.names):
            return wanted
        if (
            len(close := [name for name in names if folded(name) == folded(wanted)])
            == 1
        ):
            return str(close[0])
        raise ValueError(
            f"{self.paths[0]} has no column {quoted(wanted)}."
            f"{suggestion(wanted, names)} Its columns are {listed(names)}."
        )

    def place(self, row: int) -> str:
        """Return the file and the row in it, for a message."""
        file = int(self._ends.searchsorted(row, "right"))
        return f"{self.paths[file]}, row {self._number(row, file)}"

    def read_ahead(self) -> None:
        """Read as much as will stay in memory. This may run beside imports."""

    def column(self, name: str) -> Any:
        """Return a whole column, as the files hold it."""
        raise NotImplementedError

    def cells(self, rows: Positions) -> pa.Table:
        """Return rows as the files hold them."""
        raise NotImplementedError

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        """Return rows for a model."""
        raise NotImplementedError

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        """Yield all rows for a model, a part at a time."""
        raise NotImplementedError

    def _number(self, row: int, file: int) -> int:
        return row + 1 - (int(self._ends[file - 1]) if file else 0)


def _aligned(names: list[str], first: list[str], path: Path, model: Path) -> list[str]:
    """Return a later file's column names as the first file spells them."""
    spelling = {folded(name): name for name in first}
    names = [n if n in first else spelling.get(folded(n), n) for n in names]
    if missing := [name for name in first if name not in names]:
        raise ValueError(f"{path} lacks {listed(missing)}, which {model} has.")
    return names


class _TextSource(Source):
    def __init__(self, paths: Sequence[Path], key: str | None, encoding: str) -> None:
        size = sum(path.stat().st_size for path in paths)
        name = "The pool" if len(paths) > 1 else paths[0]
        _files.check_size(name, size, _files.MAX_POOL_BYTES)
        files = [read_table(path, key, encoding) for path in paths]
        first, tables = files[0].table.column_names, []
        for path, (table, _) in zip(paths, files, strict=True):
            names = _aligned(table.column_names, first, path, paths[0])
            tables.append(table.rename_columns(names).select(first))
        super().__init__(paths, list(map(len, tables)))
        self._table = pa.concat_tables(tables)
        self._numbers = np.concatenate([file.numbers for file in files])
        self.schema = self._table.schema

    def column(self, name: str) -> Any:
        return self._table[name]

    def cells(self, rows: Positions) -> pa.Table:
        return self._table.take(rows)

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        return self._typed.select(names).take(rows)

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        table = self._typed.select(names)
        return (table.slice(at, 1 << 16) for at in range(0, len(table), 1 << 16))

    @cached_property
    def _typed(self) -> pa.Table:
        return typed(self._table)

    def _number(self, row: int, file: int) -> int:
        return int(self._numbers[row])


@contextmanager
def _parquet(path: Path, metadata: Any = None) -> Iterator[Any]:
    try:
        # With a buffer, a row group is not read whole.
        with pq.ParquetFile(
            path, metadata=metadata, buffer_size=1 << 20, pre_buffer=False
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from error


def _simplest(kind: Any) -> Any:
    """Return a type that holds the same values, and is the same in every batch."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(
        str(kind), kind
    )


class _ParquetSource(Source):
    def __init__(self, paths: Sequence[Path], progress: bool | None) -> None:
        self._metadata: list[Any] = []
        #: For each file, its own spelling of each column.
        self._names: list[dict[str, str]] = []
        for path in paths:
            with _parquet(path) as file:
                self._metadata.append(file.metadata)
                own = file.schema_arrow
            first = self.schema.names if self._names else own.names
            if len(set(own.names)) < len(own.names):
                raise ValueError(f"{path} has two columns with one name.")
            names = _aligned(own.names, first, path, paths[0])
            types = dict(zip(names, map(_simplest, own.types), strict=True))
            schemas = [self.schema] if self._names else []
            schemas.append(pa.schema({name: types[name] for name in first}))
            self._names.append(dict(zip(names, own.names, strict=True)))
            try:
                self.schema = pa.unify_schemas(schemas, promote_options="permissive")
            except pa.ArrowException as error:
                raise ValueError(f"{path} differs from {paths[0]}: {error}") from error
        super().__init__(paths, [data.num_rows for data in self._metadata])
        self._groups = [
            (file, group, data.row_group(group))
            for file, data in enumerate(self._metadata)
            for group in range(data.num_row_groups)
        ]
        self._starts = np.cumsum([0] + [about.num_rows for *_, about in self._groups])
        self._kept: dict[int, list[pa.Table]] = {}
        size = sum(about.total_byte_size for *_, about in self._groups)
        # Keeping a small share of a pool would cost memory and save little time.
        self._room = _KEPT_BYTES if size <= 2 * _KEPT_BYTES else 0
        self._progress = progress if size > 2 * _KEPT_BYTES else False
        self._known = np.empty(0, np.int64)
        self._fetched = self.schema.empty_table()

    def read_ahead(self) -> None:
        for index in range(len(self._groups)):
            for _ in self._keeping(index):
                if self._room <= 0:
                    return

    def column(self, name: str) -> Any:
        parts = [
            part[name]
            for index in range(len(self._groups))
            for part in self._kept.get(index) or self._read(index, [name])
        ]
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks])

    def cells(self, rows: Positions) -> pa.Table:
        if len(new := np.setdiff1d(rows, self._known)):
            found = pa.concat_tables([self._fetched, *self._gather(new)])
            self._fetched = found.combine_chunks()
            self._known = np.concatenate([self._known, new])
        order = np.argsort(self._known)
        return self._fetched.take(order[self._known.searchsorted(rows, sorter=order)])

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        return self.cells(rows).select(names)

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        for index in range(len(self._groups)):
            for part in self._kept.get(index) or self._read(index, names):
                yield part.select(names)

    def _gather(self, rows: Positions) -> Iterator[pa.Table]:
        """Yield these sorted rows, reading only the row groups that have any."""
        groups = np.flatnonzero(np.diff(rows.searchsorted(self._starts))).tolist()
        with progress_bar(self._progress, len(groups), "row group") as advance:
            for index in groups:
                start = self._starts[index]
                for part in self._kept.get(index) or self._keeping(index):
                    first, last = rows.searchsorted([start, start + len(part)])
                    yield part.take(rows[first:last] - start)
                    start += len(part)
                advance(1)

    def _keeping(self, index: int) -> Iterator[pa.Table]:
        parts = []
        for part in self._read(index, self.schema.names):
            self._room -= part.nbytes
            if self._room > 0:
                parts.append(part)
            yield part
        if self._room > 0:
            self._kept[index] = parts

    def _read(self, index: int, names: list[str]) -> Iterator[pa.Table]:
        file, group, about = self._groups[index]
        own = [self._names[file][name] for name in names]
        schema = pa.schema(list(map(self.schema.field, names)))
        row_bytes = about.total_byte_size // max(about.num_rows, 1) + 8 * len(names)
        size = max(1, min(_BATCH_BYTES // row_bytes, 1 << 16))
        with _parquet(self.paths[file], self._metadata[file]) as opened:
            for batch in opened.iter_batches(size, [group], own):
                part = pa.Table.from_batches([batch.select(own)]).rename_columns(names)
                yield part if part.schema == schema else part.cast(schema)
