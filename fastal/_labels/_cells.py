"""What the label cells of a file say, for classes and for numbers."""

import ast
import json
import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from fastal._data._numerals import (
    is_no_value,
    number_readings,
    read_number,
    split_amount,
)
from fastal._labels._slips import likely_slip
from fastal._text import PLAIN_NUMBER, folded, listed, quoted, suggestion
from fastal._validation import OnFault, refuse

#: From a cell's index to its file and row, for a message.
Place = Callable[[int], str]

#: The answer of someone who passes over a row.
SKIP = "?"
LIST_THEM = 'list all classes with --classes, or as "classes" in project.json'

# Only programs write these, and only for a missing value.
_GAP = re.compile(r"na[nt]|<na>|\\n|#n/a|#[a-z/0]+[!?]")
# These stand in for a label that is still to come, unless they are classes.
_STAND_IN = re.compile(
    r"-(1|9+)([.,]0+)?|to[-_ ]?do|tbd"
    r"|(un|not[-_ ](yet[-_ ])?)(labell?ed|annotated|reviewed|screened)"
)
# A numeral as a spreadsheet or a data frame writes it back, unlike 01 and 1.10.
_REWRITTEN = re.compile(r"-?(0|[1-9][0-9]*)([.,]([0-9]*[1-9]|00?))?")
_ONE_WAY = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")
_BRACKETED = re.compile(r"(?:c|set|frozenset|array)?[\[({]+([^\[\](){}]*)[\])}]+")
_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"")
_PLACEHOLDERS = -1, -9, -99, -999, -9999
_LONGEST_LIST = 10_000


class CellReader(ABC):
    """Reads a project's files one after another, and remembers the classes in them.

    A cell is text or any typed value. Its *answer* is a label, ``SKIP`` or None.
    """

    @property
    def classes(self) -> list[str]:
        """The classes or tags that are allowed, or else those read so far."""
        return []

    @property
    def accepted(self) -> list[str]:
        """Cells that hold all the names that are meant as written."""
        return []

    def accept(self, cells: Iterable[Any], *, but_gaps: bool = False) -> None:
        """Take these cells at their word, however like a gap or a slip they look."""
        return

    def read(
        self, cells: Sequence[Any], place: Place, on_fault: OnFault = refuse
    ) -> list[Any]:
        """Return the answers in one file's cells. ``place`` says where each is."""
        keys: list[Hashable] = [
            cell if type(cell) is str else (repr(cell),) for cell in cells
        ]
        first: dict[Hashable, int] = {}
        for index, key in enumerate(keys):
            first.setdefault(key, index)
        self._prepare([cells[index] for index in first.values()])
        answers, counts = {}, Counter(keys)
        for key, index in first.items():
            try:
                answers[key] = answer = self._read(cells[index])
            except ValueError as error:
                answers[key] = answer = None
                for at in (at for at, other in enumerate(keys) if other == key):
                    on_fault(ValueError(f"{place(at)}: {error}"))
            if answer is not None and answer != SKIP:
                self._note(answer, counts[key], place, index)
        return [answers[key] for key in keys]

    def read_loosely(self, distinct: list[Any]) -> list[Any]:
        """Return the label in each of a column's distinct cells, or else None."""
        self._prepare(distinct)
        labels: list[Any] = [None] * len(distinct)
        for index, cell in enumerate(distinct):
            with suppress(ValueError):
                labels[index] = None if (x := self._read(cell)) == SKIP else x
        return labels

    def check_column(self, cells: list[Any], answers: list[Any], place: Place) -> None:
        """Refuse a pool's column that answers every row only by its placeholders."""
        return

    def check(self) -> None:
        """Refuse what shows itself as a mistake only once all files are read."""
        return

    @abstractmethod
    def target(self, name: str) -> str:
        """Return what a search looks for, as this project spells it."""

    def _read(self, cell: Any) -> Any:
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return None
        if isinstance(cell, str) and (text := folded(cell)) in ("", SKIP):
            return text or None
        return self._answer(cell)

    def _prepare(self, distinct: list[Any]) -> None:
        return

    def _note(self, label: Any, n: int, place: Callable[[int], str], at: int) -> None:
        return

    @abstractmethod
    def _answer(self, cell: Any) -> Any: ...


