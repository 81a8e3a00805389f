"""Thresholds, measures and ranks: Algorithm 1 of Hu, Delany and Mac Namee (2009)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import isa, neighbors
from fastal._neighbors._check import on_host
from fastal._neighbors._features import HostSpace, Space
from fastal._neighbors._lists import SPAN, NeighborLists
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

MEASURES = ("avg_nun_index", "sim_ratio", "sim_ratio_k")

_DENSITY_SAMPLE, _DENSITY_NEIGHBORS = 1000, 10


@dataclass(frozen=True, eq=False)
class Explanation:
    """What ACMS makes of some rows. ``pandas.DataFrame(it.to_dict())`` is a table.

    Attributes
    ----------
    rows : ndarray of int64, shape (n,)
        Their positions.
    predicted : ndarray of shape (n,)
        The label that the neighbours vote for. A labelled row does not vote for itself.
    confident : ndarray of bool, shape (n,)
        Whether any measure is above its threshold.
    decided_by : ndarray of str, shape (n,)
        The measure that gave the row its rank.
    rank : ndarray of shape (n,)
        That measure's standardised logarithm, less any density weight. Rows that are
        not confident are offered first, from the lowest rank up.
    measures : tuple of str
        The names of the measures in use: the columns of the next three.
    values : ndarray of shape (n, n_measures)
        The measures. Higher is more confident.
    thresholds : ndarray of shape (n, n_measures)
        What each has to exceed, for the predicted class.
    ks : ndarray of int64, shape (n, n_measures)
        The number of neighbours that each looks at, for the predicted class.
    """

    rows: Positions
    predicted: NDArray[Any]
    confident: NDArray[np.bool_]
    decided_by: NDArray[np.str_]
    rank: Floats
    measures: tuple[str, ...]
    values: Floats
    thresholds: Floats
    ks: NDArray[np.int64]

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Return one-dimensional columns by name, for any data frame library."""
        columns: dict[str, NDArray[Any]] = {
            "row": self.rows,
            "predicted": self.predicted,
            "confident": self.confident,
            "decided_by": self.decided_by,
            "rank": self.rank,
        }
        for i, name in enumerate(self.measures):
            columns[name] = self.values[:, i]
            columns[f"threshold_{name}"] = self.thresholds[:, i]
            columns[f"k_{name}"] = self.ks[:, i]
        return columns


