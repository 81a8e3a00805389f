"""What a column holds and how it is spelt, judged by a sample of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastal._data._column import Column, is_missing
from fastal._data._dates import (
    language_of,
    order_of,
    read_time,
    serial_seconds,
    typed_seconds,
)
from fastal._data._folders import SUFFIXES
from fastal._data._numerals import (
    OTHER_MARK,
    PLAIN,
    Amount,
    is_currency,
    is_no_value,
    main_unit,
    parse_numeral,
    split_amount,
    unit_sizes,
)
from fastal._data._reading import (
    NUMBER,
    Reading,
    as_number,
    as_vector,
    is_number,
    unit_of,
)

EMPTY = Reading("ignore", "it is empty")
ID = Reading("ignore", "nearly every row has its own value, like an id")
NESTED = Reading("ignore", "its cells are not numbers, times, text or vectors")

# The share of cells that must fit a kind. The others are read as gaps.
_MOST = 0.8
# With no more distinct values than this, a mix of numbers and words is a scale or code.
_FEW_VALUES = 12
# Words such as "unknown" may stand for any number of gaps, if there are only a few.
_FEW_WORDS = _FEW_UNITS = 3
# Fewer cells cannot show that values never repeat.
_FEWEST_FOR_ID = 20
# Phrases and codes are categories if this many of them make up most of a column.
_COMMON_PHRASES = 64
# So many cells are enough to rule a kind out, or to confirm a slow parser's.
_GLANCE = 48

_PLAIN_LINES = re.compile(f"(?:{PLAIN['.']}\n)*+")
# Ages and months are padded too, but only to two or three digits.
_PADDED = re.compile(r"0\d{3,}")
_VERSION = re.compile(r"\d\.\d\d?\.\d\d")
_DIGIT = re.compile(r"\d")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_IMAGE = re.compile(rf"(?i).+\.({SUFFIXES[1:].replace(' .', '|')})(\?\S*)?\s*")
_WORD = re.compile(r"(?<!\w)[^\W\d_]{2,}(?!\w)")
# Scripts with few or no spaces: Thai to Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]"
)


class Guess(NamedTuple):
    """A reading, and whether the column's own cells show its spelling."""

    reading: Reading
    shows_spelling: bool = False


class Cells:
    """A sample's distinct cells, less its gaps, with the number of rows of each."""

    def __init__(self, column: Column) -> None:
        codes, cells = column.factorize()
        counts = np.bincount(codes[codes >= 0], minlength=len(cells)).tolist()
        self.counts = {
            cell: n
            for cell, n in zip(cells, counts, strict=True)
            if n and (cell.strip() if isinstance(cell, str) else not is_missing(cell))
        }
        self.total = sum(self.counts.values())
        self.has_gaps = self.total < len(codes)
        self.strings = [cell for cell in self.counts if isinstance(cell, str)]
        self.typed = [cell for cell in self.counts if not isinstance(cell, str)]

    @property
    def are_few(self) -> bool:
        """Whether a few values that recur make up most of the column."""
        repeated = sorted((n for n in self.counts.values() if n > 1), reverse=True)
        return sum(repeated[:_COMMON_PHRASES]) >= _MOST * self.total

    def share(self, test: Callable[[Any], Any]) -> float:
        """Return the share of rows whose cell passes."""
        return sum(n for cell, n in self.counts.items() if test(cell)) / self.total

    def are_mostly(self, fitting: list[Any], others: list[Any]) -> bool:
        """Tell if the other cells are few enough to be read as gaps."""
        if not fitting or not others:
            return bool(fitting)
        n_fitting, n_others = (
            sum(map(self.counts.__getitem__, c)) for c in (fitting, others)
        )
        is_most = n_fitting > _MOST * (n_fitting + n_others)
        return len(fitting) > _FEW_VALUES and (is_most or len(others) <= _FEW_WORDS)


