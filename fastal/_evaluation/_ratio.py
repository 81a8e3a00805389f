"""The labels that one learning curve needs, over those that another needs."""

import numpy as np
from numpy.typing import ArrayLike

from fastal._evaluation._labels_saved import labels_needed, steady

# The first points are mostly the shared start.
_FIRST = 2


def label_ratio(
    n_labels: ArrayLike, errors: ArrayLike, baseline_errors: ArrayLike
) -> float:
    """Compare two mean error curves, at every error that both pass through."""
    logs = np.log(np.asarray(n_labels, np.float64))[_FIRST:]
    if not len(logs):
        raise ValueError("A label ratio needs at least two phases after the start.")
    curves = np.array([errors, baseline_errors], np.float64)
    if not np.isfinite(curves).all():
        raise ValueError("A label ratio needs finite measures, but a curve has others.")
    ours, theirs = (steady(c)[_FIRST:] for c in curves)
    levels = np.concatenate([ours, theirs])
    lowest, highest = max(ours[-1], theirs[-1]), min(ours[0], theirs[0])
    levels = levels[(levels >= lowest) & (levels <= highest)]
    if not len(levels):
        return float(np.exp((logs[-1] - logs[0]) * np.sign(ours[0] - theirs[0])))
    gaps = labels_needed(logs, ours, levels) - labels_needed(logs, theirs, levels)
    return float(np.exp(gaps.mean()))
