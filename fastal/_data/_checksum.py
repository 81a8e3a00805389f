"""Checksums of rows that depend on their values, not on the container or dtype.

Run files and projects hold them, so what is computed must never change;
docs/reference/formats.md states it. Each cell becomes a 64-bit word, and a row's
checksum is the sum of its words, each times its column's weight. A zero adds nothing,
so a sparse row is never made dense.
"""

import dataclasses
import hashlib
import math
from collections.abc import Iterator, Mapping, Set
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from functools import lru_cache
from numbers import Integral, Number
from pathlib import PurePath
from typing import Any, TypeAlias
from uuid import UUID

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data._folders import FolderImage
from fastal._validation import Positions

Words: TypeAlias = NDArray[np.uint64]

#: ``part`` is ``ROW`` for a row's checksum. Words hold numbers as float32, so that a
#: pool may be stored as either float, and a large whole number has further entries:
#: what float32 rounds off it, as part ``2 * column``, and float64, as the next part.
ENTRY = np.dtype([("row", "i8"), ("part", "i8"), ("word", "u8")])
ROW = -1

_MISSING = 0x7FC00000
_FLOAT32_WHOLE, _FLOAT64_WHOLE = 2**24, 2**53
_PLAIN = nw.Float64, nw.Float32, nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.Boolean


def checksums(block: Any, rows: Positions) -> NDArray[Any]:
    """Return the entries of a block, which holds the pool's rows at these positions."""
    sums, parts = np.zeros(len(rows), np.uint64), []
    if sp.issparse(block):
        cells = block.tocoo()
        np.add.at(sums, cells.row, _words(cells.data) * weights(cells.col))
        for (at,), level, rest in _remainders(cells.data):
            parts.append(_entries(rows[cells.row[at]], 2 * cells.col[at] + level, rest))
    else:
        first = 0
        for values in _slabs(block):
            words, values = _read(values)
            sums += words @ _weights_from(first, words.shape[1])
            for (at, column), level, rest in _remainders(values):
                parts.append(_entries(rows[at], 2 * (first + column) + level, rest))
            first += words.shape[1]
    whole = _entries(rows, ROW, sums)
    return np.concatenate([whole, *parts]) if parts else whole


def row_checksums(block: Any, n_rows: int) -> Words:
    """Return a word for each row, which is equal for rows that are copies."""
    entries = checksums(block, np.arange(n_rows))
    sums, rest = entries["word"][:n_rows], entries[n_rows:]
    np.add.at(sums, rest["row"], rest["word"] * weights(rest["part"] + 2**40))
    return sums


def weights(positions: NDArray[np.integer[Any]]) -> Words:
    """Return an odd number for each position: SplitMix64's mix of it, so 1 for 0."""
    z = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (z ^ z >> np.uint64(31)) | np.uint64(1)


@lru_cache(256)
def _weights_from(first: int, count: int) -> Words:
    return weights(np.arange(first, first + count))


def _entries(rows: Positions, parts: Any, words: Any) -> NDArray[Any]:
    entries = np.empty(len(rows), ENTRY)
    entries["row"], entries["part"], entries["word"] = rows, parts, words
    return entries


def _slabs(block: Any) -> Iterator[NDArray[Any]]:
    """Yield the block's columns from left to right, in 2-D arrays."""
    if isinstance(block, list):
        yield _column(block)
    elif hasattr(block, "iloc"):
        frame = block.to_frame() if block.ndim == 1 else block
        if len(dtypes := set(frame.dtypes)) == 1 and _is_numeric(*dtypes):
            yield frame.to_numpy()
            return
        for _, series in frame.items():
            plain = isinstance(series.dtype, np.dtype)
            yield series.to_numpy(None if plain else object)[:, None]
    elif not isinstance(block, np.ndarray) and isinstance(
        frame := nw.from_native(block, allow_series=True, pass_through=True),
        nw.DataFrame | nw.Series,
    ):
        for series in [frame] if isinstance(frame, nw.Series) else frame.iter_columns():
            plain = series.dtype in _PLAIN and not series.null_count()
            yield series.to_numpy()[:, None] if plain else _column(series.to_list())
    elif names := (array := np.asarray(block)).dtype.names:
        for name in names:
            yield from _slabs(array[name])
    else:
        yield array.reshape(len(array), math.prod(array.shape[1:]))


def _column(cells: list[Any]) -> NDArray[Any]:
    return np.fromiter(cells, object, len(cells))[:, None]


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _read(values: NDArray[Any]) -> tuple[Words, NDArray[Any]]:
    """Return the cells' words, and the cells with 0 for whatever is not a number."""
    if _is_numeric(values.dtype):
        return _words(values), values
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    cells = values.ravel().tolist()
    if set(map(type, cells)) == {str}:
        known = {text: _text_word(text) for text in set(cells)}
        words = np.fromiter(map(known.__getitem__, cells), np.uint64, len(cells))
        return words.reshape(values.shape), np.zeros(values.shape, np.float32)
    cells = [c if type(c) in (str, float) else _simplified(c) for c in cells]
    others = {c for c in cells if isinstance(c, str | bytes)}
    word_of = {c: _text_word(c) for c in others}
    words = np.array(
        [c.word if type(c) is _Nest else word_of.get(c, 0) for c in cells], np.uint64
    )
    numbers = np.array([c if type(c) in (int, float) else 0 for c in cells], object)
    floats = numbers.astype(np.float64)
    if not (abs(floats) >= _FLOAT64_WHOLE).any():
        numbers = floats
    return (words + _words(floats)).reshape(values.shape), numbers.reshape(values.shape)


