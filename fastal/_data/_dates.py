"""Dates and times as people write them, read by dateutil, as seconds since 1970."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Any

#: The order of day, month and year in a date such as 03/05/21. With "either", no cell
#: has shown whether the day or the month comes first. With "none", no cell was
#: written in that way.
ORDERS = "dmy", "mdy", "ymd", "either", "none"
#: Those whose names of months are looked for. Babel supplies the names.
LANGUAGES = "en de fr es it pt nl sv da nb pl cs tr id ru uk".split()  # noqa: SIM905

_EPOCH = datetime(1970, 1, 1)
_CLOCK = re.compile(
    r"(?:(-?\d+) days?,? \+?)?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
)
_DAY_AND_CLOCK = re.compile(
    r"([^:]{6,}) ([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AP])M)?"
)
# After a date, 10.37.14 is a time of day.
_FIELDS = re.compile(
    r"(?<![\d:])(?<![-/.]\d\d[- ])(?<!\d{4} )"
    r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\.?\d)"
)
# What exports write and dateutil misreads, and how to respell it.
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"^(\d{4})[:_](\d\d)[:_](\d\d)(?!\d)", r"\1-\2-\3"),  # EXIF
        (r"(/\d{4}):", r"\1 "),  # a web server's log
        (r"^(\d+[-./]\w+[-./]\d+)[- ](\d\d?)\.(\d\d)\.(\d\d)", r"\1 \2:\3:\4"),
        (r"^(\d+[-./]\w+[-./]\d+) (\d\d?)\.(\d\d)$", r"\1 \2:\3"),
        (r"(\d)\.$", r"\1"),
    ]
]
_WEEK = re.compile(r"\d{4}-W\d\d(-\d)?")
# A spreadsheet counts days from 1900. These are its numbers for 1970 and 2064.
_SERIALS = 25_569, 60_000
# dateutil would make a date of "1-5" or "7" too.
_SHAPE = re.compile(
    rf"{_FIELDS.pattern}|\d:\d\d|^[12]\d{{3}} ?[-/.\u5e74\ub144] ?\d\d?(?!\d)"
    r"|^\d\d?[-/][12]\d{3}$|^\d\d? ?[AaPp][Mm]$|^\d{8}T\d{4}|^\d+ ?h ?\d+ ?m"
)
_YEAR_FIRST, _WORD, _DIGIT = map(re.compile, (r"\d{4}", r"[^\W\d_]{3,}", r"\d"))
# Words between the fields, among them "year", "month" and "day" in East Asia.
_FILLERS = [
    "de",
    "del",
    "um",
    "\xe0",
    "\u0433",
    *"\u5e74\u6708\u65e5\ub144\uc6d4\uc77c",
]
_CLOCK_WORDS = "\u6642\u65f6\uc2dc", "\u5206\ubd84", "\u79d2\ucd08"
# A spreadsheet's "Dec-11" is a month of 2011, where dateutil would see a day.
_MONTH_AND_YEAR = re.compile(r"([^\W\d_]{3,})(?:-| ?')(\d\d)")
_LONGEST = 64


def typed_seconds(cell: Any) -> float | None:
    """Return a date, a time of day or a span in seconds, and anything else as None."""
    cell = getattr(cell, "start_time", cell)  # of one of pandas' periods
    if not isinstance(cell, date | time | timedelta) or cell != cell:
        return None
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell)
    elif not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    return float((cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp())


def iso_seconds(cell: str) -> float | None:
    """Return the seconds of a cell that starts like 2023-01-28, and else None."""
    if len(cell) >= 10 and cell[4] == cell[7] == "-":
        with suppress(ValueError):
            return typed_seconds(datetime.fromisoformat(cell))
    return None


def serial_seconds(days: float | None) -> float | None:
    """Return the seconds of a number that could be a spreadsheet's date."""
    if days is None or not _SERIALS[0] <= days <= _SERIALS[1]:
        return None
    return (days - _SERIALS[0]) * 86_400


def orders_of(cell: str) -> set[str]:
    """Return which of "dmy" and "mdy" suit a cell, if the order matters to it."""
    found = None if _YEAR_FIRST.match(cell) else _FIELDS.search(cell)
    if not found or int(found[1]) == int(found[3]):
        return set()
    months = {"dmy": found[3], "mdy": found[1]}
    return {order for order, month in months.items() if 1 <= int(month) <= 12}


