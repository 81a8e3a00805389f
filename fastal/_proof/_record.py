"""What a proof keeps on record. All else follows from this and the labels."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastal._labels import Task
from fastal._positions import NO_ROWS, among, are_distinct, without
from fastal._proof._guesses import NEW, Guesses
from fastal._validation import (
    Floats,
    Positions,
    check_count,
    check_number,
    check_positions,
    check_share,
)

# Each attempt's share of the risk. Those that follow share what is left.
_SHARES = 0.9, 0.07, 0.02
_LONGEST_TRAIL = 2000
_empty = partial(np.empty, 0)


class Goal(NamedTuple):
    """What is to be proved."""

    max_error: float
    confidence: float
    tolerance: float | None

    def allowed(self, n_rows: int) -> int:
        """Return how many of a pool's labels may be wrong."""
        most = math.ceil(self.max_error * n_rows)
        return most - (most / max(n_rows, 1) > self.max_error)

    def risk(self, n_before: int) -> float:
        """Return the chance of a false bound that an attempt may run."""
        if (late := n_before - len(_SHARES)) < 0:
            return (1 - self.confidence) * _SHARES[n_before]
        return (1 - self.confidence) * (1 - sum(_SHARES)) / (late + 1) / (late + 2)


@dataclass(frozen=True)
class Trail:
    """What the model guessed for the latest rows before it saw their labels."""

    rows: Positions
    guesses: Guesses

    @classmethod
    def after(cls, old: "Trail | None", rows: Positions, guesses: Guesses) -> "Trail":
        """Return a trail with these rows at its end, unless it has them."""
        if old is not None:
            is_new = ~among(rows, old.rows)
            guesses = Guesses.joined([old.guesses, guesses.take(is_new)])
            rows = np.append(old.rows, rows[is_new])
        kept = np.arange(len(rows))[-_LONGEST_TRAIL:]
        return cls(rows[kept], guesses.take(kept))


@dataclass(frozen=True)
class Attempt:
    """Frozen answers for the whole pool, and the draws that test them."""

    guesses: Guesses
    #: The last goal that a query was given.
    goal: Goal
    #: The rows that the model was fitted on, in their order, and any weights. Their
    #: answers are the labels that it had, so no correction changes it.
    fitted: Positions
    weights: Floats | None
    #: How many labels the whole run was then forecast to take.
    forecast: int
    #: Each draw, after the rows that it had to pass over. -1 has left the pool.
    rows: Positions = field(default_factory=NO_ROWS.copy)
    #: The place of each draw in ``rows``, its rate, the sum of all rates, and its pace.
    places: Positions = field(default_factory=NO_ROWS.copy)
    rates: Floats = field(default_factory=_empty)
    totals: Floats = field(default_factory=_empty)
    paces: Floats = field(default_factory=_empty)

    def extended(
        self,
        blocked: Positions,
        new: Positions,
        rates: Floats,
        total: float,
        paces: Floats,
    ) -> "Attempt":
        """Return it with new draws, from rows whose rates summed to ``total``.

        The blocked rows are listed in the order given.
        """
        passed = without(blocked[self.guesses.levels[blocked] != NEW], self.rows)
        start = len(self.rows) + len(passed)
        return replace(
            self,
            rows=np.concatenate([self.rows, passed, new]),
            places=np.append(self.places, start + np.arange(len(new))),
            rates=np.append(self.rates, rates),
            totals=np.append(self.totals, (total - rates.cumsum() + rates).clip(rates)),
            paces=np.append(self.paces, paces),
        )

    def moved(self, moved: Positions, n_rows: int) -> "Attempt | None":
        """Return that of a pool whose row ``i`` is now ``moved[i]``, or gone."""
        rows, fitted = np.append(moved, -1)[self.rows], moved[self.fitted]
        # Rows that no draw could reach are no part of what is tested.
        first = self.places[0] if len(self.places) else 0
        early = rows[:first][rows[:first] >= 0]
        # Later draws cannot reach the others, so those pass over them.
        left = np.flatnonzero((moved < 0) & (self.guesses.levels != NEW))
        n_left = len(without(left, self.rows)) if len(self.places) else 0
        if n_left > n_rows:
            return None
        return replace(
            self,
            guesses=self.guesses.moved(moved, n_rows),
            fitted=fitted[fitted >= 0],
            weights=None if self.weights is None else self.weights[fitted >= 0],
            rows=np.concatenate([early, rows[first:], np.full(n_left, -1)]),
            places=self.places - (first - len(early)),
        )

    def describe(self) -> dict[str, Any]:
        """Return it as JSON values."""
        arrays = "fitted", "rows", "places", "rates", "totals", "paces"
        lists = {name: getattr(self, name).tolist() for name in arrays}
        plain = {"goal": list(self.goal), "forecast": self.forecast}
        lists |= {} if self.weights is None else {"weights": self.weights.tolist()}
        return plain | lists | self.guesses.describe()

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int, task: Task) -> Self:
        """Return what ``describe`` gave for a pool of ``n_rows``, checked."""
        max_error, confidence, tolerance = state["goal"]
        goal = Goal(
            check_number(max_error, "max_error"),
            check_share(confidence, "confidence"),
            tolerance and check_number(tolerance, "tolerance"),
        )
        rows = np.array(state["rows"], np.int64)
        present = check_positions(rows[rows != -1], n_rows, "The proof's rows")
        places = check_positions(state["places"], len(rows), "The proof's draws")
        numbers = np.array([state[k] for k in ("rates", "totals", "paces")], np.float64)
        rates, totals, paces = numbers
        if not (
            numbers.shape == (3, len(places))
            and np.isfinite(numbers).all()
            and ((rates >= 1) & (totals >= rates) & (paces >= 0)).all()
            and (np.diff(places) > 0).all()
            and are_distinct(present)
        ):
            raise ValueError("its proof is inconsistent")
        guesses = Guesses.restored(state, n_rows, task)
        fitted = check_positions(state["fitted"], n_rows, "The proof's fitted rows")
        forecast = check_count(state["forecast"], "forecast")
        if (weights := state.get("weights")) is not None:
            weights = np.array(weights, np.float64)
            if (
                weights.shape != fitted.shape
                or not ((weights > 0) & (weights < 1e9)).all()
            ):
                raise ValueError("its proof's weights are damaged")
        draws = rows, places, rates, totals, paces
        return cls(guesses, goal, fitted, weights, forecast, *draws)