def _words(numbers: NDArray[Any]) -> Words:
    with np.errstate(all="ignore"):
        # Adding zero turns -0.0 into 0.0.
        singles = numbers.astype(np.float32) + np.float32(0)
    words = singles.view(np.uint32).astype(np.uint64)
    words[singles != singles] = _MISSING
    return words


def _remainders(numbers: NDArray[Any]) -> Iterator[tuple[Any, int, NDArray[np.int64]]]:
    """Yield where whole numbers are rounded, by which float (0 or 1), and how much."""
    if numbers.dtype.kind == "f" and numbers.itemsize <= 4:
        return
    with np.errstate(all="ignore"):
        doubles = numbers.astype(np.float64, copy=False)
    if not (large := abs(doubles) > _FLOAT32_WHOLE).any():
        return
    at = np.nonzero(large & (abs(doubles) <= 2.0**64) & (doubles == np.rint(doubles)))
    doubles = doubles[at]
    levels = [(doubles - doubles.astype(np.float32)).astype(np.int64)]
    if numbers.dtype.kind != "f" and (abs(doubles) >= _FLOAT64_WHOLE).any():
        exact = [int(n) - int(float(n)) for n in numbers[at].tolist()]
        levels.append(np.array(exact, np.int64))
    for level, rest in enumerate(levels):
        yield tuple(axis[rest != 0] for axis in at), level, rest[rest != 0]


def _text_word(text: str | bytes) -> int:
    data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
    return int.from_bytes(hashlib.sha256(data).digest()[:8], "little")


class _Nest:
    """A cell that holds cells. Its word is their checksum as a row."""

    def __init__(self, cells: NDArray[Any]) -> None:
        if cells.dtype.kind != "f":
            # There are no further entries here, so large integers count as text.
            cells = _column(list(map(_exact, cells.ravel())))
        words = _read(cells.reshape(1, -1))[0]
        self.word = (words @ _weights_from(0, cells.size)).item()


def _exact(cell: Any) -> Any:
    is_integer = isinstance(cell, int | np.integer) and type(cell) is not np.timedelta64
    return str(int(cell)) if is_integer and abs(int(cell)) > _FLOAT32_WHOLE else cell


def _simplified(cell: Any) -> int | float | str | bytes | _Nest:
    """Return a cell as a number or text. What has no lasting form is missing."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, Enum):
        return _simplified(cell.value)
    if isinstance(cell, FolderImage):
        return cell.within
    if isinstance(cell, str | bytes | bytearray):
        return str.__str__(cell) if isinstance(cell, str) else bytes(cell)
    if isinstance(cell, Integral | np.bool_):
        return int(cell) if abs(int(cell)) <= 2**64 else hex(int(cell))
    if isinstance(cell, Number):
        number = complex(cell)  # type: ignore[call-overload]
        return _nest([number.real, number.imag]) if number.imag else number.real
    if isinstance(cell, date | time | timedelta):
        return _time_text(cell) if cell == cell else math.nan
    if isinstance(cell, PurePath):
        return cell.as_posix()
    if isinstance(cell, UUID) or type(cell).__name__ in ("Interval", "Period"):
        return str(cell)
    return _nested(cell)


def _nested(cell: Any) -> float | _Nest:
    if dataclasses.is_dataclass(cell):
        return _nest([getattr(cell, f.name, None) for f in dataclasses.fields(cell)])
    if isinstance(cell, Mapping):
        pairs = sorted(cell.items(), key=lambda pair: str(pair[0]))
        return _nest([part for pair in pairs for part in pair])
    if isinstance(cell, Set):
        return _nest(sorted(cell, key=str))
    if isinstance(cell, list | tuple | np.void):
        return _nest(list(cell))  # type: ignore[arg-type]
    if sp.issparse(cell):
        cell = cell.toarray()
    return _Nest(np.asarray(cell)) if hasattr(cell, "__array__") else math.nan


def _nest(cells: list[Any]) -> _Nest:
    kinds = set(map(type, cells))
    if kinds and kinds <= {list, tuple, np.ndarray}:
        # As an array's rows do, these follow one another.
        return _nest([cell for row in cells for cell in row])
    return _Nest(np.array(cells) if kinds == {float} else _column(cells))


def _time_text(value: date | time | timedelta) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)} us"
    if not isinstance(value, datetime):
        return value.isoformat()
    value = value.astimezone(UTC) if value.tzinfo else value
    day, clock = value.date().isoformat(), value.time()
    return day if clock == time() else f"{day} {clock.isoformat()}"
