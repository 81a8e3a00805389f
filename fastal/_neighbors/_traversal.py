"""Furthest-first traversal (Gonzalez, 1985), exact in a few passes over the pool."""

import uuid
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._neighbors._features import Panel, Reals, Space
from fastal._neighbors._landmarks import Landmarks
from fastal._neighbors._parts import LocalParts, Part, Parts, outgrown, parts_of
from fastal._parallel import thread_count
from fastal._positions import NO_ROWS, without
from fastal._validation import Floats, Positions, check_count, check_positions

_SHORTLIST = 1024
_FEW = 48  # centers that cost little more than one does
# Keys that no pair has: a row that is offered last, and one that is never offered.
_BLANK = 2.0
_TAKEN = np.inf


def furthest_first(
    X: Any,
    size: int,
    *,
    selected: ArrayLike | None = None,
    metric: str = "euclidean",
    n_jobs: int | None = -1,
) -> Positions:
    """Pick rows one by one, each as far as can be from all those before it.

    Parameters
    ----------
    X : array, sparse matrix or numeric frame of shape (n_rows, n_features)
        The rows to pick from, in memory or on Dask. NaN and infinity are errors.
    size : int
        How many to pick, at most the number of rows not yet selected.
    selected : array-like of int, optional
        Positions that count as picked already. With none, the first pick is the row
        nearest the mean of X.
    metric : {"euclidean", "cosine"}, default="euclidean"
        Under cosine, all-zero rows are picked last.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores. The result does not depend on it.

    Returns
    -------
    ndarray of int64, shape (size,)
        Distinct positions outside ``selected``, in the order picked. A tie goes to the
        lowest position.

    Examples
    --------
    >>> from fastal import furthest_first
    >>> furthest_first([[0.0], [1.0], [4.0], [10.0]], 3)
    array([2, 3, 0])
    """
    size, n_threads = check_count(size, "size"), thread_count(n_jobs)
    parts = parts_of(X, metric, n_threads)
    chosen: Any = [] if selected is None else selected
    centers = np.unique(check_positions(chosen, parts.n_rows, "selected"))
    if size > parts.n_rows - len(centers):
        raise ValueError(
            f"size is {size}, but only {parts.n_rows - len(centers)} rows are left "
            "to pick."
        )
    return Traversal(parts).pick(centers, size, NO_ROWS, n_threads)


class Traversal:
    """Picks among the parts' furthest rows, for as long as no other row could win."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._centers: Landmarks | None = None

    def inherit(self, old: "Traversal", n_threads: int) -> None:
        """Take over the keys of this pool's first rows, and work out the others."""
        theirs = outgrown(self.parts, old.parts, _Reach)
        if theirs is not None and isinstance(self.parts, LocalParts):
            self.parts.part.cache(_Reach).inherit(theirs, n_threads)

    def release(self, n_threads: int) -> None:
        """Let the parts drop their keys."""
        if self._centers is not None:
            self.parts.map(_release, [], n_threads)
            self._centers = None

    def scores(self, centers: Positions, n_threads: int) -> Floats:
        """Return distances to the centers or, with none, nearness to the mean."""
        mean = None if len(centers) else self.parts.mean_panel(n_threads)
        marks = [] if mean else [self._landmarks(centers)]
        return np.concatenate(self.parts.map(partial(_scores, mean), marks, n_threads))

    def pick(
        self, centers: Positions, size: int, barred: Positions, n_threads: int
    ) -> Positions:
        """Return the next ``size`` centers, none ``barred``; there must be enough."""
        if not size:
            return np.empty(0, np.int64)
        barred = without(barred, centers)
        picks: list[int] = centers.tolist()
        total = len(picks) + size
        if not picks:
            central = partial(_central, self.parts.mean_panel(n_threads))
            picks.append(min(self.parts.map(central, [], n_threads, barred))[1])
        name, n_given = uuid.uuid4().bytes, len(picks)
        while len(picks) < total:
            count = 1 if total - len(picks) == 1 else _SHORTLIST + 1
            marks = [self._landmarks(np.array(picks, np.int64))]
            job = partial(_furthest, name, n_given, count)
            found = self.parts.map(job, marks, n_threads, barred)
            rows, keys = map(np.concatenate, zip(*found, strict=True))
            at = _lowest(keys, count)
            self._extend(picks, total, rows[at], keys[at], len(at) < count, n_threads)
        return np.array(picks[-size:], np.int64)

    def _landmarks(self, centers: Positions) -> Landmarks:
        self._centers = self.parts.landmarks(centers, None, self._centers)
        return self._centers

    def _extend(
        self,
        picks: list[int],
        total: int,
        rows: Positions,
        keys: Reals,
        are_all: bool,
        n_threads: int,
    ) -> None:
        """Go on picking among the furthest rows for as long as no other could win."""
        worst = len(rows) - 1 - int(keys[::-1].argmax())
        bound = (_TAKEN if are_all else keys[worst]), rows[worst]
        near = self.parts.take(rows, n_threads) if len(rows) > 1 else None
        while (keys[at := int(keys.argmin())], rows[at]) <= bound:
            picks.append(int(rows[at]))
            if near is None or len(picks) == total:
                break
            keys[at] = _TAKEN
            panel = near.panel(np.array([at]))
            np.maximum(keys, near.best_keys(None, panel, 1), out=keys)


class _Search(NamedTuple):
    """One call of ``pick``, as a part sees it."""

    name: bytes
    #: Each row's key to the first ``n_settled`` centers, and to the ``met`` after them.
    keys: Reals
    n_settled: int
    met: NDArray[np.int32]


