"""Uncertainty herding (Bae, Oliveira and Sutherland, 2025): covering a shortlist."""

from typing import Any

import numpy as np

from fastal._kernels import auto as kernel
from fastal._kernels import isa
from fastal._neighbors._similarity import Similarity, total_variance
from fastal._positions import NO_ROWS
from fastal._validation import Floats, Positions

_REACH = 4.0


class Coverage:
    """Each of some rows' greatest similarity to a labelled row."""

    def __init__(self, rows: Any, n_typical: int) -> None:
        """The spread of the first ``n_typical`` rows says how far one reaches."""
        gamma = _REACH / (2 * total_variance(rows[:n_typical]))
        self._similarity = similarity = Similarity(rows, gamma)
        self._similar = np.empty((similarity.size, similarity.width), np.float32)
        for span, block in similarity.blocks(rows):
            self._similar[span] = block
        self.covered = np.zeros(similarity.width, np.float32)

    def add(self, labeled: Any) -> None:
        """Count these rows as labelled too."""
        for _, block in self._similarity.blocks(labeled):
            np.maximum(self.covered, block.max(axis=0), out=self.covered)

    def herd(
        self, listed: Positions, weights: Floats, size: int, picked: Positions = NO_ROWS
    ) -> Positions:
        """Return ``size`` more picks of the listed rows, each adding most coverage."""
        padded = np.zeros(len(self.covered), np.float32)
        padded[listed] = weights / (weights.max() or 1) + 1e-9
        picks, gains = np.empty(size, np.int64), np.empty(len(listed), np.float32)
        covered = np.maximum(self._similar[picked].max(0, initial=0), self.covered)
        kernel.herd(isa(), self._similar[listed], padded, covered, gains, picks)
        return listed[picks]


def herd(rows: Any, weights: Floats, covering: Any, size: int) -> Positions:
    """Return ``size`` of the rows, each adding most to their weighted coverage.

    A row's coverage is its greatest similarity to a pick, or to one of ``covering``.
    """
    coverage = Coverage(rows, len(weights))
    coverage.add(covering)
    return coverage.herd(np.arange(len(weights)), weights, size)
