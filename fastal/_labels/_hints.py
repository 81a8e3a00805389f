"""Cheap, unreliable labels for a pool's rows, as they were given."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from fastal._cached import cached_property
from fastal._data._labels import read_entries
from fastal._data._reading import as_number
from fastal._data._targets import LARGEST, as_objects
from fastal._labels._tags import Tags
from fastal._labels._task import Task
from fastal._storage._packing import packed, unpacked
from fastal._validation import Floats

#: The rank of a confidence that is not known, midway between 0 and 254.
MIDDLE = 127
# An amount is wild beyond a gap so many times as wide as all that is nearer the middle.
_GAP, _FEWEST = 3, 20


@dataclass(frozen=True, eq=False)
class Hints:
    """One source's hints. Which of them are classes is settled when they are used."""

    #: Amounts, with NaN for none, or places in ``labels``, with -1 for none.
    values: NDArray[Any]
    #: The distinct hints. None for amounts.
    labels: tuple[Any, ...] | None
    #: Each row's confidence, as its rank among the others'.
    ranks: NDArray[np.uint8] | None
    #: How many were given for amounts, but are no numbers.
    n_unread: int = 0

    @classmethod
    def read(cls, task: Task, given: Any, confidence: Any, n_rows: int) -> Self:
        """Return a user's hints, checked. Any that cannot be a label is kept too."""
        labels, n_unread = None, 0
        if isinstance(task, Tags):
            cells, known, _ = task.sets_in(given, "hints")
        else:
            cells, known = read_entries(given, "hints")
            cells = cells[known]
        if len(known) != n_rows:
            raise ValueError(
                f"There are {len(known):,} hints for {n_rows:,} rows. Give one for "
                "each row of the pool, with None where there is none."
            )
        if task.is_numeric:
            values = np.full(n_rows, np.nan)
            values[known] = _amounts(cells)
            n_unread = int(np.isnan(values[known]).sum())
        else:
            labels, codes = _distinct(cells)
            values = np.full(n_rows, -1, np.int32)
            values[known] = codes
        return cls(values, labels, _ranks(confidence, known), n_unread)

    def with_confidence(self, confidence: Any) -> "Hints":
        """Return them with a confidence for each row of the pool."""
        return replace(self, ranks=_ranks(confidence, self._is_given))

    @property
    def _is_given(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values) if self.labels is None else self.values >= 0

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """The rows that have a hint."""
        return np.flatnonzero(self._is_given)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many rows have each of the distinct hints."""
        return np.bincount(self.values + 1, minlength=len(self.labels or ()) + 1)[1:]

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """Bounds that leave out wild amounts, such as -999 or one in other units."""
        values = np.unique(self.values[self.rows])
        if len(values) < _FEWEST:
            return -np.inf, np.inf
        return -_upper_fence(-values[::-1]), _upper_fence(values)

    def trust(self, rows: Any) -> Floats:
        """Return some rows' confidence, from -1 to 1."""
        if self.ranks is None:
            return np.zeros(len(self.values[rows]))
        return self.ranks[rows] / MIDDLE - 1

    def grown(self, n_rows: int) -> "Hints":
        """Return those of a pool that has had rows added at its end."""
        if not (n_more := n_rows - len(self.values)):
            return self
        none = np.nan if self.labels is None else -1
        values = np.pad(self.values, (0, n_more), constant_values=none)
        if (ranks := self.ranks) is not None:
            ranks = np.pad(ranks, (0, n_more), constant_values=MIDDLE)
        return Hints(values, self.labels, ranks)

    @cached_property
    def described(self) -> dict[str, Any]:
        """The hints as JSON values. Kept, since a run saves after every batch."""
        ranks = [] if self.ranks is None else [self.ranks]
        labels = self.labels and [
            sorted(x) if isinstance(x, frozenset) else x for x in self.labels
        ]
        return {
            "n_rows": len(self.values),
            "labels": labels,
            "has_confidence": self.ranks is not None,
            "data": packed(self.values, *ranks),
        }

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int, task: Task) -> "Hints":
        """Return what ``described`` gave, for a pool that may have grown since."""
        dtype: np.dtype[Any]
        labels, dtype, n_old = None, np.dtype("<f8"), state["n_rows"]
        if not task.is_numeric:
            cells = (
                map(frozenset, state["labels"]) if task.has_tags else state["labels"]
            )
            labels, dtype = _distinct(as_objects(list(cells)))[0], np.dtype("<i4")
        if not 0 <= n_old <= n_rows:
            raise ValueError(f"its hints are for {n_old:,} rows, not {n_rows:,}")
        size = n_old * (dtype.itemsize + bool(state["has_confidence"]))
        if (data := unpacked(state["data"], size, "hints")) is None:
            raise ValueError("its hints are incomplete")
        values: Any = np.frombuffer(data, dtype, n_old).astype(dtype.newbyteorder("="))
        if labels is not None and ((values < -1) | (values >= len(labels))).any():
            raise ValueError("its hints name a label that is not listed")
        ranks = np.frombuffer(data, np.uint8, offset=values.nbytes)
        return cls(values, labels, ranks if len(ranks) else None).grown(n_rows)


