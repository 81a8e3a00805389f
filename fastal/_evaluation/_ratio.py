"""The labels that one learning curve needs, over those that another needs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._evaluation._labels_saved import ROUNDING, labels_needed, steady
from fastal._validation import Floats

# The first points are mostly the shared start.
_FIRST = 2


class Ratios(NamedTuple):
    """A ratio of labels for each error that the leading curve passes through."""

    logs: Floats
    #: Where the other curve got there. Elsewhere its last count stands in: a bound.
    is_reached: NDArray[np.bool_]
    #: Whether the curve that leads is ours, so that a bound is an upper one.
    leads: bool

    def measured(self) -> tuple[float, bool]:
        """Return the ratio where both got there or, with True, a bound if nowhere."""
        if self.is_reached.any():
            return float(np.exp(self.logs[self.is_reached].mean())), False
        return float(np.exp(self.logs[0])), True


def label_ratios(
    n_labels: NDArray[Any], errors: Floats, baseline: Floats, n_points: int
) -> Ratios:
    """Compare two sets of error curves, which have a row for each repeat.

    The one that is lower after ``n_points`` leads. The other may have run on beyond.
    """
    if n_points <= _FIRST:
        raise ValueError("A label ratio needs at least two phases after the start.")
    if not (np.isfinite(errors).all() and np.isfinite(baseline).all()):
        raise ValueError("A label ratio needs finite measures, but a curve has others.")
    shared = errors[:, :n_points], baseline[:, :n_points]
    ours, theirs = (steady(curves.mean(axis=0)) for curves in shared)
    leads = (ours[-1], ours.mean()) <= (theirs[-1], theirs.mean())
    ahead = ours if leads else theirs
    behind = steady((baseline if leads else errors).mean(axis=0))
    # Where curves are flat, a gap within the noise would be worth any number of labels.
    noise = np.sqrt((shared[0] - shared[1]).var(axis=0) / max(len(errors) - 1, 1))
    levels, logs = (ahead + noise)[_FIRST:], np.log(n_labels)
    gaps = labels_needed(logs, ahead, levels) - labels_needed(logs, behind, levels)
    return Ratios(gaps if leads else -gaps, behind[-1] <= levels + ROUNDING, leads)
