"""The one place that decides what each column of a pool holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastal._cached import cached_property
from fastal._data._column import Column
from fastal._data._folders import FolderImage
from fastal._data._guess import ID, Cells, Guess, are_images, guess
from fastal._data._pool import LocalPool, Pool
from fastal._data._reading import KINDS, NUMBER, Reading
from fastal._data._row_numbers import HEAD, candidates, numbers_rows
from fastal._data._vectors import WidenedPool
from fastal._data._wrap import as_rows, as_table, local_pool
from fastal._text import listed, suggestion
from fastal._validation import Positions

#: What ``columns=`` takes: kinds by name, or by position where there are no names. The
#: project passes the schema that it has stored.
Overrides: TypeAlias = "Mapping[Any, str] | Schema | None"

#: The rows by which columns are judged.
SAMPLE = 4096
ROW_NUMBER = Reading("ignore", "it numbers the rows")

_FEW_ROWS = 512
_VERSION = 1
_MAX_COLUMNS = 2**31


@lru_cache(maxsize=8)
def sample_rows(n_rows: int) -> Positions:
    """Return the same sorted positions each time, in step with no period."""
    if n_rows <= SAMPLE:
        return np.arange(n_rows)
    # Unlike a Generator's, this stream is the same in every release of NumPy.
    draws = np.random.RandomState(0).random_sample(SAMPLE)
    return np.unique((draws * n_rows).astype(np.int64))


@dataclass(frozen=True)
class Schema:
    """Each column's kind, and how its cells are spelt.

    A list of documents is one column, at position 0.
    """

    n_columns: int
    #: The columns' names, or None if they have only positions.
    names: tuple[Any, ...] | None
    #: By position, the reading of each column that is not plain numbers.
    readings: Mapping[int, Reading]

    @classmethod
    def of(cls, pool: Pool, columns: Overrides = None) -> "Schema":
        """Judge a pool by a fixed sample, but for the kinds that ``columns`` gives."""
        if isinstance(columns, Schema):
            return columns.select(pool.names) if pool.names else columns
        if len(pool.shape) > 2:
            _positions(columns, None, 1)
            return cls(
                1, None, {0: Reading("vector", width=int(np.prod(pool.shape[1:])))}
            )
        n_columns = (*pool.shape, 1)[1]
        if not columns and _is_plainly_numeric(pool):
            return cls(n_columns, None, {})
        rows = sample_rows(pool.n_rows)
        if len(pool.shape) == 1:  # It takes few cells to tell documents from vectors.
            rows = rows[:: 1 + len(rows) // _FEW_ROWS]
        if isinstance(pool, LocalPool) and len(rows) == pool.n_rows:
            sample = pool
        else:
            sample = local_pool(pool.take(rows))
        names = None if sample.names is None else tuple(sample.names)
        told = _positions(columns, names, n_columns)
        return cls(n_columns, names, _judge(sample, told, rows, pool.n_rows))

    @property
    def kinds(self) -> dict[Any, str]:
        """Each column's kind, by its name or else its position."""
        return {key: self.reading(j).kind for j, key in enumerate(self._keys)}

    @property
    def reasons(self) -> dict[Any, str]:
        """For each ignored column, why: "it is empty", for instance."""
        pairs = sorted(self.readings.items())
        return {self._keys[j]: r.reason for j, r in pairs if r.kind == "ignore"}

    @cached_property
    def kinds_used(self) -> frozenset[str]:
        """The kinds that some column has, apart from "ignore"."""
        kinds = {reading.kind for reading in self.readings.values()} - {"ignore"}
        return frozenset(
            kinds | {"number"} if len(self.readings) < self.n_columns else kinds
        )

    def reading(self, position: int) -> Reading:
        """Return how the column at this position is read."""
        return self.readings.get(position, NUMBER)

    def positions(self, kind: str) -> list[int]:
        """Return the positions of the columns of one kind."""
        among = range(self.n_columns) if kind == "number" else sorted(self.readings)
        return [j for j in among if self.reading(j).kind == kind]

    def example(self, kind: str, other: str) -> str:
        """Return a ``columns=`` that gives the first column of one kind another."""
        return repr({self._keys[self.positions(kind)[0]]: other})

    def check_some_are_used(self) -> None:
        """Refuse a pool whose columns are all ignored."""
        if self.n_columns and not self.kinds_used:
            name, reason = next(iter(self.reasons.items()))
            raise ValueError(
                f"No column of X is left to learn from. Column {name!r} is ignored "
                f"because {reason}. Give a column its kind with columns=."
            )

    def select(self, names: Sequence[Any]) -> "Schema":
        """Return the schema of these columns, in this order."""
        if tuple(names) == self.names:
            return self
        places = list(
            _positions(dict.fromkeys(names, "ignore"), self.names, self.n_columns)
        )
        readings = {
            i: self.readings[j] for i, j in enumerate(places) if j in self.readings
        }
        return Schema(len(places), tuple(names), readings)

    @cached_property
    def widened(self) -> "Schema":
        """The schema of ``table``'s result, which has no vectors."""
        if "vector" not in self.kinds_used:
            return self
        readings, at = {}, 0
        for j in range(self.n_columns):
            if j in self.readings and self.readings[j].kind != "vector":
                readings[at] = self.readings[j]
            at += self.reading(j).width
        return Schema(at, None, readings)

    def table(self, X: Any) -> LocalPool:
        """Return rows as a table, with a column for each entry of a vector."""
        pool = as_rows(X)
        if not self.readings or (*pool.shape, 1)[1] != self.n_columns:
            return as_table(pool)
        if self.widened is self:
            return pool if len(pool.shape) == 2 else as_table(pool)
        if pool.names and self.names and tuple(pool.names) != self.names:
            raise ValueError(
                f"X must have these columns, in order: {listed(map(str, self.names))}."
            )
        vectors = self.positions("vector")
        return WidenedPool(
            pool, {j: self.readings[j].vectors(pool.columns[j]) for j in vectors}
        )

    def to_json(self) -> dict[str, Any]:
        """Return plain values from which ``from_json`` makes this schema again."""
        return {
            "version": _VERSION,
            "n_columns": self.n_columns,
            "names": None if self.names is None else list(map(plain_name, self.names)),
            "readings": {str(j): r.to_json() for j, r in sorted(self.readings.items())},
        }

    @classmethod
    def from_json(cls, stored: Any) -> "Schema":
        """Return the schema that was stored, or raise ValueError."""
        try:
            if stored["version"] != _VERSION:
                raise ValueError("a later release of fastal wrote it")
            n_columns, names = stored["n_columns"], stored["names"]
            names = None if names is None else tuple(map(hashable_name, names))
            readings = {
                int(j): Reading.from_json(r) for j, r in stored["readings"].items()
            }
            if not (
                type(n_columns) is int
                and 0 <= n_columns <= _MAX_COLUMNS
                and (names is None or len(names) == n_columns)
                and all(0 <= j < n_columns for j in readings)
            ):
                raise ValueError("its columns do not add up")
            hash(names)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"The reading of columns is damaged: {cause}.") from error
        return cls(n_columns, names, readings)

    @property
    def _keys(self) -> Sequence[Any]:
        return range(self.n_columns) if self.names is None else self.names