def _upper_fence(values: Floats) -> float:
    """Return the middle of the first wide gap among the larger of sorted amounts."""
    start, top = values[len(values) // 4], values[3 * len(values) // 4 :]
    wide = np.flatnonzero(np.diff(top) > _GAP * (top[:-1] - start))
    return float(top[wide[0] : wide[0] + 2].mean()) if len(wide) else np.inf


def _distinct(cells: NDArray[Any]) -> tuple[tuple[Any, ...], NDArray[Any]]:
    """Return the distinct hints as built-ins, and each cell's place among them."""
    if cells.dtype.kind != "O":
        cells, codes = np.unique(cells, return_inverse=True)
        return tuple(map(_plain, cells.tolist())), codes
    places: dict[Any, int] = {}
    try:
        found = (places.setdefault(cell, len(places)) for cell in cells.tolist())
        codes = np.fromiter(found, np.intp, len(cells))
    except TypeError:
        raise TypeError(
            'A hint must be one class. For sets of tags, use task="multilabel".'
        ) from None
    return tuple(map(_plain, places)), codes


def _plain(hint: Any) -> Any:
    hint = hint.item() if isinstance(hint, np.generic) else hint
    if isinstance(hint, str):
        return str.__str__(hint)
    if isinstance(hint, float):
        return int(hint) if hint.is_integer() else repr(hint)
    if not isinstance(hint, int | frozenset):
        raise TypeError(f"A hint must be an integer, string or boolean, got {hint!r}.")
    return hint


def _amounts(cells: NDArray[Any]) -> Floats:
    """Return numbers, with NaN for whatever is none."""
    if cells.dtype.kind not in "biuf":
        cells = np.array(list(map(as_number, cells.tolist())), np.float64)
    cells = cells.astype(np.float64)
    return np.where(abs(cells) < LARGEST, cells, np.nan)


def _ranks(confidence: Any, known: NDArray[np.bool_]) -> NDArray[np.uint8] | None:
    """Return ranks, since a confidence may be a share, a percentage or any score."""
    if confidence is None:
        return None
    cells, has = read_entries(confidence, "confidence")
    if len(has) != len(known):
        raise ValueError(
            f"confidence must have a number for each of the {len(known):,} rows, got "
            f"{len(has):,}."
        )
    scores = _amounts(cells[has := has & known])
    if len(scores) and np.isnan(scores).all():
        raise ValueError(f"confidence must hold numbers, got {cells[has][0]!r}.")
    has[has], scores = ~np.isnan(scores), scores[~np.isnan(scores)]
    ranks = np.full(len(known), MIDDLE, np.uint8)
    ranks[has] = np.round((rankdata(scores) - 0.5) / max(len(scores), 1) * 2 * MIDDLE)
    return ranks
