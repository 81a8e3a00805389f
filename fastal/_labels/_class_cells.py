"""What the label cells of a file say, where a row has one class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from fastal._data._numerals import is_no_value, number_readings
from fastal._labels._cells import SKIP, CellReader, Place, listed_in
from fastal._labels._slips import likely_slip
from fastal._text import PLAIN_NUMBER, folded, listed, quoted, suggestion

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

    def _note(self, label: Any, n: int, place: Place, at: int) -> None:
        if label not in self._counts:
            self._places[label] = place(at)
        self._counts[label] += n


def class_key(name: str) -> Hashable:
    """Return what all spellings of a class share, as ``1`` and ``1.0`` do."""
    value = _value(text := folded(name))
    return text if value is None else value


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
