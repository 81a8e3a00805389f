"""Thresholds, measures and ranks: Algorithm 1 of Hu, Delany and Mac Namee (2009)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import isa, neighbors
from fastal._neighbors._landmarks import Coder, Landmarks
from fastal._neighbors._lists import SPAN, NeighborLists
from fastal._neighbors._measures import Measures, Ranking, Settings
from fastal._neighbors._moments import Moments
from fastal._neighbors._parts import LocalParts, Part, Parts, outgrown
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

Value = TypeVar("Value")

MEASURES = ("avg_nun_index", "sim_ratio", "sim_ratio_k")

_DENSITY_SAMPLE = 1000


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
    """A round in two steps: the parts give moments, and then scores or the best rows.

    Before them, the labelled rows' own lists give each class's k and thresholds.
    """

    def __init__(self, parts: Parts, settings: Settings) -> None:
        self.parts, self._settings = parts.on_host(), settings
        self.parts.check(settings.layout)
        self._coder = Coder()
        self._labeled: Landmarks | None = None
        self._sample: Landmarks | None = None
        # The labelled rows as a pool of their own, if the real one is elsewhere.
        self._own: tuple[Landmarks, NeighborLists] | None = None
        self._round: tuple[Positions, NDArray[Any], Ranking] | None = None

    @property
    def labeled(self) -> Landmarks:
        """The labelled rows at the last update."""
        assert self._labeled is not None
        return self._labeled

    def inherit(self, old: "Confidence", n_threads: int) -> None:
        """Take over the neighbours of this pool's first rows."""
        theirs = outgrown(self.parts, old.parts, Measures)
        if theirs is not None and theirs.lists.is_sound:
            self._coder, was = old._coder, theirs.lists.labeled
            self._labeled = self.parts.landmarks(was.rows, was.codes, None)
            self._local_lists().inherit(theirs.lists, self._labeled, n_threads)

    def update(self, rows: Positions, labels: NDArray[Any], n_threads: int) -> None:
        """Follow the labelled rows, at least one, as they now stand in taught order."""
        if self._round and self._round[0] is rows and self._round[1] is labels:
            return
        self._round, parts = None, self.parts
        parts.check(self._settings.layout, len(rows))
        if self._settings.density and self._sample is None:
            rng, size = np.random.default_rng(0), min(parts.n_rows, _DENSITY_SAMPLE)
            sample = np.sort(rng.choice(parts.n_rows, size, replace=False))
            self._sample = parts.landmarks(sample, None, None)
        codes = self._coder.encode(labels)
        self._labeled = parts.landmarks(rows, codes, self._labeled)
        ks, thresholds = self._calibrate(self._labeled_lists(n_threads))
        found = parts.map(partial(_moments, self._settings, ks), self._marks, n_threads)
        moments = [Moments.sum(list(each)) for each in zip(*found, strict=True)]
        means, scales = np.array([(each.mean, each.scale) for each in moments]).T
        self._round = rows, labels, Ranking(ks, thresholds, means, scales)

    def scores(self, n_threads: int) -> Floats:
        """Return scores in (1, 2) if not confident, (0, 1) if so, and 0 if blank."""
        found = self.parts.map(self._job(_scores), self._marks, n_threads)
        return found[0] if len(found) == 1 else np.concatenate(found)

    def search(
        self, choose: Callable[..., Value], blocked: Positions, n_threads: int
    ) -> list[Value]:
        """Call ``choose(score, positions, blocked, n_threads)`` where each part is.

        ``positions`` is the part's range, and ``score(span, out)`` scores some of it.
        """
        # The parts know the labelled rows already.
        others = np.setxor1d(blocked, self.labeled.rows, assume_unique=True)
        job = partial(self._job(_search), choose)
        return self.parts.map(job, self._marks, n_threads, others)

    def explain(self, rows: Positions, n_threads: int) -> Explanation:
        """Return what lies behind these rows' scores."""
        assert self._round is not None
        (_, labels, ranking), used = self._round, self._settings.used
        rising, at = np.unique(rows, return_inverse=True)
        job, only = self._job(_details), bool(len(rows))
        found = self.parts.map(job, self._marks, n_threads, rising, only=only)
        codes, values, ranks, bonus = (
            np.concatenate(each)[at] for each in zip(*found, strict=True)
        )
        values, ranks = values[:, used], ranks[:, used]
        thresholds = ranking.thresholds[used, codes[:, None]]
        sure = values > thresholds
        confident = np.logical_or.reduce(sure, axis=1)
        highest = np.where(sure, ranks, -np.inf).argmax(axis=1)
        decider = np.where(confident, highest, ranks.argmin(axis=1))
        names = tuple(MEASURES[m] for m in used)
        return Explanation(
            rows=rows,
            predicted=self._coder.decode(codes, labels),
            confident=confident,
            decided_by=np.array(names)[decider],
            rank=ranks[np.arange(len(rows)), decider] - bonus,
            measures=names,
            values=values,
            thresholds=thresholds,
            ks=ranking.ks[codes[:, None], used],
        )

    @property
    def _marks(self) -> list[Landmarks]:
        return [self.labeled] if self._sample is None else [self.labeled, self._sample]

    def _job(self, function: Callable[..., Value]) -> Callable[..., Value]:
        assert self._round is not None
        return partial(function, self._settings, self._round[2])

    def _local_lists(self) -> NeighborLists:
        assert isinstance(self.parts, LocalParts)
        return self.parts.part.cache(Measures, self._settings).lists

    def _labeled_lists(self, n_threads: int) -> NeighborLists:
        """Return up-to-date lists that hold the labelled rows."""
        labeled, voters = self.labeled, self._settings.voters
        if isinstance(self.parts, LocalParts):
            (lists := self._local_lists()).update(labeled, voters, n_threads)
            return lists
        lists, before = NeighborLists(labeled.space, self._settings.layout), None
        if self._own is not None:
            old, old_lists = self._own
            if np.array_equal(old.rows, labeled.rows[: len(old)]):
                before = old_lists.labeled
                lists.inherit(old_lists, before, n_threads)
        places = np.arange(len(labeled))
        ours = Landmarks(places, labeled.codes, labeled.space, places, before)
        lists.update(ours, voters, n_threads)
        self._own = labeled, lists
        return lists

    def _calibrate(self, lists: NeighborLists) -> tuple[NDArray[np.int64], Floats]:
        """Return k by class and measure, and the thresholds by measure and class."""
        rows, codes = lists.labeled.rows, lists.labeled.codes
        max_k = max(1, min(self._settings.max_k, len(rows) - 1))
        table = np.empty((len(rows), 3, max_k))
        neighbors.tabulate(isa(), lists.state, rows, table)
        options = np.empty((2, len(self._coder.codes), 3, max_k))
        counts = np.empty(options.shape[1:], np.int64)
        neighbors.calibrate(table, lists.state.classes[rows], codes, options, counts)
        ks = max_k - counts[:, :, ::-1].argmax(axis=2).astype(np.int64)
        thresholds = np.take_along_axis(options[0], ks[:, :, None] - 1, axis=2)
        if (codes == codes[0]).all():
            thresholds[...] = np.inf  # with one class, being right shows nothing
        return ks, np.ascontiguousarray(thresholds[:, :, 0].T)


