"""From a model's levels of doubt to the chance that a row is wrong.

It steers the labelling and the forecast. The proof does not rest on it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fastal._proof._guesses import LEVELS, NEW
from fastal._validation import Floats

# The log odds are corrected by a broken line, whose corners have these prior spreads.
_CORNERS = np.array([-12, -7, -4.5, -2.5, -1, 0.5, 4])
_SPREADS = np.array([3, 1.4, 0.8, 0.5, 0.35, 0.35, 1])
_REACH, _STRANGER = 5.0, 2.0
_BASIS = np.array([np.interp(LEVELS, _CORNERS, one) for one in np.eye(len(_CORNERS))]).T


class Calibration(NamedTuple):
    """For each level, the log odds of an error and their standard error."""

    odds: Floats
    spread: Floats

    @property
    def likeliest(self) -> Floats:
        """Each level's most likely share of errors."""
        shares: Floats = expit(self.odds)
        return shares

    def doubts(self, sigmas: float = 0.0) -> Floats:
        """Return each level's expected share of errors, or one so much worse."""
        odds = self.odds + self.spread.clip(max=1.5) ** 2 * (0.5 - self.likeliest)
        shares: Floats = expit(odds + sigmas * self.spread.clip(max=1))
        return shares


def calibrate(
    levels: NDArray[np.uint8], wrong: NDArray[np.bool_], weights: Floats, is_own: bool
) -> Calibration:
    """Fit rows that were guessed before their labels were seen.

    Auto's model is nearly calibrated, and any other may be far off.
    """
    counts = np.bincount(levels, weights, NEW + 1)[:NEW]
    errors = np.bincount(levels, weights * wrong, NEW + 1)[:NEW]
    spreads = _SPREADS * (1 if is_own else _STRANGER)
    likeness = np.exp(-abs(_CORNERS[:, None] - _CORNERS) / _REACH)
    prior = np.linalg.inv(likeness * np.outer(spreads, spreads))
    shifts = np.zeros(len(_CORNERS))
    for _ in range(30):
        shares = expit(LEVELS + _BASIS @ shifts)
        curvature = prior + (_BASIS.T * (counts * shares * (1 - shares))) @ _BASIS
        slope = _BASIS.T @ (errors - counts * shares) - prior @ shifts
        step = np.linalg.solve(curvature, slope)
        shifts += step / max(1, (longest := abs(step).max()))
        if longest < 1e-3:
            break
    variances = (_BASIS @ np.linalg.inv(curvature) * _BASIS).sum(axis=1)
    return Calibration(LEVELS + _BASIS @ shifts, np.sqrt(variances))
