"""JSON and JSON Lines as typed columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._tables._cells import column_of, is_vector
from fastal._tables._dialect import TEXT, text_lines
from fastal._tables._files import check_area, format_of
from fastal._tables._header import Grid, Known
from fastal._text import folded, listed

MAX_DEPTH = 100
_SPACE = re.compile(r"\s*")
_CONTAINERS = {list, dict}


class _TooDeepError(Exception):
    pass


def read_json(path: Path, data: bytes, known: Known) -> Grid | None:
    """Return the records in these UTF-8 bytes, or None if there are none."""
    keys, decoder = known.keys, json.JSONDecoder(strict=False)
    records, numbers = _flat_records(path, data, decoder, keys)
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        return None
    check_area(path, len(records), len(names), sum(map(len, records)))
    parents = {
        name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)
    }
    columns = {}
    for name in names:
        values = [record.get(name) for record in records]
        if known.is_pool_id(name) and float in map(type, values):
            # An id such as 1.10 is a name, of which a float would lose digits.
            verbatim = json.JSONDecoder(strict=False, parse_float=str)
            again = _flat_records(path, data, verbatim, keys)[0]
            values = [record.get(name) for record in again]
        # A null where others have an object is no column of its own.
        if name not in parents or values.count(None) < len(values):
            values = [x.strip() or None if type(x) is str else x for x in values]
            cells = column_of(values)
            if folded(name) not in keys:
                cells = _vectors(cells)
            columns[name.encode(errors="replace").decode()] = cells
    return Grid(list(columns), list(columns.values()), np.array(numbers, np.int64))


def _vectors(cells: Any) -> Any:
    """Return lists of numbers of one length in the type that models read."""
    if is_vector(cells.type) and len(cells.value_lengths().drop_null().unique()) == 1:
        return cells.cast(pa.list_(pa.float32()), safe=False)
    return cells


def _flat_records(
    path: Path, data: bytes, decoder: json.JSONDecoder, keys: set[str]
) -> tuple[list[dict[str, Any]], list[int]]:
    records, numbers = [], []
    for number, record in _records(path, data, decoder, keys):
        if isinstance(record, str):
            record = {TEXT: record}
        if not isinstance(record, dict):
            raise ValueError(f"{path}, row {number}: it is not a JSON object.")
        try:
            records.append(_flat(record, keys))
        except _TooDeepError:
            raise _too_deep(path, number) from None
        numbers.append(number)
    return records, numbers


def _records(
    path: Path, data: bytes, decoder: json.JSONDecoder, keys: set[str]
) -> Iterator[tuple[int, Any]]:
    """Yield each record after its line or, in one document, its place among them."""
    values = _values(path, data, decoder)
    first = list(islice(values, 2))
    if len(first) == 1 and (items := _items(path, first[0][1], keys)) is not None:
        yield from enumerate(items, 1)
    else:
        yield from first
        yield from values


def _items(path: Path, document: Any, keys: set[str]) -> list[Any] | None:
    """Return the records of a file that is one value, or None if that is a record."""
    if isinstance(document, list):
        return document
    if format_of(path) != ".json" or not isinstance(document, dict):
        return None
    names, values = list(document), list(document.values())
    kinds = set(map(type, values))
    # These three are how pandas writes a frame: split, by columns and by index.
    if {"columns", "data"} <= set(names) <= {"columns", "data", "index"}:
        header, rows = document["columns"], document["data"]
        if kinds == {list} and all(
            type(x) is list and len(x) == len(header) for x in rows
        ):
            return [dict(zip(map(str, header), row, strict=True)) for row in rows]
    tables = [
        name
        for name, value in document.items()
        if isinstance(value, list) and set(map(type, value)) == {dict}
    ]
    if tables and not keys & set(map(folded, names)):
        if len(tables) > 1:
            raise ValueError(
                f"{path} holds several tables: {listed(tables)}. Give each a file of "
                "its own."
            )
        return list(document[tables[0]])
    if kinds == {dict}:
        inner = dict.fromkeys(key for value in values for key in value)
        if keys & set(map(folded, names)) or all(map(str.isdigit, inner)):
            return [{name: document[name].get(key) for name in names} for key in inner]
        return values
    if kinds == {list} and len(set(map(len, values))) == 1:
        return [dict(zip(names, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _values(
    path: Path, data: bytes, decoder: json.JSONDecoder
) -> Iterator[tuple[int, Any]]:
    """Yield each value at the top of the file, after the line on which it starts."""
    lines = text_lines(data)
    number = start = 0
    try:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                yield number, decoder.decode(line)
            except json.JSONDecodeError:
                break
        else:
            return
        # From here on, values are not one to a line.
        text = line + lines.read()
        end = 0
        while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            number, start = number + text.count("\n", start, end), end
            value, end = decoder.raw_decode(text, start)
            yield number, value
    except json.JSONDecodeError as error:
        if format_of(path) == ".json":
            number += error.doc.count("\n", start, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ValueError(f"{path}, row {number}: it is not JSON. {cause}.") from None
    except RecursionError:
        raise _too_deep(path, number) from None
    except ValueError:
        raise ValueError(
            f"{path}, row {number}: a number has too many digits. Write it as text."
        ) from None


def _flat(
    record: dict[str, Any], keys: set[str], prefix: str = "", depth: int = 1
) -> dict[str, Any]:
    """Return a record with a cell for each value in its objects, but for labels."""
    if not prefix and _CONTAINERS.isdisjoint(map(type, record.values())):
        return record
    if depth > MAX_DEPTH:
        raise _TooDeepError
    cells: dict[str, Any] = {}
    for name, value in record.items():
        name = prefix + name
        if type(value) is dict and folded(name) not in keys:
            cells |= _flat(value, keys, f"{name}.", depth + 1)
        else:
            if type(value) in _CONTAINERS:
                _check_depth(value, depth + 1)
            cells[name] = value
    return cells


def _check_depth(value: Any, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise _TooDeepError
    items = value.values() if type(value) is dict else value
    if not _CONTAINERS.isdisjoint(map(type, items)):
        for item in items:
            if type(item) in _CONTAINERS:
                _check_depth(item, depth + 1)


def _too_deep(path: Path, number: int) -> ValueError:
    return ValueError(
        f"{path}, row {number}: it is nested past the limit of {MAX_DEPTH} levels."
    )
