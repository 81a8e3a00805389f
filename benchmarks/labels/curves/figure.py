"""A label ratio that may be only a bound, and how several are summed up."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.stats import gmean

from fastal._evaluation._ratio import Ratios

SUMMARIES = {"**mean**": gmean, "**median**": np.median}


class Figure(NamedTuple):
    """A label ratio, and whether the true one may be lower, or higher."""

    ratio: float
    may_be_lower: bool = False
    may_be_higher: bool = False

    @classmethod
    def of(cls, ratios: Ratios) -> Self:
        """Average over every error, whether or not the curve behind got there."""
        is_bound, leads = not ratios.is_reached.all(), ratios.leads
        ratio = float(np.exp(ratios.logs.mean()))
        return cls(ratio, is_bound and leads, is_bound and not leads)

    @classmethod
    def over(cls, figures: Sequence[Self], summary: Callable[[Any], float]) -> Self:
        """Sum up several. The result is a bound only if their bounds could move it."""
        ratios, lower, higher = map(np.array, zip(*figures, strict=True))
        value = float(summary(ratios))
        least, most = summary(ratios / 1e6**lower), summary(ratios * 1e6**higher)
        return cls(value, bool(least < value), bool(most > value))

    def __str__(self) -> str:
        """Write the share of labels saved or, for a loss, how many times as many."""
        is_loss = round(self.ratio, 1) > 1
        text = f"{self.ratio:.1f}x" if is_loss else f"{1 - self.ratio:z.0%}"
        if self.may_be_lower == self.may_be_higher:
            return "≈" * self.may_be_lower + text
        return ("≥" if self.may_be_higher == is_loss else "≤") + text
