"""A text file's bytes as UTF-8, in the encoding that chardet finds."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from fastal._tables._files import DELIMITED, format_of

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
#: What Windows, Macs and spreadsheets save besides.
_CODE_PAGES = [
    *("cp1252", "mac-roman", "cp1250", "cp1254", "cp1251", "koi8-r", "cp1253"),
    *("cp1255", "cp1256", "cp874", "gb18030", "big5hkscs", "cp932", "cp949"),
]
# A few accents fit several code pages almost equally, and this one is the commonest.
_WESTERN, _WESTERN_ODDS = "cp1252", 1.7
_CHUNK = 1 << 20
_ASCII = bytes(range(128))


def as_utf8(path: Path, data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return a file's text as UTF-8 without a mark, and the encoding that it had.

    ``encoding`` is that of a file that is not in Unicode, if the user knows it.
    """
    # chardet reads 200 kB, so it passes over a long start that is all ASCII.
    start = next(_accented(data), (0,))[0]
    start *= start > 1000 and 0 not in data[:4]
    # ASCII fits every code page, and its first bytes show if it is UTF-16.
    is_plain = data.isascii()
    guesses = chardet.detect_all(
        data[start : start + (128 if is_plain else _CHUNK)],
        ignore_threshold=True,
        compat_names=False,
        include_encodings=_UNICODE + ([] if encoding or is_plain else _CODE_PAGES),
        no_match_encoding=None,
    )
    found = codecs.lookup(
        max(guesses, key=_odds)["encoding"] or encoding or "utf-8"
    ).name
    if not found.startswith("utf"):
        _check_unmixed(path, data, found)
    data = _recoded(path, data, found)
    if len(re.findall(rb"[\0-\x08]", head := data[:1000])) > len(head) / 20 + 1:
        raise ValueError(f"{path} is not a text file. Save it as CSV UTF-8.")
    return data, found.removesuffix("-sig")


def _odds(guess: Any) -> float:
    return float(guess["confidence"]) * _WESTERN_ODDS ** (guess["encoding"] == _WESTERN)


def _accented(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not ASCII, after where it starts."""
    if not data.isascii():
        for line in (source := io.BytesIO(data)):
            if not line.isascii():
                yield source.tell() - len(line), line


def _check_unmixed(path: Path, data: bytes, found: str) -> None:
    """Refuse a file that is partly UTF-8, which any code page would garble."""
    # For each of the two kinds of line: where the first starts, and their accents.
    starts: dict[bool, int] = {}
    accents: dict[bool, set[bytes]] = {True: set(), False: set()}
    for start, line in _accented(data):
        is_utf8 = len(line.decode(errors="ignore").encode()) == len(line)
        starts.setdefault(is_utf8, start)
        accents[is_utf8].add(line.translate(None, _ASCII)[:100])
    if len(starts) < 2:
        return
    utf8, other = (sum(map(len, accents[kind])) for kind in (True, False))
    # In other scripts, a short word may be valid UTF-8 by chance.
    if utf8 >= other or found in (_WESTERN, "iso8859-1"):
        rows = {kind: _row_after(path, data[:start]) for kind, start in starts.items()}
        is_odd_utf8 = utf8 < other
        raise ValueError(
            f"{path}, row {rows[is_odd_utf8]}: it is {'not ' * (not is_odd_utf8)}in "
            f"UTF-8, unlike row {rows[not is_odd_utf8]}. Type its accents again, and "
            "save the whole file as UTF-8."
        )


def _recoded(path: Path, data: bytes, found: str) -> bytes:
    """Decode a part at a time: one emoji makes a whole ``str`` four times as large."""
    is_utf8 = found in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder("utf-8" if is_utf8 else found)()
    parts = []
    for start in range(0, len(data), _CHUNK):
        end = min(start + _CHUNK, len(data))
        try:
            text = decoder.decode(data[start:end], end == len(data))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                end -= len(error.object) - error.start
            before = data[:end].decode(found, "replace").encode()
            raise ValueError(
                f"{path}, row {_row_after(path, before)}: it is not in {found}, as the "
                "rest seems to be. Correct the row and save the file as UTF-8, or name "
                "its encoding with --encoding."
            ) from None
        if not is_utf8:
            parts.append(text.encode(errors="replace"))
    return (
        (data if is_utf8 else b"".join(parts))
        .removeprefix(codecs.BOM_UTF8)
        .removesuffix(b"\x1a")
    )


def _row_after(path: Path, before: bytes) -> int:
    if format_of(path) in DELIMITED:  # A quoted cell may hold several lines.
        before = re.sub(rb'(?<![^,;|\t\r\n])"[^"]*(?:""[^"]*)*(?:"|\Z)', b"", before)
    return 1 + (before.count(b"\n") or before.count(b"\r"))
