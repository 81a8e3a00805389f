"""What separates a text file's cells, and where its table starts."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fastal._tables import _header
from fastal._tables._files import MAX_CELL, format_of
from fastal._tables._header import GLANCE, Known, Line
from fastal._text import folded

SEPARATORS = ",;\t|"
#: Stands for the separator of a single column, whose texts stay whole.
NO_SEPARATOR = "\x1f"
#: The column of a file that has a document on each line, and no header.
TEXT = "text"
_SAMPLE = 1 << 14
_TITLE = re.compile(r'(?:[^\r\n"]+\r?\n){1,3}(?:\r?\n)+')
_QUOTED = re.compile(r'(?<![^,;|\t\r\n ])"[^"]*(?:""[^"]*)*(?:"|\Z)')


class Layout(NamedTuple):
    """A file's separator and header."""

    separator: str
    names: list[str]
    #: The header's row, and the byte at which the next row starts.
    number: int
    start: int


def text_lines(data: bytes, start: int = 0) -> io.TextIOWrapper:
    """Return the lines of UTF-8 bytes, with their own ends."""
    source = io.BytesIO(data)
    source.seek(start)
    return io.TextIOWrapper(source, "utf-8", newline="")


def reader(lines: Any, separator: str, **options: Any) -> Any:
    """Return the rows of these lines, as the csv module splits them."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    options.setdefault("skipinitialspace", True)
    return csv.reader(lines, delimiter=separator, **options)


def find_layout(path: Path, data: bytes, known: Known) -> Layout | None:
    """Return a file's layout, or None if it has no header that will do."""
    if known.verbatim and (layout := _stored_layout(data, known)):
        return layout
    separator = _separator(path, data, known)
    head, ends = _head(data, separator, known)
    if (at := _header.named_header(head, known)) is None:
        if known.is_sheet or not head:
            return None
        at = _header.likely_header(head)
        if _is_one_column(path, data, head, at, separator, known):
            return _one_column(path, data, known)
        if not known.columns:
            _header.check_is_header(path, head[at:])
    _header.check_depth(path, head, at)
    number, names = head[at]
    return Layout(separator if names[1:] else NO_SEPARATOR, names, number, ends[number])


def _stored_layout(data: bytes, known: Known) -> Layout | None:
    """Return the layout that gives the known columns, however unlike names they are."""
    named = (name for name in known.columns if not re.fullmatch(r"column \d+", name))
    wanted = known.keys | set(map(folded, named))
    for separator in SEPARATORS if wanted - known.keys else ():
        head, ends = _head(data, separator, known)
        for number, names in head[: _header.HEAD]:
            if names[1:] and wanted <= set(map(folded, names)):
                return Layout(separator, names, number, ends[number])
    return None


def _separator(path: Path, data: bytes, known: Known) -> str:
    sample = data[:MAX_CELL].decode(errors="ignore").replace("\0", "")
    if stated := re.match(r'"?sep=(.)"?[\r\n]', sample):
        return stated[1]
    offered = _beside_names(sample, known)
    # A title, which an empty line sets off, says nothing of the table below it.
    if (title := _TITLE.match(sample)) and sample.count("\n", title.end()) > 1:
        sample = sample[title.end() :]
    offered = offered or _in_use(path, sample)
    if len(offered) < 2 or known.is_sheet:
        return offered[0] if offered else NO_SEPARATOR
    from clevercsv import Detector  # It takes a tenth of a second to import.

    sample = sample[: max(sample.rfind("\n", 0, _SAMPLE), 0) or _SAMPLE]
    if (dialect := Detector().detect(sample, delimiters=offered)) is None:
        raise ValueError(
            f"{path}: its cells may be separated by {' or '.join(map(repr, offered))}. "
            "Name one of its columns with --id, or save it as a workbook."
        )
    return dialect.delimiter or NO_SEPARATOR


