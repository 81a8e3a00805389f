"""What the labels so far prove of an attempt's answers."""

from dataclasses import dataclass

import numpy as np

from fastal._cached import cached_property
from fastal._labels import Consensus
from fastal._positions import NO_ROWS, among, without
from fastal._proof._bets import Bets
from fastal._proof._guesses import NEW
from fastal._proof._record import Attempt, Goal, Proof
from fastal._validation import Positions


@dataclass(frozen=True)
class Evidence:
    """An attempt beside the labels. A row that it lists is wrong until it has one."""

    attempt: Attempt
    agreed: Consensus
    tolerance: float | None
    risk: float

    @cached_property
    def mended(self) -> Positions:
        """The labelled rows whose frozen answers were wrong."""
        guesses, (rows, labels, *_) = self.attempt.guesses, self.agreed
        wrong = guesses.are_wrong(rows, labels, self.tolerance)
        return rows[wrong & (guesses.levels[rows] != NEW)]

    @cached_property
    def n_new(self) -> int:
        """How many rows have neither a label nor a frozen answer."""
        guesses = self.attempt.guesses
        n_labeled = np.count_nonzero(guesses.levels[self.agreed.rows] == NEW)
        return int(guesses.counts[NEW] - n_labeled)

    @cached_property
    def waiting(self) -> Positions:
        """The listed rows that have no label, the draws first."""
        rows, places = self.attempt.rows, self.attempt.places
        rows = np.append(rows[places], np.delete(rows, places))
        return without(rows[rows >= 0], self.agreed.rows)

    @cached_property
    def bets(self) -> Bets:
        """The bets on which the proof rests."""
        return self.bets_without(NO_ROWS)

    def bets_without(self, rows: Positions) -> Bets:
        """Return the bets if some waiting rows are left out. They prove nothing."""
        attempt = self.attempt
        counts = ~among(attempt.rows, rows)
        is_open = ~among(attempt.rows, self.agreed.rows)
        wrong = (among(attempt.rows, self.mended) | is_open) & counts
        at = attempt.places[used := counts[attempt.places]]
        return Bets(
            self.risk,
            (wrong.cumsum() - wrong)[at].tolist(),
            attempt.totals[used].tolist(),
            (wrong[at] / attempt.rates[used]).tolist(),
            attempt.paces[used].tolist(),
        )


@dataclass(frozen=True)
class Standing:
    """How many of the answers for the unlabelled rows may be wrong."""

    proof: Proof
    goal: Goal
    agreed: Consensus
    #: The rows that no query offers, though they have no label.
    stuck: Positions
    n_rows: int

    @property
    def n_unlabeled(self) -> int:
        return self.n_rows - len(self.agreed.rows)

    @property
    def allowed(self) -> int:
        return self.goal.allowed(self.n_rows)

    @cached_property
    def evidence(self) -> Evidence | None:
        """The test of the frozen answers, if there are any."""
        if (attempt := self.proof.attempt) is None:
            return None
        risk = self.goal.risk(self.proof.n_before)
        return Evidence(attempt, self.agreed, self.goal.tolerance, risk)

    @cached_property
    def is_proved(self) -> bool:
        """Whether the goal is met."""
        return self.is_proved_without(NO_ROWS)

    def is_proved_without(self, rows: Positions) -> bool:
        """Say whether it would be, if some waiting rows did not count as wrong."""
        if self.n_unlabeled - len(rows) <= self.allowed:
            return True
        if (seen := self.evidence) is None or seen.n_new > self.allowed:
            return False
        bets = seen.bets_without(rows) if len(rows) else seen.bets
        return bets.wealth(len(seen.mended) + self.allowed - seen.n_new + 1) >= 1

    @cached_property
    def most_wrong(self) -> int:
        """The bound, as a count of rows."""
        if (seen := self.evidence) is None:
            return self.n_unlabeled
        least = len(seen.mended)
        most = seen.bets.most_errors(least, least + self.n_unlabeled - seen.n_new)
        return most - least + seen.n_new

    @property
    def error_bound(self) -> float | None:
        """The bound as a share of the pool, if it says anything."""
        says_more = self.most_wrong < self.n_unlabeled or self.is_proved
        return self.most_wrong / max(self.n_rows, 1) if says_more else None

    @cached_property
    def waiting(self) -> Positions:
        """The rows that count as wrong for want of a label, the worst first."""
        rows = self.evidence.waiting if self.evidence else NO_ROWS
        return np.append(rows, without(self.stuck, rows))
