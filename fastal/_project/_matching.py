"""Which row an id in a sheet stands for, even after a spreadsheet has rewritten it."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from fastal._cached import cached_property
from fastal._project._file_names import sheet_number
from fastal._project._id_spelling import (
    DIGITS,
    date_orders,
    is_date,
    spans_of,
    times_of,
    values_of,
)
from fastal._project._ids import PoolIds
from fastal._project._sheets import Sheet, read_sheet
from fastal._tables._cells import cell_text
from fastal._text import folded, listed, quoted
from fastal._validation import OnFault

#: A sheet with long numbers for ids has each again after this, which keeps it text.
SPARE = "#"
_LONG = 10**11
_TOTAL = re.compile("((grand )?totals?|sum|summe|average|mean|count):?")


def spare_name(key: str) -> str:
    """Return the name of the column that holds those."""
    return f"{key} (as text)"


def read_with_ids(
    path: Path, key: str, encoding: str | None, offered: set[str]
) -> Sheet:
    """Read a sheet with its ids as text, and with any digits that they have lost."""
    sheet = read_sheet(path, key, encoding)
    ids = list(map(cell_text, sheet.ids))
    odd = ids if len(set(ids)) < len(ids) else [x for x in ids if x not in offered]
    if any(high >= _LONG for cell in odd for _, high in spans_of(cell)):
        with suppress(ValueError):  # It has no such column.
            spare = read_sheet(path, spare_name(key), encoding)
            kept = dict(zip(spare.rows, map(cell_text, spare.ids), strict=True))
            for index, row in enumerate(sheet.rows):
                own, spans = kept.get(row, "").removeprefix(SPARE), spans_of(ids[index])
                if any(low <= x <= high for x in values_of(own) for low, high in spans):
                    ids[index] = f"'{own}"
    has_total = ids and ids[-1] not in offered and _TOTAL.fullmatch(folded(ids[-1]))
    kept_rows = slice(-1 if has_total else None)
    return Sheet(path, sheet.rows[kept_rows], ids[kept_rows], sheet.labels[kept_rows])


def _is_untouched(own: str) -> bool:
    """Say whether a spreadsheet that rewrites numbers would have changed this id."""
    return bool(re.fullmatch(f"0[0-9]+|[0-9]{{{DIGITS + 2},}}[1-9]", own))


class _Index:
    """Some ids, by what a spreadsheet or a typist may make of them."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = set(ids)

    @cached_property
    def _by_key(self) -> dict[str, set[str]]:
        keys = defaultdict(set)
        for own in self.ids:
            keys[folded(own)].add(own)
        return keys

    @cached_property
    def _by_value(self) -> list[tuple[Decimal, str]]:
        return sorted((v, own) for own in self.ids for v in values_of(own))

    @cached_property
    def _by_time(self) -> dict[float, set[str]]:
        times, orders = defaultdict(set), date_orders(list(self.ids))
        for own in filter(is_date, self.ids):
            for time in times_of(own, orders):
                times[time].add(own)
        return times

    def candidates(
        self, cell: str, orders: Sequence[str], is_intact: bool = False
    ) -> set[str]:
        """Return the ids that the cell may stand for, or 8 of them at least."""
        if cell in self.ids and is_intact:
            return {cell}
        spans = spans_of(cell.lstrip("'"))
        if cell in self.ids and (not spans or _is_untouched(cell)):
            return {cell}
        if cell[:1] == "'" and cell[1:] in self.ids:
            return {cell[1:]}
        found = set(self._by_key.get(folded(cell), ()))
        for low, high in () if _is_untouched(cell) else spans:
            first = bisect.bisect_left(self._by_value, low, key=lambda pair: pair[0])
            near = self._by_value[first : first + 8]
            found.update(own for value, own in near if value <= high)
        if not found:
            found.update(*(self._by_time.get(x, ()) for x in times_of(cell, orders)))
        return found


