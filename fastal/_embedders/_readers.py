"""From cells to vectors, each of which is made once and kept under its content."""

import hashlib
import os
from collections.abc import Sequence
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._embedders._images import UnreadableError, contents, decoded, stamp
from fastal._embedders._sources import Source, probes
from fastal._embedders._store import Entries, Store
from fastal._parallel import spans
from fastal._validation import warn

_NAMED = 20


def _key(content: bytes, role: bytes) -> bytes:
    return hashlib.sha256(role + content).digest()[:16]


class Reader:
    """Embeds texts. Any thread may call it."""

    def __init__(self, source: Source, store: Store) -> None:
        self.source, self._store, self._lock = source, store, RLock()
        self._width = int(source.mark.probe[0]) if source.mark.probe else 0

    def __call__(self, cells: Sequence[Any], n_threads: int = 1) -> NDArray[np.float32]:
        """Return a row for each cell. It is zero for a gap, or an unreadable image."""
        keys = self._keys(cells)
        wanted = {key: cell for key, cell in zip(keys, cells, strict=True) if key}
        if len(found := self._store.get(list(wanted))) < len(wanted):
            with self._lock:
                lacking = {k: cell for k, cell in wanted.items() if k not in found}
                found |= self._make(lacking, n_threads)
        dtype = np.dtype(self.source.dtype)
        widths = {len(value) // dtype.itemsize for value in found.values()}
        if len(widths := (widths | {self._width}) - {0}) > 1:
            raise ValueError(
                f"The embedder {self.source.mark.name} gave vectors of {min(widths)} "
                f"numbers and of {max(widths)}. They must all have one length."
            )
        self._width = width = widths.pop() if widths else self.width
        gap = bytes(width * dtype.itemsize)
        flat = np.frombuffer(b"".join(found.get(key, gap) for key in keys), dtype)
        return flat.reshape(len(keys), width).astype(np.float32)

    def kept(self, cells: Sequence[Any]) -> list[int]:
        """Return the places of the cells whose vectors need not be made."""
        found = self._store.get(list(filter(None, keys := self._keys(cells))))
        return [at for at, key in enumerate(keys) if not key or key in found]

    @property
    def width(self) -> int:
        """The length of a vector."""
        if not self._width:
            self._width = self.source(probes(self.source.kind)[:1], 1).shape[1]
        return self._width

    def _keys(self, cells: Sequence[Any]) -> list[bytes]:
        """Return the key of each cell's content, which is empty if it has none."""
        return [
            _key(text.encode("utf-8", "replace"), b"t") if text.strip() else b""
            for text in cells
        ]

    def _items(self, cells: dict[bytes, Any]) -> dict[bytes, Any]:
        # Tokenizers refuse half of a surrogate pair.
        return {k: x.encode("utf-8", "replace").decode() for k, x in cells.items()}

    def _make(self, cells: dict[bytes, Any], n_threads: int) -> Entries:
        from tqdm.auto import tqdm

        keys = list(cells)
        found: Entries = {}
        shown = {"desc": "Embedding", "unit": self.source.kind, "leave": False}
        with tqdm(total=len(keys), delay=1, disable=None, **shown) as bar:
            for span in spans(len(keys), self.source.step):
                # Another thread or process may have made some in the meantime.
                found |= self._store.get(keys[span])
                items = self._items({k: cells[k] for k in keys[span] if k not in found})
                if items:
                    vectors = self.source(list(items.values()), n_threads)
                    made = dict(
                        zip(items, map(np.ndarray.tobytes, vectors), strict=True)
                    )
                    self._store.put(made)
                    found |= made
                bar.update(len(keys[span]))
        return found


class ImageReader(Reader):
    """Embeds images, of which a cell is the path, or the file's bytes."""

    def __init__(self, source: Source, store: Store) -> None:
        super().__init__(source, store)
        #: Why each content that cannot be decoded cannot be.
        self._causes: dict[bytes, str] = {}
        self._named: set[str] = set()
        self._faults: dict[str, str] = {}

    def __call__(self, cells: Sequence[Any], n_threads: int = 1) -> NDArray[np.float32]:
        with self._lock:
            vectors = super().__call__(cells, n_threads)
            self._name_faults()
        return vectors

    def unreadable(self, cells: Sequence[Any]) -> NDArray[np.bool_]:
        """Say of each cell whether it names an image that cannot be read."""
        with self._lock:
            keys = self._keys(cells)
            good = set(self._store.get([key for key in keys if key]))
            for key, cell in zip(keys, cells, strict=True):
                if key and key not in good:
                    good.update(self._items({key: cell}))
            self._name_faults()
        pairs = zip(keys, cells, strict=True)
        return np.array([bool(cell) and key not in good for key, cell in pairs], bool)

    def check_some_are_readable(self, cells: Sequence[Any]) -> None:
        """Refuse images of which none can be read, as when their paths are wrong."""
        with self._lock:
            for cell in filter(None, cells):
                if (key := self._keys([cell])[0]) and self._items({key: cell}):
                    return
            faults, self._faults = self._faults, {}
        example = "".join(f" Of {k!r}, {why}." for k, why in list(faults.items())[:1])
        raise ValueError(
            f"None of {len(cells):,} images tried can be read.{example} A relative "
            f"path starts from the working folder, {os.getcwd()}."
        )

    def _keys(self, cells: Sequence[Any]) -> list[bytes]:
        # A file is read again only when its size or its times have changed.
        stamps, new = {}, {}
        for path in dict.fromkeys(x for x in cells if x and isinstance(x, str)):
            try:
                stamps[path] = _key(stamp(path), b"s")
            except UnreadableError as error:
                self._note(path, error)
        known = self._store.get(list(stamps.values()))
        for path, key in stamps.items():
            try:
                if key not in known:
                    new[key] = _key(contents(path), b"i")
            except UnreadableError as error:
                self._note(path, error)
        self._store.put(new)
        known |= new
        return [
            _key(cell, b"i")
            if cell and isinstance(cell, bytes)
            else known.get(stamps.get(cell, b""), b"")
            for cell in cells
        ]

    def _items(self, cells: dict[bytes, Any]) -> dict[bytes, Any]:
        images = {}
        for key, cell in cells.items():
            try:
                if key in self._causes:
                    raise UnreadableError(self._causes[key])
                data = cell if isinstance(cell, bytes) else contents(cell)
                try:
                    images[key] = decoded(data)
                except UnreadableError as error:
                    self._causes[key] = str(error)
                    raise
            except UnreadableError as error:
                self._note(cell, error)
        return images

    def _note(self, cell: str | bytes, error: UnreadableError) -> None:
        name = str(cell) if isinstance(cell, str) else f"{len(cell):,} bytes"
        if name not in self._named:
            self._faults[name] = str(error)

    def _name_faults(self) -> None:
        faults, self._faults = self._faults, {}
        self._named |= faults.keys()
        if faults:
            lines = [f"\n  {name}: {why}" for name, why in faults.items()]
            more = f"\n  and {len(lines) - _NAMED:,} more" * (len(lines) > _NAMED)
            shown = "".join(lines[:_NAMED]) + more
            warn(f"These images cannot be read, and are left out:{shown}")
