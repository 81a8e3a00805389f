"""Means and spreads from sums with no rounding, which any partitions agree on."""

from typing import NamedTuple

import numpy as np

from fastal._kernels import isa, neighbors
from fastal._validation import Floats

# The kernel cuts a value into three parts, each this much finer, down to 2**-_BITS.
_STEP, _BITS = 2**21, 57


class Moments(NamedTuple):
    """How many values there are, their sum, and the sum of their squares."""

    size: int = 0
    total: int = 0
    squares: int = 0

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        """Add up values that lie within 32 of zero; at most 2**22 of them."""
        sums = np.zeros(9, np.int64)
        if len(values):
            neighbors.moments(isa(), values, sums)
        a, b, c, aa, ab, ac, bb, bc, cc = sums.tolist()
        squares = (
            ((aa * _STEP + 2 * ab) * _STEP + 2 * ac + bb) * _STEP + 2 * bc
        ) * _STEP
        return cls(len(values), (a * _STEP + b) * _STEP + c, squares + cc)

    @classmethod
    def sum(cls, parts: "list[Moments]") -> "Moments":
        """Return the moments of all these together."""
        return cls(*map(sum, zip(*parts, strict=True)))

    def negated(self) -> "Moments":
        """Return what takes these values out of a sum."""
        return Moments(-self.size, -self.total, -self.squares)

    @property
    def mean(self) -> float:
        return self.total / (max(1, self.size) << _BITS)

    @property
    def scale(self) -> float:
        """One over the standard deviation, or 0 if that is only rounding."""
        spread = self.size * self.squares - self.total**2
        variance = spread / (max(1, self.size) << _BITS) ** 2
        return 1 / float(np.sqrt(variance)) if variance > 1e-24 else 0.0
