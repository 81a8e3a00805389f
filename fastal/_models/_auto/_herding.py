"""Uncertainty herding (Bae, Oliveira and Sutherland, 2025): covering a shortlist."""

from typing import Any

import numpy as np

from fastal._kernels import auto as kernel
from fastal._kernels import isa
from fastal._neighbors._similarity import Similarity, total_variance
from fastal._validation import Floats, Positions

_REACH = 4.0


def herd(rows: Any, weights: Floats, covering: Any, size: int) -> Positions:
    """Return ``size`` of the rows, each adding most to their weighted coverage.

    A row's coverage is its greatest similarity to a pick, or to one of ``covering``.
    """
    similarity = Similarity(rows, _REACH / (2 * total_variance(rows)))
    covered = np.zeros(similarity.width, np.float32)
    for _, block in similarity.blocks(covering):
        np.maximum(covered, block.max(axis=0), out=covered)
    similar = np.vstack([block for _, block in similarity.blocks(rows)])
    padded = np.zeros(similarity.width, np.float32)
    padded[: len(weights)] = weights / (weights.max() or 1) + 1e-9
    picks, gains = np.empty(size, np.int64), np.empty(len(weights), np.float32)
    kernel.herd(isa(), similar, padded, covered, gains, picks)
    return picks
