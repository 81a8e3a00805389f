"""A file's format, and how large it may be."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

MAX_CELL = 1_000_000
MAX_SHEET_BYTES = 100 * 10**6
MAX_POOL_BYTES = 10**9
MAX_CELLS = 20 * 10**6

DELIMITED = ".csv", ".tsv", ".txt"
JSON = ".json", ".jsonl", ".ndjson"
WORKBOOKS = ".xlsx", ".xlsm"
PARQUET = ".parquet", ".pq"
TAGGED = ".ris", ".nbib"

# The start of a record, and its next tag.
_RECORD = re.compile(
    rb"(^|[\r\n]|\xef\xbb\xbf|\xff\xfe|\xfe\xff)(TY  -|PMID-) "
    rb"[^\r\n]*\s+[A-Z][A-Z0-9 ]{3}-"
)


def is_packed(path: Path) -> bool:
    """Say whether a file is named as a compressed one."""
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    """Return the suffix that names a file's format, such as .csv for a.csv.gz."""
    return (Path(path.stem) if is_packed(path) else path).suffix.lower()


def is_parquet(path: Path) -> bool:
    """Say whether a file is Parquet. Hive gives its parts no suffix."""
    if path.suffix:
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def is_image(path: Path) -> bool:
    """Say whether a file is named as an image."""
    from fastal._data._folders import SUFFIXES

    return path.suffix.lower() in SUFFIXES.split()


def is_tagged(path: Path) -> bool:
    """Say whether a file is RIS or PubMed's format, which often come as .txt."""
    if format_of(path) != ".txt" or path.is_dir():
        return format_of(path) in TAGGED
    with (
        gzip.open(path) if is_packed(path) else path.open("rb") as file,
        suppress(gzip.BadGzipFile, EOFError, zlib.error),
    ):
        return bool(_RECORD.search(file.read(8192).replace(b"\0", b"")))
    return False  # Its reader will say that it is damaged.


def contents(path: Path, limit: int) -> bytes:
    """Return a file's bytes, unpacked, unless they are more than ``limit``."""
    if not is_packed(path):
        check_size(path, path.stat().st_size, limit)
        return path.read_bytes()
    parts: list[bytes] = []
    size = 0
    with gzip.open(path) as file:
        try:
            while size <= limit and (part := file.read(1 << 20)):
                parts.append(part)
                size += len(part)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} cannot be unpacked: {error}") from None
    if size > limit:
        raise ValueError(
            f"{path} unpacks to more than the limit of {limit / 1e6:,.0f} MB."
            + " Parquet pools have no limit." * (limit == MAX_POOL_BYTES)
        )
    return b"".join(parts)


def check_size(name: object, size: int, limit: int) -> None:
    """Refuse a file that is too large to be read whole."""
    if size > limit:
        advice = " Parquet pools have no limit." * (limit == MAX_POOL_BYTES)
        raise ValueError(
            f"{name} holds {size / 1e6:,.0f} MB, and the limit is "
            f"{limit / 1e6:,.0f} MB.{advice}"
        )


def check_area(path: Path, n_rows: int, n_columns: int, filled: int = 0) -> None:
    """Refuse a table that is vast only because of its empty cells."""
    if n_rows * n_columns > max(MAX_CELLS, 10 * filled):
        raise ValueError(
            f"{path} makes a table of at least {n_rows:,} rows and {n_columns:,} "
            f"columns, which is past the limit of {MAX_CELLS:,} cells."
        )
