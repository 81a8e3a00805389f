"""What every table is given."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fastal


class Setting(NamedTuple):
    """The command's arguments."""

    data: Path
    seeds: range
    cache: Path
    runs: Path | None
    old: str | None

    @property
    def embedder(self) -> fastal.Embedder:
        """The default models, on one thread."""
        return fastal.Embedder(cache=self.cache, n_jobs=1)


def accuracies(
    learner: fastal.ActiveLearner,
    y: NDArray[Any],
    first: NDArray[Any],
    n_batches: int,
    test: tuple[Any, NDArray[Any]],
) -> list[float]:
    """Teach the first batch and then the learner's own, and score after each."""
    found = []
    for batch in range(n_batches):
        rows = learner.query(len(first)) if batch else first
        learner.teach(rows, y[rows])
        found.append(float(np.mean(learner.predict(test[0]) == test[1])))
    return found