def plain_name(name: Any) -> Any:
    """Return a column's name as a JSON value."""
    if isinstance(name, tuple):
        return list(map(plain_name, name))
    name = name.item() if isinstance(name, np.generic) else name
    return name if isinstance(name, str | int | float | None) else str(name)


def hashable_name(name: Any) -> Any:
    """Return the name that ``plain_name`` was given."""
    return tuple(map(hashable_name, name)) if isinstance(name, list) else name


def _positions(columns: Any, names: Sequence[Any] | None, n: int) -> dict[int, str]:
    """Return the kinds that the user gave, by position."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise TypeError(
            "columns must map columns to kinds, such as {'zip': 'category'}, got "
            f"{columns!r:.60}."
        )
    places: dict[Any, list[int]] = {}
    for j, name in enumerate(names or ()):
        places.setdefault(name, []).append(j)
    told: dict[int, str] = {}
    for key, kind in columns.items():
        if not isinstance(kind, str) or kind not in KINDS:
            raise ValueError(
                f"Column {key!r} cannot be of the kind {kind!r}. The kinds are "
                f"{listed(KINDS)}.{suggestion(str(kind), KINDS)}"
            )
        if names is not None and key not in places:
            known = list(map(str, names))
            hint = suggestion(str(key), known) or f" The columns are {listed(known)}."
            raise ValueError(f"There is no column {key!r}.{hint}")
        if names is None and not (isinstance(key, int | np.integer) and 0 <= key < n):
            raise ValueError(
                f"There is no column {key!r}. X's columns have no names, so give their "
                f"positions, from 0 to {n - 1}."
            )
        told |= dict.fromkeys(places.get(key) or [int(key)], kind)
    return told


def _is_plainly_numeric(pool: Pool) -> bool:
    """Tell from a matrix's first rows that none of its columns numbers the rows."""
    if len(pool.shape) != 2 or pool.may_hold_objects:
        return False
    # It is not checked yet, and SciPy crashes on the rows of a damaged sparse matrix.
    if isinstance(pool, LocalPool) and sp.issparse(pool.X):
        return True
    head = local_pool(pool.take(np.arange(min(HEAD, pool.n_rows))))
    return sp.issparse(head.X) or (head.names is None and not candidates(head.matrix()))


