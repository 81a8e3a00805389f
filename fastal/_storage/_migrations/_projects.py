"""A project's settings and notes of version 1, in today's keys."""

import zlib
from typing import Any

from fastal._text import folded

EARLIER_VERSIONS = (1,)


def upgraded_file(content: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of ``project.json``, or of a note in ``offers/``."""
    content = dict(content)
    if isinstance(names := content.get("columns"), list):
        # Only the names were stored, so each column's kind has yet to be judged.
        content["columns"] = dict.fromkeys(map(str, names))
        content["marked"] = names if content.get("id") is None else names[:64]
    if isinstance(marks := content.get("marks"), list):
        # The rows cannot be marked anew before they are checked, so a fifth entry
        # asks for `earlier_checksums`.
        content["marks"] = [[*m, "crc32"] if isinstance(m, list) else m for m in marks]
    return content


def earlier_checksums(block: Any) -> list[int]:
    """Return those that version 1 had for rows of text, or for embeddings."""
    if block.dtype != object:
        return [zlib.crc32(row.astype("<f4").tobytes()) for row in block]
    texts = ("\0".join(map(_settled, row)) for row in block.tolist())
    return [zlib.crc32(text.encode()) for text in texts]


def _settled(cell: str) -> str:
    try:
        return f"{float(cell.replace(',', '.')):.6g}"
    except ValueError:
        return folded(cell)
