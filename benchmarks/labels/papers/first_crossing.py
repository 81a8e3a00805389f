"""The Bootstrap-LV paper's own measure of labels saved.

It counts the first time that the baseline reaches an error. A noisy baseline gets
there early by chance, so the measure leans against the strategy that is judged.
"""

import numpy as np

from fastal._evaluation import Simulation
from fastal._evaluation._labels_saved import (
    Savings,
    labels_needed,
    summarize,
    with_intervals,
)
from fastal._validation import Floats


class PaperSavings(Savings):
    """The six columns of the paper's Table 1."""

    @property
    def superior(self) -> bool:
        """The paper's test: savings in 65% of phases, and of 5% in the mean."""
        return (
            self.phases_with_savings.value >= 0.65
            and self.mean_relative_saving.value >= 0.05
        )


def paper_savings(
    result: Simulation, name: str, baseline: str, metric: str | None = None
) -> PaperSavings:
    """Compare two arms' mean curves as the paper does."""

    def columns(ours: Floats, theirs: Floats) -> list[float]:
        needed = labels_needed(result.n_labels, theirs, ours[1:])
        saved = needed - result.n_labels[1:]
        relative = saved / needed
        return summarize(saved, relative, np.mean(relative), ours, theirs)

    errors = result._errors(name, baseline, metric)
    return PaperSavings(*with_intervals(columns, *errors))
