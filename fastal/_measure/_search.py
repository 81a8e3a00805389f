"""The random draws of a search, and the recall that they prove."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastal._measure._recall import most_targets
from fastal._positions import NO_ROWS, among, without
from fastal._validation import Positions, check_positions, check_share


@dataclass(frozen=True)
class Draws:
    """The random draws of a search, among all that was read before the last of them."""

    rows: Positions = field(default_factory=NO_ROWS.copy)
    #: Which of ``rows`` were drawn, evenly from all that do not come before them.
    drawn: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))
    #: The recall that the bound is sharpest for.
    aim: float = 0.95

    def extended(self, blocked: Positions, new: Positions, aim: float) -> "Draws":
        """Return these draws and ``new`` ones, which passed over the blocked rows."""
        passed = without(blocked, self.rows)
        marks = np.repeat([False, True], [len(passed), len(new)])
        return Draws(
            np.concatenate([self.rows, passed, new]),
            np.concatenate([self.drawn, marks]),
            self.aim if len(self.rows) else aim,
        )

    def waiting(self, settled: Positions) -> Positions:
        """Return the unread rows that hold the bound down, the worst first."""
        is_open = ~among(self.rows, settled)
        return self.rows[is_open][np.argsort(~self.drawn[is_open], kind="stable")]

    def moved(self, moved: Positions) -> "Draws":
        """Return the draws of a pool whose row ``i`` is now ``moved[i]``, or gone."""
        rows = moved[self.rows]
        return Draws(rows[rows >= 0], self.drawn[rows >= 0], self.aim)

    def describe(self) -> dict[str, Any]:
        """Return them as JSON values."""
        drawn = np.flatnonzero(self.drawn).tolist()
        return {"rows": self.rows.tolist(), "drawn": drawn, "aim": self.aim}

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int) -> Self:
        """Return the draws that ``describe`` gave for a pool of ``n_rows``, checked."""
        rows = check_positions(state["rows"], n_rows, "The search's rows")
        drawn = np.zeros(len(rows), bool)
        drawn[check_positions(state["drawn"], len(rows), "drawn")] = True
        return cls(rows, drawn, check_share(state["aim"], "aim", one=True))


def recall_bound(
    draws: Draws,
    read: Positions,
    hits: NDArray[np.bool_],
    skipped: Positions,
    n_rows: int,
    confidence: float,
) -> float:
    """Return the recall that is proved, if ``hits`` marks the targets read."""
    # The evidence ends at the first draw that still waits for its label.
    is_read = among(draws.rows, read)
    waiting = ~is_read & ~among(draws.rows, skipped)
    end = np.append(waiting & draws.drawn, True).argmax()
    early, drawn = draws.rows[:end][is_read[:end]], draws.drawn[:end][is_read[:end]]
    later = hits[~among(read, early)]
    # An unread row that the draws had to pass over may be a target.
    n_passed = int(waiting[:end].sum())
    total = n_passed + most_targets(
        np.concatenate([among(early, read[hits]), later]),
        np.concatenate([drawn, np.zeros(len(later), bool)]),
        n_rows - len(skipped) - n_passed,
        draws.aim,
        confidence,
    )
    return int(hits.sum()) / total if total else 1.0
