"""What a spreadsheet may make of an id."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal

from fastal._data._dates import order_of, read_time
from fastal._data._numerals import number_readings
from fastal._text import folded

#: Spreadsheets keep this many digits of a number.
DIGITS = 15
_NUMERAL = re.compile(r"[-+\u2212]?[0-9.,][0-9.,' \u2019\xa0\u202f]*([eE][-+]?[0-9]+)?")
_DATE = re.compile(
    r"(\d{1,4}[-/. ]+(\d\d?|[^\W\d]{3,9})|[^\W\d]{3,9} \d\d?,?)"
    r"[-/. ]+\d{1,4}([ T].{4,24})?"
)


def is_fragile(own: str) -> bool:
    """Say whether an id is a number of which a spreadsheet would lose digits."""
    return bool(re.fullmatch("[0-9]{12,}", own))


def is_date(cell: str) -> bool:
    """Say whether a cell has the form of a date."""
    return bool(_DATE.fullmatch(cell))


def values_of(cell: str) -> set[Decimal]:
    """Return the numbers that a cell may stand for."""
    if len(cell) >= 100 or not _NUMERAL.fullmatch(cell):
        return set()
    return {Decimal(cell)} if cell.isdigit() else set(number_readings(cell).values())


def spans_of(cell: str) -> list[tuple[Decimal, Decimal]]:
    """Return the ranges of numbers that a spreadsheet may have written as this cell."""
    spans = []
    for value in values_of(cell):
        slack = Decimal(0)
        if "e" in cell.lower():
            slack = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        if value.adjusted() >= DIGITS:
            slack = max(slack, Decimal(1).scaleb(value.adjusted() + 1 - DIGITS))
        spans.append((value - slack, value + slack) if slack else (value, value))
    return spans


def date_orders(cells: Sequence[str]) -> tuple[str, ...]:
    """Return the orders of day and month that one file's cells allow."""
    order = order_of(list(filter(is_date, cells)))
    return ("dmy", "mdy") if order in (None, "either") else (str(order),)


def times_of(cell: str, orders: Iterable[str]) -> set[float]:
    """Return the times that a cell may stand for."""
    if re.fullmatch("[2-6][0-9]{4}", cell):  # A spreadsheet counts days from 1900.
        return {(int(cell) - 25569) * 86400.0}
    found = (read_time(cell, order, "en") for order in orders if is_date(cell))
    return {time for time in found if time is not None}


def style_of(own: str) -> str:
    """Return what ids have in common that one program wrote in one way."""
    shape = ("9" if c.isdigit() else "A" if c.isupper() else c for c in own[:80])
    runs = re.sub(r"(.)\1+", r"\1", re.sub(r"[^\W\dA]", "a", "".join(shape)))
    return "0" * bool(re.match(r"0\d", own)) + runs


def respelt(old: Sequence[str], new: Sequence[str]) -> dict[str, list[str]]:
    """Return, for each old id, the new ones that are the same number, date or word."""
    by_key: dict[Hashable, dict[str, None]] = defaultdict(dict)
    orders = date_orders(new)
    for own in new:
        for key in _keys(own, orders):
            by_key[key][own] = None
    orders = date_orders(old)
    return {
        own: sorted({x for key in _keys(own, orders) for x in by_key.get(key, ())})
        for own in old
    }


def _keys(own: str, orders: Iterable[str]) -> list[Hashable]:
    times = (("time", time) for time in times_of(own, orders) if is_date(own))
    return [folded(own), *values_of(own), *times]
