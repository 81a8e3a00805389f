"""Categories as 0/1 columns."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastal._data._column import Column
from fastal._data._reading import mapped
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State

MAX_LEVELS = 64
# A code is cut after each of its first characters, and into at most so many fields.
_CHARACTERS, _FIELDS = 12, 6
_MOST_DIGITS = 64
_FIELD = re.compile(r"[^\W_]+")


class OneHot:
    """A column's commonest values. A gap is a value like any other.

    ``level_of`` turns a cell into the string that names its level.
    """

    def __init__(self, levels: Sequence[str], level_of: Callable[[Any], str]) -> None:
        self._codes = {level: i for i, level in enumerate(levels)}
        self._level_of, n_levels = level_of, len(self._codes)
        marks = np.eye(n_levels + 1, n_levels, dtype=np.float32)
        # Of two levels, one tells all.
        self._marks = marks[:, :1] * np.float32(2**0.5) if n_levels == 2 else marks
        self.width = self._marks.shape[1]

    @classmethod
    def fit(cls, column: Column, level_of: Callable[[Any], str]) -> Self:
        """Learn the levels from a sample."""
        counts = Counter(mapped(column, level_of, object).tolist())
        ranked = sorted(counts, key=lambda level: (-counts[level], level))
        return cls(ranked[:MAX_LEVELS], level_of)

    def __call__(self, column: Column) -> Singles:
        """Return a 0/1 column for each level. A rare or new value has only zeros."""
        codes = mapped(
            column, lambda c: self._codes.get(self._level_of(c), -1), np.intp
        )
        return self._marks[codes]

    @property
    def is_full(self) -> bool:
        """Whether the column may have more levels than have a 0/1 column."""
        return len(self._codes) == MAX_LEVELS

    def keys(self, column: Column) -> NDArray[np.int64]:
        """Return a number for each row's level, even one that the sample lacked."""
        return mapped(column, lambda cell: _key(self._level_of(cell)), np.int64)

    def to_state(self) -> Plain:
        return {"levels": list(self._codes)}

    @classmethod
    def from_state(cls, state: State, level_of: Callable[[Any], str]) -> Self:
        levels = state.items("levels", str)
        state.require(len(set(levels)) == len(levels) <= MAX_LEVELS, "levels")
        return cls(levels, level_of)


@dataclass(frozen=True)
class Family:
    """A part that codes share, such as the chapter of ``E11.9`` or an address's domain.

    It is their first or last ``size`` characters or fields. A negative size counts from
    the end.
    """

    column: int
    by_fields: bool
    size: int
    #: A level that is all digits has lost its leading zeros, and had this length.
    digits: int

    @classmethod
    def find(
        cls, at: int, column: Column, level_of: Callable[[Any], str]
    ) -> list[Self]:
        """Return ways to group a sample's levels, the coarsest first."""
        levels = set(mapped(column, level_of, object).tolist())
        digits = max((len(level) for level in levels if level.isdigit()), default=0)
        found = []
        for by_fields, sizes in (
            (False, range(1, _CHARACTERS + 1)),
            (True, range(1, _FIELDS)),
            (True, range(-1, -_FIELDS, -1)),
        ):
            n_before = 1
            for size in sizes:
                family = cls(at, by_fields, size, min(digits, _MOST_DIGITS))
                n_groups = len(set(map(family.of, levels)))
                if 2 * n_groups > len(levels):
                    break
                if n_groups >= 2 * n_before:
                    found.append((n_before := n_groups, family))
        return [family for _, family in sorted(found, key=lambda pair: pair[0])]

    def of(self, level: str) -> str:
        """Return the name of a level's group."""
        level = level.zfill(self.digits) if level.isdigit() else level
        parts = _FIELD.findall(level) if self.by_fields else level
        return " ".join(parts[: self.size] if self.size > 0 else parts[self.size :])

    def keys(self, column: Column, level_of: Callable[[Any], str]) -> NDArray[np.int64]:
        """Return a number for each row's group."""
        return mapped(column, lambda cell: _key(self.of(level_of(cell))), np.int64)

    @classmethod
    def from_state(cls, state: State, columns: Container[int]) -> Self:
        column, size, digits = (
            state.value(name, int) for name in ("column", "size", "digits")
        )
        state.require(column in columns, "column")
        state.require(0 <= digits <= _MOST_DIGITS, "digits")
        return cls(column, state.value("by_fields", bool), size, digits)


def _key(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace"))


def find_codes(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell which columns have many whole numbers, some recurring, as ids do.

    Trees can tell fewer values apart by themselves.
    """
    found = (code_keys(numbers) == numbers) | np.isnan(numbers)
    found = found.all(axis=0)
    for j in np.flatnonzero(found):
        n_values = len(np.unique(numbers[:, j]))
        found[j] = MAX_LEVELS <= n_values < len(numbers)
    return np.asarray(found)


def code_keys(numbers: NDArray[Any]) -> NDArray[np.int64]:
    """Return whole numbers as keys. A gap is a value like any other."""
    values = numbers.astype(np.float64)
    return np.where(abs(values) < 2.0**63, values, -(2.0**63)).astype(np.int64)
