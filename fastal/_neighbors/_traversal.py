"""Furthest-first traversal (Gonzalez, 1985), exact in a few passes over the pool."""

from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._neighbors._check import check_space
from fastal._neighbors._features import Reals, Space
from fastal._parallel import thread_count
from fastal._validation import Floats, Positions, check_count, check_positions

Among = TypeVar("Among", bound=Space)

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
        The rows to pick from. NaN and infinity are errors.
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
    features = check_space(X, metric, n_threads)
    chosen: Any = [] if selected is None else selected
    centers = np.unique(check_positions(chosen, len(features), "selected"))
    if size > len(features) - len(centers):
        raise ValueError(
            f"size is {size}, but only {len(features) - len(centers)} rows are left "
            "to pick."
        )
    return Traversal(features).pick(centers, size, None, n_threads)


class Traversal(Generic[Among]):
    """Each row's key to its nearest center, kept as centers are added."""

    def __init__(self, features: Among) -> None:
        self.features = features
        self._known: tuple[Positions, Reals] | None = None

    def inherit(self, old: "Traversal[Any]", n_threads: int) -> None:
        """Take over the keys of this pool's first rows, and work out the others."""
        ours, theirs = self.features, old.features
        if old._known and (type(ours), ours.dtype) == (type(theirs), theirs.dtype):
            centers, keys = old._known
            added = np.arange(len(keys), len(ours))
            more = ours.best_keys(added, ours.panel(centers), n_threads)
            self._known = centers, np.concatenate([keys, more])

    def scores(self, centers: Positions, n_threads: int) -> Floats:
        """Return distances to the centers or, with none, nearness to the mean."""
        distances = self.features.distances(self._keys(centers, n_threads))
        scores = distances if len(centers) else 1 / (1 + distances)
        scores[self.features.blank] = -1
        return scores

    def pick(
        self,
        centers: Positions,
        size: int,
        barred: Positions | NDArray[np.bool_] | None,
        n_threads: int,
    ) -> Positions:
        """Return the next ``size`` centers, none ``barred``; there must be enough."""
        if not size:
            return np.empty(0, np.int64)
        # Most rows are ruled out by a few centers, so the rest count as picks that the
        # pool has yet to meet. Each call settles some, in case many calls follow.
        settled = centers[: self._n_known(centers) + max(_FEW, len(centers) // 32)]
        keys = self._keys(settled, n_threads)
        keys = keys.copy() if len(centers) else -keys
        if not self.features.euclidean:
            keys[self.features.blank] = _BLANK
        keys[centers] = _TAKEN
        if barred is not None:
            keys[barred] = _TAKEN
        picks: list[int] = centers[len(settled) :].tolist()
        total = len(picks) + size
        if not picks:
            picks.append(int(keys.argmin()))
            if not len(centers):
                offered = keys != _TAKEN
                offered[self.features.blank] = False
                keys[offered] = -np.inf
            keys[picks[0]] = _TAKEN
        # Keys only rise, so one that has not met the latest picks is still a bound.
        met = np.zeros(len(keys), np.int64)
        while len(picks) < total:
            self._extend(picks, total, keys, met, n_threads)
        return np.array(picks[-size:], np.int64)

    def _n_known(self, centers: Positions) -> int:
        """Return how many of the first centers the kept keys have met."""
        if self._known is not None:
            known = self._known[0]
            if np.array_equal(known, centers[: len(known)]):
                return len(known)
            self._known = None
        return 0

    def _keys(self, centers: Positions, n_threads: int) -> Reals:
        """Return the keys to the nearest center or, with none, to the mean."""
        features = self.features
        if not len(centers):
            return features.best_keys(None, features.mean_panel(), n_threads)
        if len(new := centers[self._n_known(centers) :]):
            keys = features.best_keys(None, features.panel(new), n_threads)
            if self._known is not None:
                np.maximum(keys, self._known[1], out=keys)
            self._known = centers.copy(), keys
        assert self._known is not None
        return self._known[1]

    def _extend(
        self, picks: list[int], size: int, keys: Reals, met: Positions, n_threads: int
    ) -> None:
        """Go on picking among the furthest rows for as long as no other could win."""
        rows, bound = self._shortlist(np.array(picks, np.int64), keys, met, n_threads)
        near, ours = self.features.take(rows), keys[rows]
        while len(picks) < size:
            at = int(ours.argmin())
            if (ours[at], rows[at]) >= bound:
                break
            picks.append(int(rows[at]))
            ours[at] = _TAKEN
            np.maximum(
                ours, near.best_keys(None, near.panel(np.array([at])), 1), out=ours
            )
        keys[rows], met[rows] = ours, len(picks)

    def _shortlist(
        self, picks: Positions, keys: Reals, met: Positions, n_threads: int
    ) -> tuple[Positions, tuple[float, int]]:
        """Return the furthest rows, and a (key, position) that no other is below."""
        # Some rows, brought up to date, show how far the furthest are at least. Only
        # rows whose old keys say that they may be further need to be looked at.
        probes = _lowest(keys, 4 * _SHORTLIST)
        self._catch_up(probes, np.inf, picks, keys, met, n_threads)
        last = min(_SHORTLIST, len(probes) - 1)
        limit = np.partition(keys[probes], last)[last]
        rivals = np.flatnonzero(keys <= limit)
        self._catch_up(rivals, limit, picks, keys, met, n_threads)
        rows = rivals[_lowest(keys[rivals], _SHORTLIST + 1)]
        worst = len(rows) - 1 - int(keys[rows][::-1].argmax())
        return rows, min((keys[rows[worst]], rows[worst] + 1), (_TAKEN, 0))

    def _catch_up(
        self,
        rows: Positions,
        limit: float,
        picks: Positions,
        keys: Reals,
        met: Positions,
        n_threads: int,
    ) -> None:
        """Let rows meet ever longer runs of picks, until their keys pass ``limit``."""
        rows, stop = rows[keys[rows] < _BLANK], 0
        while stop < len(picks):
            stop = min(len(picks), 3 * stop or _FEW) if limit < _BLANK else len(picks)
            rows = rows[keys[rows] <= limit]
            ages = met[rows]
            for age in np.flatnonzero(np.bincount(ages)[:stop]):
                behind = rows[ages == age]
                panel = self.features.panel(picks[age:stop])
                best = self.features.best_keys(behind, panel, n_threads)
                keys[behind], met[behind] = np.maximum(keys[behind], best), stop


def _lowest(values: Reals, count: int) -> Positions:
    """Return the positions of the lowest values, rising; early ones win a tie."""
    if count >= len(values):
        return np.arange(len(values))
    limit = np.partition(values, count - 1)[count - 1]
    chosen = values < limit
    chosen[np.flatnonzero(values == limit)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)
