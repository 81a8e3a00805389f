"""A pool with columns of images' paths, less the rows whose images cannot be read."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._embedders._images import UnreadableError, contents, decoded, stamp
from fastal._embedders._store import DiskStore
from fastal._extras import require
from fastal._parallel import spans
from fastal._progress import progress_bar
from fastal._storage._cache import PRIVATE, default_folder
from fastal._tables._cells import as_text, has_bytes
from fastal._tables._source import Source
from fastal._text import count
from fastal._validation import Positions, warn

_NAMED, _STEP = 10, 256


def with_images(source: Source, names: Iterable[str], progress: bool | None) -> Source:
    """Return the source as a model must see it, if these columns hold any paths."""
    paths = {
        name: _full_paths(source, name)
        for name in map(source.name_of, names)
        if not has_bytes(source.schema.field(name).type)
    }
    if not paths:
        return source
    require("Reading images", "PIL")
    every = list(dict.fromkeys(x for own in paths.values() for x in own if x))
    faults = _faults(every, progress)
    named = " ".join(f"{path}: {why}." for path, why in list(faults.items())[:_NAMED])
    if len(faults) == len(every):
        first = "".join(f" {path}: {faults[path]}." for path in every[:1])
        raise ValueError(
            f"No image of {source.paths[0]} can be read.{first}"
            + " A relative path starts from the folder of that file."
            * (not source.own_id)
        )
    if faults:
        more = f" And {len(faults) - _NAMED:,} more." * (len(faults) > _NAMED)
        warn(f"Left out, as unreadable: {count(len(faults), 'image')}. {named}{more}")
    is_kept = [faults.keys().isdisjoint(x) for x in zip(*paths.values(), strict=True)]
    return _ImageSource(source, paths, np.array(is_kept))


def _full_paths(source: Source, name: str) -> list[str]:
    """Start a relative path from its file's folder, wherever the command is run."""
    folders = [str(path.resolve().parent) for path in source.paths]
    cells = map(str.strip, as_text(source.column(name)).to_pylist())
    files = source.files_of(np.arange(source.n_rows)).tolist()
    return [
        os.path.join(folders[file], cell) if cell and "://" not in cell else cell
        for cell, file in zip(cells, files, strict=True)
    ]


def _faults(paths: list[str], progress: bool | None) -> dict[str, str]:
    """Return why each bad image is. A good one is decoded again only if it changes."""
    store, faults = DiskStore(default_folder() / "images.sqlite", PRIVATE), {}
    with progress_bar(len(paths) > _STEP and progress, len(paths), "image") as advance:
        for span in spans(len(paths), _STEP):
            keys = {}
            for path in paths[span]:
                try:
                    keys[path] = hashlib.sha256(stamp(path)).digest()[:16]
                except UnreadableError as error:
                    faults[path] = str(error)
            known, good = store.get(list(keys.values())), {}
            for path in (path for path in keys if keys[path] not in known):
                try:
                    decoded(contents(path))
                    good[keys[path]] = b"good"
                except UnreadableError as error:
                    faults[path] = str(error)
            store.put(good)
            advance(len(paths[span]))
    return faults


class _ImageSource(Source):
    """A model gets full paths, and all else gets the cells that the files hold."""

    def __init__(
        self, whole: Source, paths: dict[str, list[str]], is_kept: Any
    ) -> None:
        self._whole, self._is_kept, self._rows = whole, is_kept, np.flatnonzero(is_kept)
        super().__init__(whole.paths, [len(self._rows)])
        self.schema, self.encodings = whole.schema, whole.encodings
        self.own_id, self.usual_kinds = whole.own_id, whole.usual_kinds
        self._full = {name: pa.array(own, pa.string()) for name, own in paths.items()}

    def numbers(self) -> Positions:
        return self._rows + 1

    def place(self, row: int) -> str:
        return self._whole.place(int(self._rows[row]))

    def column(self, name: str) -> Any:
        return self._whole.column(name).take(self._rows)

    def cells(self, rows: Positions) -> pa.Table:
        return self._whole.cells(self._rows[rows])

    def stored(self, rows: Positions, names: list[str]) -> pa.Table:
        return self._whole.values(self._rows[rows], names)

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        return self._with_full_paths(self.stored(rows, names), self._rows[rows])

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        start = 0
        for block in self._whole.blocks(names):
            if len(at := np.flatnonzero(self._is_kept[start : start + len(block)])):
                yield self._with_full_paths(block.take(at), start + at)
            start += len(block)

    def _with_full_paths(self, table: pa.Table, rows: Positions) -> pa.Table:
        for j, name in enumerate(table.column_names):
            if name in self._full:
                table = table.set_column(j, name, self._full[name].take(rows))
        return table
