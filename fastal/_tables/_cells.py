"""Typed values as Arrow columns, and any column as the text that people read."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EXACT_IN_A_FLOAT = 2**53


def is_vector(kind: Any) -> bool:
    """Say whether a column of this type has a list of numbers in each cell."""
    inner = getattr(kind, "value_type", pa.null())
    is_number = pa.types.is_floating(inner) or pa.types.is_integer(inner)
    return bool(is_number and pa.types.is_nested(kind))


def is_text(kind: Any) -> bool:
    """Say whether a column of this type holds strings."""
    return kind in (pa.string(), pa.large_string())


def has_bytes(kind: Any) -> bool:
    """Say whether a column of this type holds bytes, even within a list or object."""
    return "binary" in str(kind)


def _is_plain(kind: Any) -> bool:
    """Say whether a column of this type holds numbers, text or times."""
    if pa.types.is_union(kind):
        return all(_is_plain(member.type) for member in kind)
    is_bytes = has_bytes(kind) or isinstance(kind, pa.BaseExtensionType)
    return not (pa.types.is_nested(kind) or is_bytes)


def decoded(cells: Any) -> Any:
    """Return a column of categories as their values, and any other as it is."""
    is_coded = pa.types.is_dictionary(cells.type)
    return cells.cast(cells.type.value_type) if is_coded else cells


def as_text(cells: Any) -> Any:
    """Return any column as text, which is empty where a value is missing."""
    kind = (cells := decoded(cells)).type
    if pa.types.is_floating(kind):
        cells = cells.cast(pa.float32()) if kind == pa.float16() else cells
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    elif (
        pa.types.is_nested(kind)
        or not _is_plain(kind)
        or pa.types.is_duration(kind)
        or kind == pa.timestamp("s")  # A workbook's, where midnight means a day.
    ):
        texts = list(map(cell_text, cells.to_pylist()))
        cells = pa.chunked_array([texts], pa.large_string())
    cells = cells.cast(pa.large_string())
    return cells.fill_null("") if cells.null_count else cells


def cell_text(value: Any) -> str:
    """Return one value as text, which is empty for None."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, datetime) and value.timetz() == time():
        return str(value.date())
    if isinstance(value, list):
        items = (x if isinstance(x, float) else cell_text(x) for x in value)
        return "; ".join(map(str, items)) or "none"
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)


def column_of(values: Sequence[Any]) -> Any:
    """Return values as one Arrow array: a union, if no one type holds them all."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds == {date, datetime}:
        days = (datetime.combine(x, time()) if type(x) is date else x for x in values)
        return _of_one_kind(list(days), datetime)
    if kinds == {int, float} and all(
        abs(x) <= _EXACT_IN_A_FLOAT for x in values if type(x) is int
    ):
        kinds = {float}
    if len(kinds) <= 1:
        return _of_one_kind(values, next(iter(kinds), str))
    order = sorted(kinds, key=lambda kind: kind.__name__)
    code_of = {kind: code for code, kind in enumerate(order)} | {NoneType: 0}
    codes = np.array([code_of[type(x)] for x in values], np.int8)
    offsets, members = np.zeros(len(values), np.int32), []
    for code, kind in enumerate(order):
        rows = np.flatnonzero(codes == code)
        offsets[rows] = np.arange(len(rows))
        members.append(_of_one_kind([values[row] for row in rows.tolist()], kind))
    names = [kind.__name__ for kind in order]
    return pa.UnionArray.from_dense(pa.array(codes), pa.array(offsets), members, names)


def _of_one_kind(values: Sequence[Any], kind: type) -> Any:
    if kind is datetime and not any(x and x.microsecond for x in values):
        return pa.array(values, pa.timestamp("s"))
    if kind is time and not any(x and x.microsecond for x in values):
        return pa.array(values, pa.time32("s"))
    if kind is list:
        return _lists(values)
    known = {str: pa.string(), float: pa.float64(), timedelta: pa.duration("us")}
    try:
        # With from_pandas, NaN is missing.
        return pa.array(values, known.get(kind), from_pandas=kind is float)
    except (pa.ArrowException, OverflowError, UnicodeError):
        if kind is int and all(abs(x or 0) < 10**76 for x in values):
            return pa.array([x if x is None else Decimal(x) for x in values])
    # No Arrow type fits, or JSON holds half of a surrogate pair, which UTF-8 cannot.
    data = (x if x is None else cell_text(x).encode(errors="replace") for x in values)
    return pa.array(data, pa.string())


def _lists(values: Sequence[list[Any] | None]) -> Any:
    items = column_of([item for value in values if value for item in value])
    lengths = [len(value or ()) for value in values]
    ends = pa.array(np.cumsum([0, *lengths]), pa.int32())
    is_missing = pa.array([value is None for value in values], pa.bool_())
    return pa.ListArray.from_arrays(ends, items, mask=is_missing)


def joined(parts: Sequence[Any]) -> Any:
    """Return several files' parts of one column as a whole, whatever their types."""
    kinds = {part.type for part in parts if part.null_count < len(part)}
    if len(kinds) > 1:
        values = (x for part in parts for x in part.to_pylist())
        return pa.chunked_array([column_of([None if x == "" else x for x in values])])
    kind = next(iter(kinds), parts[0].type)
    chunks = (
        part.chunks if part.type == kind else [pa.nulls(len(part), kind)]
        for part in parts
    )
    return pa.chunked_array([chunk for some in chunks for chunk in some], kind)