@dataclass(frozen=True)
class Proof:
    """A run's way to a proof: training, and then an attempt, which may be given up."""

    trail: Trail | None = None
    attempt: Attempt | None = None
    #: How many attempts have been given up, each after a scan of the pool.
    n_given_up: int = 0
    #: How many of those had made draws. Their shares of the risk stay spent.
    n_before: int = 0

    def __bool__(self) -> bool:
        return bool(self.trail or self.attempt or self.n_given_up)

    def given_up(self, trail: Trail | None) -> "Proof":
        """Return it without its attempt."""
        has_bet = bool(self.attempt and len(self.attempt.places))
        return Proof(trail, None, self.n_given_up + 1, self.n_before + has_bet)

    def grown(self, n_rows: int) -> "Proof":
        """Return that of a pool that has had rows added at its end."""
        if (attempt := self.attempt) is None or n_rows == len(attempt.guesses):
            return self
        longer = replace(attempt, guesses=attempt.guesses.grown(n_rows))
        return replace(self, attempt=longer)

    def moved(self, moved: Positions, n_rows: int) -> "Proof":
        """Return that of a pool whose row ``i`` is now ``moved[i]``, or gone."""
        if trail := self.trail:
            stays = (rows := moved[trail.rows]) >= 0
            trail = Trail(rows[stays], trail.guesses.take(stays))
        attempt = self.attempt and self.attempt.moved(moved, n_rows)
        if attempt is None and self.attempt is not None:
            return self.given_up(trail)
        return replace(self, trail=trail, attempt=attempt)

    def describe(self) -> dict[str, Any]:
        """Return it as JSON values; docs/reference/formats.md has the keys."""
        state: dict[str, Any] = {"given_up": self.n_given_up, "spent": self.n_before}
        if trail := self.trail:
            state["trail"] = {"rows": trail.rows.tolist(), **trail.guesses.describe()}
        return state | (self.attempt.describe() if self.attempt else {})

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int, task: Task) -> Self:
        """Return what ``describe`` gave for a pool of ``n_rows``, checked."""
        if trail := state.get("trail"):
            rows = check_positions(trail["rows"], n_rows, "The proof's trail")
            trail = Trail(rows, Guesses.restored(trail, len(rows), task))
        attempt = Attempt.restored(state, n_rows, task) if "goal" in state else None
        counts = (check_count(state[key], key) for key in ("given_up", "spent"))
        return cls(trail, attempt, *counts)
