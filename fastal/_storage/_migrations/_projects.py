"""A project's settings and notes of version 1, in today's keys."""

import re
import zlib
from typing import Any

from fastal._text import folded

EARLIER_VERSIONS = (1,)
_INNER_NUMBER = re.compile(r"(?:(?<=[:,] )|(?<=\[))-?\d[\d.e+-]*(?=[,\]}])")


def upgraded_file(content: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of ``project.json``, or of a note in ``offers/``."""
    content = dict(content)
    if isinstance(names := content.get("columns"), list):
        # Only the names were stored, so each column's kind has yet to be judged.
        content["columns"] = dict.fromkeys(map(str, names))
        content["marked"] = names if content.get("id") is None else names[:64]
        # Its ids, row numbers and marks are those of the pool as it stands, and any
        # text that people wrote was a class.
        content |= {"verbatim": True, "accepted": None}
    if isinstance(marks := content.get("marks"), list):
        # The rows cannot be marked anew before they are checked, so a fifth entry
        # asks for `earlier_checksums`.
        content["marks"] = [[*m, "crc32"] if isinstance(m, list) else m for m in marks]
    return content


def earlier_checksums(block: Any) -> list[set[int]]:
    """Return those that version 1 may have had for each row of text, or embedding."""
    if block.dtype != object:
        return [{zlib.crc32(row.astype("<f4").tobytes())} for row in block]
    return [
        {zlib.crc32("\0".join(cells).encode()) for cells in _spellings(row)}
        for row in block.tolist()
    ]


def _spellings(row: list[str]) -> list[list[str]]:
    """Version 1 kept JSON's NaN as text, and quoted the numbers in listed objects."""
    plain = list(map(_settled, row))
    inner = [_INNER_NUMBER.sub(r'"\g<0>"', x) if '{"' in x else x for x in plain]
    return [
        [x or gap for x in cells] for cells in (plain, inner) for gap in ("", "nan")
    ]


def _settled(cell: str) -> str:
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return folded(cell)