def guess(column: Column, kind: str | None = None) -> Guess:
    """Return how to read a column: as ``kind``, or else as what it seems to hold."""
    if kind == "ignore":
        return Guess(Reading(kind, "you chose to leave it out"))
    if kind in ("category", "text", "image"):
        return Guess(Reading(kind))
    if kind is None and column.is_categorical:
        return Guess(Reading("category"))
    if column.is_real and kind != "vector":
        return Guess(Reading(kind, order="seconds") if kind == "time" else NUMBER)
    try:
        cells = Cells(column)
    except TypeError:
        return Guess(_nested(column, kind))
    if not cells.total:
        return Guess(EMPTY if kind in (None, "vector") else Reading(kind))
    if kind is not None:
        return _as_told(column, cells, kind)
    # "12.jpg" is no amount with a unit.
    if not cells.typed and (
        not any(map(_DIGIT.search, _some(cells.strings))) or are_images(cells)
    ):
        return Guess(_words(cells))
    if found := _numbers(cells):
        # Numbers beside written dates may be a spreadsheet's own numbers for them.
        has_serials = cells.share(_is_serial) > 0.2 and not all(
            map(_is_serial, cells.counts)
        )
        return (has_serials and _times(cells)) or found
    if found := _times(cells):
        return found
    is_listed = as_vector(next(iter(cells.counts))) is not None
    if is_listed and (reading := _nested(column, None)).kind == "vector":
        return Guess(reading)
    if (reading := _words(cells)) == ID and isinstance(next(iter(cells.counts)), tuple):
        return Guess(_nested(column, None))
    return Guess(reading)


def _is_serial(cell: Any) -> bool:
    return serial_seconds(as_number(cell)) is not None


def _as_told(column: Column, cells: Cells, kind: str) -> Guess:
    if kind == "vector":
        return Guess(_nested(column, kind))
    if kind == "time" and (found := _times(cells, insist=True)):
        return found
    if found := _numbers(cells, insist=True):
        as_time = replace(found.reading, kind=kind, order="seconds")
        return found._replace(reading=as_time) if kind == "time" else found
    if all(isinstance(cell, str) and is_no_value(cell) for cell in cells.counts):
        return Guess(Reading(kind))
    raise _misfit(column, kind, next(iter(cells.counts)))


def _misfit(column: Column, kind: str, cell: Any) -> ValueError:
    return ValueError(
        f"Column {column.name!r} cannot be read as {kind!r}: it has cells such as "
        f"{cell!r:.60}. Give it another kind, or mend the column."
    )


