"""A pool's files as one table, of which only a part need be in memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fastal._tables._header import HEAD
from fastal._text import folded, listed, quoted, suggestion
from fastal._validation import Positions


class Source:
    """Rows by position, over all the files."""

    schema: pa.Schema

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
        file = int(self._ends.searchsorted(row, "right"))
        return f"{self.paths[file]}, row {self._number(row, file)}"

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

    def blocks(self, names: list[str]) -> Iterator[pa.Table]:
        """Yield all rows for a model, a part at a time."""
        raise NotImplementedError

    def _number(self, row: int, file: int) -> int:
        return row + 1 - (int(self._ends[file - 1]) if file else 0)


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
