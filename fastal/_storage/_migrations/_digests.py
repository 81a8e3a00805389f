"""The rows' digests in run files of version 1; see docs/reference/formats.md."""

import hashlib
from collections.abc import Mapping
from datetime import date
from numbers import Number
from pathlib import PurePath
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from fastal._data._pool import Pool
from fastal._validation import Positions


def digest_difference(pool: Pool, digests: dict[int, str]) -> str | None:
    """Name a row whose digest is not the one given, if there is any."""
    now = row_digests(pool, np.array(list(digests), np.int64))
    pairs = zip(digests.items(), now, strict=True)
    return next((f"row {row} differs" for (row, old), new in pairs if old != new), None)


def row_digests(pool: Pool, rows: Positions) -> list[str]:
    """Return a short hash of each of these rows."""
    if not len(rows):
        return []
    block = _records(pool.take(rows))
    if sp.issparse(block):
        bounds = map(slice, block.indptr[:-1], block.indptr[1:])
        return [_hash(block.indices[at], block.data[at], []) for at in bounds]
    return [_digest(row) for row in block]


def _records(block: Any) -> Any:
    """Return rows as a sparse matrix, or as NumPy's or Python's values."""
    if hasattr(block, "iloc"):
        if (values := block.to_numpy()).dtype.kind in "biuf":
            return values
        return block.astype(object).where(block.notna(), None).to_numpy()
    frame = nw.from_native(block, allow_series=True, pass_through=True)
    if isinstance(frame, nw.Series):
        return frame.to_list()
    return frame.rows() if isinstance(frame, nw.DataFrame) else block


def _digest(row: Any) -> str:
    if isinstance(row, np.ndarray | np.number) and row.dtype.kind in "biuf":
        return _hash(np.arange(row.size), row.ravel(), [])
    numbers, texts = {}, []
    for index, cell in enumerate(_cells(row)):
        if isinstance(cell, str):
            texts.append((index, cell.encode("utf-8", "surrogatepass")))
        elif isinstance(cell, bytes):
            texts.append((index, cell))
        elif isinstance(cell, Number | np.bool_) and not isinstance(
            cell, np.timedelta64
        ):
            numbers[index] = complex(cell).real  # type: ignore[arg-type]
    return _hash(list(numbers), list(numbers.values()), texts)


def _cells(value: Any) -> list[Any]:
    """Flatten a row. What has no lasting form as text or number counts as missing."""
    if isinstance(value, Mapping):
        value = sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [cell for item in value for cell in _cells(item)]
    if isinstance(value, date):
        return [f"{value.year}-{value.month}-{value.day}"]
    return [value.name if isinstance(value, PurePath) else value]


def _hash(columns: Any, numbers: Any, texts: list[tuple[int, bytes]]) -> str:
    # float32, so that the pool may be stored as either float; no zeros, so that it may
    # be dense or sparse; and no NaN, which has many spellings.
    with np.errstate(over="ignore"):
        values = np.asarray(numbers, np.float64).astype("<f4")
    kept = (values != 0) & ~np.isnan(values)
    digest = hashlib.sha256(np.asarray(columns, "<i8")[kept].tobytes())
    digest.update(values[kept].tobytes())
    for index, text in texts:
        digest.update(np.array([index, len(text)], "<i8").tobytes() + text)
    return digest.hexdigest()[:16]