def _some(cells: list[Any]) -> list[Any]:
    return cells[:: -(-len(cells) // _GLANCE) or 1]


def _numbers(cells: Cells, *, insist: bool = False) -> Guess | None:
    typed = list(filter(is_number, cells.typed))
    others = [cell for cell in cells.typed if not is_number(cell)]
    amounts: dict[str, Amount] = {}
    if _PLAIN_LINES.fullmatch("\n".join([*cells.strings, ""])) and not others:
        # The commonest case, at a fraction of the cost. 0.5 settles the decimal mark.
        numerals = (
            c for c in cells.strings if "." in c and not _THOUSANDS.fullmatch(c)
        )
        if next(numerals, None):
            return Guess(NUMBER, True)
        if not any("." in c or _PADDED.fullmatch(c) for c in cells.strings):
            return Guess(NUMBER)
    if not (insist or typed or any(map(split_amount, _some(cells.strings)))):
        return None
    for cell in cells.strings:
        if amount := split_amount(cell):
            amounts[cell] = amount
        elif not is_no_value(cell):
            others.append(cell)
    mark, is_shown = _decimal_mark([amount.numeral for amount in amounts.values()])
    for cell in list(amounts):
        if not _suits(amounts[cell].numeral, mark):
            others.append(cell)
            del amounts[cell]
    fitting = [*typed, *amounts]
    if not (fitting and (insist or cells.are_mostly(fitting, others))):
        return None

    after = Counter(amount.after for amount in amounts.values())
    sizes = unit_sizes(after)
    units = Counter((a.before, "" if sizes else a.after) for a in amounts.values())
    if not insist and (
        _are_odd_units(units, len(fitting))
        or (_are_lettered(units) and cells.are_few)
        or _are_padded_codes(cells)
        or _are_dates(amounts)
    ):
        return None
    unit = (
        main_unit(after)
        if sizes
        else max(sorted(after), key=after.__getitem__, default="")
    )
    reading = Reading(decimal=mark, sizes=sizes, unit=unit)
    # One odd cell, such as "<0.01" or "unknown", needs no level of its own.
    n_units = sum(20 * n > len(amounts) for n in units.values())
    words = [c for c in others if cells.counts[c] > max(1, cells.total / 200)]
    has_gaps = cells.has_gaps or len(fitting) + len(others) < len(cells.counts)
    if max(n_units, len(units.keys() - {("", "")}), len(words) + has_gaps) > 1:
        counts: Counter[str] = Counter()
        for cell in *fitting, *words:
            counts[unit_of(cell)] += cells.counts[cell]
        ranked = sorted(counts, key=lambda unit: (-counts[unit], unit))
        reading = replace(reading, units=ranked[:_COMMON_PHRASES])
    return Guess(reading, is_shown)


def _are_lettered(units: Collection[tuple[str, str]]) -> bool:
    """Tell if letters name something, as in BA 101 or 7A, and are not just a unit."""
    before = {unit.rstrip(".") for unit, _ in units}
    is_named = any(unit.isalpha() and not is_currency(unit) for unit in before)
    return is_named or len({unit for _, unit in units if unit}) > 1


def _are_odd_units(units: Collection[tuple[str, str]], n_values: int) -> bool:
    """Tell seats such as 12A, or "7 Oak Rd", from amounts in several currencies."""
    after = {unit for _, unit in units}
    if len(units) <= 1:
        return False
    if n_values <= _FEW_VALUES or (len(after) > 1 and any(map(_DIGIT.search, after))):
        return True
    # Currencies are symbols, or codes of three letters.
    n_words = sum(unit.isalpha() and len(unit) != 3 for unit in after)
    return max(n_words, len(after) // 4) > _FEW_UNITS


def _are_dates(amounts: dict[str, Amount]) -> bool:
    """Tell "May 2021" and "05/2021" from "USD 2021" and "4.5/5"."""
    some = _some([cell for cell, a in amounts.items() if a.before or a.after])
    return 2 * sum(read_time(c, "dmy", "en") is not None for c in some) > len(some)


def _are_padded_codes(cells: Cells) -> bool:
    """Tell if zeros lead whole numbers, as in postcodes and not in amounts."""
    if not any(map(_PADDED.fullmatch, cells.strings)):
        return False
    if cells.share(lambda cell: str(cell).isdigit()) <= _MOST:
        return False
    # Amounts are padded because some of them are small.
    n_small = sum(len(cell.lstrip("0")) < 3 for cell in cells.strings if cell.isdigit())
    recurs = 2 * len(cells.counts) <= cells.total
    return recurs and (cells.are_few or n_small <= _FEW_WORDS)


def _suits(numeral: str, mark: str) -> bool:
    if OTHER_MARK[mark] not in numeral:
        return numeral.count(mark) <= 1
    return parse_numeral(numeral, mark) is not None


def _decimal_mark(numerals: list[str]) -> tuple[str, bool]:
    """Return the mark that suits the most numerals, and whether they showed it."""
    marked = [numeral for numeral in numerals if "." in numeral or "," in numeral]
    telling = _some(
        [numeral for numeral in marked if not _THOUSANDS.fullmatch(numeral)]
    )
    n_point, n_comma = (sum(_suits(n, mark) for n in telling) for mark in ".,")
    if n_point != n_comma:
        return "." if n_point > n_comma else ",", True
    # Beside 950, many such as 1.234 and none such as 1.23 are thousands.
    n_hundreds = sum(len(n.lstrip("-")) == 3 for n in numerals)
    is_grouped = n_hundreds >= 3 and sum("." in n for n in marked) >= 30 and not telling
    return "," if is_grouped else ".", False


def _times(cells: Cells, *, insist: bool = False) -> Guess | None:
    strings = [cell for cell in cells.strings if not is_no_value(cell)]
    some = _some(strings)
    language = language_of(some)
    fitting = [cell for cell in cells.typed if typed_seconds(cell) is not None]
    if not fitting and all(read_time(c, "dmy", language) is None for c in some):
        return None
    if not insist and any(map(_VERSION.fullmatch, some)) and cells.are_few:
        return None
    order = order_of(strings)
    is_shown = order not in (None, "either")
    reading = Reading(
        "time", order=order or "none", is_order_shown=is_shown, language=language
    )
    unread = {c for c in some if read_time(c, reading.order, language) is None}
    if unread:  # Only then is it worth parsing them all.
        unread = {c for c in strings if read_time(c, reading.order, language) is None}
    others = [*unread, *(cell for cell in cells.typed if typed_seconds(cell) is None)]
    fitting += [cell for cell in strings if cell not in unread]
    fitting += filter(_is_serial, others)
    others = [cell for cell in others if not _is_serial(cell)]
    is_most = cells.share(set(fitting).__contains__) > _MOST
    if insist or is_most or cells.are_mostly(fitting, others):
        return Guess(reading, is_shown)
    return None


def are_images(cells: Cells) -> bool:
    """Tell if the cells are the names of image files."""
    names = _some(cells.strings) or _some(list(map(str, cells.typed)))
    # A sentence may end with the name of a file.
    found = [n for n in names if n.count(" ") < 6 and _IMAGE.fullmatch(n[-300:])]
    return len(found) > _MOST * len(names)


def _words(cells: Cells) -> Reading:
    if cells.are_few:
        return Reading("category")
    if are_images(cells):
        return Reading("image")
    n_repeated = sum(n for n in cells.counts.values() if n > 1)
    # Two words that often recur are a name, such as that of a town.
    recurs = 2 * n_repeated > cells.total
    if cells.share(lambda cell: _count_words(cell) >= 2 + recurs) > 0.4:
        return Reading("text", recurs=recurs)
    if 5 * n_repeated > cells.total or cells.total < _FEWEST_FOR_ID:
        return Reading("category")
    return ID


def _count_words(cell: Any) -> int:
    if not isinstance(cell, str):
        return 0
    if (n_spaced := len(cell.split(maxsplit=3))) > 2 or "@" in cell:
        return n_spaced
    head = cell[:200]
    return max(len(_WORD.findall(head)), len(_UNSPACED.findall(head)) // 2)


def _nested(column: Column, kind: str | None) -> Reading:
    """Return the reading of cells that are lists, or the like."""
    cells = [cell for cell in column.cells() if not _is_gap(cell)]
    vectors = list(map(as_vector, cells[:: -(-len(cells) // 256) or 1]))
    widths = Counter(0 if vector is None else len(vector) for vector in vectors)
    # A stray cell must not cost the column. One of another length is refused when read.
    for width, n in widths.most_common(1):
        if kind in (None, "vector") and width and n > _MOST * len(vectors):
            return Reading("vector", width=width)
    if kind is not None:
        raise _misfit(column, kind, cells[0] if cells else None)
    is_listed = (isinstance(c, str | list | tuple | set | np.ndarray) for c in cells)
    if cells and all(is_listed) and all(isinstance(next(iter(c)), str) for c in cells):
        return Reading("text")  # such as keywords
    if any(map(is_number, cells)):  # A stray cell must not cost a column of numbers.
        column.numbers()  # which names it
    if cells and all(vector is not None for vector in vectors):
        return Reading("ignore", "its cells are not vectors of one length")
    return NESTED if cells else EMPTY


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_no_value(cell)
    if isinstance(cell, list | tuple | set | np.ndarray):
        return not getattr(cell, "ndim", 1) or not len(cell)
    return not hasattr(cell, "__len__") and is_missing(cell)
