"""Hints, read against the classes that are known by now."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data._labels import check_labels
from fastal._data._targets import as_objects, tag_matrix
from fastal._labels._checks import may_be_gap, spelling
from fastal._labels._hints import Hints
from fastal._labels._task import Task
from fastal._models import Marks
from fastal._validation import Positions

# Where no classes are listed, a hint that people have not used is a class of its own,
# unless so many rows that have it were labelled otherwise, or it is a rarity.
_REFUTED, _RAREST, _MOST_CLASSES = 4, 2e-4, 1000


class Source(NamedTuple):
    """One source's hints, as classes, tags or amounts."""

    hints: Hints
    #: For each distinct hint, and last for none: a 0/1 row, and whether it counts.
    table: Any = None
    counts: NDArray[np.bool_] | None = None

    def marks(self, rows: Any) -> Marks:
        """Return the hints of some rows."""
        values, trust = self.hints.values[rows], self.hints.trust(rows)
        if self.counts is None:
            return Marks(np.nan_to_num(values)[:, None], ~np.isnan(values), trust)
        return Marks(self.table[values].toarray(), self.counts[values], trust)

    @property
    def n_ignored(self) -> int:
        """How many rows have a hint that counts as none."""
        if self.counts is None:
            return 0
        return int(self.hints.counts[~self.counts[:-1]].sum())

    @property
    def ignored(self) -> list[Any]:
        """Those hints, the commonest first."""
        if self.counts is None or self.hints.labels is None:
            return []
        at = np.flatnonzero(~self.counts[:-1])
        at = at[np.argsort(-self.hints.counts[at], kind="stable")]
        return [self.hints.labels[i] for i in at]


class Advice(NamedTuple):
    """All sources, with the same columns."""

    #: The sorted classes, or the task's tags. Empty for amounts.
    columns: list[Any]
    sources: dict[str, Source]

    def marks(self, rows: Any) -> list[Marks]:
        """Return every source's hints of some rows."""
        return [source.marks(rows) for source in self.sources.values()]


def advice(
    task: Task,
    hints: Mapping[str, Hints],
    known: Sequence[Any],
    labeled: Positions,
) -> Advice:
    """Read hints, given the classes or tags so far and the rows that have labels."""
    if task.is_numeric:
        return Advice([], {name: Source(own) for name, own in hints.items()})
    if not task.has_tags:
        known = task.classes.tolist() if task.classes is not None else list(known)
        known += [] if task.classes is not None else _new(hints, known, labeled)
        known = sorted(known)
    exact, spelt = set(known), {_folded(label): label for label in known}

    def meant(hint: Any) -> Any:
        return hint if hint in exact else spelt.get(_folded(hint))

    sources = {}
    for name, own in hints.items():
        given = [x if task.has_tags else {x} for x in own.labels or ()]
        sets = [{*map(meant, hint)} - {None} for hint in given]
        # Of tags, none is a hint too, and so are those that are known.
        counts = [bool(b or not a) for a, b in zip(given, sets, strict=True)]
        table = sp.csr_array(tag_matrix(as_objects([*sets, set()]), known), dtype=float)
        sources[name] = Source(own, table, np.array([*counts, False]))
    return Advice(list(known), sources)


def _new(hints: Mapping[str, Hints], known: list[Any], labeled: Positions) -> list[Any]:
    """Return the hinted classes that people have not used, by their usual spelling."""
    counts: Counter[Any] = Counter()
    n_labeled: Counter[Any] = Counter()
    for own in hints.values():
        assert own.labels is not None
        for at in np.argsort(-own.counts, kind="stable")[: 4 * _MOST_CLASSES]:
            counts[own.labels[at]] += int(own.counts[at])
        codes = own.values[labeled]
        n_labeled.update(_folded(own.labels[code]) for code in codes[codes >= 0])
    ranked = [hint for hint, _ in counts.most_common() if not may_be_gap(hint)]
    found, taken = [], set(map(_folded, known))
    for hint in ranked:
        if (
            type(hint) is type((known or ranked)[0])
            and (key := _folded(hint)) not in taken
            and n_labeled[key] < _REFUTED
            and counts[hint] >= _RAREST * counts.total()
        ):
            taken.add(key)
            found.append(hint)
    return list(check_labels(found[:_MOST_CLASSES], "hints").tolist())


def _folded(label: Any) -> str:
    """Return what spellings share. A language model may add quotes or a full stop."""
    return str(spelling(str(label).strip().strip("\"'`*").rstrip(".")))
