"""What the label cells of a file say, where a row has an amount."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from fastal._data._numerals import (
    is_no_value,
    number_readings,
    read_number,
    split_amount,
)
from fastal._labels._cells import SKIP, CellReader, Place, listed_in
from fastal._text import folded, quoted

_ONE_WAY = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")
_PLACEHOLDERS = -1, -9, -99, -999, -9999


class NumberCells(CellReader):
    """Each cell holds an amount. Text follows the decimal mark of its own file."""

    def __init__(self, classes: Sequence[str] | None) -> None:
        if classes is not None:
            raise ValueError("Regression has numbers for labels, and takes no classes.")
        self._marks: set[str] = set()
        self._currency = ""

    def target(self, name: str) -> str:
        if name not in ("max", "min"):
            raise ValueError("In regression, --find takes max or min.")
        return name

    def check_column(self, cells: list[Any], answers: list[Any], place: Place) -> None:
        counts = Counter(value for value in answers if value != SKIP)
        below = [value for value in counts if value < 0]
        is_alone = len(below) == 1 and below[0] in _PLACEHOLDERS and len(counts) > 5
        if is_alone and 4 * counts[below[0]] > len(answers):
            raise ValueError(
                f"{place(answers.index(below[0]))}: {below[0]:g} fills "
                f"{counts[below[0]]:,} rows, and may mark those that have no label. If "
                "so, empty those cells. If not, put the labels in a file in sheets/."
            )

    def _prepare(self, distinct: list[Any]) -> None:
        found = (_readings(folded(cell)) for cell in distinct if isinstance(cell, str))
        self._marks = {mark for one in found if len(one) == 1 for mark in one}

    def _answer(self, cell: Any) -> float | None:
        if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
            value = float(Decimal(cell))
        elif listed_in(cell) == [] or is_no_value(text := folded(str(cell))):
            return None
        else:
            value = self._number(text) if isinstance(cell, str) else math.nan
        if not math.isfinite(value):
            raise ValueError(f"{quoted(str(cell))} is not a number.")
        return value

    def _number(self, text: str) -> float:
        found = _readings(text)
        if len(set(found.values())) > 1:
            if len(self._marks) == 1:
                found = {mark: found[mark] for mark in self._marks}
            elif self._marks or "," in text:
                raise ValueError(
                    f"{quoted(text)} may be {found['.']:.15g} or {found[',']:.15g}. "
                    "Write it without a thousands separator, or with a fourth decimal."
                )
        if found and not _ONE_WAY.fullmatch(text) and (sign := _unit(text)):
            if sign != (self._currency or sign):
                raise ValueError(
                    f"{quoted(text)} is not in {self._currency}, as other labels are."
                )
            self._currency = sign
        return next(iter(found.values()), math.nan)


def _unit(text: str) -> str:
    amount = split_amount(text)
    return "" if amount is None else amount.before + amount.after


def _readings(text: str) -> dict[str, float]:
    """Return a label's value under each decimal mark that suits it."""
    if _ONE_WAY.fullmatch(text) and (value := read_number(text, ".", {})) is not None:
        return dict.fromkeys("." if "." in text else ".,", value)
    # A bound is no amount, and any unit but money may scale one, as in 5k and 5%.
    is_money = all(unicodedata.category(sign) == "Sc" for sign in _unit(text))
    if not is_money or text[:1] in "<>\u2264\u2265":
        return {}
    return {mark: float(x) for mark, x in number_readings(text, units=True).items()}