def read_time(cell: str, order: str, language: str) -> float | None:
    """Return a cell's seconds since 1970, in UTC unless it gives an offset."""
    if (seconds := iso_seconds(cell)) is not None or len(cell) > _LONGEST:
        return seconds
    # dateutil is slow, so it is asked once for each day and not for each moment.
    if found := _DAY_AND_CLOCK.fullmatch(cell):
        day, hour, minute, second, half = found.groups()
        if (start := _parse(day, order, language)) is not None:
            hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
            return start + 3600 * hours + 60 * int(minute) + float(second or 0)
    return _parse(cell, order, language)


@lru_cache(maxsize=1 << 16)
def _parse(cell: str, order: str, language: str) -> float | None:
    cell = unicodedata.normalize("NFKC", cell).strip()
    for pattern, plain in _RESPELLINGS:
        cell = pattern.sub(plain, cell)
    if clock := _CLOCK.fullmatch(cell):  # which may be a span of over 24 hours
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return 86_400 * days + 3600 * hours + 60 * minutes + seconds
    if _WEEK.fullmatch(cell):
        with suppress(ValueError):
            return typed_seconds(date.fromisoformat(cell))
    parser = _parser(language)
    if not (_SHAPE.search(cell) or _names_a_month(cell, language)):
        return None
    if short := _MONTH_AND_YEAR.fullmatch(cell):
        cell = f"{short[1]} {parser.info.convertyear(int(short[2]))}"
    year_first = order == "ymd" or bool(_YEAR_FIRST.match(cell))
    try:
        moment = parser.parse(
            cell,
            default=_EPOCH,
            dayfirst=order != "mdy" and not year_first,
            yearfirst=year_first,
            # Left alone, a zone's name would mean what it does on this machine.
            tzinfos=lambda name, offset: offset or 0,
        )
        return typed_seconds(moment)
    except (ValueError, ArithmeticError):
        return None


def _names_a_month(cell: str, language: str) -> bool:
    words = _WORD.findall(cell) if _DIGIT.search(cell) else []
    return any(_parser(language).info.month(word) for word in words)


@cache
def _parser(language: str) -> Any:
    from dateutil.parser import parser, parserinfo

    class Words(parserinfo):
        JUMP = parserinfo.JUMP + _FILLERS
        HMS = [  # noqa: RUF012
            (*words, *more)
            for words, more in zip(parserinfo.HMS, _CLOCK_WORDS, strict=True)
        ]
        if language != "en":
            MONTHS = _names(language, "months")
            # In Spanish, "mar" is both Tuesday and March.
            WEEKDAYS = _names(language, "days", ["wide"])

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            # dateutil's own choice of century moves with today's date.
            if year >= 100 or century_specified:
                return year
            return year + (2000 if year < 50 else 1900)

    return parser(Words())


def _names(
    language: str, of: str, widths: Sequence[str] = ("wide", "abbreviated")
) -> list[Any]:
    from babel import Locale

    forms = getattr(Locale(language), of)
    tables = [
        forms[use][width] for use in ("format", "stand-alone") for width in widths
    ]
    return [tuple(t[key].rstrip(".") for t in tables) for key in sorted(tables[0])]


def language_of(cells: Sequence[str]) -> str:
    """Return the first language that knows a month in the most of these cells."""
    named = [c for c in cells if len(c) <= _LONGEST and _WORD.search(c)]
    # Loading the other languages takes a while, so only a likely date starts that.
    dated = [c for c in named if re.search(r"\w\.?,? (19|20)\d\d\b", c)]
    if 2 * len(dated) <= len(cells) or all(_names_a_month(c, "en") for c in dated):
        return "en"
    return max(LANGUAGES, key=lambda name: sum(_names_a_month(c, name) for c in dated))


def order_of(cells: Sequence[str]) -> str | None:
    """Return the order of fields that these cells show, or None if none is needed."""
    found = [m for cell in cells if (m := _FIELDS.search(cell))]
    if not found:
        return None
    first, second, last = ([int(m[group]) for m in found] for group in (1, 3, 4))
    # Days take more values than years do.
    has_days_last = max(last) <= 31 and len(set(last)) > max(20, len(set(first)))
    if max(second) <= 12 and max(last) <= 31 and (max(first) > 31 or has_days_last):
        return "ymd"
    n_dmy, n_mdy = (sum(field > 12 for field in fields) for fields in (first, second))
    if n_dmy or n_mdy:
        return "dmy" if n_dmy >= n_mdy else "mdy"
    if len(set(second)) == 1 < len(set(first)) and second[0] == 1:
        return "mdy"  # the first of each month
    is_monthly = set(first) == {1} and len(set(second)) > 1
    return "dmy" if is_monthly or found[0][2] == "." else "either"
