"""Numbers as people write them: ``2,5``, ``-$1,234.50``, ``(12.5%)`` and ``3 kg``.

A pattern parts a cell's numeral from its sign and unit, and Babel reads the numeral.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

#: For each decimal mark, a numeral with nothing around it. Arrow reads these too.
PLAIN = {
    mark: f"-?[0-9]+(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,3}})?" for mark in ".,"
}
OTHER_MARK = {".": ",", ",": "."}

_NO_VALUE = re.compile(
    r"(?i)|[-\u2013\u2014?.]+|n[/.]?a\.?|na[nt]|<na>|null|none|\\n|[-+]?inf(inity)?"
    r"|#n/a|#[a-z/0]+[!?]"
)
_IS_PLAIN = {mark: re.compile(pattern).fullmatch for mark, pattern in PLAIN.items()}
_CURRENCY = "[$\xa2-\xa5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20cf]"
_AMOUNT = re.compile(
    rf"""(?P<bound>[<>~\u2248\u2264\u2265]=?)?\ ? (?P<sign>[-+])?\ ?
    (?P<before>[A-Z]{{0,3}}{_CURRENCY} | [^\W\d_]{{1,3}}(?:\.|(?=\ ))
        | (?P<code>[A-Z]{{3}}))?\ ?
    (?P<inner>[-+])?
    (?P<numeral>(?:\d{{1,3}}(?:[\ '\u2019]\d{{3}})+(?:[.,]\d+)? | \d[\d.,]* | \.\d+)
        (?:[eE][-+]?\d{{1,3}})?)
    (?P<last>-$)?\ ?
    (?P<after>[^\d\s.,:;_+()\[\]-][^,:;()\[\]]{{0,14}})?""",
    re.VERBOSE,
)
_SPACES = re.compile("[ '\u2019]")
_NO_CENTS = re.compile(r"(?<=\d[.,])--?(?!\S)")  # 3.185,-
_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_LONGEST = 400
# India groups digits by twos.
_LOCALES = {".": ("en_US", "en_IN"), ",": ("de_DE",)}

_DAY = 86_400
_YEAR = 365.25 * _DAY
# Units that one column may mix: their names, and then their sizes.
_FAMILIES: list[tuple[str, list[float]]] = [
    (" k m mn million b bn billion", [1, 1e3, 1e6, 1e6, 1e6, 1e9, 1e9, 1e9]),
    (" \u4e07 \u5104 \u4ebf", [1, 1e4, 1e8, 1e8]),
    ("mg g kg t oz lb", [1e-3, 1, 1e3, 1e6, 28.349523125, 453.59237]),
    ("mm cm m km in ft mi mile", [1e-3, 0.01, 1, 1e3, 0.0254, 0.3048, *[1609.344] * 2]),
    ("ml cl dl l", [1e-3, 0.01, 0.1, 1]),
    (
        "b byte kb mb gb tb kib mib gib",
        [1, 1, 1e3, 1e6, 1e9, 1e12, 2**10, 2**20, 2**30],
    ),
    (
        "ms s sec second m min minute h hr hour d day week month yr year",
        [
            1e-3,
            1,
            1,
            1,
            60,
            60,
            60,
            *[3600] * 3,
            _DAY,
            _DAY,
            7 * _DAY,
            _YEAR / 12,
            *[_YEAR] * 2,
        ],
    ),
]


class Amount(NamedTuple):
    """A cell in parts. The numeral has its sign, and still its marks."""

    numeral: str
    before: str
    after: str


def is_no_value(cell: str) -> bool:
    """Tell if a cell is blank, or what programs write for no value, such as ``NA``."""
    return _NO_VALUE.fullmatch(cell.strip()) is not None


def split_amount(cell: str) -> Amount | None:
    """Return a cell's numeral and the units around it, if that is all that it holds."""
    if len(cell) > _LONGEST:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
        cell = cell.replace("\u2212", "-").replace("\u2013", "-")
    cell = (_NO_CENTS.sub("00", cell) if "-" in cell else cell).strip()
    is_debit = cell.startswith("(") and cell.endswith(")")  # as accountants write it
    if not (found := _AMOUNT.fullmatch(cell[1:-1] if is_debit else cell)):
        return None
    bound, sign, before, code, inner, numeral, last, after = found.groups("")
    if code and not is_currency(code):  # USD5, but not SKU5
        return None
    is_negative = is_debit or "-" in (sign, inner, last)
    numeral = "-" * is_negative + _SPACES.sub("", numeral)
    return Amount(numeral, bound + before, after.lower())


@cache
def is_currency(code: str) -> bool:
    """Tell if a code is a currency's, as USD is."""
    from babel import numbers

    return numbers.is_currency(code)


def parse_numeral(numeral: str, mark: str) -> Decimal | None:
    """Return a numeral's value, unless its marks do not suit this decimal mark."""
    # Babel is slow, and past a leading zero its verdict is the same for any digits.
    shape = numeral[:2] + numeral[2:].encode().translate(_AS_ONES).decode()
    if not _is_numeral(shape, mark):
        return None
    return Decimal(numeral.replace(OTHER_MARK[mark], "").replace(mark, "."))


@lru_cache(maxsize=1 << 14)
def _is_numeral(numeral: str, mark: str) -> bool:
    from babel.numbers import parse_decimal

    for locale in _LOCALES[mark]:
        with suppress(ValueError, ArithmeticError):
            parse_decimal(numeral, locale, strict=True)
            return True
    return False


def number_readings(cell: str, *, units: bool = False) -> dict[str, Decimal]:
    """Return the number that a cell holds under each decimal mark that suits it.

    ``"2,5"`` has one reading, and ``"1.125"`` two. A cell with a currency or another
    unit has none, unless ``units`` is true.
    """
    amount = split_amount(cell)
    if amount is None or (not units and (amount.before or amount.after)):
        return {}
    found = {mark: parse_numeral(amount.numeral, mark) for mark in _LOCALES}
    return {mark: value for mark, value in found.items() if value is not None}


def read_number(
    cell: str, mark: str, sizes: Mapping[str, float], unit: str | None = None
) -> float | None:
    """Return the amount in a cell, times the size of its unit if that is listed.

    Given the column's one ``unit``, any other is converted to it, or else gives None.
    """
    if _IS_PLAIN[mark](cell):
        return float(cell.replace(",", "."))
    if (amount := split_amount(cell)) is None:
        return None
    if (value := parse_numeral(amount.numeral, mark)) is None:
        value = parse_numeral(amount.numeral, OTHER_MARK[mark])
    size: float | None = sizes.get(amount.after, 1)
    if unit not in (None, amount.after) and amount.after not in sizes:
        size = _conversion(amount.after, unit, bool(amount.before))
    return None if value is None or size is None else float(value) * size


@lru_cache(maxsize=1 << 10)
def _conversion(unit: str, to: str, is_money: bool) -> float | None:
    """Return the size of one unit in another, or None if they may differ in measure."""
    # Beside a bare number, m and b are millions and billions only of money.
    if not is_money and {unit, to} in ({"", "m"}, {"", "b"}):
        return 1
    for family in _families():
        if unit in family and to in family:
            return family[unit] / family[to]
    are_words = unit[:1].isalpha() and to[:1].isalpha()
    return None if are_words and unit.rstrip("s.") != to.rstrip("s.") else 1


@cache
def _families() -> list[dict[str, float]]:
    found = [dict(zip(names.split(" "), s, strict=True)) for names, s in _FAMILIES]
    return [{f"{k}s": size for k, size in f.items() if k[1:]} | f for f in found]


def main_unit(units: Counter[str]) -> str:
    """Return the unit to which the others are converted."""
    return "" if "" in units else max(sorted(units), key=units.__getitem__, default="")


def unit_sizes(units: Counter[str]) -> dict[str, float]:
    """Return how to convert these units to one of them, if they measure one thing."""
    for family in _families() if len(units) > 1 else ():
        if all(unit in family for unit in units):
            base = family[main_unit(units)]
            return {unit: size / base for unit, size in family.items() if unit}
    return {}
