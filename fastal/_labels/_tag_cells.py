"""What the label cells of a file say, where a row has a set of tags."""

import re
from typing import Any

from fastal._labels._cells import SKIP, Place, listed_in
from fastal._labels._class_cells import LIST_THEM, ClassCells, text_of
from fastal._text import folded, quoted

NO_TAGS = "none", "-"
_BETWEEN = re.compile(r"[;,|\n]")
# As in bill#bug and "#bill #bug", but not in C# or issue#12. Chinese and Japanese
# keyboards have their own commas. A class that is listed may hold any of these.
_WITHIN = re.compile(r"(?<=\w)#(?=[^\W\d])|\s+(?=#\w)|[\uff1b\uff0c\u3001]")
_FLAG = re.compile(r"[01](\.0*)?|true|false")


class TagCells(ClassCells):
    """Each cell lists tags, or says ``none``."""

    def check_column(self, cells: list[Any], answers: list[Any], place: Place) -> None:
        # Beside cells that are empty, an empty list can only be an answer.
        empty = (at for at, cell in enumerate(cells) if listed_in(cell) == [])
        if (at := next(empty, None)) is not None:
            raise ValueError(
                f"{place(at)}: an empty list may mean that the row has no tags, or "
                "that nobody has labelled it. Leave the cells of unlabelled rows "
                "empty, or write none for no tags."
            )

    def check(self) -> None:
        super().check()
        for tag in () if self._is_closed else self._counts:
            parts = re.split(r"\s*[/+&:#]\s*|\s+(?:and\s+)?", folded(tag))
            is_several = len(parts) > 1 and all(part in self._names for part in parts)
            if is_several and folded(tag) not in self._accepted:
                raise ValueError(
                    f"{self._places[tag]}: {quoted(tag)} looks like several tags. Put "
                    f"semicolons between them or, if it is one, {LIST_THEM}."
                )

    def _check_name(self, name: str) -> None:
        if folded(name) in ("", SKIP, *NO_TAGS):
            raise ValueError(f"{quoted(name)} cannot be a class.")
        if _BETWEEN.search(name):
            raise ValueError(f"The tag {quoted(name)} holds a separator of tags.")

    def _parts(self, cell: str) -> list[str]:
        is_plain = folded(cell) not in (SKIP, *NO_TAGS)
        return list(filter(folded, _BETWEEN.split(cell))) if is_plain else []

    def _answer(self, cell: Any) -> frozenset[str] | None:
        parts = self._parts(cell) if self._accepted and isinstance(cell, str) else []
        if parts and all(folded(part) in self._accepted for part in parts):
            return frozenset(map(self._name, parts))
        is_known = isinstance(cell, str) and folded(cell) in self._names
        items = None if is_known else listed_in(cell, bare=True)
        texts = map(text_of, [cell] if items is None else items)
        tags = [tag for text in texts for tag in self._split(text)]
        keys = list(map(folded, tags))
        self._refuse_flags(" ".join(keys).split(), cell)
        if len(keys) == 1 and keys[0] in NO_TAGS:
            return frozenset()
        if len(keys) == 1 and self._is_gap(tags[0]):
            return None
        for tag, key in zip(tags, keys, strict=True):
            if key in (SKIP, *NO_TAGS) or self._is_gap(tag):
                raise ValueError(
                    f"{quoted(str(cell))} has {quoted(tag.strip())} beside other tags. "
                    "Keep one or the other."
                )
        return frozenset(map(self._name, tags))

    def _split(self, text: str) -> list[str]:
        return [
            tag
            for part in _BETWEEN.split(text)
            for tag in ([part] if folded(part) in self._names else _WITHIN.split(part))
            if folded(tag)
        ]

    def _refuse_flags(self, keys: list[str], cell: Any) -> None:
        if len(keys) < 2 or not all(map(_FLAG.fullmatch, keys)):
            return
        # Only the tags 0 and 1, in that order, are also a list of numbered tags.
        if keys != ["0", "1"] and not (self._is_closed and keys == ["1", "0"]):
            raise ValueError(
                f"{quoted(str(cell))} has a flag for each tag, and does not say which "
                "is which. Write the names of the row's tags, between semicolons."
            )

    def _note(self, label: Any, n: int, place: Place, at: int) -> None:
        for tag in sorted(label):
            super()._note(tag, n, place, at)
