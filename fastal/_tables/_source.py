"""A pool's files as one table, of which only a part need be in memory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastal._cached import cached_property
from fastal._tables._header import HEAD
from fastal._text import folded, listed, quoted, suggestion
from fastal._validation import Positions

#: The columns of the ids that fastal makes, and of a review's earlier decisions.
ID, DECISION = "id", "decision"


class ReviewSettings(NamedTuple):
    """What a project has to say of its pool, if that is a review."""

    #: Its classes for the papers that are in, and for those that are out.
    words: tuple[str, str] = "relevant", "irrelevant"
    #: The ids that papers have gone by, the oldest first.
    known_ids: Sequence[str] = ()


class Source:
    """Rows by position, over all the files."""

    schema: pa.Schema
    # The rest is for sources whose columns fastal has made itself.
    own_id: str | None = None
    usual_kinds: Mapping[str, str] = MappingProxyType({})
    #: The columns that sheets leave out, and those that results need beside the id.
    unshown: frozenset[str] = frozenset()
    described_by: Sequence[str] = ()
    #: The row of each other id that it may have had.
    aliases: Mapping[str, int] = MappingProxyType({})
    #: How many entries a review's files have, with the duplicates.
    n_records: int | None = None

    def __init__(self, paths: Sequence[Path], lengths: Sequence[int]) -> None:
        self.paths, self._ends = paths, np.cumsum(lengths)
        #: The encoding that each text file was found to have.
        self.encodings: dict[Path, str] = {}
        self.n_rows = int(self._ends[-1])
        if not self.n_rows:
            raise ValueError(f"{paths[0]} has no rows.")

    def name_of(self, wanted: str) -> str:
        """Return the column's name as the files spell it."""
        close = self._spellings.get(folded(wanted), [])
        if wanted in close or len(close) == 1:
            return wanted if wanted in close else close[0]
        names = self.schema.names
        advice = f" The header must be in the first {HEAD} rows." * (len(names) == 1)
        raise ValueError(
            f"{self.paths[0]} has no column {quoted(wanted)}."
            f"{suggestion(wanted, names)} Its columns are {listed(names)}.{advice}"
        )

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in self.schema.names:
            spellings[folded(name)].append(name)
        return spellings

    def place(self, row: int) -> str:
        """Return the file and the row in it, for a message."""
        file = int(self.files_of(row))
        return f"{self.paths[file]}, row {self._number(row, file)}"

    def files_of(self, rows: Any) -> Any:
        """Return the position of each row's file among the paths."""
        return self._ends.searchsorted(rows, "right")

    def numbers(self) -> Positions:
        """Return each row's number from 1, in which rows that are left out count."""
        return np.arange(1, self.n_rows + 1)

    def id_column(self, wanted: str | None) -> str | None:
        """Return the column that names the rows, given the user's choice."""
        if self.own_id and folded(wanted or self.own_id) != self.own_id:
            raise ValueError(
                f"fastal makes the ids for {self.paths[0]}, so leave out --id."
            )
        return self.own_id or wanted

    def clashes(self, name: str) -> Mapping[int, list[tuple[str, str]]]:
        """Return the values and their places, of rows whose records differ here."""
        return {}

    def read_ahead(self) -> None:
        """Read as much as will stay in memory. This may run beside imports."""

    def column(self, name: str) -> Any:
        """Return a whole column as the files hold it, but categories as values."""
        raise NotImplementedError

    def cells(self, rows: Positions) -> pa.Table:
        """Return rows as the files hold them."""
        raise NotImplementedError

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        """Return rows for a model."""
        raise NotImplementedError

    def stored(self, rows: Positions, names: list[str]) -> pa.Table:
        """Return the same, with nothing that depends on where the files are."""
        return self.values(rows, names)

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        """Yield all rows for a model, a part at a time."""
        raise NotImplementedError

    def _number(self, row: int, file: int) -> int:
        return row + 1 - (int(self._ends[file - 1]) if file else 0)


class TableSource(Source):
    """Rows that are all in memory."""

    def __init__(
        self, paths: Sequence[Path], lengths: Sequence[int], table: pa.Table
    ) -> None:
        super().__init__(paths, lengths)
        self._table, self.schema = table, table.schema

    def column(self, name: str) -> Any:
        return self._table[name]

    def cells(self, rows: Positions) -> pa.Table:
        return self._table.take(rows)

    def values(self, rows: Positions, names: list[str]) -> pa.Table:
        return self._table.select(names).take(rows)

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        table = self._table.select(names)
        return (table.slice(at, 1 << 16) for at in range(0, len(table), 1 << 16))


def aligned(names: Sequence[str], first: Sequence[str]) -> list[str]:
    """Return a later file's column names as the first file spells them."""
    own, exact = set(names), set(first)
    spelling = {folded(name): name for name in first if name not in own}
    return [
        name if name in exact else spelling.pop(folded(name), name) for name in names
    ]


def check_has(
    names: Sequence[str], first: Sequence[str], path: Path, model: Path
) -> None:
    """Refuse a later file that lacks a column of the first."""
    own = set(names)
    if missing := [name for name in first if name not in own]:
        raise ValueError(f"{path} lacks {listed(missing)}, which {model} has.")
