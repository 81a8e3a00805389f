"""The check that an id, or a place in the pool, still stands for the same row.

A *mark* is a row's id, its position, and checksums of its cells and of its embedding,
as they were when the row was offered.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fastal._data import is_no_value, row_checksums, spread
from fastal._data._numerals import split_amount
from fastal._project._ids import PoolIds
from fastal._storage._migrations._projects import earlier_checksums
from fastal._tables._cells import as_text
from fastal._tables._source import Source
from fastal._text import folded, quoted

Mark = list[Any]

#: With ids, so many columns tell rows apart.
MOST_COLUMNS = 64
_PROBES, _MOST_CHECKED = 32, 256
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T][\d:.]+( ?[AP]M|Z)?)?")
_ACCEPT = 'If the rows are still the same ones, set "marked" to [] in project.json.'


class Marks:
    """Makes marks and checks them, over the columns that the settings call marked."""

    def __init__(
        self, source: Source, ids: PoolIds, columns: list[str], vectors: Any
    ) -> None:
        self._source, self._ids, self._vectors = source, ids, vectors
        try:
            self._names = list(map(source.name_of, columns))
        except ValueError as error:
            if not ids.are_given:
                raise ValueError(f"{error} {_ACCEPT}") from None
            self._names = []  # Ids must do alone, once a column has been dropped.

    def of(self, rows: Sequence[int] | None = None) -> list[Mark]:
        """Return the marks of a sheet's rows, or of a few throughout the pool."""
        if rows is None:
            rows = spread(self._source.n_rows, _PROBES).tolist()
        elif not self._ids.count_rows:
            rows = rows[:_PROBES]
        return self.each(rows)

    def each(self, rows: Sequence[int]) -> list[Mark]:
        """Return a mark for every one of these rows."""
        sums = _checksums(self._texts(rows)), _checksums(self._embeddings(rows))
        return list(map(list, zip(self._ids.at(rows), rows, *sums, strict=True)))

    def check(self, marks: list[Mark]) -> None:
        """Refuse a pool in which labels would land on other rows than they were for."""
        if any(len(m) < 4 or (type(m[0]), type(m[1])) != (str, int) for m in marks):
            raise ValueError(
                'The "marks" in one of the project\'s files are damaged. Restore the '
                "file, or set them to []."
            )
        places = self._ids.find(mark[0] for mark in marks)
        if not self._ids.are_given:
            self._check_order([mark for mark in marks if mark[0] in places], places)
            return
        self._check_renamed([mark for mark in marks if mark[0] not in places], marks)
        if self._ids.count_rows:
            self._check_numbering(marks, places)
        if self._vectors is not None:
            self._check_embeddings(self._within(marks), places)

    def _check_order(self, marks: list[Mark], places: dict[str, int]) -> None:
        rows = [places[mark[0]] for mark in marks]
        for row, is_same in zip(rows, self._fit(marks, rows), strict=True):
            if is_same is False:
                raise ValueError(
                    f"{self._source.place(row)} is not the row that it was. This "
                    "project has no --id and knows rows by their order, so put them "
                    f"back as they were, with any new rows at the end. {_ACCEPT}"
                )

    def _check_renamed(self, gone: list[Mark], marks: list[Mark]) -> None:
        """Refuse a pool whose rows are where they were, under other ids."""
        if 2 * len(gone) <= len(marks):
            return
        gone = _some(self._within(gone))
        fits = self._fit(gone, [mark[1] for mark in gone])
        same = [mark for mark, is_same in zip(gone, fits, strict=True) if is_same]
        if 2 * len(same) > len(gone) and len({str(mark[2]) for mark in same}) > 1:
            own, row = same[0][:2]
            raise ValueError(
                f"{self._source.place(row)} had the id {quoted(own)} and now has "
                f"{quoted(self._ids.at([row])[0])}, so the labels would lose their "
                "rows. Export the pool with its old ids or, if these are other rows, "
                'set "marked" to [] in project.json.'
            )

    def _check_numbering(self, marks: list[Mark], places: dict[str, int]) -> None:
        """Refuse ids that are row numbers, if they were dealt out again."""
        kept = {mark[0]: mark for mark in marks if mark[0] in places and mark[2]}
        marks = _some(sorted(kept.values(), key=lambda mark: places[mark[0]]))
        rows = [places[mark[0]] for mark in marks]
        fits = self._fit(marks, rows)
        changed = [at for at, is_same in enumerate(fits) if is_same is False]
        if not changed:
            return
        # A few corrected cells are no cause. A lost row moves all those after it.
        is_most = 2 * len(changed) > len(marks) or fits[-3:] == [False] * 3
        near = {rows[at] + step for at in changed for step in (-2, -1, 1, 2)}
        near = {row for row in near if 0 <= row < self._source.n_rows}
        others = _checksums(self._texts(sorted(near | {rows[at] for at in changed})))
        if is_most or {marks[at][2] for at in changed} & set(others):
            raise ValueError(
                f"{self._source.place(rows[changed[0]])} is not the row that had the "
                f"id {quoted(marks[changed[0]][0])}, and {len(changed):,} of the "
                f"{len(marks):,} rows checked have changed. The ids are row numbers, "
                f"so put the rows back under their old numbers. {_ACCEPT}"
            )

    def _check_embeddings(self, marks: list[Mark], places: dict[str, int]) -> None:
        marks = [mark for mark in marks if places.get(mark[0], mark[1]) != mark[1]]
        before = self._fit(marks, [mark[1] for mark in marks], part=3)
        now = self._fit(marks, [places[mark[0]] for mark in marks], part=3)
        for mark, has_stayed, has_moved in zip(marks, before, now, strict=True):
            if has_stayed and not has_moved:
                raise ValueError(
                    f"The row with the id {quoted(mark[0])} has moved in the pool, but "
                    "its embedding has not. Put the embeddings in the pool's order."
                )

    def _within(self, marks: list[Mark]) -> list[Mark]:
        return [mark for mark in marks if 0 <= mark[1] < self._source.n_rows]

    def _fit(self, marks: list[Mark], rows: list[int], part: int = 2) -> list[Any]:
        """Say of each mark whether a row matches it, or None if nothing can tell."""
        fits: list[bool | None] = [None] * len(marks)
        for scheme in {tuple(map(str, mark[4:])) for mark in marks}:
            own = [
                at
                for at, mark in enumerate(marks)
                if mark[part] and tuple(map(str, mark[4:])) == scheme
            ]
            read = self._texts if part == 2 else self._embeddings
            block = read([rows[at] for at in own])
            sums: list[Any] = (
                earlier_checksums(block) if scheme else [[x] for x in _checksums(block)]
            )
            for at, now in zip(own, sums, strict=True):
                fits[at] = marks[at][part] in list(now) if block.shape[1] else None
        return fits

    def _texts(self, rows: Sequence[int]) -> Any:
        texts = np.empty((len(rows), len(self._names)), object)
        if texts.size:
            table = self._source.stored(np.array(rows, np.int64), self._names)
            for j, cells in enumerate(table):
                texts[:, j] = as_text(cells).to_pylist()
        return texts

    def _embeddings(self, rows: Sequence[int]) -> Any:
        if self._vectors is None:
            return np.empty((len(rows), 0))
        return np.asarray(self._vectors[np.array(rows, np.int64)], np.float32)


