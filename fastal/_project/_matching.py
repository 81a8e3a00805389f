"""Which row an id in a sheet stands for, even after a spreadsheet has rewritten it."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property

from fastal._project._ids import DIGITS, PoolIds, spans_of
from fastal._project._sheets import Sheet, number_of
from fastal._text import folded, listed, quoted, readings


def is_fragile(own: str) -> bool:
    """Say whether an id is a number of which a spreadsheet would lose digits."""
    return bool(re.fullmatch("[0-9]{12,}", own))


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
        return sorted((v, own) for own in self.ids for v in readings(own).values())

    def candidates(self, cell: str, *, is_intact: bool) -> set[str]:
        """Return the ids that the cell may stand for, or 8 of them at least."""
        spans = spans_of(cell.lstrip("'"))
        if cell in self.ids and (is_intact or not spans or _is_untouched(cell)):
            return {cell}
        if cell[:1] == "'" and cell[1:] in self.ids:
            return {cell[1:]}
        found = set(self._by_key.get(folded(cell), ()))
        for low, high in () if _is_untouched(cell) else spans:
            first = bisect.bisect_left(self._by_value, low, key=lambda pair: pair[0])
            near = self._by_value[first : first + 8]
            found.update(own for value, own in near if value <= high)
        return found


class Matcher:
    """Reads the ids of sheets, knowing which ids went out on each."""

    def __init__(self, pool: PoolIds, offers: dict[int, list[str]]) -> None:
        self._pool = pool
        self._offers = {number: _Index(ids) for number, ids in offers.items()}
        self._numbers = defaultdict(list)
        for number, ids in offers.items():
            for own in ids:
                self._numbers[own].append(number)
        self._offered = _Index(self._numbers)

    def match(self, sheets: Sequence[Sheet]) -> list[list[list[str]]]:
        """Return the ids of each row: one if it has an answer, and else any number."""
        origins = list(map(self._origin, sheets))
        found = [self._within(*pair) for pair in zip(sheets, origins, strict=True)]
        rest = {
            cell
            for sheet, rows in zip(sheets, found, strict=True)
            for cell, ids in zip(sheet.ids, rows, strict=True)
            if cell and not ids
        }
        # The pool is searched once, however many sheets there are.
        wider = _Index([*self._pool.resembling(rest), *self._numbers] if rest else [])
        for sheet, origin, rows in zip(sheets, origins, found, strict=True):
            for index, cell in enumerate(sheet.ids):
                if cell and not rows[index]:
                    rows[index] = sorted(wider.candidates(cell, is_intact=False))
                    if not sheet.labels[index] and len(rows[index]) > 1:
                        rows[index] = []
                    # In a file from elsewhere, it is a row that has left the pool.
                    elif origin is None and sheet.labels[index]:
                        rows[index] = rows[index] or [cell]
            _settle(sheet, rows)
        return found

    def _origin(self, sheet: Sheet) -> _Index | None:
        """Return the ids that went out on the sheet of which this file is a copy."""
        cells = set(sheet.ids)
        named = self._offers.get(number_of(sheet.path) or 0)
        if named is not None and cells <= named.ids:
            return named
        shared: Counter[int] = Counter()
        for cell in cells:
            ids = self._offered.candidates(cell, is_intact=False)
            shared.update({number for own in ids for number in self._numbers[own]})
        if named is not None and 2 * shared[number_of(sheet.path) or 0] >= len(cells):
            return named
        best = shared.most_common(2)
        if not best or (len(best) > 1 and best[0][1] == best[1][1]):
            return None
        offer = self._offers[best[0][0]]
        return offer if 2 * best[0][1] > max(len(cells), len(offer.ids)) else None

    def _within(self, sheet: Sheet, origin: _Index | None) -> list[list[str]]:
        if origin is None:
            return [[] for _ in sheet.ids]
        cells = set(sheet.ids)
        is_intact = origin.ids <= cells
        rows = []
        for cell in sheet.ids:
            ids = origin.candidates(cell, is_intact=is_intact)
            if cell not in ids:
                ids -= cells  # An id that has its own row did not become this one.
            rows.append(sorted(ids))
        return rows


def _settle(sheet: Sheet, rows: list[list[str]]) -> None:
    """Refuse an answer that has no row, or that may be any of several."""
    cells = set(sheet.ids)
    for index, (cell, ids) in enumerate(zip(sheet.ids, rows, strict=True)):
        if cell in ids and all(own in cells for own in ids):
            ids[:] = [cell]
        if len(ids) == 1 or not sheet.labels[index]:
            continue
        if not cell:
            cause = "it has a label but no id."
        elif not ids:
            cause = f"the id {quoted(cell)} was not on this sheet, and no row has it."
        else:
            cause = (
                f"the id {quoted(cell)} may be any of {listed(ids, 4)}, since "
                "spreadsheets rewrite numbers. Type the id again after an apostrophe. "
                "Sheets made with --xlsx keep their ids."
            )
        raise ValueError(f"{sheet.place(index)}: {cause}")
