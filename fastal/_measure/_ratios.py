"""Each metric as a ratio of two totals over the rows of the pool."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._validation import Floats


@dataclass(frozen=True)
class Rows:
    """Rows as a metric sees them."""

    #: From the model alone, so known for every row. Rows with like keys are alike.
    keys: Floats
    #: Whether the model predicts the positive class, where the metric cares.
    flagged: NDArray[np.bool_]
    #: From the label: whether the row is positive or the model right, or a loss.
    outcomes: Floats

    def __getitem__(self, index: Any) -> "Rows":
        return Rows(self.keys[index], self.flagged[index], self.outcomes[index])

    def __add__(self, other: "Rows") -> "Rows":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rows(*map(np.concatenate, pairs))

    def having(self, outcomes: Any) -> "Rows":
        """Return these rows with other outcomes."""
        return replace(self, outcomes=np.zeros(len(self.keys)) + outcomes)


#: From rows to what one more of each would add: to the numerator, and the denominator.
Terms: TypeAlias = Callable[[Rows], Floats]


class Ratio:
    """The mean outcome."""

    #: Whether the model's own decision for a row enters it.
    uses_flags = False

    def ratio(self, rows: Rows, mass: Floats) -> tuple[Floats, Terms]:
        """Return the two totals, if each row stands for ``mass`` rows."""
        return self._terms(rows) @ mass, self._terms

    def finish(self, ratio: float) -> float:
        """Return the metric that has this ratio."""
        return ratio

    def _terms(self, rows: Rows) -> Floats:
        return np.array([rows.outcomes, np.ones(len(rows.keys))])


class RootMean(Ratio):
    def finish(self, ratio: float) -> float:
        return float(np.sqrt(ratio))


class Retrieval(Ratio):
    """True positives, over a blend of the rows flagged and the rows that should be."""

    uses_flags = True

    def __init__(self, blend: float) -> None:
        self._blend = blend

    def _terms(self, rows: Rows) -> Floats:
        total = self._blend * rows.flagged + (1 - self._blend) * rows.outcomes
        return np.array([rows.flagged * rows.outcomes, total])


class AUC(Ratio):
    """The share of pairs of a positive and a negative row whose keys are in order."""

    def ratio(self, rows: Rows, mass: Floats) -> tuple[Floats, Terms]:
        order = rows.keys.argsort()
        keys, positive = rows.keys[order], (mass * rows.outcomes)[order]
        hits = np.append(0, positive.cumsum())
        others = np.append(0, (mass[order] - positive).cumsum())

        def terms(new: Rows) -> Floats:
            # A tie counts half.
            left, right = (keys.searchsorted(new.keys, s) for s in ("left", "right"))
            as_hit = (others[left] + others[right]) / 2
            as_other = hits[-1] - (hits[left] + hits[right]) / 2
            is_hit = new.outcomes > 0
            pairs = np.where(is_hit, others[-1], hits[-1])
            return np.array([np.where(is_hit, as_hit, as_other), pairs])

        return terms(rows) @ (mass * rows.outcomes), terms
