"""The labelling loop behind ``ActiveLearner.run``."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from fastal._progress import progress_bar
from fastal._validation import Positions, check_count

StopReason: TypeAlias = Literal["budget", "exhausted", "settled", "recall", "proved"]


@dataclass(frozen=True)
class Loop:
    """One call of ``run``, given the learner's steps."""

    query: Callable[[int], Positions]
    #: Stands around the oracle's work on some rows.
    asking: Callable[[Positions], AbstractContextManager[None]]
    #: Records the oracle's answers for some rows, of which any missing one is a skip.
    record: Callable[[Positions, Any], None]
    save: Callable[[], None]
    #: Says which goal has been proved, if any.
    proved: Callable[[], StopReason | None]
    has_settled: Callable[[], bool]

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
        self.save()
        with progress_bar(progress, left, "label") as advance:
            while not (reason := self.proved()):
                if not left:
                    return "budget"
                if not len(rows := self.query(min(batch_size, left))):
                    return "exhausted"
                with self.asking(rows):
                    self._ask(oracle, rows)
                left -= len(rows)
                advance(len(rows))
                if left and self.has_settled() and not self.proved():
                    return "settled"
        return reason

    def _ask(self, oracle: Callable[[Positions], Any], rows: Positions) -> None:
        """Get a batch labelled and saved."""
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
            self._keep(rows[: len(yielded)], yielded, one_by_one=fits)
        if len(yielded) < len(rows):
            raise ValueError(
                f"The oracle gave {len(yielded)} labels for {len(rows)} rows. They "
                "are kept, as those of the first rows."
            )

    def _keep(self, rows: Positions, answers: Any, one_by_one: bool = False) -> None:
        try:
            self._record_and_save(rows, answers, one_by_one)
        except (KeyboardInterrupt, SystemExit):
            # Interrupted while keeping them. Doing it twice is harmless.
            self._record_and_save(rows, answers, one_by_one)
            raise

    def _record_and_save(self, rows: Positions, answers: Any, one_by_one: bool) -> None:
        try:
            self.record(rows, answers)
        except Exception as error:
            if one_by_one:
                rows, answers = self._salvage(rows, answers)
            given = answers.tolist() if hasattr(answers, "tolist") else answers
            error.add_note(f"Not recorded: rows {rows.tolist()}, answers {given!r}")
            raise
        self.save()

    def _salvage(self, rows: Positions, answers: list[Any]) -> tuple[Positions, Any]:
        """Keep the answers that came before the first bad one, and return the rest."""
        done = 0
        with suppress(Exception):
            while done < len(rows):
                self.record(rows[done : done + 1], answers[done : done + 1])
                done += 1
        self.save()
        return rows[done:], answers[done:]
