"""Reading a file's label cells: what the readers of all tasks share."""

import ast
import json
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from fastal._text import folded
from fastal._validation import OnFault, refuse

#: From a cell's index to its file and row, for a message.
Place = Callable[[int], str]

#: The answer of someone who passes over a row.
SKIP = "?"

_BRACKETED = re.compile(r"(?:c|set|frozenset|array)?[\[({]+([^\[\](){}]*)[\])}]+")
_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"")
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

    def _note(self, label: Any, n: int, place: Place, at: int) -> None:
        return

    @abstractmethod
    def _answer(self, cell: Any) -> Any: ...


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