class Confidence:
    """Every row's measures, recomputed only where its lists or its k changed."""

    def __init__(
        self,
        space: Space,
        n_neighbors: int,
        max_k: int,
        measures: tuple[str, ...],
        density: float,
        max_memory: int | None,
    ) -> None:
        features, n_rows = on_host(space), len(space)
        self._voters, self._max_k = min(n_neighbors, n_rows), min(max_k, n_rows)
        self._lists = NeighborLists(
            features, max(self._voters, self._max_k), max_memory
        )
        self._values, self._logs = np.empty((3, n_rows)), np.empty((3, n_rows))
        self._scores = np.empty(n_rows)  # fresh pages would cost more than the scoring
        self._given: tuple[Positions, NDArray[Any]]
        self._ks: NDArray[np.int64] | None = None  # None until the measures are whole
        self._measures, self._used = measures, [MEASURES.index(m) for m in measures]
        self._density = density
        self._bonuses: Floats | None = None

    def inherit(self, old: "Confidence", n_threads: int) -> None:
        """Take over the neighbours of this pool's first rows."""
        self._lists.inherit(old._lists, n_threads)

    def update(self, rows: Positions, labels: NDArray[Any], n_threads: int) -> None:
        """Follow the labelled rows, at least one, as they now stand in taught order."""
        if self._ks is not None and self._given[0] is rows and self._given[1] is labels:
            return
        before, self._ks = self._ks, None
        lists, old_codes = self._lists, self._lists.codes
        lists.update(rows, labels, self._voters, n_threads)
        self._given = rows, labels
        ks, self._thresholds = self._calibrate()

        redo = np.full(len(ks), 0b111, np.uint8)
        if before is not None:
            redo[: len(before)] = (ks[: len(before)] != before) @ [1, 2, 4]
            # A missing unlike neighbour's rank follows the number of labels.
            unlike = len(rows) - np.bincount(lists.codes, minlength=len(ks))
            redo[(unlike <= ks[:, 0]) & (len(rows) != len(old_codes))] |= 1

        def run(span: slice) -> None:
            neighbors.measure(
                isa(),
                lists.state,
                span.start,
                span.stop,
                ks,
                redo,
                len(rows),
                self._values,
                self._logs,
            )

        map_threads(run, spans(len(lists.slots), SPAN), n_threads)
        self._standardize(n_threads)
        self._ks = ks

    def scores(self, n_threads: int) -> Floats:
        """Return scores in (1, 2) if not confident, (0, 1) if so, and 0 if blank.

        The next call writes to the same array.
        """
        scores, bonus = self._scores, self._bonus(n_threads)

        def run(span: slice) -> None:
            neighbors.score(
                isa(),
                self._values,
                self._logs,
                self._lists.state.classes,
                self._thresholds,
                self._used,
                self._means,
                self._scales,
                bonus,
                span.start,
                span.stop,
                scores,
            )

        map_threads(run, spans(len(scores), 4 * SPAN), n_threads)
        scores[self._lists.features.blank] = 0
        return scores

    def explain(self, rows: Positions, n_threads: int) -> Explanation:
        """Return what lies behind these rows' scores."""
        assert self._ks is not None
        used = self._used
        codes = self._lists.state.classes[rows]
        values = self._values[used, rows[:, None]]
        thresholds = self._thresholds[used, codes[:, None]]
        logs = self._logs[used, rows[:, None]]
        ranks = (logs - self._means[used]) * self._scales[used]
        sure = values > thresholds
        confident = np.logical_or.reduce(sure, axis=1)
        highest = np.where(sure, ranks, -np.inf).argmax(axis=1)
        decider = np.where(confident, highest, ranks.argmin(axis=1))
        rank, bonus = ranks[np.arange(len(rows)), decider], self._bonus(n_threads)
        return Explanation(
            rows=rows,
            predicted=self._lists.decode(codes, self._given[1]),
            confident=confident,
            decided_by=np.array(self._measures)[decider],
            rank=rank if bonus is None else rank - bonus[rows],
            measures=self._measures,
            values=values,
            thresholds=thresholds,
            ks=self._ks[codes[:, None], used],
        )

    def _calibrate(self) -> tuple[NDArray[np.int64], Floats]:
        """Return k by class and measure, and the thresholds by measure and class."""
        lists = self._lists
        n_labeled, n_classes = len(lists.rows), len(lists.classes)
        max_k = max(1, min(self._max_k, n_labeled - 1))
        table = np.empty((n_labeled, 3, max_k))
        neighbors.tabulate(isa(), lists.state, lists.rows, table)
        options = np.empty((2, n_classes, 3, max_k))
        counts = np.empty(options.shape[1:], np.int64)
        predicted = lists.state.classes[lists.rows]
        neighbors.calibrate(table, predicted, lists.codes, options, counts)
        ks = max_k - counts[:, :, ::-1].argmax(axis=2).astype(np.int64)
        thresholds = np.take_along_axis(options[0], ks[:, :, None] - 1, axis=2)
        if (lists.codes == lists.codes[0]).all():
            thresholds[...] = np.inf  # with one class, being right shows nothing
        return ks, np.ascontiguousarray(thresholds[:, :, 0].T)

    def _standardize(self, n_threads: int) -> None:
        slots = self._lists.slots
        count = max(1, len(slots) - len(self._lists.rows))
        # Measured from one of the rows, equal values have a spread of exactly 0.
        shifts = self._logs[:, slots[: len(self._lists.rows) + 1].argmin()]

        def run(span: slice) -> list[tuple[float, float]]:
            return [
                neighbors.moments(isa(), logs[span], slots[span], shift)
                for logs, shift in zip(self._logs, shifts, strict=True)
            ]

        parts = map_threads(run, spans(len(slots), 4 * SPAN), n_threads)
        mean, square = np.sum(parts, axis=0).T / count
        self._means, self._scales = shifts + mean, _scale(square - mean * mean)

    def _bonus(self, n_threads: int) -> Floats | None:
        if self._density and self._bonuses is None:
            values = _densities(self._lists.features, n_threads)
            weight = self._density * _scale(values.var())
            self._bonuses = weight * (values - values.mean())
        return self._bonuses


def _scale(variance: Any) -> Floats:
    """Return one over the standard deviation, or 0 if that is only rounding."""
    return 1 / np.sqrt(np.where(variance > 1e-24, variance, np.inf))


def _densities(features: HostSpace, n_threads: int) -> Floats:
    """Return each row's mean similarity to its nearest in a fixed sample."""
    n_rows = len(features)
    size = min(n_rows, _DENSITY_SAMPLE)
    sample = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    densities = np.empty(n_rows)
    for span in spans(n_rows, SPAN):
        rows = np.arange(span.start, span.stop)
        keys, _ = features.nearest(rows, sample, _DENSITY_NEIGHBORS, n_threads)
        densities[span] = features.similarities(keys).mean(axis=1)
    return densities
