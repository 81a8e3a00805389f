"""The last step from a blend of two classes to their probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from fastal._models._auto._blend import fit_blend
from fastal._storage._state import State
from fastal._validation import Floats

# The spread of each number's prior. It is half of this at so many labels.
_SPREAD, _HALFWAY = 2.0, 200
_LEAST_SLOPE = 0.2


@dataclass(frozen=True)
class Link:
    """Gives the logit one slope below the usual odds, and another above them.

    A rare class is often surely absent but never surely present. One slope then gives
    the bulk of a pool several times its true chance.
    """

    center: float
    below: float
    above: float
    level: float

    @classmethod
    def fit(
        cls, logits: Floats, codes: NDArray[np.intp], mass: Floats, shares: Floats
    ) -> Self:
        """Fit held-out logits, with a column for each class."""
        center = float(np.log(shares[1] / shares[0]))
        signals = np.array([*_halves(logits, center), np.ones(len(codes))])
        weights = fit_blend(
            np.stack([np.zeros(signals.shape), signals], axis=2),
            codes,
            mass,
            np.array([1, 1, center]),
            np.full(3, _SPREAD * len(codes) / (len(codes) + _HALFWAY)),
            np.array([_LEAST_SLOPE, _LEAST_SLOPE, center - 10]),
        )
        return cls(center, *weights.tolist())

    def sharpened(self, factor: float) -> Self:
        """Return this link with steeper slopes."""
        return replace(self, below=self.below * factor, above=self.above * factor)

    def __call__(self, logits: Floats) -> Floats:
        low, high = _halves(logits, self.center)
        second = self.below * low + self.above * high + self.level
        return np.column_stack([np.zeros(len(second)), second])

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*map(state.number, ["center", "below", "above", "level"]))


def _halves(logits: Floats, center: float) -> tuple[Floats, Floats]:
    """Return two rising curves that are 0 at the center, and add up to a line."""
    gap = logits[:, 1] - logits[:, 0] - center
    low = log_expit(gap) + np.log(2)
    return low, gap - low