class Match(NamedTuple):
    """The ids that each row of a file may stand for."""

    sheet: Sheet
    #: That of the sheet of which the file is a copy, or 0.
    number: int
    rows: list[list[str]]
    #: The rows that were not on that sheet.
    added: set[int]
    #: Whether the file is, or is named as, one that fastal wrote.
    is_ours: bool

    def is_reply(self, again: Collection[str]) -> bool:
        """Say whether the file is surely from the sheet that asked ``again``.

        One that has only those rows may as well be among those that disputed them.
        """
        is_named = sheet_number(self.sheet.path) == self.number
        own = (ids for at, ids in enumerate(self.rows) if at not in self.added)
        return is_named or any(x not in again for ids in own for x in ids)

    def settled(self, labels: Sequence[Any], on_fault: OnFault) -> list[list[str]]:
        """Return the ids of each row: one if it has an answer, and else any number."""
        cells = set(self.sheet.ids)
        for index, (cell, ids) in enumerate(
            zip(self.sheet.ids, self.rows, strict=True)
        ):
            if len(ids) == 1:
                continue
            if cell in ids and all(own in cells for own in ids):
                ids[:] = [cell]
            elif labels[index] is None:
                ids[:] = [] if index in self.added else ids
            elif cell and not ids and not self.is_ours:
                ids[:] = [cell]  # In a file from elsewhere, it has left the pool.
            else:
                on_fault(ValueError(f"{self.sheet.place(index)}: {_fault(cell, ids)}"))
                ids.clear()
        return self.rows


def _fault(cell: str, ids: list[str]) -> str:
    if not cell:
        return "it has a label but no id."
    if not ids:
        return (
            f"the id {quoted(cell)} was not on this sheet, and no row has it. If a "
            "spreadsheet rewrote it, type it again after an apostrophe."
        )
    return (
        f"the id {quoted(cell)} may be any of {listed(ids, 4)}, since spreadsheets "
        "rewrite numbers and dates. Type the id again after an apostrophe. Sheets made "
        "with --xlsx keep their ids."
    )


class Matcher:
    """Reads the ids of sheets, knowing which ids went out on each."""

    def __init__(self, pool: PoolIds | None, offers: dict[int, list[str]]) -> None:
        self._pool = pool
        self._offers = {number: _Index(ids) for number, ids in offers.items()}
        self._numbers = defaultdict(list)
        for number, ids in offers.items():
            for own in ids:
                self._numbers[own].append(number)
        self._offered = _Index(self._numbers)

    def match(self, sheets: Sequence[Sheet]) -> list[Match]:
        """Return what the ids in each file may stand for."""
        matches = list(map(self._within, sheets))
        rest = {match.sheet.ids[index] for match in matches for index in match.added}
        # The pool is searched once, however many sheets there are.
        alike = self._pool.resembling(rest) if rest and self._pool else []
        wider = _Index([*alike, *self._numbers] if rest else [])
        for sheet, _, rows, added, _ in matches:
            orders = date_orders(sheet.ids) if added else ()
            for index in added:
                rows[index] = sorted(wider.candidates(sheet.ids[index], orders))
        return matches

    def _origin(self, cells: set[str], named: int, orders: Sequence[str]) -> int:
        """Return the number of the sheet of which a file is a copy, or 0."""
        if named in self._offers and cells <= self._offers[named].ids:
            return named
        shared: Counter[int] = Counter()
        for cell in cells:
            ids = self._offered.candidates(cell, orders)
            shared.update({number for own in ids for number in self._numbers[own]})
        if named in self._offers and 2 * shared[named] >= len(cells):
            return named
        best = shared.most_common(2)
        if not best or (len(best) > 1 and best[0][1] == best[1][1]):
            return 0
        number, n_shared = best[0]
        is_most = 2 * n_shared > max(len(cells), len(self._offers[number].ids))
        return number if is_most else 0

    def _within(self, sheet: Sheet) -> Match:
        cells, named = set(sheet.ids), sheet_number(sheet.path) or 0
        orders = () if cells <= self._offered.ids else date_orders(sheet.ids)
        rows: list[list[str]] = [[] for _ in sheet.ids]
        if number := self._origin(cells, named, orders):
            origin = self._offers[number]
            is_intact = origin.ids <= cells
            for index, cell in enumerate(sheet.ids):
                ids = origin.candidates(cell, orders, is_intact)
                if cell not in ids:
                    ids -= cells  # An id that has its own row did not become this one.
                rows[index] = sorted(ids)
        added = {at for at, cell in enumerate(sheet.ids) if cell and not rows[at]}
        # Without the pool, nothing can show that a row which was added is not in it.
        is_ours = bool(self._pool and (number or named in self._offers))
        return Match(sheet, number, rows, added, is_ours)
