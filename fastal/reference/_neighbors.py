"""Nearest neighbours from scratch, and furthest-first with one pass for each pick."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

EPSILON = 1e-4


class _Space:
    """Rows with their lengths. A key is a cosine, or minus a squared distance."""

    def __init__(self, X: Any, metric: str) -> None:
        self.sparse, self.euclidean = hasattr(X, "tocsr"), metric == "euclidean"
        X = X.tocsr() if self.sparse else np.asarray(X)
        self.X = X = X.astype(np.float32 if X.dtype == "f4" else float, copy=False)
        if self.sparse:
            self.squares = np.asarray(X.multiply(X).sum(axis=1)).ravel()
        else:
            self.squares = np.einsum("ij,ij->i", X, X)
        self.scales = _inverse_root(self.squares)

    def dense(self, rows: Any) -> NDArray[Any]:
        return self.X[rows].toarray() if self.sparse else self.X[rows]

    def keys(self, span: slice, Y: Any, squares: NDArray[Any]) -> NDArray[Any]:
        """Return the keys of a span of rows against the rows of Y."""
        keys = (self.X if span == slice(None) else self.X[span]) @ Y.T
        keys = keys.toarray() if hasattr(keys, "toarray") else np.asarray(keys)
        if not self.euclidean:
            keys *= _inverse_root(squares)
            keys *= self.scales[span, None]
            return keys
        both = self.squares[span, None] + squares
        keys *= 2
        keys -= both
        # A distance that is small beside the lengths has lost its digits.
        i, j = np.divmod(np.flatnonzero(keys > -1e-2 * both), len(squares))
        for start in range(0, len(i), 1024):
            rows, columns = i[start : start + 1024], j[start : start + 1024]
            theirs = Y[columns].toarray() if hasattr(Y, "toarray") else Y[columns]
            gaps = self.dense(rows + (span.start or 0)) - theirs
            keys[rows, columns] = -np.einsum("ij,ij->i", gaps, gaps)
        return keys


def _inverse_root(squares: NDArray[Any]) -> NDArray[Any]:
    return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)


def _top(keys: NDArray[Any], k: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return each row's k best keys and their columns, the earliest first on a tie."""
    columns = np.sort(np.argpartition(keys, -k, axis=1)[:, -k:], axis=1)
    best = np.take_along_axis(keys, columns, axis=1)
    cut = best.min(axis=1, keepdims=True)
    tied = (np.count_nonzero(keys >= cut, axis=1) > k) & (cut[:, 0] > -np.inf)
    columns[tied] = np.argsort(-keys[tied], axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(keys, columns, axis=1)
    order = np.argsort(-best, axis=1, kind="stable")
    return np.take_along_axis(best, order, 1), np.take_along_axis(columns, order, 1)


class NeighborCache:
    """The twin of `fastal.NeighborCache`. It keeps labels only, and searches anew."""

    def __init__(
        self,
        X: Any,
        *,
        max_k: int = 15,
        metric: str = "cosine",
        max_memory: int | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self._space = _Space(X, metric)
        self._labels: dict[int, Any] = {}

    def add(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Label rows. A row added again is corrected and keeps its place."""
        pairs = zip(np.ravel(rows).tolist(), np.ravel(labels).tolist(), strict=True)
        self._labels.update(pairs)

    def predict(self, n_neighbors: int = 5) -> NDArray[Any]:
        """Return every row's label by the similarity-weighted vote."""
        classes, codes = np.unique(list(self._labels.values()), return_inverse=True)
        votes = [
            self._vote(*_top(keys, min(n_neighbors, len(codes))), codes)
            for keys in self._blocks()
        ]
        return classes[np.concatenate(votes)]

    def confidence(self, k: int, n_neighbors: int = 5) -> NDArray[np.float64]:
        """Return every row's M1, M2 and M3."""
        codes = np.unique(list(self._labels.values()), return_inverse=True)[1]
        return np.concatenate(
            [self._measures(keys, codes, k, n_neighbors) for keys in self._blocks()]
        )

    def _blocks(self) -> Iterator[NDArray[Any]]:
        """Yield the keys against the labelled rows, with -inf for a row's own."""
        space, rows = self._space, np.array(list(self._labels))
        labeled, step = space.X[rows], max(64, 2**19 // len(rows))
        for start in range(0, space.X.shape[0], step):
            keys = space.keys(slice(start, start + step), labeled, space.squares[rows])
            own = np.flatnonzero((rows >= start) & (rows < start + step))
            keys[rows[own] - start, own] = -np.inf
            yield keys

    def _similarity(self, keys: NDArray[Any]) -> NDArray[np.float64]:
        keys = keys.astype(np.float64)
        return 1 / (1 + np.sqrt(-keys)) if self._space.euclidean else keys.clip(0)

    def _vote(
        self, keys: NDArray[Any], columns: NDArray[np.intp], codes: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        classes = codes[columns]
        same = classes[:, :, None] == classes[:, None, :]
        totals = (same * self._similarity(keys)[:, :, None]).sum(axis=1)
        return classes[np.arange(len(keys)), totals.argmax(axis=1)]

    def _measures(
        self, keys: NDArray[Any], codes: NDArray[np.intp], k: int, n_neighbors: int
    ) -> NDArray[np.float64]:
        n_labeled, depth = len(codes), min(k, len(codes))
        nearest, columns = _top(keys, min(max(k, n_neighbors), n_labeled))
        votes = self._vote(nearest[:, :n_neighbors], columns[:, :n_neighbors], codes)
        is_like = codes == votes[:, None]
        like = np.partition(np.where(is_like, keys, -np.inf), -depth, axis=1)[
            :, -depth:
        ]
        unlike, places = _top(np.where(is_like, -np.inf, keys), depth)

        ranks = np.full((len(keys), k), n_labeled + 1)
        for i in range(depth):
            found, key = unlike[:, i] > -np.inf, unlike[:, i, None]
            above, level = _count(keys > key), _count(keys >= key)
            tied = np.flatnonzero(found & (level > above + 1))
            earlier = np.arange(n_labeled) < places[tied, i, None]
            above[tied] += _count((keys[tied] == key[tied]) & earlier)
            ranks[found, i] = above[found] + 1

        likes = self._similarity(np.sort(like, axis=1)[:, ::-1]).sum(axis=1)
        unlikes = self._similarity(unlike).sum(axis=1)
        near = self._similarity(nearest[:, :k])
        agree = codes[columns[:, :k]] == votes[:, None]
        within = (near * agree).sum(axis=1) / ((near * ~agree).sum(axis=1) + EPSILON)
        ratio = (likes + EPSILON) / (unlikes + EPSILON)
        return np.column_stack([ranks.mean(axis=1), ratio, within])


def _count(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    return mask.view(np.uint8).sum(axis=1, dtype=np.int32)


def furthest_first(
    X: Any,
    size: int,
    *,
    selected: ArrayLike | None = None,
    metric: str = "euclidean",
    n_jobs: int | None = -1,
) -> NDArray[np.int64]:
    """The twin of `fastal.furthest_first`."""
    space = _Space(X, metric)
    blank = (space.squares == 0) & (not space.euclidean)

    def keys(row: NDArray[Any]) -> NDArray[Any]:
        return space.keys(slice(None), row, (row * row).sum(axis=1))[:, 0]

    nearest = np.where(blank, 2, -np.inf).astype(space.X.dtype)
    picks = [] if selected is None else np.ravel(selected).tolist()
    n_given = len(picks)
    if size and not picks:
        mean = np.asarray(space.X.mean(axis=0, dtype=float), space.X.dtype).reshape(
            1, -1
        )
        picks.append(np.where(blank, -np.inf, keys(mean)).argmax())
    for done in range(n_given + size - 1):
        np.maximum(nearest, keys(space.dense([picks[done]])), out=nearest)
        nearest[picks[done]] = np.inf
        if done == len(picks) - 1:
            picks.append(nearest.argmin())
    return np.array(picks[n_given:], np.int64)
