"""The pool's ids: checked, and looked up as text."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastal._cached import cached_property
from fastal._project._id_spelling import DIGITS, is_date, respelt, spans_of, style_of
from fastal._tables._cells import as_text
from fastal._tables._source import Source
from fastal._text import PLAIN_NUMBER, folded, listed, quoted
from fastal._validation import Positions

MAX_ID = 1000
# As in 17, 17.0 and doc_0017.txt.
_LAST_NUMBER = re.compile(r"([0-9]{1,18})(\.0|\.[^\W\d]\w*|\D*)$")
_MASKS = np.array([256**n - 1 for n in range(9)], np.uint64)


class PoolIds:
    """The pool's ids as text. Without a column of them, rows count from 1."""

    def __init__(self, source: Source, name: str | None) -> None:
        self._positions: dict[str, int | None] = {}
        #: The id that each has now, of those that the pool spells in a new way.
        self._renamed: dict[str, str] = {}
        self.source, self.are_given = source, name is not None
        # Short integers are all that a spreadsheet is sure to leave as they are.
        self._are_safe = True
        if name is None:
            self.text = as_text(pa.chunked_array([source.numbers()]))
            return
        cells = _exact(source.column(source.name_of(name)), source, name)
        self.text = as_text(cells)
        if not pa.types.is_integer(cells.type):
            self.text = cells = pc.utf8_trim_whitespace(self.text)
        start, longest = 0, 0
        for _, ends in _bytes(self.text):
            lengths = np.diff(ends)
            if not lengths.all():
                place = source.place(start + int(lengths.argmin()))
                raise ValueError(f"{place}: the id, {quoted(name)}, is missing.")
            if (longest := max(longest, int(lengths.max()))) > MAX_ID:
                place = source.place(start + int(lengths.argmax()))
                raise ValueError(
                    f"{place}: the id is over {MAX_ID:,} bytes, the limit."
                )
            start += len(lengths)
        self._are_safe = pa.types.is_integer(cells.type) and longest <= DIGITS
        if _may_repeat(cells):
            first = pc.index_in(self.text, self.text).to_numpy()
            for row in np.flatnonzero(first != np.arange(len(first)))[:1].tolist():
                raise ValueError(
                    f"{source.place(row)}: the id {quoted(self.text[row].as_py())} is "
                    f"also that of {source.place(int(first[row]))}."
                )

    def at(self, rows: Iterable[int]) -> list[str]:
        """Return the ids of these positions."""
        return [self.text[row].as_py() for row in rows]

    def noted(self, rows: list[int]) -> list[str]:
        """Return the same, and spare ``find`` a search of the pool for them."""
        self._positions.update(zip(ids := self.at(rows), rows, strict=True))
        return ids

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the positions of those of these ids that the pool has."""
        known, wanted = self._positions, set(ids)
        if new := list(wanted - known.keys()):
            is_new = pc.is_in(self.text, pa.array(new, pa.large_string()))
            rows = np.flatnonzero(is_new.to_numpy()).tolist()
            known.update((own, self.source.aliases.get(own)) for own in new)
            known.update(zip(self.text.filter(is_new).to_pylist(), rows, strict=True))
        return {own: row for own in wanted if (row := known[own]) is not None}

    def follow(self, earlier: set[str]) -> None:
        """Match the ids that went out to the pool's, if all were rewritten since.

        An id has simply left the pool if others in its style are still there.
        """
        found = self.find(earlier)
        if not (gone := sorted(earlier - found.keys())) or not self.are_given:
            return
        if self.source.own_id:  # No program rewrites the ids that fastal makes.
            return
        styles = set(map(style_of, found))
        if not (gone := [own for own in gone if style_of(own) not in styles]):
            return
        for old, new in respelt(gone, sorted({*self.resembling({*gone})})).items():
            if len(new) > 1:
                raise ValueError(
                    f"{self.source.paths[0]} no longer has the id {quoted(old)}, which "
                    f"may have become any of {listed(new, 4)}. Export it with its old "
                    "ids."
                )
            self._renamed |= dict.fromkeys([old], new[0]) if new else {}
        rows = self.find(self._renamed.values())
        self._positions |= {old: rows[new] for old, new in self._renamed.items()}

    def moved(self, old: Any) -> Positions:
        """Return where each of an earlier pool's ids is now, or -1."""
        rows = np.array(pc.index_in(old, self.text).fill_null(-1), np.int64)
        if aliases := self.source.aliases:
            gone = np.flatnonzero(rows < 0)
            rows[gone] = [aliases.get(own, -1) for own in old.take(gone).to_pylist()]
            # Of rows that have become one, the first stays and the others have left.
            # No draw had a say in that, so the draws among the rest are still fair.
            is_first = np.zeros(len(rows), bool)
            is_first[np.unique(rows, return_index=True)[1]] = True
            rows[~is_first] = -1
        if self._renamed:
            gone, now = np.flatnonzero(rows < 0), self.text.to_pylist()
            found = respelt(names := old.take(gone).to_pylist(), now)
            free = np.setdiff1d(np.arange(len(now)), rows).tolist()
            place = {now[row]: row for row in free}
            rows[gone] = [
                place.pop(found[own][0], -1) if found[own] else -1 for own in names
            ]
        return rows

    @cached_property
    def count_rows(self) -> bool:
        """Whether the ids go up by one, as they do if each export numbers the rows."""
        rows = sorted({*range(0, len(self.text), 1 + len(self.text) // 16)})
        ends = map(_LAST_NUMBER.search, self.at(rows))
        starts = {x and int(x[1]) - row for row, x in zip(rows, ends, strict=True)}
        return len(starts) == 1 and None not in starts

    @cached_property
    def digest(self) -> str:
        """A name for these ids in this order."""
        lengths, texts = hashlib.sha256(), hashlib.sha256()
        for data, ends in _bytes(self.text):
            lengths.update(np.diff(ends).astype("<u2").tobytes())
            texts.update(data)
        return hashlib.sha256(lengths.digest() + texts.digest()).hexdigest()[:16]

    def resembling(self, cells: set[str]) -> list[str]:
        """Return, among others, every id that may have become one of these cells."""
        found = list(self.find(cells))
        cells = cells - {own for own in found if self._are_safe or not spans_of(own)}
        if not cells:
            return found
        if any(map(is_date, cells)) and is_date(self.text[0].as_py()):
            return list(self.text.to_pylist())
        keys = pa.array({*map(folded, cells), *map(str.lower, cells)}, self.text.type)
        found += self.text.filter(pc.is_in(pc.utf8_lower(self.text), keys)).to_pylist()
        if spans := sorted(span for cell in cells for span in spans_of(cell)):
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


def _bytes(text: Any) -> Iterator[tuple[memoryview, Positions]]:
    """Yield the bytes of each chunk of strings, and where in them each one starts."""
    for chunk in filter(len, text.chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int64)[chunk.offset :][: len(chunk) + 1]
        yield memoryview(data or b"")[ends[0] : ends[-1]], ends - ends[0]


def _hashes(data: memoryview, ends: Positions) -> Any:
    """Return 64 bits for each string, taking eight bytes of all of them at a time."""
    words: Any = np.ndarray(len(data), "<u8", b"".join([data, bytes(7)]), strides=1)
    starts, lengths = ends[:-1], np.diff(ends)
    hashes = lengths.astype(np.uint64)
    for at in range(0, lengths.max(), 8):
        rows = np.flatnonzero(lengths > at) if at >= lengths.min() else slice(None)
        word = words[starts[rows] + at] & _MASKS.take(lengths[rows] - at, mode="clip")
        mixed = (hashes[rows] + word) * np.uint64(0x9E3779B97F4A7C15)
        hashes[rows] = mixed ^ (mixed >> np.uint64(29))
    return hashes


def _may_repeat(cells: Any) -> bool:
    """Sorting numbers takes a tenth of the time of a hash table of strings."""
    if pa.types.is_integer(cells.type):
        keys = np.concatenate([chunk.to_numpy() for chunk in cells.chunks])
    else:
        keys = np.concatenate([_hashes(*chunk) for chunk in _bytes(cells)])
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())
