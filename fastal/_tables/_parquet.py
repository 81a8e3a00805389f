"""Parquet files as a source, read a row group at a time."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os.path import commonpath
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastal._progress import progress_bar
from fastal._tables._cells import decoded
from fastal._tables._source import Source, aligned, check_has
from fastal._validation import Positions

#: Row groups stay in memory until they fill this. The rest are read again if needed.
_KEPT_BYTES = 400 << 20
_BATCH_BYTES = 16 << 20
_MOST_FETCHED = 1 << 17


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


def _categories(file: Any) -> set[str]:
    """Return the columns that were written as categories.

    Arrow restores only those of text, but its own note in the file names them all.
    """
    note = (file.metadata.metadata or {}).get(b"ARROW:schema")
    schema = file.schema_arrow
    if note is not None:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note)))
    return {field.name for field in schema if pa.types.is_dictionary(field.type)}


def _ranges(file: Any) -> dict[str, range]:
    """Return a named RangeIndex, of which pandas stores only the ends and the step."""
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index.get("name") is not None
    }
    return {k: v for k, v in ranges.items() if len(v) == file.metadata.num_rows}


def _partitions(paths: Sequence[Path]) -> list[dict[str, Any]]:
    """Return, for each file, the values that folders such as region=EU give it."""
    folders = [path.absolute().parent for path in paths]
    if not any("=" in str(folder) for folder in folders):
        return [{} for _ in paths]
    import pyarrow.dataset as ds

    top = Path(commonpath(folders))
    while "=" in top.name:
        top = top.parent
    below = [folder.relative_to(top).parts for folder in folders]
    names = [unquote(x.split("=")[0]) for parts in below for x in parts if "=" in x]
    hive = ds.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    try:
        keys = [ds.get_partition_keys(hive.parse("/".join([*x, ""]))) for x in below]
    except pa.ArrowException as error:
        raise ValueError(f"The folders in {top} cannot be read: {error}") from error
    columns = {}
    for name in hive.schema.names:
        texts = pa.array([own.get(name) for own in keys], pa.string())
        # A folder's name has no type. Whole numbers are taken as such, but not 007.
        is_whole = pc.match_substring_regex(texts, "^(0|-?[1-9][0-9]{0,17})$")
        columns[name] = texts.cast(pa.int64()) if pc.all(is_whole).as_py() else texts
    return [{name: x[at] for name, x in columns.items()} for at in range(len(paths))]


class _Fetched:
    """The rows that have been asked for."""

    def __init__(self, schema: pa.Schema) -> None:
        #: In sorted order.
        self.rows = np.empty(0, np.int64)
        self._places, self._table = self.rows, schema.empty_table()

    def lacks(self, rows: Positions) -> Positions:
        ends = (self.rows.searchsorted(rows, side) for side in ("left", "right"))
        return np.unique(rows[np.equal(*ends)])

    def add(self, rows: Positions, parts: Iterator[pa.Table]) -> None:
        self._table = pa.concat_tables([self._table, *parts]).combine_chunks()
        at, places = self.rows.searchsorted(rows), len(self.rows) + np.arange(len(rows))
        self._places = np.insert(self._places, at, places)
        self.rows = np.insert(self.rows, at, rows)

    def take(self, rows: Positions) -> pa.Table:
        return self._table.take(self._places[self.rows.searchsorted(rows)])


class ParquetSource(Source):
    """Rows of Parquet files, which need not fit in memory."""

    def __init__(self, paths: Sequence[Path], progress: bool | None) -> None:
        self._metadata: list[Any] = []
        #: For each file and column: its own name for it, or the range or the one
        #: value that stands for a column it does not store.
        self._origins: list[dict[str, Any]] = []
        categories: set[str] = set()
        plain = None
        for path, partition in zip(paths, _partitions(paths), strict=True):
            with _parquet(path) as file:
                self._metadata.append(file.metadata)
                own, coded, ranges = file.schema_arrow, _categories(file), _ranges(file)
            if len(set(own.names)) < len(own):
                raise ValueError(f"{path} has two columns with one name.")
            columns = {field.name: (field.name, _simplest(field.type)) for field in own}
            for name, value in partition.items():
                columns.setdefault(name, (value, value.type))
            for name, value in ranges.items():
                columns.setdefault(name, (value, pa.int64()))
            first = list(columns) if plain is None else plain.names
            names = aligned(list(columns), first)
            check_has(names, first, path, paths[0])
            categories.update(
                a for a, b in zip(names, columns, strict=True) if b in coded
            )
            columns = dict(zip(names, columns.values(), strict=True))
            self._origins.append({name: columns[name][0] for name in first})
            schemas = [] if plain is None else [plain]
            schemas.append(pa.schema({name: columns[name][1] for name in first}))
            try:
                plain = pa.unify_schemas(schemas, promote_options="permissive")
            except pa.ArrowException as error:
                raise ValueError(f"{path} differs from {paths[0]}: {error}") from error
        self.schema = pa.schema(
            (
                f.name,
                pa.dictionary(pa.int32(), f.type)
                if f.name in categories and f.type != pa.null()
                else f.type,
            )
            for f in plain or ()
        )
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
        self._fetched = _Fetched(self.schema)
        self._lock = Lock()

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
        chunks = [chunk for part in parts for chunk in part.chunks]
        return decoded(pa.chunked_array(chunks))

    def cells(self, rows: Positions) -> pa.Table:
        with self._lock:
            if len(new := self._fetched.lacks(rows)):
                # A process that lives long would otherwise come to hold every row.
                if len(self._fetched.rows) > _MOST_FETCHED:
                    self._fetched, new = _Fetched(self.schema), np.unique(rows)
                self._fetched.add(new, self._gather(new))
            return self._fetched.take(rows)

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
        origins = [self._origins[file][name] for name in names]
        kinds = [self.schema.field(name).type for name in names]
        stored = [origin for origin in origins if isinstance(origin, str)]
        row_bytes = about.total_byte_size // max(about.num_rows, 1) + 8 * len(names)
        size = max(1, min(_BATCH_BYTES // row_bytes, 1 << 16))
        start = int(self._starts[index] - (self._ends[file - 1] if file else 0))
        with _parquet(self.paths[file], self._metadata[file]) as opened:
            for batch in opened.iter_batches(size, [group], stored):
                columns = (_cells(batch, origin, start) for origin in origins)
                yield pa.table(list(map(_converted, columns, kinds)), names)
                start += len(batch)


def _cells(batch: Any, origin: Any, start: int) -> Any:
    if isinstance(origin, str):
        return batch[origin]
    if isinstance(origin, range):
        own = origin[start : start + len(batch)]
        return pa.array(np.arange(own.start, own.stop, own.step, dtype=np.int64))
    return pa.repeat(origin, len(batch))


def _converted(cells: Any, kind: Any) -> Any:
    if cells.type == kind:
        return cells
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(cells.type):
        return cells.cast(kind.value_type).dictionary_encode()
    return cells.cast(kind)
