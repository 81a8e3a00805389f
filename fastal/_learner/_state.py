"""All that a learner has been told or has drawn. Everything else follows from it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._labels import Consensus, Hints, Record, Task, consensus
from fastal._measure import Audit, Draws, recall_bound
from fastal._models import is_frozen
from fastal._positions import union
from fastal._proof import Goal, Proof, Standing
from fastal._validation import Positions, check_count, check_positions


@dataclass(frozen=True)
class RunState:
    """A change makes a new state, so whoever holds one has a snapshot."""

    task: Task
    record: Record = field(default_factory=Record)
    audit: Audit = field(default_factory=Audit)
    draws: Draws = field(default_factory=Draws)
    proof: Proof = field(default_factory=Proof)
    #: By the name of their source, in sorted order.
    hints: dict[str, Hints] = field(default_factory=dict)

    @cached_property
    def agreed(self) -> Consensus:
        """Every row's label, the audit's too."""
        return consensus(self.record, self.task)

    @cached_property
    def training(self) -> Consensus:
        """The labels that models are fitted on."""
        return self.agreed.without(self.audit.rows)

    @cached_property
    def when_frozen(self) -> Consensus:
        """They, or those that the model had when its answers were frozen."""
        if (attempt := self.proof.attempt) is None or not len(rows := attempt.fitted):
            return self.training
        return Consensus(rows, attempt.guesses.at(rows), weights=attempt.weights)

    @cached_property
    def stuck(self) -> Positions:
        """The rows that have no label, and that a query does not offer."""
        return np.append(self.record.skipped, self.agreed.disputed)

    def has_answers(self, estimator: Any) -> bool:
        """Say whether there is anything to label other rows by."""
        return bool(
            len(self.training.rows) or self.proof.attempt or is_frozen(estimator)
        )

    def standing(self, goal: Goal, n_rows: int) -> Standing:
        """Return what is proved of the frozen answers."""
        return Standing(self.proof, goal, self.agreed, self.stuck, n_rows)

    def with_draws_of(self, other: "RunState") -> "RunState":
        """Return the state with what a query left on record in an earlier one."""
        return replace(self, audit=other.audit, draws=other.draws, proof=other.proof)

    def unproved(self) -> "RunState":
        """Return the state without its frozen answers."""
        return replace(self, proof=replace(self.proof, attempt=None))

    def taken(self, *others: Positions) -> Positions:
        """Return the sorted rows that are answered, skipped, audited, or these."""
        rows = np.concatenate([self.record.answers.rows, self.audit.rows, *others])
        return union(self.record.skipped, rows)

    def recall_bound(self, target: Any, n_rows: int, confidence: float) -> float:
        """Return the share of a search's targets that is proved found."""
        rows, skipped = self.agreed.rows, self.record.skipped
        hits = self.task.hits(self.agreed.labels, target)
        return recall_bound(self.draws, rows, hits, skipped, n_rows, confidence)

    def waiting_draws(self) -> Positions:
        """Return the rows without whose labels a search's bound cannot rise."""
        return self.draws.waiting(np.append(self.agreed.rows, self.record.skipped))

    def grown(self, n_old: int, n_rows: int) -> "RunState":
        """Return the state of a pool that has had rows added at its end."""
        # Draws say nothing of rows that have joined since.
        draws = Draws() if n_rows > n_old else self.draws
        audit, proof = self.audit.grown(n_old, n_rows), self.proof.grown(n_rows)
        hints = {name: own.grown(n_rows) for name, own in self.hints.items()}
        return replace(self, audit=audit, draws=draws, proof=proof, hints=hints)

    def describe(self, n_rows: int) -> dict[str, Any]:
        """Return it as built-ins and arrays; see docs/reference/formats.md."""
        record = self.record
        return {
            "rows": record.answers.rows,
            **self.task.describe(record.answers.labels),
            "labelers": list(record.labelers),
            "by": record.answers.by if len(record.labelers) > 1 else None,
            "first_teach": record.n_first,
            "skipped": record.skipped,
            "hints": {name: own.described for name, own in self.hints.items()} or None,
            "sampling": self.sampling(n_rows),
        }

    def sampling(self, n_rows: int) -> dict[str, Any] | None:
        """Return the draws of an audit, a search or a proof as JSON values, if any."""
        parts: dict[str, Audit | Draws] = {"audit": self.audit, "search": self.draws}
        drawn = {key: part.describe() for key, part in parts.items() if len(part.rows)}
        drawn |= {"proof": self.proof.describe()} if self.proof else {}
        return {"n_rows": n_rows} | drawn if drawn else None

    @classmethod
    def restored(cls, stored: dict[str, Any], task: Task, n_rows: int) -> "RunState":
        """Return the state that ``describe`` gave, checked."""
        rows = check_positions(stored["rows"], n_rows)
        labels, _, task = task.restore(stored)
        names, by = stored["labelers"], stored.get("by")
        by = check_positions([0] * len(rows) if by is None else by, len(names), "by")
        n_first = check_count(stored["first_teach"], "first_teach")
        record = Record.of(rows, labels, [names[at] for at in by.tolist()], n_first)
        record = record.skip(check_positions(stored["skipped"], n_rows, "skipped"))
        hints = {
            name: Hints.restored(own, n_rows, task)
            for name, own in sorted((stored.get("hints") or {}).items())
        }
        return cls(task, record, hints=hints).with_sampling(
            stored.get("sampling"), n_rows
        )

    def with_sampling(
        self,
        sampling: dict[str, Any] | None,
        n_rows: int,
        moved: NDArray[np.int64] | None = None,
    ) -> Self:
        """Return the state with the draws that ``sampling`` gave, checked.

        ``moved`` has an entry for every row of the pool that they were drawn from: its
        position now, or -1. Without it, rows have kept their places.
        """
        if not sampling:
            return self
        n_old = check_count(sampling["n_rows"], "n_rows")
        if moved is None and n_rows < n_old:
            moved = np.append(np.arange(n_rows), np.full(n_old - n_rows, -1))
        if moved is not None and len(moved) != n_old:
            raise ValueError(f"moved must have {n_old} entries, got {len(moved)}.")
        audit, draws = Audit(), Draws()
        if drawn := sampling.get("audit"):
            audit = Audit.restored(drawn, n_old)
            audit = (
                audit.grown(n_old, n_rows)
                if moved is None
                else audit.moved(moved, n_rows)
            )
        n_stayed = n_old if moved is None else np.count_nonzero(moved >= 0)
        if (drawn := sampling.get("search")) and n_stayed == n_rows:
            draws = Draws.restored(drawn, n_old)
            draws = draws if moved is None else draws.moved(moved)
        proof = Proof()
        if drawn := sampling.get("proof"):
            proof = Proof.restored(drawn, n_old, self.task)
            proof = proof.grown(n_rows) if moved is None else proof.moved(moved, n_rows)
        return replace(self, audit=audit, draws=draws, proof=proof)