def _some(marks: list[Mark]) -> list[Mark]:
    """Return marks from throughout a list, with its last few."""
    return [*marks[: -8 : 1 + len(marks) // _MOST_CHECKED], *marks[-8:]]


def _checksums(block: Any) -> Iterable[str]:
    if not block.size:
        return [""] * len(block)
    if block.dtype == object:
        settled = {cell: _settled(cell) for cell in set(block.flat)}
        rows = ("\0".join(map(settled.__getitem__, row)) for row in block.tolist())
        block = list(rows)
    return [f"{word:016x}" for word in row_checksums(block, len(block)).tolist()]


def _settled(cell: str) -> str:
    """Return what is left of a cell in any dialect, whatever kind its column is given.

    Of a number that is its sign and first digits, since 1.125 may become 1,125 or 1125.
    """
    with suppress(ValueError):
        if (digits := f"{float(cell):+.5e}")[-1].isdigit():
            return digits[:8]
    if is_no_value(cell):
        return ""
    if _DATE.fullmatch(cell):
        fields = sorted(int(field) % 100 for field in re.findall(r"\d+", cell)[:3])
        return str(fields)
    if amount := split_amount(cell):
        numeral = re.sub(r"[eE].*|[.,]", "", amount.numeral)[:40]
        return f"{float(numeral):+.5e}"[:8]
    return folded(cell)
