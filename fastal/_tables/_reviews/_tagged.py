"""RIS and PubMed's tagged text, as records that keep every field in its order.

rispy tells tags from text. Its own records are of no use here: they drop repeated tags
and an unfinished last record, and run on past a missing ER.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from rispy import RisParser

from fastal._tables._dialect import text_lines
from fastal._tables._files import MAX_CELL

#: Tags and their values, in which a line end stands before each further line.
Fields: TypeAlias = list[tuple[str, str]]
#: The lines of a field, after its tag.
_Lines: TypeAlias = list[tuple[str, list[str]]]

_FIRST_TAG = re.compile(rb"(?:^|[\r\n]|\xef\xbb\xbf)(TY  -|PMID-)")
_PUBMED_TAG = re.compile("[A-Z][A-Z0-9][A-Z0-9 ]{2}-( |$)")

# A word processor changes spaces and dashes, and rispy needs a space after the dash.
_RETYPED = re.compile(r"([A-Z][A-Z0-9][ \xa0]{2})[-\u2013\u2014]")


class _PubMedParser(RisParser):
    def parse_line(self, line: str) -> tuple[str | None, str]:
        if _PUBMED_TAG.match(line):
            return line[:4].rstrip(), line[5:].strip()
        return None, line.strip()


def is_pubmed(path: Path, data: bytes) -> bool:
    """Say which format a file has, whatever its name says."""
    if (first := _FIRST_TAG.search(data)) is None:
        raise ValueError(
            f"{path} has no line that starts with 'TY  - ' or 'PMID- '. Export the "
            "records again, as RIS or in PubMed's own format."
        )
    return first[1] == b"PMID-"


def ris_records(path: Path, data: bytes) -> Iterator[tuple[int, Fields]]:
    """Yield each record after its first line's number. Text between them is passed."""
    fields: _Lines = []
    start, has_type = 0, False
    for number, tag, text in _parsed(RisParser(), data):
        if tag is None:
            if fields:
                fields[-1][1].append(text)
            elif text.startswith("PMID- "):
                raise _mixed(path, number)
        elif tag == "ER":
            if fields and not has_type:
                raise ValueError(
                    f"{path}, line {start}: this record has no line 'TY  - ', with two "
                    "spaces before the dash. Add it, or export the records again."
                )
            if fields:
                yield start, _joined(path, start, fields)
            fields, has_type = [], False
        elif tag == "TY" and has_type:
            break
        else:
            start, has_type = start if fields else number, has_type or tag == "TY"
            fields.append((tag, [text]))
    if fields:
        raise ValueError(
            f"{path}, line {start}: this record has no last line 'ER  - ', so the file "
            "may be cut short. Export it again, or add that line."
        )


def pubmed_records(path: Path, data: bytes) -> Iterator[tuple[int, Fields]]:
    """Yield the same of PubMed's format, in which a record lasts until the next."""
    fields: _Lines = []
    start = 0
    for number, tag, text in _parsed(_PubMedParser(), data):
        if tag == "TY":
            raise _mixed(path, number)
        if tag == "PMID":
            if fields:
                yield start, _joined(path, start, fields)
            start, fields = number, [(tag, [text])]
        elif fields and tag:
            fields.append((tag, [text]))
        elif fields:
            fields[-1][1].append(text)
    if fields:
        yield start, _joined(path, start, fields)


def _parsed(parser: RisParser, data: bytes) -> Iterator[tuple[int, str | None, str]]:
    for number, line in enumerate(text_lines(data), 1):
        # Files that were joined keep their byte order marks.
        if line := line.lstrip("\ufeff").rstrip():
            if head := _RETYPED.match(line):
                line = f"{head[1].strip():4}- {line[5:]}"
            tag, text = parser.parse_line(line)
            yield number, tag, text


def _joined(path: Path, start: int, lines: _Lines) -> Fields:
    fields = [(tag, "\n".join(parts).strip()) for tag, parts in lines]
    for tag, value in fields:
        if len(value) > MAX_CELL:
            raise ValueError(
                f"{path}, line {start}: the record's {tag} is longer than the limit of "
                f"{MAX_CELL:,} characters."
            )
    return fields


def _mixed(path: Path, number: int) -> ValueError:
    return ValueError(
        f"{path}, line {number}: the file holds both RIS and PubMed's format. Give "
        "each a file of its own."
    )