def _judge(
    sample: LocalPool, told: dict[int, str], rows: Positions, n_rows: int
) -> dict[int, Reading]:
    """Return the reading of each column that is not plain numbers."""
    n_columns = (*sample.shape, 1)[1]
    if sp.issparse(sample.X):
        asked = list(told)
    elif len(sample.shape) == 2 and (matrix := sample.matrix()) is not None:
        asked = sorted({*told, *candidates(matrix)})
    else:
        asked = list(range(n_columns))
    columns = dict(zip(asked, sample.pick(asked), strict=True)) if asked else {}
    if len(sample.shape) == 1 and not told and (found := _documents(columns[0])):
        return {0: found}
    readings = _agree({j: guess(column, told.get(j)) for j, column in columns.items()})
    names = sample.names or [None] * n_columns
    numbering = [
        j
        for j, reading in readings.items()
        if reading.kind == "number"
        and j not in told
        and _may_count(columns[j], reading)
        if numbers_rows(reading.numbers(columns[j]), names[j], rows, n_rows)
    ]
    # Where nothing else is left, even a count or the letters of a name may tell.
    n_ignored = sum(reading.kind == "ignore" for reading in readings.values())
    if n_ignored + len(numbering) < n_columns:
        readings |= dict.fromkeys(numbering, ROW_NUMBER)
    elif n_ignored == n_columns:
        named = [j for j, r in readings.items() if r == ID and columns[j].is_level]
        readings |= dict.fromkeys(named, Reading("text"))
    return {j: reading for j, reading in readings.items() if reading != NUMBER}


def _may_count(column: Column, reading: Reading) -> bool:
    """Rule out most columns by their first cells, without parsing the rest."""
    head = type(column)(column.values[:HEAD], column.name)
    return bool(candidates(reading.numbers(head)[:, None]))


def _documents(column: Column) -> Reading | None:
    """Return the reading of a flat list of strings: text, however short they are."""
    if column.is_real:
        return None
    try:
        cells = Cells(column)
    except TypeError:
        return None
    if are_images(cells) or FolderImage in map(type, column.cells()[:1]):
        return Reading("image")
    is_text = not cells.total or any(isinstance(c, str | bytes) for c in cells.counts)
    return Reading("text") if is_text else None


def _agree(guesses: dict[int, Guess]) -> dict[int, Reading]:
    """Give a column that could be spelt in two ways the spelling that others show."""
    shown = [found.reading for found in guesses.values() if found.shows_spelling]
    marks = Counter(reading.decimal for reading in shown if reading.kind == "number")
    orders = Counter(reading.order for reading in shown if reading.kind == "time")
    readings = {}
    for j, (reading, is_shown) in guesses.items():
        if not is_shown and reading.kind == "number" and len(marks) == 1:
            if (mark := next(iter(marks))) != reading.decimal:
                reading = replace(reading, decimal=mark)
        elif reading.order == "either" and len(orders) == 1 and "ymd" not in orders:
            reading = replace(reading, order=next(iter(orders)))
        readings[j] = reading
    return readings
