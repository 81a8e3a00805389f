"""A learner that searches for one class, and can prove how much of it is found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._learner._estimating import EstimatingLearner
from fastal._learner._sample import Sample
from fastal._measure import most_targets, should_draw
from fastal._round import Round, among, union
from fastal._selection import Query, select
from fastal._strategies import RandomSampling, RelevanceSampling, Strategy
from fastal._strategies._base import UNIFORM, equal_weights
from fastal._validation import Positions, check_positions, check_share


@dataclass(frozen=True)
class Draws:
    """The random draws of a search, among all that was read before the last of them."""

    rows: Positions = field(default_factory=lambda: np.empty(0, np.int64))
    #: Which of ``rows`` were drawn, evenly from all that do not come before them.
    drawn: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))
    #: The recall that the bound is sharpest for.
    aim: float = 0.95


class _Drawing(RandomSampling):
    """Stands in for the search while it draws at random."""

    def __init__(self, draw: Callable[[Round, Query], Positions]) -> None:
        self.draw = draw

    def _select(self, state: Round, query: Query) -> Positions:
        return self.draw(state, query)


def _search_in(strategy: Strategy) -> RelevanceSampling | None:
    inner = getattr(strategy, "strategy", strategy)
    return inner if isinstance(inner, RelevanceSampling) else None


class SearchingLearner(EstimatingLearner):
    """Records which rows of a search were random draws."""

    _draws = Draws()
    #: The recall that a running ``run`` is to prove.
    _recall: float | None = None

    def recall_bound(self, confidence: float = 0.95) -> float:
        """Return a share of the targets that has, with this confidence, been found.

        It may be looked at after every batch: the chance that it is ever above the
        true recall is at most ``1 - confidence``. It assumes that the labels are right,
        but nothing about the model. It rises once ``RelevanceSampling`` has turned to
        random draws; until then it allows that every unread row is a target. Skipped
        rows are left out of the count.

        Parameters
        ----------
        confidence : float, default=0.95

        Returns
        -------
        float
            From 0 to 1.
        """
        confidence = check_share(confidence, "confidence")
        with self._lock:
            search, draws, skipped = self._search(), self._draws, self._ledger.skipped
            ledgers = self._ledger, self._sample.answers
            read = np.concatenate([ledger.rows for ledger in ledgers])
            hits = np.concatenate(
                [search._hits(self._task, it.labels) for it in ledgers]
            )
            n_rows = self._pool.n_rows - len(skipped)
        # The evidence ends at the first draw that still waits for its label.
        is_read, is_skipped = among(draws.rows, read), among(draws.rows, skipped)
        waiting = ~is_read & ~is_skipped
        end = np.append(waiting & draws.drawn, True).argmax()
        early, drawn = draws.rows[:end][is_read[:end]], draws.drawn[:end][is_read[:end]]
        later = hits[~among(read, early)]
        # An unread row that the draws had to pass over may be a target.
        n_passed = int(waiting[:end].sum())
        total = n_passed + most_targets(
            np.concatenate([among(early, read[hits]), later]),
            np.concatenate([drawn, np.zeros(len(later), bool)]),
            n_rows - n_passed,
            draws.aim,
            confidence,
        )
        return int(hits.sum()) / total if total else 1.0

    def grow(self, X: Any) -> None:
        with self._lock:
            n_old = self._pool.n_rows
            super().grow(X)
            if self._pool.n_rows > n_old:
                self._draws = Draws()

    grow.__doc__ = EstimatingLearner.grow.__doc__

    def _search(self) -> RelevanceSampling:
        search = _search_in(self._strategy)
        if search is None or self._task.name == "regression":
            raise TypeError(
                "Recall is the share of one class or tag that has been found, so it "
                "needs the strategy RelevanceSampling(target), and labels that are not "
                f"amounts. This is {self._strategy!r}, in {self._task.name}."
            )
        return search

    @contextmanager
    def _proving(
        self, recall: float | None, confidence: float
    ) -> Iterator[Callable[[], bool]]:
        """Steer the search towards a proof of ``recall``, and yield its test."""
        confidence = check_share(confidence, "confidence")
        if recall is None:
            yield lambda: False
            return
        self._search()
        self._recall = goal = check_share(recall, "recall", one=True)
        try:
            yield lambda: self.recall_bound(confidence) >= goal
        finally:
            self._recall = None

    def _chooser(self) -> Strategy:
        search = _search_in(self._strategy)
        if search is None or self._task.name == "regression":
            return self._strategy
        ledger, draws = self._ledger, self._draws
        goal = self._recall or search.recall
        hits = search._hits(self._task, ledger.labels)
        drawn = among(ledger.rows, draws.rows[draws.drawn])
        n_unread = self._pool.n_rows - len(self._known_rows())
        # The order of the labels that a learner starts with tells nothing of the yield.
        start = 0 if goal else ledger.n_first
        if not should_draw(hits, drawn, start, n_unread, goal):
            return self._strategy
        return _Drawing(partial(self._draw, goal or draws.aim))

    def _draw(self, aim: float, state: Round, query: Query) -> Positions:
        """Return the draws that wait for a label, then new ones, which it records."""
        draws = self._draws
        is_open = ~among(draws.rows, query.blocked)
        # Rows that earlier draws passed over can only be read, and come first too.
        rows = draws.rows[is_open][: query.size]
        if size := query.size - len(rows):
            blocked = union(query.blocked, draws.rows)
            new = select(
                equal_weights(state),
                UNIFORM,
                replace(query, size=size, blocked=blocked),
            )
            passed = blocked[~among(blocked, draws.rows)]
            self._draws = Draws(
                np.concatenate([draws.rows, passed, new]),
                np.concatenate(
                    [draws.drawn, np.repeat([False, True], [len(passed), size])]
                ),
                draws.aim if len(draws.rows) else aim,
            )
            rows = np.concatenate([rows, new])
        return rows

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
