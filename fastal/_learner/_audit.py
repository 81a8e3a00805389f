"""A learner that sets a random sample aside, whose labels no model sees."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastal._data._labels import common_dtype
from fastal._learner._growth import GrowingLearner
from fastal._learner._sample import Sample
from fastal._learner._views import audit_bound, audit_weights
from fastal._round import Reading, Round, among, union
from fastal._selection import Query, select, sum_scores
from fastal._strategies._base import UNIFORM, RowwiseStrategy, Strategy, equal_weights
from fastal._validation import Floats, Positions, check_count

# Keeps the audit's random numbers apart from those of every query and fit.
_AUDIT_STREAM = 1 << 20


class AuditedLearner(GrowingLearner):
    """Keeps the audit's rows out of queries, and their labels out of the ledger."""

    _sample = Sample()

    def audit(self, size: int, *, exclude: ArrayLike | None = None) -> Positions:
        """Return a random sample of rows, whose labels will measure the model.

        Label them all and ``teach`` them as usual. They are kept out of every fit and
        of ``labeled_rows``, and no query offers them. Each call draws further rows, and
        ``estimate`` uses those of all calls. Once there is a model, rows that it doubts
        are drawn more often, and ``estimate`` corrects for that.

        Parameters
        ----------
        size : int
            How many rows. Fewer come back only if fewer are left.
        exclude : array-like of int, optional
            Positions to leave out, such as a batch that is being labelled.

        Returns
        -------
        ndarray of int64
            Distinct positions in ``X``, in the order drawn.
        """
        size = check_count(size, "size")
        with self._lock:
            sample, query = self._sample, self._query(size, exclude)
            if not query.size:
                return np.empty(0, np.int64)
            stream = np.random.SeedSequence(self._seed, spawn_key=[_AUDIT_STREAM])
            seed = int(stream.generate_state(1, np.uint64)[0])
            query = replace(query, seed=seed, round_number=len(sample.rows))
            rows, weights = self._draw_audit(self._round(), query)
            self._evidence.note(rows, now=self._pool.is_local)
            self._sample = sample.extended(rows, weights)
            return rows

    def skip(self, rows: ArrayLike) -> None:
        with self._lock:
            positions = self._positions(rows)
            super().skip(positions[~among(positions, self._sample.answers.rows)])

    def forget(self, rows: ArrayLike) -> None:
        with self._lock:
            positions = self._positions(rows)
            super().forget(positions)
            answers = self._sample.answers.forget(positions)
            self._sample = replace(self._sample, answers=answers)

    def grow(self, X: Any) -> None:
        with self._lock:
            n_old = self._pool.n_rows
            super().grow(X)
            self._sample = self._sample.grown(n_old, self._pool.n_rows)

    skip.__doc__ = GrowingLearner.skip.__doc__
    forget.__doc__ = GrowingLearner.forget.__doc__
    grow.__doc__ = GrowingLearner.grow.__doc__

    def _draw_audit(self, state: Round, query: Query) -> tuple[Positions, Floats]:
        """Return the rows drawn, and one over each one's chance in a single draw."""
        is_even = self._task.name != "classification" or not self._has_model(state)
        if is_even or not (model := state.predictor()).has_proba:
            rows = select(equal_weights(state), UNIFORM, query)
            return rows, np.full(
                len(rows), self._pool.n_rows - len(query.blocked), float
            )
        size = len(self._sample.rows) + query.size
        scorer = model.by_blocks(partial(audit_weights, model, size))
        scorer = replace(scorer, sampled=True, bound=audit_bound(size))
        rows = select(self._pool, scorer, query)
        total = sum_scores(self._pool, scorer, query, np.sum)
        return rows, total / scorer.score(self._pool.take(rows))

    def _has_model(self, state: Round) -> bool:
        # A strategy that reads no rows takes pools that its default model cannot.
        is_readable = self._strategy._needs() or len(self._pool.shape) == 2
        return state.has_model and bool(is_readable or self._estimator is not None)

    def _select(self, strategy: Strategy, query: Query) -> Positions:
        """Return the batch, and note which audit rows it would have held.

        Queries take the hard rows out of the pool, but not out of the audit. So an
        audit row stands for unlabelled rows only until its turn in a query has come.
        """
        sample, state = self._sample, self._round()
        is_live = ~among(sample.stand_ins, query.blocked)
        is_live &= ~among(sample.rows, self._ledger.skipped)
        if not is_live.any() or not strategy._needs():
            return super()._select(strategy, query)
        live = sample.rows[is_live]
        blocked = query.blocked[~among(query.blocked, live)]
        spare = 2 + query.size // 16
        while True:
            spare = min(4 * spare, len(live))
            wider = replace(query, size=query.size + spare, blocked=blocked)
            order = strategy._select(state, wider)
            if np.count_nonzero(is_audit := among(order, live)) <= spare:
                break
        # A rowwise strategy puts the other rows in the same order either way.
        is_rowwise = isinstance(strategy, RowwiseStrategy)
        batch = (
            order[~is_audit][: query.size]
            if is_rowwise
            else strategy._select(state, query)
        )
        turns = (~is_audit).cumsum()[is_audit].clip(max=len(batch))
        stand_ins, by_row = (
            np.where(is_live, -1, sample.stand_ins),
            sample.rows.argsort(),
        )
        at = by_row[sample.rows.searchsorted(order[is_audit], sorter=by_row)]
        stand_ins[at] = np.append(batch, -1)[turns]
        self._sample = replace(sample, stand_ins=stand_ins)
        return batch

    def _record(self, rows: Positions, reading: Reading) -> None:
        with self._lock:
            sample = self._sample
            if not len(sample.rows) or len(rows) != len(reading.labels):
                super()._record(rows, reading)
                return
            for ledger in self._ledger, sample.answers:
                common_dtype(ledger.example, reading.labels)
            audited = among(rows, sample.rows)
            answers = sample.answers.teach(rows[audited], reading.labels[audited])
            rest = reading._replace(labels=reading.labels[~audited])
            super()._record(rows[~audited], rest)
            self._sample = replace(sample, answers=answers)
            if audited.any():
                was_skipped = among(rows, self._ledger.skipped)
                self._ledger = self._ledger.forget(rows[was_skipped])
                if self._watch is not None:
                    self._watch.see(reading.labels[audited])

    def _query(
        self, size: int, exclude: Any = None, progress: bool | None = False
    ) -> Query:
        query = super()._query(size, exclude, progress)
        if not len(self._sample.rows):
            return query
        blocked = union(query.blocked, self._sample.rows)
        size = min(size, self._pool.n_rows - len(blocked))
        return replace(query, size=size, blocked=blocked)

    def _known_rows(self) -> Positions:
        audited = self._sample.rows[~among(self._sample.rows, self._ledger.skipped)]
        return np.concatenate([super()._known_rows(), audited])
