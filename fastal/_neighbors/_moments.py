"""Means and spreads from sums with no rounding, which any partitions agree on."""

from typing import NamedTuple

import numpy as np

from fastal._kernels import isa, neighbors
from fastal._parallel import spans
from fastal._validation import Floats

# The kernel cuts a value into three parts, this many bits apart, down to 2**-_BITS.
_STEP, _BITS = 21, 57


class Moments(NamedTuple):
    """How many values there are, their sum, and the sum of their squares."""

    size: int = 0
    total: int = 0
    squares: int = 0

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        """Add up values that lie within 32 of zero."""
        total = squares = 0
        for span in spans(len(values), 1 << 22):
            sums = np.zeros(9, np.int64)
            neighbors.moments(isa(), values[span], sums)
            a, b, c, aa, ab, ac, bb, bc, cc = sums.tolist()
            total += _joined(a, b, c)
            squares += _joined(aa, 2 * ab, 2 * ac + bb, 2 * bc, cc)
        return cls(len(values), total, squares)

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


def _joined(*parts: int) -> int:
    return sum(part << _STEP * place for place, part in enumerate(reversed(parts)))
