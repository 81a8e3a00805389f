"""The labelling loop behind ``ActiveLearner.run``."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from fastal._learner._core import Learner
from fastal._progress import progress_bar
from fastal._validation import Floats, Positions, check_count, check_number

StopReason: TypeAlias = Literal["budget", "exhausted", "settled", "recall"]

_PROBE_ROWS = 2_000


class Loop:
    """One call of ``run``."""

    def __init__(
        self,
        learner: Learner,
        tol: float | None,
        patience: int,
        save: Callable[[], None],
        asking: Callable[[Positions], AbstractContextManager[None]],
    ) -> None:
        self._learner = learner
        self._tol = None if tol is None else check_number(tol, "tol")
        self._patience = check_count(patience, "patience", minimum=1)
        self._save, self._asking = save, asking
        self._previous: Floats | None = None
        self._calm_batches = 0

    def run(
        self,
        oracle: Callable[[Positions], Any],
        budget: int,
        batch_size: int,
        progress: bool | None,
        is_proved: Callable[[], bool],
    ) -> StopReason:
        """Label until there is a reason to stop, and return it."""
        if not callable(oracle):
            raise TypeError(f"oracle must be a function, got {type(oracle).__name__}.")
        left = check_count(budget, "budget")
        batch_size = check_count(batch_size, "batch_size", minimum=1)
        # A path that cannot be written should fail before a label is paid for.
        self._save()
        with progress_bar(progress, left, "label") as advance:
            while not is_proved():
                if not left:
                    return "budget"
                rows = self._learner.query(min(batch_size, left))
                if not len(rows):
                    return "exhausted"
                with self._asking(rows):
                    taught = self._ask(oracle, rows)
                left -= len(rows)
                advance(len(rows))
                if taught and left and self._settled() and not is_proved():
                    return "settled"
        return "recall"

    def _ask(self, oracle: Callable[[Positions], Any], rows: Positions) -> bool:
        """Get a batch labelled and saved, and say whether it brought any label."""
        reply, yielded = oracle(rows.copy()), []
        if not isinstance(reply, Iterator):
            return self._keep(rows, reply)
        try:
            for answer in reply:
                yielded.append(answer)
                if len(yielded) > len(rows):
                    break
        finally:
            # With one too many, no answer can be trusted to belong to its row.
            fits = len(yielded) <= len(rows)
            taught = self._keep(rows[: len(yielded)], yielded, one_by_one=fits)
        if len(yielded) < len(rows):
            raise ValueError(
                f"The oracle gave {len(yielded)} labels for {len(rows)} rows. They "
                "are kept, as those of the first rows."
            )
        return taught

    def _keep(self, rows: Positions, answers: Any, one_by_one: bool = False) -> bool:
        try:
            return self._record_and_save(rows, answers, one_by_one)
        except (KeyboardInterrupt, SystemExit):
            # Interrupted while keeping them. Doing it twice is harmless.
            self._record_and_save(rows, answers, one_by_one)
            raise

    def _record_and_save(self, rows: Positions, answers: Any, one_by_one: bool) -> bool:
        try:
            taught = self._record(rows, answers)
        except Exception as error:
            if one_by_one:
                rows, answers = self._salvage(rows, answers)
            given = answers.tolist() if hasattr(answers, "tolist") else answers
            error.add_note(f"Not recorded: rows {rows.tolist()}, answers {given!r}")
            raise
        self._save()
        return taught

    def _salvage(self, rows: Positions, answers: list[Any]) -> tuple[Positions, Any]:
        """Keep the answers that came before the first bad one, and return the rest."""
        done = 0
        with suppress(Exception):
            while done < len(rows):
                self._record(rows[done : done + 1], answers[done : done + 1])
                done += 1
        self._save()
        return rows[done:], answers[done:]

    def _record(self, rows: Positions, answers: Any) -> bool:
        if answers is None:
            raise TypeError("The oracle returned None instead of labels.")
        reading = self._learner._read(answers, "The oracle's answer", rows)
        known = reading.known
        if len(known) != len(rows):
            raise ValueError(
                f"The oracle gave {len(known)} labels for {len(rows)} rows."
            )
        self._learner._adopt(reading.task)
        self._learner.teach(rows[known], reading.labels)
        self._learner.skip(rows[~known])
        return bool(known.any())

    def _settled(self) -> bool:
        if self._tol is None:
            return False
        learner = self._learner
        state = learner._round()
        # A model of one class never moves, but has not settled.
        if not state.task.can_fit(state.labels):
            return False
        n_rows, rng = state.pool.n_rows, np.random.default_rng(state.seed)
        probe = np.sort(rng.choice(n_rows, min(n_rows, _PROBE_ROWS), replace=False))
        model, X = state.predictor(), state.pool.take(probe)
        answers = model.affinity(X) if len(model.classes) else model.predict(X)
        calm = (
            self._previous is not None
            and self._previous.shape == answers.shape
            and state.task.movement(answers - self._previous, state.labels) <= self._tol
        )
        self._previous = answers
        self._calm_batches = self._calm_batches + 1 if calm else 0
        return self._calm_batches >= self._patience
