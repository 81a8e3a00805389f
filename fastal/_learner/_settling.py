"""Whether more labels still move a model's answers."""

import numpy as np

from fastal._strategies import Round
from fastal._validation import Floats, check_count, check_number

_PROBE_ROWS = 2_000
# One label moves any model little, so a step lasts until the labels have grown by this
# share, and by this many.
_STEP_SHARE, _STEP_LABELS = 0.2, 10


class Settling:
    """Compares a model's answers on a fixed sample, from one step to the next."""

    def __init__(self, tol: float | None, patience: int) -> None:
        self._tol = 0.0 if tol is None else check_number(tol, "tol")
        self._patience = check_count(patience, "patience", minimum=1)
        self._previous: Floats | None = None
        self._due, self._calm_steps = 0.0, 0

    def has_settled(self, current: Round) -> bool:
        """Take a look if a step has ended, and say whether enough steps were calm."""
        n_labels, task = len(current.labels), current.task
        # A model of one class never moves, but has not settled.
        if n_labels < self._due or not task.can_fit(current.labels):
            return False
        self._due = n_labels + max(_STEP_SHARE * n_labels, _STEP_LABELS)
        n_rows, rng = current.pool.n_rows, np.random.default_rng(current.seed)
        probe = np.sort(rng.choice(n_rows, min(n_rows, _PROBE_ROWS), replace=False))
        model, X = current.predictor(), current.pool.take(probe)
        answers = model.affinity(X) if len(model.classes) else model.predict(X)
        previous, self._previous = self._previous, answers
        is_calm = (
            previous is not None
            and previous.shape == answers.shape
            and task.movement(answers - previous, current.labels) <= self._tol
        )
        self._calm_steps = self._calm_steps + 1 if is_calm else 0
        return self._calm_steps >= self._patience