def _moments(
    settings: Settings,
    ks: NDArray[np.int64],
    part: Part,
    marks: list[Landmarks],
    _: Positions,
    n_threads: int,
) -> list[Moments]:
    return part.cache(Measures, settings).update(ks, n_threads, *marks)


def _current(
    settings: Settings,
    ranking: Ranking,
    part: Part,
    marks: list[Landmarks],
    n_threads: int,
) -> Measures:
    """Return a part's measures, which it may have lost since it gave its moments."""
    measures = part.cache(Measures, settings)
    measures.update(ranking.ks, n_threads, *marks)
    return measures


def _scores(
    settings: Settings,
    ranking: Ranking,
    part: Part,
    marks: list[Landmarks],
    _: Positions,
    n_threads: int,
) -> Floats:
    measures = _current(settings, ranking, part, marks, n_threads)
    scores = np.empty(len(part.space))

    def run(span: slice) -> None:
        measures.score(ranking, span, scores[span])

    map_threads(run, spans(len(scores), SPAN), n_threads)
    return scores


def _search(
    settings: Settings,
    ranking: Ranking,
    choose: Callable[..., Value],
    part: Part,
    marks: list[Landmarks],
    others: Positions,
    n_threads: int,
) -> Value:
    measures = _current(settings, ranking, part, marks, n_threads)
    start, n_rows = part.start, len(part.space)
    blocked = np.setxor1d(marks[0].within(start, n_rows)[0], others, assume_unique=True)

    def score(span: slice, out: Floats) -> None:
        measures.score(ranking, slice(span.start - start, span.stop - start), out)

    return choose(score, range(start, start + n_rows), start + blocked, n_threads)


def _details(
    settings: Settings,
    ranking: Ranking,
    part: Part,
    marks: list[Landmarks],
    rows: Positions,
    n_threads: int,
) -> tuple[NDArray[Any], ...]:
    return _current(settings, ranking, part, marks, n_threads).details(ranking, rows)
