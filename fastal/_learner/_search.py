"""A learner that searches for one class, and can prove how much of it is found."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._learner._estimating import EstimatingLearner
from fastal._learner._sample import Sample
from fastal._round import among
from fastal._validation import Positions, check_positions, check_share


@dataclass(frozen=True)
class Draws:
    """The random draws of a search, among all that was read before the last of them."""

    rows: Positions = field(default_factory=partial(np.empty, 0, np.int64))
    #: Which of ``rows`` were drawn, evenly from all that do not come before them.
    drawn: NDArray[np.bool_] = field(default_factory=partial(np.empty, 0, bool))
    #: The recall that the bound is sharpest for.
    aim: float = 0.95


class SearchingLearner(EstimatingLearner):
    """Records which rows of a search were random draws."""

    _draws = Draws()

    def _sampling_state(self) -> dict[str, Any]:
        """Return the audit and the search's draws, as JSON values and by position."""
        with self._lock:
            state: dict[str, Any] = {}
            if len(self._sample.rows):
                state["audit"] = self._sample.describe(self._task)
            if len((draws := self._draws).rows):
                drawn = np.flatnonzero(draws.drawn).tolist()
                state["search"] = {
                    "rows": draws.rows.tolist(),
                    "drawn": drawn,
                    "aim": draws.aim,
                }
            return state and {"n_rows": self._pool.n_rows} | state

    def _restore_sampling(
        self, state: dict[str, Any] | None, moved: Any = None
    ) -> None:
        """Take over a ``_sampling_state``, in place of this learner's own.

        ``moved`` has an entry for every row of the old pool: its new position, or -1.
        Without it, rows have kept their places. Any label that an audit row has been
        taught here already goes to the audit, in place of the state's.
        """
        if not state:
            return
        with self._lock:
            n_old, n_rows = state["n_rows"], self._pool.n_rows
            if moved is None and n_rows < n_old:
                moved = np.append(np.arange(n_rows), np.full(n_old - n_rows, -1))
            if moved is not None and len(moved := np.asarray(moved, np.int64)) != n_old:
                raise ValueError(f"moved must have {n_old} entries, got {len(moved)}.")
            sample, draws, task = Sample(), Draws(), self._task
            if audit := state.get("audit"):
                described = task.describe(self._ledger.labels) | {
                    "labels": audit["labels"]
                }
                labels, _, task = task.restore(described)
                sample = Sample.restored(audit, labels, n_old)
                sample = (
                    sample.grown(n_old, n_rows)
                    if moved is None
                    else sample.moved(moved, n_rows)
                )
            # Draws say nothing of rows that have joined since.
            n_stayed = n_old if moved is None else np.count_nonzero(moved >= 0)
            if (search := state.get("search")) and n_stayed == n_rows:
                rows = check_positions(search["rows"], n_old, "The search's rows")
                drawn = np.zeros(len(rows), bool)
                drawn[check_positions(search["drawn"], len(rows), "drawn")] = True
                rows = rows if moved is None else moved[rows]
                aim = check_share(search["aim"], "aim", one=True)
                draws = Draws(rows[rows >= 0], drawn[rows >= 0], aim)

            ledger = self._ledger
            taught = among(ledger.rows, sample.rows)
            answers = sample.answers.teach(ledger.rows[taught], ledger.labels[taught])
            self._adopt(task)
            self._ledger = ledger.forget(answers.rows)
            self._sample, self._draws = replace(sample, answers=answers), draws