class ClassCells(CellReader):
    """Each cell names one class, in any letter case."""

    def __init__(self, classes: Sequence[str] | None) -> None:
        self._is_closed = False
        self._names: dict[str, str] = {}
        self._numerals: dict[Decimal, str] = {}
        self._counts: Counter[str] = Counter()
        self._places: dict[str, str] = {}
        self._target: str | None = None
        #: For each name that is meant as written, a cell that holds it.
        self._accepted: dict[str, str] = {}
        for name in classes or ():
            self._check_name(name)
            if other := self._names.get(folded(name), self._numerals.get(_value(name))):
                raise ValueError(
                    f"The classes {quoted(other)} and {quoted(name)} are too alike for "
                    "a spreadsheet to keep apart. Rename one of them."
                )
            self._name(name)
        self._is_closed = classes is not None

    @property
    def classes(self) -> list[str]:
        # An accepted slip is no class once its cells have been corrected.
        unused = self._meant() - self._counts.keys() - {self._target}
        names = dict.fromkeys(self._names.values())
        return [name for name in names if self._is_closed or name not in unused]

    @property
    def accepted(self) -> list[str]:
        return list(dict.fromkeys(self._accepted.values()))

    def accept(self, cells: Iterable[Any], *, but_gaps: bool = False) -> None:
        for cell in dict.fromkeys(map(_written, cells)):
            for text in self._parts(cell):
                if (key := folded(text)) in self._accepted:
                    continue
                if but_gaps and (_may_be_gap(key) or listed_in(text) == []):
                    continue
                if twin := self._numerals.get(_value(key)):
                    self._names[key] = twin
                if key in self._names or not self._is_closed:
                    self._name(text)
                    self._accepted[key] = cell

    def _meant(self) -> set[str]:
        return {self._names[key] for key in self._accepted}

    def _parts(self, cell: str) -> list[str]:
        """Return the names in a cell that is taken at its word."""
        return [] if folded(cell) in ("", SKIP) else [cell]

    def target(self, name: str) -> str:
        self._target = self._name(name)
        return self._target

    def check(self) -> None:
        if self._is_closed:
            return
        meant = self._meant()
        values = [value for value, name in self._numerals.items() if name not in meant]
        n = self._counts.total()
        if len(values) >= max(20, min(0.75 * n, 200), 0.9 * len(self._counts)) and any(
            value != value.to_integral() or abs(value) > 255 for value in values
        ):
            raise ValueError(
                f"The labels are {len(values):,} different numbers. If they are "
                'amounts, use --task regression, which is "task" in project.json. If '
                f"not, {LIST_THEM}."
            )
        if slip := likely_slip(self._counts, {self._target, *meant}):
            rare, usual = slip
            raise ValueError(
                f"{self._places[rare]}: {quoted(rare)} looks like a slip for "
                f"{quoted(usual)}. Correct it or, if it is meant, {LIST_THEM}."
            )

    def _check_name(self, name: str) -> None:
        if folded(name) in ("", SKIP):
            raise ValueError(f"{quoted(name)} cannot be a class.")

    def _answer(self, cell: Any) -> Any:
        if folded(text := _written(cell)) in self._names:
            return self._name(text)
        if (items := listed_in(cell)) is None:
            return None if self._is_gap(text := text_of(cell)) else self._name(text)
        if len(items) > 1:
            raise ValueError(
                f"{quoted(str(cell))} holds several labels. If a row may have several, "
                "use --task multilabel."
            )
        return self._read(text_of(items[0])) if items else None

    def _is_gap(self, text: str) -> bool:
        """Say whether text stands for no label, or refuse it if nothing can tell."""
        key = folded(text)
        if key in self._names or not _may_be_gap(key):
            return False
        if _value(key) in self._numerals:
            return False
        if self._is_closed or _GAP.fullmatch(key):
            return True
        if text.strip() == "none":  # A grade, as in none, mild and severe.
            return False
        raise ValueError(
            f"{quoted(text)} may be a class, or may mark a row that has no label. To "
            f"say which, {LIST_THEM}. If it is not among them, it counts as no label."
        )

    def _name(self, text: str) -> str:
        if (key := folded(text)) in self._names:
            return self._names[key]
        twin = self._numerals.get(value := _value(key))
        is_rewritten = twin is not None and bool(_REWRITTEN.fullmatch(key))
        if twin and is_rewritten and (self._is_closed or _REWRITTEN.fullmatch(twin)):
            return twin
        if self._is_closed:
            raise ValueError(
                f"{quoted(text.strip())} is not one of the classes, which are "
                f"{listed(self.classes)}.{suggestion(text, self.classes)}"
            )
        if twin is not None:
            raise ValueError(
                f"{quoted(text.strip())} and {quoted(twin)} are the same number, which "
                "a spreadsheet cannot keep apart. If they are two classes, rename one. "
                f"If they are one, {LIST_THEM}, in its longer spelling."
            )
        self._names[key] = name = unicodedata.normalize("NFC", " ".join(text.split()))
        if value is not None:
            self._numerals[value] = name
        return name

    def _note(self, label: Any, n: int, place: Callable[[int], str], at: int) -> None:
        if label not in self._counts:
            self._places[label] = place(at)
        self._counts[label] += n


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