class _Reach:
    """Each of a part's rows' key to its nearest center, kept as centers are added."""

    def __init__(self, features: Space, start: int) -> None:
        self._features, self._start = features, start
        self._known: tuple[Positions, Reals] | None = None
        self._search: _Search | None = None
        self._centers: Landmarks  # held, so that only what is new need be sent

    def inherit(self, old: "_Reach", n_threads: int) -> None:
        if old._known:
            ours, (centers, keys) = self._features, old._known
            added = np.arange(len(keys), len(ours))
            more = ours.best_keys(added, ours.panel(centers), n_threads)
            self._known = centers, np.concatenate([keys, more])

    def keys(self, centers: Landmarks, count: int, n_threads: int) -> Reals:
        """Return the keys to the nearest of the first ``count`` centers."""
        self._centers, rows = centers, centers.rows[:count]
        if (n_known := self._n_known(rows)) < count:
            panel = centers.panel_at(slice(n_known, count))
            keys = self._features.best_keys(None, panel, n_threads)
            if self._known is not None:
                np.maximum(keys, self._known[1], out=keys)
            self._known = rows, keys
        assert self._known is not None
        return self._known[1]

    def furthest(
        self,
        name: bytes,
        n_given: int,
        count: int,
        centers: Landmarks,
        barred: Positions,
        n_threads: int,
    ) -> tuple[Positions, Reals]:
        """Return the ``count`` furthest rows that may be picked, and their keys.

        The first ``n_given`` centers are those that the search ``name`` began with.
        """
        self._centers, search, self._search = centers, self._search, None
        if search is None or search.name != name:
            search = self._begin(name, n_given, barred, n_threads)
        keys = search.keys
        keys[centers.within(self._start, len(keys))[0]] = _TAKEN
        if search.n_settled == len(centers):
            rows = _lowest(keys, count)
        else:
            # Some rows, brought up to date, show how far the furthest are at least.
            # Only rows whose old keys say that they may be further need a look.
            probes = _lowest(keys, 4 * _SHORTLIST)
            self._catch_up(search, probes, np.inf, n_threads)
            last = min(count, len(probes)) - 1
            limit = np.partition(keys[probes], last)[last]
            rivals = np.flatnonzero(keys <= limit)
            self._catch_up(search, rivals, limit, n_threads)
            rows = rivals[_lowest(keys[rivals], count)]
        self._search = search if count > 1 else None
        rows = rows[keys[rows] < _TAKEN]
        return self._start + rows, keys[rows]

    def _begin(
        self, name: bytes, n_given: int, barred: Positions, n_threads: int
    ) -> _Search:
        # Most rows are ruled out by a few centers, so the rest count as picks that the
        # pool has yet to meet. Each search settles some, in case many follow.
        n_known = self._n_known(self._centers.rows[:n_given])
        n_settled = min(n_given, n_known + max(_FEW, n_given // 32))
        keys = self.keys(self._centers, n_settled, n_threads).copy()
        keys[self._features.blank] = _BLANK
        keys[barred] = _TAKEN
        return _Search(name, keys, n_settled, np.zeros(len(keys), np.int32))

    def _n_known(self, centers: Positions) -> int:
        """Return how many of the first centers the kept keys have met."""
        if self._known is not None:
            known = self._known[0]
            if np.array_equal(known, centers[: len(known)]):
                return len(known)
            self._known = None
        return 0

    def _catch_up(
        self, search: _Search, rows: Positions, limit: float, n_threads: int
    ) -> None:
        """Let rows meet ever longer runs of picks, until their keys pass ``limit``."""
        # Keys only rise, so one that has not met the latest picks is still a bound.
        _, keys, first, met = search
        rows, stop, n_picks = rows[keys[rows] < _BLANK], 0, len(self._centers) - first
        while stop < n_picks:
            stop = min(n_picks, 3 * stop or _FEW) if limit < _BLANK else n_picks
            rows = rows[keys[rows] <= limit]
            ages = met[rows]
            for age in np.flatnonzero(np.bincount(ages)[:stop]):
                behind = rows[ages == age]
                panel = self._centers.panel_at(slice(first + age, first + stop))
                best = self._features.best_keys(behind, panel, n_threads)
                keys[behind], met[behind] = np.maximum(keys[behind], best), stop


def _central(
    mean: Panel, part: Part, _: Any, barred: Positions, n_threads: int
) -> tuple[float, int]:
    """Return a key that is lowest for the row nearest the mean, and that row."""
    keys = -part.space.best_keys(None, mean, n_threads)
    keys[part.space.blank] = _BLANK
    keys[barred] = _TAKEN
    row = int(keys.argmin())
    return float(keys[row]), part.start + row


def _furthest(
    name: bytes,
    n_given: int,
    count: int,
    part: Part,
    marks: list[Landmarks],
    barred: Positions,
    n_threads: int,
) -> tuple[Positions, Reals]:
    reach = part.cache(_Reach)
    return reach.furthest(name, n_given, count, marks[0], barred, n_threads)


def _scores(
    mean: Panel | None, part: Part, marks: list[Landmarks], _: Any, n_threads: int
) -> Floats:
    space: Space = part.space
    if mean is None:
        keys = part.cache(_Reach).keys(marks[0], len(marks[0]), n_threads)
        scores = space.distances(keys)
    else:
        scores = 1 / (1 + space.distances(space.best_keys(None, mean, n_threads)))
    scores[space.blank] = -1
    return scores


def _release(part: Part, *_: Any) -> None:
    part.caches.pop(_Reach, None)


def _lowest(values: Reals, count: int) -> Positions:
    """Return the positions of the lowest values, rising; early ones win a tie."""
    if count == 1:
        return np.array([values.argmin()])
    if count >= len(values):
        return np.arange(len(values))
    limit = np.partition(values, count - 1)[count - 1]
    chosen = values < limit
    chosen[np.flatnonzero(values == limit)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
