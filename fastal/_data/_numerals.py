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
    cell = cell.strip()
    is_debit = cell.startswith("(") and cell.endswith(")")  # as accountants write it
    if not (found := _AMOUNT.fullmatch(cell[1:-1] if is_debit else cell)):
        return None
    if found["code"] and not _is_currency(found["code"]):  # USD5, but not SKU5
        return None
    is_negative = is_debit or "-" in found.group("sign", "inner", "last")
    numeral = "-" * is_negative + _SPACES.sub("", found["numeral"])
    before = (found["bound"] or "") + (found["before"] or "")
    return Amount(numeral, before, (found["after"] or "").lower())


@cache
def _is_currency(code: str) -> bool:
    from babel.numbers import is_currency

    return is_currency(code)


@lru_cache(maxsize=1 << 16)
def parse_numeral(numeral: str, mark: str) -> Decimal | None:
    """Return a numeral's value, unless its marks do not suit this decimal mark."""
    from babel.numbers import parse_decimal

    for locale in _LOCALES[mark]:
        with suppress(ValueError, ArithmeticError):
            return parse_decimal(numeral, locale, strict=True)
    return None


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


def read_number(cell: str, mark: str, sizes: Mapping[str, float]) -> float | None:
    """Return the amount in a cell, times the size of its unit if that is listed."""
    if _IS_PLAIN[mark](cell):
        return float(cell.replace(",", "."))
    if (amount := split_amount(cell)) is None:
        return None
    value = parse_numeral(amount.numeral, mark)
    return None if value is None else float(value) * sizes.get(amount.after, 1)


def unit_sizes(units: Counter[str]) -> dict[str, float]:
    """Return how to convert these units to one of them, if they measure one thing."""
    for names, sizes in _FAMILIES if len(units) > 1 else ():
        family = dict(zip(names.split(" "), sizes, strict=True))
        family = {
            f"{name}s": size for name, size in family.items() if name[1:]
        } | family
        if all(unit in family for unit in units):
            base = family[
                "" if "" in units else max(sorted(units), key=units.__getitem__)
            ]
            return {unit: size / base for unit, size in family.items() if unit}
    return {}