def _value(name: str) -> Any:
    """Return the number that a class is named by, or None."""
    if len(name) < 30 and re.match(PLAIN_NUMBER, name := name.strip()):
        return next(iter(number_readings(name).values()), None)
    return None


def _may_be_gap(key: str) -> bool:
    return is_no_value(key) or bool(_STAND_IN.fullmatch(key))


def _written(cell: Any) -> str:
    """Return a cell as text, which is empty unless it holds one value."""
    if cell is None or isinstance(cell, list | tuple | dict) or cell != cell:
        return ""
    if isinstance(cell, date | time | timedelta):
        return str(cell)
    return text_of(cell)


def text_of(cell: Any) -> str:
    """Return the name of a class that a file holds as a typed value."""
    if isinstance(cell, date | time | timedelta):
        raise ValueError(
            f"the label is the date or time {cell}, which a spreadsheet may have made "
            "of what was typed. Type it again after an apostrophe."
        )
    if isinstance(cell, list | tuple | dict):
        raise ValueError(f"{quoted(str(cell))} cannot be read as a label.")
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def listed_in(cell: Any, *, bare: bool = False) -> list[Any] | None:
    """Return the items of a list, or of one that a program has written as text.

    With ``bare``, the items in brackets need no quotation marks.
    """
    if isinstance(cell, str) and len(cell) < _LONGEST_LIST:
        cell = _parsed(cell.strip(), bare)
    if isinstance(cell, dict):
        if all(value in (True, False, None) for value in cell.values()):
            return [name for name, is_on in cell.items() if is_on]
        inner, *others = cell.values()  # such as {"choices": ["bill", "bug"]}
        return inner if isinstance(inner, list) and not others else [cell]
    return _filled(cell) if isinstance(cell, list | tuple) else None


def _filled(items: Iterable[Any]) -> list[Any]:
    return [item for item in items if item is not None and item != ""]


def _parsed(text: str, bare: bool) -> Any:
    if text[-1:] not in ("]", ")", "}"):
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if re.match(r"\[?\{'[^']*':", text):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return ast.literal_eval(text)
    if not (found := _BRACKETED.fullmatch(text)):
        return text
    if not _QUOTED.sub("", found[1]).strip(", \n"):
        return ["".join(groups) for groups in _QUOTED.findall(found[1])]
    return [found[1]] if bare else text
