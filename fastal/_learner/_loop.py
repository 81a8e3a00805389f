"""The labelling loop behind ``ActiveLearner.run``."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from fastal._data import Pool
from fastal._data._labels import split_missing
from fastal._progress import progress_bar
from fastal._validation import Floats, Positions, check_count, check_number

StopReason: TypeAlias = Literal["budget", "exhausted", "settled"]

_PROBE_ROWS = 2_000


class Learner(Protocol):
    """What the loop needs of a learner."""

    def query(self, batch_size: int) -> Positions: ...
    def teach(self, rows: Any, labels: Any) -> None: ...
    def skip(self, rows: Any) -> None: ...
    def predict_proba(self, X: Any) -> Floats: ...
    @property
    def labels(self) -> Any: ...


class Loop:
    """One call of ``run``."""

    def __init__(
        self,
        learner: Learner,
        pool: Pool,
        seed: int,
        tol: float | None,
        patience: int,
        save: Callable[[], None],
    ) -> None:
        self._learner, self._pool, self._seed = learner, pool, seed
        self._tol = None if tol is None else check_number(tol, "tol")
        self._patience = check_count(patience, "patience", minimum=1)
        self._save = save
        self._previous: Floats | None = None
        self._calm_batches = 0

    def run(
        self,
        oracle: Callable[[Positions], Any],
        budget: int,
        batch_size: int,
        progress: bool | None,
    ) -> StopReason:
        """Label until there is a reason to stop, and return it."""
        if not callable(oracle):
            raise TypeError(f"oracle must be a function, got {type(oracle).__name__}.")
        left = check_count(budget, "budget")
        batch_size = check_count(batch_size, "batch_size", minimum=1)
        # A path that cannot be written should fail before a label is paid for.
        self._save()
        with progress_bar(progress, left, "label") as advance:
            while left:
                rows = self._learner.query(min(batch_size, left))
                if not len(rows):
                    return "exhausted"
                taught = self._ask(oracle, rows)
                left -= len(rows)
                advance(len(rows))
                if taught and left and self._settled():
                    return "settled"
        return "budget"

    def _ask(self, oracle: Callable[[Positions], Any], rows: Positions) -> bool:
        """Get a batch labelled and saved, and say whether it brought any label."""
        answers: Any = []
        whole = False
        try:
            reply = oracle(rows.copy())
            if isinstance(reply, Iterator):
                for answer in reply:
                    answers.append(answer)
                    if len(answers) > len(rows):
                        break
            else:
                answers = reply
            whole = True
            return self._keep(rows, answers)
        except BaseException as error:
            if isinstance(answers, list) and not whole and len(answers) <= len(rows):
                self._keep(rows[: len(answers)], answers)
            elif not isinstance(error, Exception):
                # Interrupted while keeping them. Doing it twice is harmless.
                self._keep(rows, answers)
            raise

    def _keep(self, rows: Positions, answers: Any) -> bool:
        try:
            if answers is None:
                raise TypeError("The oracle returned None instead of labels.")
            labels, known = split_missing(answers, "The oracle's answer")
            if len(known) != len(rows):
                raise ValueError(
                    f"The oracle gave {len(known)} labels for {len(rows)} rows."
                )
            self._learner.teach(rows[known], labels)
        except (TypeError, ValueError) as error:
            given = answers.tolist() if hasattr(answers, "tolist") else answers
            error.add_note(f"Not recorded: rows {rows.tolist()}, answers {given!r}")
            raise
        self._learner.skip(rows[~known])
        self._save()
        return bool(known.any())

    def _settled(self) -> bool:
        # A model of one class never moves, but has not settled.
        if self._tol is None or len(np.unique(self._learner.labels)) < 2:
            return False
        n_rows, rng = self._pool.n_rows, np.random.default_rng(self._seed)
        probe = np.sort(rng.choice(n_rows, min(n_rows, _PROBE_ROWS), replace=False))
        proba = self._learner.predict_proba(self._pool.take(probe))
        calm = (
            self._previous is not None
            and self._previous.shape == proba.shape
            and np.abs(proba - self._previous).sum(axis=1).mean() / 2 <= self._tol
        )
        self._previous = proba
        self._calm_batches = self._calm_batches + 1 if calm else 0
        return self._calm_batches >= self._patience