def _beside_names(sample: str, known: Known) -> list[str]:
    """Return the separators under which a line holds the known names."""
    found: dict[str, None] = {}
    words = [word for key in known.keys for word in re.findall(r"\w+", key)]
    for line in islice(io.StringIO(sample, ""), GLANCE if known.keys else 0):
        if all(map(folded(line).__contains__, words)):
            for separator in filter(line.__contains__, SEPARATORS):
                with suppress(csv.Error):
                    cells = next(reader([line], separator))
                    if len(cells) > 1 and known.is_header(cells):
                        found[separator] = None
            if found:
                break
    return list(found)


def _in_use(path: Path, sample: str) -> list[str]:
    """Return the separators worth offering: not those in quotes, nor punctuation."""
    bare = _QUOTED.sub("x", sample[: 16 * _SAMPLE])
    lines = [
        line for line in re.split("[\r\n]+", bare, maxsplit=GLANCE) if line.strip()
    ]
    lines = lines[:-1] or lines  # The last may have been cut short.
    if not lines or ("\t" in lines[0] and format_of(path) != ".csv"):
        return ["\t"]
    if everywhere := [s for s in SEPARATORS if all(s in line for line in lines)]:
        return everywhere
    text = "\n".join(lines)
    likely = [s for s in SEPARATORS if s in lines[0] or re.search(f"[{s}](?! )", text)]
    return likely or [s for s in SEPARATORS if s in text]


def _head(data: bytes, separator: str, known: Known) -> tuple[list[Line], list[int]]:
    """Return the first filled rows, and the byte at which each row of the file ends."""
    ends, end = [0], 0

    def counted() -> Iterator[str]:
        nonlocal end
        for line in text_lines(data):
            end += len(line.encode())
            yield line

    def rows() -> Iterator[Line]:
        split = reader(counted(), separator, skipinitialspace=not known.verbatim)
        with suppress(csv.Error):  # The body's reader will name the row.
            for number, cells in enumerate(split, 1):
                ends.append(end)
                # Neither Excel's line nor a fence from a chat is part of the table.
                if number > 1 or not re.match(r"sep=.?$|```\w*$", "".join(cells)):
                    yield number, cells

    return _header.first_lines(rows(), known), ends


def _is_one_column(
    path: Path, data: bytes, head: list[Line], at: int, separator: str, known: Known
) -> bool:
    """Say whether the separator is only punctuation in a column of texts."""
    if len(names := head[at][1]) == 1:
        return True
    widths = [
        len(cells) if any(cells[len(names) :]) else min(len(cells), len(names))
        for _, cells in head[at + 1 :]
    ]
    is_even = widths.count(len(names)) >= 0.9 * len(widths)
    votes = _header.name_votes(head[at:])
    top = _QUOTED.sub("x", data[:_SAMPLE].decode(errors="ignore"))
    is_prose = (
        2 * top.count(separator + " ") > top.count(separator) and separator != "\t"
    )
    if format_of(path) == ".txt":
        if folded(names[0]) in map(folded, known.columns):
            return False
        if separator == "\t":
            return 2 * widths.count(1) > len(widths)
        return not (votes > 1 or (widths and is_even and votes >= is_prose))
    if len(title := head[0][1]) > 1:
        return False
    if 4 * widths.count(1) > len(widths):
        return True
    if is_prose:
        return not (votes > 1 or (is_even and votes > 0))
    if votes > 0 or head[at][0] > head[at - 1][0] + 1:
        return False
    is_title = " " in title[0].strip() or (len(names) > 2 and not votes)
    return not (is_even and is_title)


def _one_column(path: Path, data: bytes, known: Known) -> Layout:
    head, ends = _head(data, NO_SEPARATOR, known)
    number, names = head[0] if head else (0, [TEXT])
    is_named = folded(names[0]) in map(folded, [TEXT, *known.columns])
    if format_of(path) == ".txt" and not is_named:
        return Layout(NO_SEPARATOR, [TEXT], 0, 0)
    return Layout(NO_SEPARATOR, names, number, ends[number])
