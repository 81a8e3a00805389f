"""Which row an id in a sheet stands for, even after a spreadsheet has rewritten it."""

import bisect
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastal._project._sheets import Sheet, number_of
from fastal._project._source import Source, as_text
from fastal._project._text import PLAIN_NUMBER, folded, listed, quoted, readings
from fastal._validation import Positions

MAX_ID = 1000
#: Spreadsheets keep this many digits of a number.
DIGITS = 15


class PoolIds:
    """The pool's ids as text. Without a column of them, rows count from 1."""

    def __init__(self, source: Source, name: str | None) -> None:
        if name is None:
            self.text = as_text(pa.chunked_array([np.arange(1, source.n_rows + 1)]))
            return
        cells = _exact(source.column(source.name_of(name)), source, name)
        self.text = as_text(cells)
        if not pa.types.is_integer(cells.type):
            self.text = cells = pc.utf8_trim_whitespace(self.text)
        lengths = pc.binary_length(self.text)
        shortest, longest = pc.min_max(lengths).as_py().values()
        if not shortest:
            place = source.place(pc.index(lengths, 0).as_py())
            raise ValueError(f"{place}: the id, {quoted(name)}, is missing.")
        if longest > MAX_ID:
            place = source.place(pc.index(lengths, longest).as_py())
            raise ValueError(f"{place}: the id is past the limit of {MAX_ID:,} bytes.")
        if _has_repeats(cells):
            first = pc.index_in(self.text, self.text).to_numpy()
            row = int((first != np.arange(len(first))).argmax())
            raise ValueError(
                f"{source.place(row)}: the id {quoted(self.text[row].as_py())} is "
                f"also that of {source.place(int(first[row]))}."
            )

    def at(self, rows: Iterable[int]) -> list[str]:
        """Return the ids of these positions."""
        return [self.text[row].as_py() for row in rows]

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the positions of those of these ids that the pool has."""
        if not (wanted := list(set(ids))):
            return {}
        is_wanted = pc.is_in(self.text, pa.array(wanted, pa.large_string()))
        rows = np.flatnonzero(is_wanted.to_numpy()).tolist()
        return dict(zip(self.text.filter(is_wanted).to_pylist(), rows, strict=True))

    def moved(self, old: Any) -> Positions:
        """Return where each of an earlier pool's ids is now, or -1."""
        return np.asarray(pc.index_in(old, self.text).fill_null(-1), np.int64)

    @cached_property
    def digest(self) -> str:
        """A name for these ids in this order."""
        lengths, texts = hashlib.sha256(), hashlib.sha256()
        for chunk in filter(len, self.text.chunks):
            _, offsets, data = chunk.buffers()
            ends = np.frombuffer(offsets, np.int64)[chunk.offset :][: len(chunk) + 1]
            lengths.update(np.diff(ends).astype("<u2").tobytes())
            texts.update(memoryview(data)[ends[0] : ends[-1]])
        return hashlib.sha256(lengths.digest() + texts.digest()).hexdigest()[:16]

    def resembling(self, cells: Iterable[str]) -> list[str]:
        """Return, among others, every id that may have become one of these cells."""
        keys = pa.array({*map(folded, cells), *map(str.lower, cells)}, self.text.type)
        is_near = pc.is_in(pc.utf8_lower(self.text), keys)
        found: list[str] = self.text.filter(is_near).to_pylist()
        if spans := sorted(span for cell in cells for span in _spans(cell)):
            ids = self.text.filter(pc.match_substring_regex(self.text, PLAIN_NUMBER))
            values = pc.replace_substring(ids, ",", ".").cast(pa.float64()).to_numpy()
            lows, highs = np.array(spans, float).T
            last = lows.searchsorted(values, "right") - 1
            is_within = (last >= 0) & (values <= np.maximum.accumulate(highs)[last])
            found += ids.filter(is_within).to_pylist()
        return found


def _exact(cells: Any, source: Source, name: str) -> Any:
    """Return float ids as the whole numbers that they stand for."""
    if not pa.types.is_floating(cells.type):
        return cells
    values = cells.to_numpy()
    most = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    is_whole = (np.abs(values) < most) & (values == np.round(values))
    for row in np.flatnonzero(~is_whole & ~np.isnan(values))[:1]:
        raise ValueError(
            f"{source.place(int(row))}: the id {values[row]} is a float, which may "
            f"have been rounded. Store {quoted(name)} as text."
        )
    return pc.if_else(pc.is_nan(cells), None, cells).cast(pa.int64())


def _has_repeats(cells: Any) -> bool:
    if pc.all(pc.less(cells[:-1], cells[1:]), min_count=0).as_py():
        return False
    if pa.types.is_integer(cells.type):
        return not np.diff(np.sort(cells.to_numpy())).all()
    return len(pc.unique(cells)) < len(cells)


def _spans(cell: str) -> list[tuple[Decimal, Decimal]]:
    """Return the ranges of numbers that a spreadsheet may have written as this cell."""
    spans = []
    for value in set(readings(cell).values()) if len(cell) < 100 else ():
        slack = Decimal(0)
        if "e" in cell.lower():
            slack = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        if value.adjusted() >= DIGITS:
            slack = max(slack, Decimal(1).scaleb(value.adjusted() + 1 - DIGITS))
        spans.append((value - slack, value + slack) if slack else (value, value))
    return spans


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
        spans = _spans(cell.lstrip("'"))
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
