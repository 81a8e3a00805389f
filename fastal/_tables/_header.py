"""Which of a file's first rows names its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._tables._files import MAX_CELL
from fastal._text import folded

#: A row's number, as a spreadsheet shows it, and its cells.
Line: TypeAlias = tuple[int, list[str]]

#: The header is among this many filled rows from the top.
HEAD = 50
#: More are looked at, so that a header further down is refused and not misread.
GLANCE = 1000
_FIGURE = re.compile(r"[-+\u2212]?\d[\d.,:/-]*")


class Known(NamedTuple):
    """What is known of a file's columns before it is read."""

    id: str | None = None
    label: str | None = None
    #: Those that a pool had when its project began.
    columns: Sequence[str] = ()
    #: A sheet needs its id and label columns, and no other matters.
    is_sheet: bool = False
    #: Every filled row is data, even on a hidden worksheet, and no cell is unescaped.
    verbatim: bool = False

    @property
    def keys(self) -> set[str]:
        """The folded names of the id and the label."""
        return {folded(name) for name in (self.id, self.label) if name is not None}

    def is_pool_id(self, name: str) -> bool:
        """Say whether this is the column that gives a pool's rows their names."""
        return not (self.is_sheet or self.id is None) and folded(name) == folded(
            self.id or ""
        )

    def is_header(self, cells: Iterable[str]) -> bool:
        """Say whether these cells hold the names that are known."""
        keys = self.keys
        return bool(keys) and keys <= {folded(x) for x in cells if len(x) < 1000}


class Grid(NamedTuple):
    """A header and the columns below it, as a file has them."""

    names: list[str]
    #: Arrow arrays, chunked or not.
    columns: list[Any]
    #: Each row's number in the file, and the header's.
    numbers: NDArray[np.int64]
    header: int = 0
    worksheet: str | None = None
    #: The positions of the rows that have fewer cells than the header.
    short: Sequence[int] = ()


def first_lines(lines: Iterable[Line], known: Known) -> list[Line]:
    """Return enough of the filled rows to find the header among them."""
    head: list[Line] = []
    size = 0
    for line in lines:
        if not (text := "".join(line[1])).strip():
            continue
        head.append(line)
        size += len(text) + len(line[1])
        if known.is_sheet and known.is_header(line[1]):
            break
        if len(head) == GLANCE or (size > MAX_CELL // 4 and len(head) > 8):
            break
    return head


def named_header(head: Sequence[Line], known: Known) -> int | None:
    """Return the index of the row that holds the known names, if any does."""
    # A note above the table may hold one of them too, as in "id: 17".
    most = 0 if known.is_sheet else max(map(_count, head), default=0)
    narrow = None
    for at, line in enumerate(head):
        if known.is_header(line[1]):
            if 2 * _count(line) > most:
                return at
            narrow = at if narrow is None else narrow
    return narrow


def likely_header(head: Sequence[Line]) -> int:
    """Return the index of the row that names the columns, below any title."""
    counts = list(map(_count, head))
    most = max(counts)
    wide = [at for at, count in enumerate(counts) if 2 * count > most]
    # A title may fill two cells, but it seldom reaches the last column.
    reach = {at: _reach(head[at]) for at in wide}
    usual = Counter(reach.values()).most_common(1)[0][0]
    first = next(at for at in wide if reach[at] >= usual)
    if (later := _below_notes(head, first)) is not None:
        return later
    if not first or (votes := name_votes(head[first:])) > 0:
        return first
    below = counts[first + 1 :]
    is_set_off = head[first][0] > head[first - 1][0] + 1 and first < len(below)
    if not is_set_off and 2 * sum(count > 1 for count in below) < max(len(below), 1):
        return 0  # It is one column, with a note beside some of its cells.
    # A header that leaves a column unnamed is narrower than the rows below it.
    for at, (number, cells) in enumerate(head[:first]):
        named = counts[at]
        if _reach(head[at]) == usual:
            named += next(i for i, cell in enumerate(cells) if cell.strip())
        is_near = head[first][0] - number == first - at
        if any(_FIGURE.fullmatch(cell.strip()) for cell in cells):
            continue
        if votes < 0 and 2 * named >= usual and (is_near or named > 1):
            return at
        if is_near and named >= max(usual - 1, 2):
            return at
    return first


def _below_notes(head: Sequence[Line], first: int) -> int | None:
    """Return the header below notes that are as wide as it, if they are set off."""
    for at in range(first + 1, min(HEAD, (len(head) + 1) // 2)):
        (above, notes), (number, cells) = head[at - 1], head[at]
        if number > above + 1 or notes[0][:1] == "#" != cells[0][:1]:
            is_header = name_votes(head[at:]) > 0 and _count(head[at]) >= _count(
                head[first]
            )
            return at if is_header and name_votes(head[first:at]) <= 0 else None
    return None


def name_votes(lines: Sequence[Line]) -> int:
    """Count the columns where the first row looks like a name, less those of data."""
    votes, (_, names), rest = 0, lines[0], lines[1:30]
    for at, name in enumerate(map(str.strip, names[:200])):
        below = {row[at].strip() for _, row in rest if at < len(row) and row != names}
        below.discard("")
        if not (name and below):
            continue
        shapes, own = set(map(shape, below)), shape(name)
        if name in below or ("0" in own and own in shapes):
            votes -= 1
        elif shapes == {"0"} or ("0" not in own and all("0" in s for s in shapes)):
            votes += 1
    return votes


def shape(cell: str) -> str:
    """Return a cell with 0 for each number or date in it."""
    return _FIGURE.sub("0", cell[:100])


def check_depth(path: Path, head: Sequence[Line], at: int) -> None:
    """Refuse a header that lies too far down."""
    if at >= HEAD:
        raise ValueError(
            f"{path}, row {head[at][0]}: this header has {at} rows above it, and the "
            f"limit is {HEAD - 1}. Delete them, so that it is in the first {HEAD} rows."
        )


def check_is_header(path: Path, lines: Sequence[Line]) -> None:
    """Refuse a first row that is plainly data, which would be lost as a header."""
    number, names = lines[0]
    cells = [name.strip() for name in names[:200]]
    votes = [
        name_votes([(n, row[at : at + 1]) for n, row in lines[:30]])
        for at in range(len(cells))
    ]
    # Numbers that name columns, such as years or wavelengths, come in order.
    figures = list(filter(_FIGURE.fullmatch, cells))
    keys = [list(map(int, re.findall(r"\d{1,18}", figure))) for figure in figures]
    is_series = len(keys) > 2 and sorted(keys) in (keys, keys[::-1])
    n_data = -name_votes(lines) - len(figures) * is_series
    if (
        figures
        and max(votes) <= 0
        and 2 * n_data > len(cells) - len(figures) * is_series
    ):
        raise ValueError(
            f"{path}, row {number}: it holds values like those below it, and no names. "
            "Add a first row that names the columns."
        )


def _count(line: Line) -> int:
    return sum(bool(cell.strip()) for cell in line[1])


def _reach(line: Line) -> int:
    cells = line[1]
    return next(at for at in range(len(cells), 0, -1) if cells[at - 1].strip())
