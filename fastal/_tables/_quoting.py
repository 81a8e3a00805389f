"""Whether a file's quotation marks enclose cells, or are only part of its texts.

Some programs never quote. If one of their texts starts with a quotation mark, a CSV
parser takes all rows up to the next mark for one cell, and says nothing.
"""

import csv
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastal._tables._dialect import NO_SEPARATOR, Layout, reader, text_lines
from fastal._tables._files import MAX_CELL
from fastal._tables._header import shape

_ADVICE = "Put quotation marks around that cell, and double each one inside it."


class Quoting(Enum):
    """How a file uses quotation marks."""

    #: They are text like any other.
    NONE = auto()
    STANDARD = auto()
    #: Spaces may come before a quoted cell, or text after it.
    LOOSE = auto()


def find_quoting(path: Path, data: bytes, layout: Layout) -> Quoting:
    """Return how a file quotes, or name the row where that cannot be told."""
    if not layout.number or data.find(b'"', layout.start) < 0:
        return Quoting.NONE
    body = pa.py_buffer(data).slice(layout.start)
    if _is_closed(body, layout.separator, breaks=False):
        return Quoting.STANDARD
    is_standard = _is_closed(body, layout.separator)
    if is_standard or _is_closed(body, layout.separator, spaces=True):
        if _hides_rows(path, data, layout):
            return Quoting.NONE
        return Quoting.STANDARD if is_standard else Quoting.LOOSE
    is_header_quoted = b'"' in data[: layout.start].strip().rpartition(b"\n")[2]
    # A CSV file that was cut short within a cell has a last mark that opens one.
    before_last = chr(data[data.rfind(b'"') - 1])
    may_be_cut = layout.separator == before_last != "\t"
    if not (is_header_quoted or may_be_cut) and _fill(data, layout) == 1:
        return Quoting.NONE
    if _is_closed(body, layout.separator, spaces=True, tails=True):
        return Quoting.LOOSE
    number = layout.number + 1
    try:
        for _ in reader(text_lines(data, layout.start), layout.separator, strict=True):
            number += 1
    except csv.Error as error:
        if "limit" in str(error):
            raise too_long(path, number) from None
    raise ValueError(
        f"{path}, row {number}: a quotation mark is not closed, or has text after it. "
        + _ADVICE
    )


def too_long(path: Path, number: int) -> ValueError:
    """Return the error for a cell that the csv module gave up on."""
    return ValueError(
        f"{path}, row {number}: a cell is longer than the limit of {MAX_CELL:,} "
        "characters, or a quotation mark is not closed."
    )


def _is_closed(
    body: Any,
    separator: str,
    *,
    breaks: bool = True,
    spaces: bool = False,
    tails: bool = False,
) -> bool:
    """Say whether each cell that starts with a quotation mark ends with one.

    It may have line ``breaks`` inside it, ``spaces`` before it or, if it is on one
    line, ``tails`` of text after it.
    """
    end, lead = f"\\x{ord(separator):02x}\\r\\n", " *" * spaces
    on_one_line = '"(?:[^"\\r\\n]|"")*"'
    quoted = '"(?:[^"]|"")*"' if breaks else on_one_line
    cell = f'{lead}{quoted} *| *(?:[^" {end}][^{end}]*)?'
    if tails:
        cell += f'|{lead}{on_one_line}[^"{end}][^{end}]*'
    ends = pa.array([0, len(body)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, body])
    pattern = f"\\A(?:(?:{cell})[{end}])*(?:{cell})\\z"
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


def _fill(data: bytes, layout: Layout) -> float:
    """Return the share of lines with a cell for each name, or 0 if any has more."""
    separator, gaps = layout.separator, len(layout.names) - 1
    n_lines = n_full = 0
    for line in text_lines(data, layout.start):
        if (count := line.count(separator)) > gaps:
            if line.rstrip(separator + " \r\n").count(separator) > gaps:
                return 0
        elif not line.strip():
            continue
        n_lines += 1
        n_full += count >= gaps
    return n_full / max(n_lines, 1)


def _hides_rows(path: Path, data: bytes, layout: Layout) -> bool:
    """Say whether what seems a cell of several lines is really several rows."""
    separator, gaps = layout.separator, len(layout.names) - 1
    # A program that encloses a separator anywhere is one that quotes.
    if not (fill := _fill(data, layout)):
        return False
    for number, lines in _long_rows(data, layout):
        if any('""' in line for line in lines):
            return False  # Only a program that quotes doubles a mark.
        if separator == NO_SEPARATOR:
            is_doubtful = len(lines) > 10 and data.count(b'\n"') == 1
        else:
            firsts = [line.partition(separator)[0].strip(' "') for line in lines]
            if not all(firsts) or not all(separator in line for line in lines):
                continue
            has_ids = len(shapes := set(map(shape, firsts))) == 1 and "0" in min(shapes)
            if fill == 1 and (has_ids or len(lines) > 3 or separator == "\t"):
                return True
            is_full = any(line.count(separator) >= gaps for line in lines[1:-1])
            is_doubtful = is_full and len(lines) > 3 and (has_ids or separator == "\t")
        if is_doubtful:
            raise ValueError(
                f"{path}, row {number}: a quotation mark there makes one cell of "
                f"{len(lines):,} lines that look like rows. {_ADVICE} If it is one "
                "cell, save the file as a workbook."
            )
    return False


def _long_rows(data: bytes, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the filled lines of each row that has several."""
    lines: list[str] = []

    def noted() -> Iterator[str]:
        for line in text_lines(data, layout.start):
            if line.strip():
                lines.append(line)
            yield line

    rows = enumerate(reader(noted(), layout.separator), layout.number + 1)
    number = layout.number
    try:
        for number, _ in rows:
            if len(lines) > 1:
                yield number, lines.copy()
            lines.clear()
    except csv.Error:  # The cell is past the limit, and these are its first lines.
        yield number + 1, lines
