"""Records as RIS, with notes added and one line for each value."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from fastal._storage._atomic import replacing
from fastal._tables._reviews._paper import DECISION, DECISION_NOTE, decision_in
from fastal._tables._reviews._tagged import Fields
from fastal._text import visible

_OURS = "fastal_"
_OUR_NOTE = re.compile(
    rf"^(<p>)?{_OURS}(id|label|source|confidence|duplicate): .*\n?", re.MULTILINE
)
#: In these, each further line is another value. EndNote writes lists so.
_LISTS = {"AU", "A1", "A2", "A3", "A4", "KW", "UR", "L1", "L2", "SN", "DB", "N1"}
#: ASReview reads one tag for all records, so the others would have no text there.
_USUAL = {"T1": "TI", "N2": "AB"}
_LINE_END = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# Some readers look for a tag anywhere in a line.
_TAG = re.compile(r"(?<=[A-Z][A-Z0-9])\s{2,}-")


def noted(fields: Fields, decision: str | None, notes: Mapping[str, str]) -> Fields:
    """Return a record with these notes in place of any earlier ones of their kind.

    Without a decision, the record keeps its own.
    """
    # ASReview takes the first note that mentions one, so no later text can pass for it.
    word = decision or decision_in(fields) or "not_seen"
    found = [("N1", DECISION_NOTE + word)]
    found += [("N1", f"{_OURS}{k}: {_one_line(v)}") for k, v in notes.items() if v]
    filled = {tag for tag, value in fields if value}
    own = [field for field in fields if field[0] == "TY"]
    own += [
        (_USUAL[t], x) for t, x in fields if t in _USUAL and _USUAL[t] not in filled
    ]
    for tag, value in fields:
        if tag == "N1":
            own += found
            found = []
            if value and not (value := _OUR_NOTE.sub("", DECISION.sub("", value))):
                continue
        if tag != "TY":
            own.append((tag, value.strip()))
    return own + found


def write_ris(path: Path, records: Iterable[Fields]) -> None:
    """Replace a file, whole or not at all."""
    # With a byte order mark, ASReview would pass over the first record.
    with replacing(path.resolve() if path.is_symlink() else path) as file:
        for fields in records:
            file.write("\r\n".join([*_lines(fields), "ER  - ", "", ""]).encode())


def _lines(fields: Fields) -> Iterator[str]:
    for tag, value in fields:
        for part in value.split("\n") if tag in _LISTS else [value]:
            yield f"{tag}  - {_one_line(part)}"


def _one_line(text: str) -> str:
    return _TAG.sub(" -", visible(_LINE_END.sub(" ", text)))
