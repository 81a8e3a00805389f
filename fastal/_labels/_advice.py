"""Hints, read against the classes that are known by now."""

import re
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
from fastal._validation import Floats, Positions

# Where no classes are listed, a hint that people have not used is a class of its own,
# unless so many rows that have it were labelled otherwise, or it is a rarity.
_REFUTED, _RAREST, _MOST_CLASSES = 4, 2e-4, 1000
# What a language model puts around its answer.
_AROUND = " \t\r\n\"'`*\u2018\u2019\u201c\u201d"
_LEAD = re.compile(r"^(final )?(answer|category|class|label)\**\s*:", re.IGNORECASE)


class Source(NamedTuple):
    """One source's hints, as classes, tags or amounts."""

    hints: Hints
    #: For each distinct hint, and last for none: a 0/1 row, and whether it counts.
    table: Any = None
    counts: NDArray[np.bool_] | None = None
    #: Amounts outside these count as none.
    bounds: tuple[float, float] = -np.inf, np.inf

    def tamed(self, labels: Floats) -> "Source":
        """Return it without outlying amounts, unless people's labels lie there too."""
        low, high = self.hints.bulk
        low = low if labels.min(initial=np.inf) >= low else -np.inf
        high = high if labels.max(initial=-np.inf) <= high else np.inf
        return self._replace(bounds=(low, high))

    def marks(self, rows: Any) -> Marks:
        """Return the hints of some rows."""
        values, trust = self.hints.values[rows], self.hints.trust(rows)
        if self.counts is None:
            has = (values >= self.bounds[0]) & (values <= self.bounds[1])
            return Marks(np.where(has, values, 0)[:, None], has, trust)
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
        known = (
            hinted_classes(task, hints, list(known), labeled)
            if task.classes is None
            else sorted(task.classes.tolist())
        )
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


def hinted_classes(
    task: Task, hints: Mapping[str, Hints], known: list[Any], labeled: Positions
) -> list[Any]:
    """Add the hinted classes or tags that are neither rarities nor refuted."""
    new = (
        _new_tags(hints, labeled)
        if task.has_tags
        else _new_classes(hints, known, labeled)
    )
    return sorted({*known, *new})


def _new_tags(hints: Mapping[str, Hints], labeled: Positions) -> list[Any]:
    counts: Counter[str] = Counter()
    n_labeled: Counter[str] = Counter()
    for own in hints.values():
        seen = np.bincount(own.values[labeled] + 1, minlength=len(own.counts) + 1)[1:]
        for tags, n, n_seen in zip(own.labels or (), own.counts, seen, strict=True):
            counts.update(dict.fromkeys(sorted(tags), n))
            n_labeled.update(dict.fromkeys(tags, n_seen))
    least, common = _RAREST * counts.total(), counts.most_common(_MOST_CLASSES)
    return [tag for tag, n in common if n >= least and n_labeled[tag] < _REFUTED]


def _new_classes(
    hints: Mapping[str, Hints], known: list[Any], labeled: Positions
) -> list[Any]:
    """Return the hinted classes that people have not used, by their usual spelling."""
    counts: Counter[Any] = Counter()
    n_labeled: Counter[Any] = Counter()
    for own in hints.values():
        assert own.labels is not None
        for at in np.argsort(-own.counts, kind="stable")[: 4 * _MOST_CLASSES]:
            counts[own.labels[at]] += int(own.counts[at])
        codes = own.values[labeled]
        n_labeled.update(_folded(own.labels[code]) for code in codes[codes >= 0])
    spellings: dict[str, list[Any]] = {}
    for hint, _ in counts.most_common():
        if not may_be_gap(bare(hint) if isinstance(hint, str) else hint):
            spellings.setdefault(_folded(hint), []).append(hint)
    sizes = {key: sum(counts[x] for x in own) for key, own in spellings.items()}
    least = _RAREST * counts.total()
    # Scores and free text are no classes, though in a small pool none is a rarity.
    if sum(size == 1 for size in sizes.values()) > max(counts.total() / 2, 20):
        least = max(least, 3)
    found, taken = [], set(map(_folded, known))
    kind = type((known or next(iter(spellings.values()), [None]))[0])
    for key, forms in spellings.items():
        alike = [hint for hint in forms if type(hint) is kind]
        if (
            alike
            and key not in taken
            and n_labeled[key] < _REFUTED
            and sizes[key] >= least
        ):
            found.append(min(alike, key=lambda hint: bare(str(hint)) != str(hint)))
    return list(check_labels(found[:_MOST_CLASSES], "hints").tolist())


def bare(text: str) -> str:
    """Return an answer without the quotes, stops or "Label:" that may come with it."""
    found = _LEAD.sub("", text.lstrip(_AROUND)).lstrip(_AROUND).rstrip(_AROUND + ".!")
    if found[:1] + found[-1:] == "[]":
        found = found[1:-1].strip(_AROUND)
    return found or text


def _folded(label: Any) -> str:
    """Return what a hint's spellings share."""
    return str(spelling(bare(str(label))))
