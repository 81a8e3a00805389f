"""What a label cell says, and what several people's answers come to."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from fastal._text import folded, listed, quoted, readings, suggestion

#: The answer of someone who passes over a row.
SKIP = "?"
NO_TAGS = "none", "-"
_BETWEEN_TAGS = re.compile(r"[;,|\n]")


def class_key(name: str) -> Hashable:
    """Return what all spellings of a class share: 1, 1.0 and 1,0 are one class."""
    name = folded(name)
    return next(iter(readings(name).values()), name) if len(name) < 30 else name


class Labels:
    """Reads cells as classes, numbers or sets of tags."""

    def __init__(self, task: str, classes: Sequence[str] | None) -> None:
        self.task, self._is_closed = task, False
        self._names: dict[Hashable, str] = {}
        for name in classes or ():
            if folded(name) in ("", SKIP, *NO_TAGS * (task == "multilabel")):
                raise ValueError(f"{quoted(name)} cannot be a class.")
            if task == "multilabel" and _BETWEEN_TAGS.search(name):
                raise ValueError(f"The tag {quoted(name)} holds a separator of tags.")
            if (other := self._names.get(class_key(name))) is not None:
                raise ValueError(
                    f"The classes {quoted(other)} and {quoted(name)} are too alike for "
                    "a spreadsheet to keep apart."
                )
            self._name(name)
        self._is_closed = classes is not None

    @property
    def classes(self) -> list[str]:
        """The classes or tags that are allowed, or else those read so far."""
        return list(self._names.values())

    def read(self, cells: Sequence[str], place: Callable[[int], str]) -> list[Any]:
        """Return the answers in one file's cells: a label, ``SKIP``, or None."""
        distinct = dict.fromkeys(cells)
        marks = _decimal_marks(distinct) if self.task == "regression" else set()
        for cell in distinct:
            try:
                distinct[cell] = self._answer(cell, marks)
            except ValueError as error:
                raise ValueError(f"{place(cells.index(cell))}: {error}") from None
        return [distinct[cell] for cell in cells]

    def spelling(self, name: str) -> str:
        """Return a class as this project spells it."""
        return self._name(name)

    def verdict(self, votes: Sequence[Any]) -> Any:
        """Return the label that most votes support, or None for a tie."""
        if len(votes) == 1:
            return votes[0]
        if self.task == "regression":
            low, high = (sorted(votes)[(len(votes) - odd) // 2] for odd in (1, 0))
            return low if low == high else None
        if self.task == "multilabel":
            support = Counter(tag for vote in votes for tag in vote)
            if len(votes) / 2 in support.values():
                return None
            return frozenset(tag for tag, n in support.items() if 2 * n > len(votes))
        (label, most), *rest = Counter(votes).most_common(2)
        return None if rest and rest[0][1] == most else label

    def _answer(self, cell: str, marks: set[str]) -> Any:
        if (text := folded(cell)) in ("", SKIP):
            return text or None
        if self.task == "regression":
            return _number(text, marks)
        if self.task == "classification":
            return self._name(cell)
        tags = [] if text in NO_TAGS else filter(folded, _BETWEEN_TAGS.split(cell))
        return frozenset(map(self._name, tags))

    def _name(self, cell: str) -> str:
        if (key := class_key(cell)) not in self._names:
            if self._is_closed:
                raise ValueError(
                    f"{quoted(cell.strip())} is not one of the classes, which are "
                    f"{listed(self.classes)}.{suggestion(cell, self.classes)}"
                )
            self._names[key] = " ".join(cell.split())
        return self._names[key]


def written(label: Any) -> str:
    """Return a label as a person would type it."""
    if isinstance(label, set | frozenset):
        return "; ".join(sorted(label)) or NO_TAGS[0]
    return str(label)


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks of those numbers that can be read only one way."""
    found = (readings(folded(cell)) for cell in cells)
    return {mark for reading in found if len(reading) == 1 for mark in reading}


def _number(text: str, marks: set[str]) -> float:
    found = readings(text)
    if len(set(found.values())) > 1:
        if len(marks) == 1:
            found = {mark: found[mark] for mark in marks}
        elif marks or "," in text:
            raise ValueError(
                f"{quoted(text)} may be {found['.']} or {found[',']}. Write it without "
                "a thousands separator, or with a fourth decimal."
            )
    value = float(next(iter(found.values()), math.nan))
    if not math.isfinite(value):
        raise ValueError(f"{quoted(text)} is not a number.")
    return value
