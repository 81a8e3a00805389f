"""A file of classes, with or without descriptions, as people type or save one."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from fastal._tables import _files
from fastal._tables._cells import cell_text
from fastal._tables._encoding import as_utf8
from fastal._tables._header import Known
from fastal._tables._workbook import worksheets
from fastal._text import folded, quoted

#: Where a row is, and its cells.
_Row: TypeAlias = tuple[str, list[str]]

MAX_BYTES = 10 * 10**6
#: What a header may call the names and the descriptions, the likeliest first.
_NAMES = ["class", "label", "intent", "category", "tag", "topic", "name", "code"]
_TEXTS = [
    "description",
    "definition",
    "meaning",
    "explanation",
    "criteria",
    "text",
    "name",
]
_OTHERS = "id", "index", "no", "number", "#", "count", "example", "note"
_AFTER_NAME = re.compile(r'(?m)^(?:(?:"[^"\n]*")++|(?!")[^,;|\t\n]*)([,;|\t])')
_BULLET = re.compile(r"^([-*\u2022]|[0-9]{1,3}[.)])\s+")
_SEPARATOR = re.compile(r"\s*\t\s*|:(?:\s+|$)|\s[=|\u2013\u2014-]\s")


def read_classes(path: Path, encoding: str | None) -> dict[str, str]:
    """Return each class's description, which may be empty, in the file's order."""
    found: dict[str, str] = {}
    places: dict[str, str] = {}
    for place, name, text in _entries(_rows(path, encoding)):
        if not name:
            raise ValueError(f"{path}, {place}: {quoted(text)} has no class before it.")
        if (first := places.setdefault(folded(name), place)) != place or name in found:
            raise ValueError(
                f"{path}, {place}: the class {quoted(name)} is also in {first}. If "
                "that is only the start of its name, use a .csv file."
            )
        found[name] = text
    if len(found) < 2:
        raise ValueError(f"{path} must list at least two classes, one on each line.")
    return found


def _rows(path: Path, encoding: str | None) -> list[_Row]:
    if (suffix := _files.format_of(path)) in _files.WORKBOOKS:
        filled = (rows for _, rows in worksheets(path, MAX_BYTES, Known()) if rows)
        return [(f"row {n}", list(map(cell_text, row))) for n, row in next(filled, [])]
    text = as_utf8(path, _files.contents(path, MAX_BYTES), encoding)[0].decode()
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # It was pasted from a chat.
    try:
        if suffix in _files.JSON:
            return list(_json_rows(text, is_one=suffix == ".json"))
        return _table_rows(text) if suffix in (".csv", ".tsv") else _lines(text)
    except (ValueError, csv.Error, RecursionError) as error:
        raise ValueError(
            f"{path} cannot be read as a list of classes: {error}"
        ) from None


def _lines(text: str) -> list[_Row]:
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = {n: x for n, x in numbered if x and x != "---" and not re.match("#+ ", x)}
    if all(re.search("[,;]", x) and not _SEPARATOR.search(x) for x in lines.values()):
        return _table_rows(text)
    is_list = any(map(_BULLET.match, lines.values()))
    rows = [
        (f"line {n}", list(map(_unquoted, _SEPARATOR.split(_BULLET.sub("", line), 1))))
        for n, line in lines.items()
    ]
    has_title = is_list and not _BULLET.match(first := next(iter(lines.values())))
    return rows[has_title and first.endswith(":") :]


def _unquoted(text: str) -> str:
    found = re.fullmatch(r"""(["'`]|\*\*)(.*)\1,?""", text := text.strip())
    return found[2] if found else text


def _table_rows(text: str) -> list[_Row]:
    text = re.sub(r'^"?sep=."?(?=[\r\n])', "", text)
    # A description may hold any of these, but the separator comes before it.
    firsts = _AFTER_NAME.findall(text)
    separator = Counter(firsts or ",").most_common(1)[0][0]
    lines = io.StringIO(text, newline="")
    found = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = [(f"row {n}", row) for n, row in enumerate(found, 1) if "".join(row).strip()]
    if len(rows) == 1:  # As in "yes, no, maybe".
        return [(f"cell {n}", [name]) for n, name in enumerate(rows[0][1], 1)]
    return rows


def _json_rows(text: str, *, is_one: bool) -> Iterator[_Row]:
    lines = filter(str.strip, text.split("\n"))
    items: Any = json.loads(text) if is_one else list(map(json.loads, lines))
    if isinstance(items, dict) and len(items) == 1:
        (items,) = items.values()  # As in {"classes": [...]}.
    if not isinstance(items, list | dict):
        raise ValueError("it holds neither a list nor an object.")
    objects = [item for item in items if isinstance(item, dict)]
    keys = list(dict.fromkeys(key for item in objects[:100] for key in item))
    if keys and _columns(keys) is None:
        raise ValueError("its objects need a 'name', and may have a 'description'.")
    yield "the keys", keys or ["name", "description"]
    for n, item in enumerate(items.items() if isinstance(items, dict) else items, 1):
        cells = [item.get(key) for key in keys] if isinstance(item, dict) else item
        cells = cells if isinstance(cells, list | tuple) else [cells]
        yield f"item {n}", list(map(cell_text, cells))


def _entries(rows: list[_Row]) -> Iterator[tuple[str, str, str]]:
    """Yield each place, name and description below any header."""
    rows = [(at, [" ".join(cell.split()) for cell in cells]) for at, cells in rows]
    rows = [row for row in rows if any(row[1])]
    name = min((list(map(bool, row)).index(True) for _, row in rows), default=0)
    texts, start = slice(name + 1, None), 0
    for at, (_, cells) in enumerate(rows[:10]):
        n_filled = sum(map(bool, cells))
        if (n_filled > 1 or not at) and (columns := _columns(cells)):
            (name, texts), start = columns, at + 1
        if n_filled > 1:  # What came before may have been a title.
            break
    for place, cells in rows[start:]:
        own = "".join(cells[name : name + 1])
        yield place, own, ", ".join(filter(None, cells[texts]))


def _columns(cells: list[str]) -> tuple[int, slice] | None:
    """Return where a header puts the names and the descriptions, if it is one."""
    words = [_singular(cell) for cell in cells]
    if (name := next((words.index(x) for x in _NAMES if x in words), None)) is None:
        return None
    rest = [word if at != name else "" for at, word in enumerate(words)]
    if (text := next((rest.index(x) for x in _TEXTS if x in rest), None)) is not None:
        # A typed description may hold separators, with no quotes around it.
        return name, slice(text, None if text == len(cells) - 1 else text + 1)
    if not any(rest):
        # A list may well begin with the class "code".
        return (name, slice(name + 1, None)) if words[name] != "code" else None
    return (name, slice(0)) if set(rest) <= {"", *_OTHERS, *_NAMES} else None


def _singular(cell: str) -> str:
    word = re.sub("[ _]name$|:$", "", folded(cell))
    plurals = {"classes": "class", "class": "class", "categories": "category"}
    return plurals.get(word, word.removesuffix("s"))
