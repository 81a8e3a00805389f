"""The measures and scores of one part of a pool."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import isa, neighbors
from fastal._neighbors._features import HostSpace
from fastal._neighbors._landmarks import Codes, Landmarks
from fastal._neighbors._layout import Layout
from fastal._neighbors._lists import SPAN, NeighborLists
from fastal._neighbors._moments import Moments
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, Positions

_DENSITY_NEIGHBORS = 10


class Settings(NamedTuple):
    """ACMS's parameters, with no count above the number of rows."""

    voters: int
    max_k: int
    #: The measures in use, by number.
    used: list[int]
    density: float
    max_memory: Any

    @property
    def layout(self) -> Layout:
        """The lists, three logarithms and any density."""
        extra = 8 * (3 + bool(self.density))
        return Layout(max(self.voters, self.max_k), self.voters, extra, self.max_memory)


class Ranking(NamedTuple):
    """What turns a row's measures into its score, in one round."""

    #: By class and measure.
    ks: NDArray[np.int64]
    #: By measure and class.
    thresholds: Floats
    #: Of the three logarithms and, if it counts, of the density.
    means: Floats
    scales: Floats


class Measures:
    """Each row's logarithms of its measures, redone only where its lists or k changed.

    The measures themselves are read from the lists when they are needed.
    """

    def __init__(self, features: HostSpace, start: int, settings: Settings) -> None:
        self.lists = NeighborLists(features, settings.layout, start)
        self.start, self._settings = start, settings
        self._logs = np.empty((3, len(features)))
        # None until the logarithms are whole.
        self._done: tuple[Landmarks, NDArray[np.int64], list[Moments]] | None = None
        self._crowds: tuple[Landmarks, Floats, Moments] | None = None

    def update(
        self,
        ks: NDArray[np.int64],
        n_threads: int,
        labeled: Landmarks,
        sample: Landmarks | None = None,
    ) -> list[Moments]:
        """Return the moments of the unlabelled rows' logarithms, and of any density."""
        if self._done is None or self._done[0] is not labeled:
            self._done = labeled, ks, self._refresh(labeled, ks, n_threads)
        if sample is None:
            return self._done[2]
        if self._crowds is None:
            densities = self._densities(sample, n_threads)
            parts = [Moments.of(densities[at]) for at in spans(len(densities), SPAN)]
            self._crowds = sample, densities, Moments.sum(parts)
        return [*self._done[2], self._crowds[2]]

    def score(self, ranking: Ranking, span: slice, scores: Floats) -> None:
        """Write scores in (1, 2) if not confident, (0, 1) if so, and 0 if blank."""
        neighbors.score(
            isa(),
            self.lists.state,
            self._logs,
            ranking.ks,
            len(self.lists.labeled),
            ranking.thresholds,
            np.log(ranking.thresholds + neighbors.EPSILON),
            self._settings.used,
            ranking.means,
            ranking.scales,
            self._bonus(ranking, span),
            span.start,
            scores,
        )
        blank = self.lists.features.blank
        first, last = blank.searchsorted((span.start, span.stop))
        scores[blank[first:last] - span.start] = 0

    def details(
        self, ranking: Ranking, rows: Positions
    ) -> tuple[Codes, Floats, Floats, Floats]:
        """Return some rows' classes, measures, ranks, and what density takes off."""
        ranks = (self._logs[:, rows].T - ranking.means[:3]) * ranking.scales[:3]
        bonus = self._bonus(ranking, rows)
        return (
            self.lists.state.classes[rows],
            self.lists.measures(rows, ranking.ks),
            ranks,
            np.zeros(len(rows)) if bonus is None else bonus,
        )

    def _refresh(
        self, labeled: Landmarks, ks: NDArray[np.int64], n_threads: int
    ) -> list[Moments]:
        done, self._done = self._done, None
        lists, logs = self.lists, self._logs
        lists.update(labeled, self._settings.voters, n_threads)
        redo = np.full(len(ks), 0b111, np.uint8)
        if done is not None:
            before = done[1][: len(ks)]
            redo[: len(before)] = (ks[: len(before)] != before) @ [1, 2, 4]
            # A missing unlike neighbour's rank follows the number of labels.
            unlike = len(labeled) - np.bincount(labeled.codes, minlength=len(ks))
            redo[(unlike <= ks[:, 0]) & (len(labeled) != len(done[0]))] |= 1

        def run(span: slice) -> list[Moments]:
            neighbors.refresh(
                isa(), lists.state, span.start, span.stop, ks, redo, len(labeled), logs
            )
            return [Moments.of(values[span]) for values in logs]

        found = map_threads(run, spans(len(lists.features), SPAN), n_threads)
        ours = labeled.within(self.start, len(lists.features))[0]
        for at in spans(len(ours), SPAN):
            found.append([Moments.of(values[ours[at]]).negated() for values in logs])
        return [Moments.sum(list(parts)) for parts in zip(*found, strict=True)]

    def _densities(self, sample: Landmarks, n_threads: int) -> Floats:
        """Return each row's mean similarity to its nearest in the sample."""
        features = self.lists.features
        densities = np.empty(len(features))
        for span in spans(len(features), SPAN):
            rows = np.arange(span.start, span.stop)
            own = sample.places(self.start + rows)
            keys, _ = features.nearest_in(
                rows, sample.panel(), own, _DENSITY_NEIGHBORS, n_threads
            )
            densities[span] = features.similarities(keys).mean(axis=1)
        return densities

    def _bonus(self, ranking: Ranking, rows: slice | Positions) -> Floats | None:
        if self._crowds is None:
            return None
        weight = self._settings.density * ranking.scales[3]
        bonus: Floats = weight * (self._crowds[1][rows] - ranking.means[3])
        return bonus
