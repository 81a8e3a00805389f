"""The public face of the neighbour lists."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._data._labels import check_labels, common_dtype
from fastal._neighbors._check import check_features
from fastal._neighbors._landmarks import Coder, Landmarks
from fastal._neighbors._layout import Layout
from fastal._neighbors._lists import SPAN, NeighborLists
from fastal._neighbors._parts import LocalParts
from fastal._parallel import map_threads, spans, thread_count
from fastal._validation import Floats, check_count, check_positions


class NeighborCache:
    """Every row's nearest labelled neighbours, kept up to date as labels arrive.

    Adding a label costs about one pass over X, however many there are already. The
    answers are those of a search from scratch, with ties going to the row added first.
    Labelled rows get their leave-one-out values.

    Parameters
    ----------
    X : array, sparse matrix or numeric frame of shape (n_rows, n_features)
        The pool. An array is not copied, so do not change it while the cache is in use.
        NaN and infinity are errors.
    max_k : int, default=15
        The largest ``k`` that `confidence` can be asked for.
    metric : {"cosine", "euclidean"}, default="cosine"
        Similarity is the cosine, negative values counting as 0 in votes and ratios, or
        ``1 / (1 + distance)``.
    max_memory : int, optional
        The most bytes that the cache may take; by default, the machine's memory. One
        that needs more raises MemoryError, which gives the size.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores. No answer depends on it.

    Notes
    -----
    **Memory.** For float32 and float16 rows the cache takes ``12 * max_k + 17`` bytes a
    row, and for other dense types ``20 * max_k + 29``. Sparse rows take 24 more, and 12
    for each stored value. From 65,536 labels on, ranks take another ``4 * max_k``.
    The default of ``max_memory`` is the physical memory and not a container's limit,
    and on Windows there is none. A frame is converted once, and so is a sparse matrix
    that is not sorted float64 CSR.

    **Time.** The first labels are compared with every row. A later label or batch takes
    one pass, and a batch of over a quarter of the labels rebuilds the cache. A
    correction also compares again the rows that it was near, which can be most rows if
    they are very short documents. While a class has under ``max_k`` labels, a new label
    costs up to tens of passes.

    **Limits.** Row lengths other than 0 must lie between 1e-290 and 1e290 under cosine,
    and the longest between 1e-150 and 1e150 under Euclidean distance. float32 and
    float16 are compared in float32, unless a length is below 1e-12 or above 1e18. A
    sparse pool has under 2**31 rows. This class reads a Dask collection whole into
    memory, whereas ``ACMS`` leaves it on its workers.

    Examples
    --------
    >>> from fastal import NeighborCache
    >>> cache = NeighborCache([[0.0], [1.0], [3.0], [9.0]], metric="euclidean")
    >>> cache.add([0, 3], ["low", "high"])
    >>> cache.predict()[1:3].tolist()
    ['low', 'low']
    >>> cache.confidence(k=1)[1, :2].round(2).tolist()
    [2.0, 4.5]
    """

    def __init__(
        self,
        X: Any,
        *,
        max_k: int = 15,
        metric: str = "cosine",
        max_memory: int | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self._max_k = check_count(max_k, "max_k", minimum=1)
        self._layout = Layout(self._max_k, self._max_k, budget=max_memory)
        self._layout.check_unread(X)
        self._X, self._metric, self._n_jobs = X, metric, n_jobs
        features = check_features(X, metric, thread_count(n_jobs))
        self._parts, self._coder = LocalParts(features), Coder()
        self._parts.check(self._layout)
        self._lists = NeighborLists(features, self._layout)
        self._labeled: Landmarks | None = None
        self._taught: tuple[Any, Any] = np.empty(0, np.int64), np.empty(0, np.int64)
        self._voters = min(5, self._max_k)

    def add(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Label rows, all or none. A row added again is corrected and keeps its place.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in X. If one is repeated, its last label counts.
        labels : array-like of int, str or bool
            One for each row.
        """
        positions = check_positions(rows, len(self._lists.features), ordered=True)
        values = check_labels(labels)
        if len(positions) != len(values):
            raise ValueError(f"Got {len(positions)} rows but {len(values)} labels.")
        if not len(values):
            return
        old_rows, old_labels = self._taught
        dtype = common_dtype(old_labels, values)
        positions = np.concatenate([old_rows, positions])
        values = np.concatenate([old_labels.astype(dtype), values])
        first = np.unique(positions, return_index=True)[1]
        last = len(positions) - 1 - np.unique(positions[::-1], return_index=True)[1]
        order = first.argsort()
        taught = positions[first[order]], values[last[order]]
        self._follow(*taught)
        self._taught = taught

    def predict(self, n_neighbors: int = 5) -> NDArray[Any]:
        """Return every row's label by the similarity-weighted vote of its neighbours.

        Parameters
        ----------
        n_neighbors : int, default=5
            The number of voters. A tie goes to the class with the nearest of them.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        lists = self._current(n_neighbors)
        return self._coder.decode(lists.state.classes, self._taught[1])

    def confidence(self, k: int, n_neighbors: int = 5) -> Floats:
        """Return every row's three measures of confidence in its predicted label.

        Parameters
        ----------
        k : int
            The number of neighbours that each measure looks at, up to ``max_k``.
        n_neighbors : int, default=5
            The number of voters, which decides what is "like" and "unlike".

        Returns
        -------
        ndarray of shape (n_rows, 3)
            The mean rank of the ``k`` nearest unlike neighbours; the ratio of the
            similarities of the ``k`` nearest like and unlike ones; and that ratio
            within the ``k`` nearest of all. Higher is more confident.
        """
        if check_count(k, "k", minimum=1) > self._max_k:
            raise ValueError(f"k must be at most max_k={self._max_k}, got {k}.")
        lists = self._current(n_neighbors)
        values = np.empty((len(lists.features), 3))
        ks = np.full((len(self._coder.codes), 3), k, np.int64)

        def run(span: slice) -> None:
            values[span] = lists.measures(np.arange(span.start, span.stop), ks)

        map_threads(run, spans(len(values), SPAN), thread_count(self._n_jobs))
        return values

    def _follow(self, rows: Any, labels: Any) -> None:
        codes = self._coder.encode(labels)
        self._parts.check(self._layout, len(rows))
        self._labeled = self._parts.landmarks(rows, codes, self._labeled)
        self._lists.update(self._labeled, self._voters, thread_count(self._n_jobs))

    def _current(self, n_neighbors: int) -> NeighborLists:
        voters = check_count(n_neighbors, "n_neighbors", minimum=1)
        if not len(self._taught[0]):
            raise ValueError("No row is labelled yet: call add(rows, labels) first.")
        features = self._lists.features
        voters = min(voters, len(features))
        if voters > self._lists.depth:
            layout = self._layout._replace(depth=voters, n_kinds=voters)
            self._parts.check(layout)
            self._layout, self._lists = layout, NeighborLists(features, layout)
        self._voters = voters
        self._follow(*self._taught)
        return self._lists

    def __getstate__(self) -> dict[str, Any]:
        # What was given, not the lists, whose layout may change between releases.
        return {
            "X": self._X,
            "max_k": self._max_k,
            "metric": self._metric,
            "max_memory": self._layout.budget,
            "n_jobs": self._n_jobs,
            "taught": self._taught,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = dict(state)
        taught = options.pop("taught")
        NeighborCache.__init__(self, **options)
        self._taught = taught
