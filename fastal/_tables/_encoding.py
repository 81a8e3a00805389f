"""A text file's bytes as UTF-8, in the encoding that chardet finds."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chardet

from fastal._tables._files import DELIMITED

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WESTERN = "cp1252"
#: What Windows, Macs and spreadsheets save besides, in Latin letters and in others.
_LATIN = ["cp1250", "cp1254", "cp1257", "iso8859-2", "mac-roman", "cp850"]
_NOT_LATIN = [
    *("cp1251", "koi8-r", "cp866", "iso8859-5", "cp1253", "cp1255", "cp1256", "cp874"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
]
#: With fewer different accents than this, code pages cannot be told apart.
_TELLING_ACCENTS = 6
_SAMPLED_PHRASES = 2000
_CHUNK = 1 << 20
_ASCII = bytes(range(128))
#: Any of these may be part of a character of several bytes, but for the space.
_PHRASE = re.compile(rb"[ 0-9@-~\x80-\xff]+")
#: Other scripts have whole words of high bytes, or the first bytes of Japanese kana.
_OTHER_SCRIPT = re.compile(
    rb"[\x80-\xff]{3,}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])|[\x81-\x83]"
)


def read_utf8(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """Return a file's text as UTF-8 without a mark, and the encoding that it had.

    ``encoding`` is that of a file that is not in Unicode, if the user knows it.
    """
    data = path.read_bytes()
    sample = _sample(data)
    guess = chardet.detect(
        sample,
        compat_names=False,
        include_encodings=_UNICODE + ([] if encoding else _code_pages(sample)),
        no_match_encoding="utf-8" if encoding is None else None,
    )["encoding"]
    found = codecs.lookup(guess or encoding or "utf-8").name
    if not found.startswith("utf"):
        _check_unmixed(path, data, found)
    data = _recoded(path, data, found)
    if len(re.findall(rb"[\0-\x08]", head := data[:1000])) > len(head) / 20 + 1:
        raise ValueError(f"{path} is not a text file. Save it as CSV UTF-8.")
    return data, found.removesuffix("-sig")


def _code_pages(sample: bytes) -> list[str]:
    """Return those worth offering: given all, chardet takes "è" for a Russian word."""
    accents = sample.translate(None, _ASCII)
    pages = [_WESTERN] + _LATIN * (len(set(accents)) >= _TELLING_ACCENTS)
    in_words = sum(map(len, _OTHER_SCRIPT.findall(sample)))
    return pages + _NOT_LATIN * (4 * in_words > len(accents))


def _sample(data: bytes) -> bytes:
    """Return the phrases that show the encoding, since numbers would drown them."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 0 in data[:2]:
        return data[:4096]
    phrases = (x[0] for _, line in _accented(data) for x in _PHRASE.finditer(line))
    accented = islice((x for x in phrases if not x.isascii()), _SAMPLED_PHRASES)
    return b"".join(phrase + b" " for phrase in dict.fromkeys(accented))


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
    if path.suffix.lower() in DELIMITED:  # A quoted cell may hold several lines.
        before = re.sub(rb'(?<![^,;|\t\r\n])"[^"]*(?:""[^"]*)*(?:"|\Z)', b"", before)
    return 1 + (before.count(b"\n") or before.count(b"\r"))
