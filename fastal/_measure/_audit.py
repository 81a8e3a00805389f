"""The audit: which rows were drawn, and with what chance."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._models import Model
from fastal._positions import NO_ROWS
from fastal._validation import Floats, Positions, check_positions

# With this many rows' worth of doubt added, a small audit is drawn almost evenly: it
# has to rule out errors where the model expects none, too.
_STEADYING_ROWS = 6.0


def audit_weights(model: Model, size: int, X: Any) -> Floats:
    """Return how much an audit of ``size`` rows should favour each row.

    This is Neyman's allocation, the standard deviation of being wrong, made cautious.
    """
    doubt = model.reduce(X, "least_confident").clip(0, 0.5)
    return np.sqrt(doubt * (1 - doubt) + _STEADYING_ROWS / size)


def audit_bound(size: int) -> float:
    """Return the largest of ``audit_weights``."""
    return float(np.sqrt(0.25 + _STEADYING_ROWS / size))


def _zero() -> Positions:
    return np.zeros(1, np.int64)


@dataclass(frozen=True)
class Arrivals:
    """For each row of the pool, how many audit rows were drawn before it joined."""

    #: The first position of each run of rows that have the same count, and that count.
    starts: Positions = field(default_factory=_zero)
    counts: NDArray[np.int64] = field(default_factory=_zero)

    def of(self, rows: Positions) -> NDArray[np.int64]:
        return self.counts[self.starts.searchsorted(rows, "right") - 1]

    def count_after(self, draws: int, n_rows: int, left_out: Positions) -> int:
        """Return how many of the other rows joined after more draws than that."""
        lengths = np.diff(self.starts.clip(max=n_rows), append=n_rows)
        n_left_out = np.count_nonzero(self.of(left_out) > draws)
        return int(lengths[self.counts > draws].sum() - n_left_out)


@dataclass(frozen=True)
class Audit:
    """Rows set aside to measure the model. Their labels are in the record."""

    #: In the order drawn.
    rows: Positions = field(default_factory=NO_ROWS.copy)
    #: One over each row's chance in a single draw.
    weights: Floats = field(default_factory=partial(np.empty, 0))
    #: The row that a query offered where it would have offered this one, or -1.
    stand_ins: Positions = field(default_factory=NO_ROWS.copy)
    arrivals: Arrivals = field(default_factory=Arrivals)

    def extended(self, rows: Positions, weights: Floats) -> "Audit":
        """Return the audit with these rows drawn too."""
        return replace(
            self,
            rows=np.append(self.rows, rows),
            weights=np.append(self.weights, weights),
            stand_ins=np.append(self.stand_ins, np.full(len(rows), -1)),
        )

    def grown(self, n_old: int, n_rows: int) -> "Audit":
        """Return the audit of a pool that has had rows added at its end."""
        if n_rows <= n_old or not len(self.rows):
            return self
        starts, counts = self.arrivals.starts, self.arrivals.counts
        later = Arrivals(np.append(starts, n_old), np.append(counts, len(self.rows)))
        return replace(self, arrivals=later)

    def masses(self, at: NDArray[np.intp]) -> Floats:
        """Return the weights of the draws at these places, if only those count."""
        # A row that joined late had fewer draws in which to come up.
        chances = len(at) - at.searchsorted(self.arrivals.of(self.rows[at]))
        return self.weights[at] / chances

    def describe(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return {
            "rows": self.rows.tolist(),
            "weights": self.weights.tolist(),
            "stand_ins": self.stand_ins.tolist(),
            "arrivals": [self.arrivals.starts.tolist(), self.arrivals.counts.tolist()],
        }

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int) -> "Audit":
        """Return the audit that ``describe`` gave for a pool of ``n_rows``, checked."""
        rows = check_positions(state["rows"], n_rows, "The audit's rows")
        weights = np.array(state["weights"], np.float64)
        stand_ins = np.array(state["stand_ins"], np.int64)
        starts, counts = np.array(state["arrivals"], np.int64)
        arrivals = Arrivals(starts, counts)
        if not (
            rows.shape == weights.shape == stand_ins.shape == np.unique(rows).shape
            and (np.isfinite(weights) & (weights > 0)).all()
            and ((stand_ins >= -1) & (stand_ins < n_rows)).all()
            and starts[0] == 0
            and (np.diff(starts) >= 0).all()
            and (arrivals.of(rows) <= np.arange(len(rows))).all()
        ):
            raise ValueError("its audit is inconsistent")
        return cls(rows, weights, stand_ins, arrivals)

    def moved(self, moved: Positions, n_rows: int) -> "Audit":
        """Return the audit of a pool whose row ``i`` is now ``moved[i]``, or gone."""
        kept, stays = moved[self.rows] >= 0, np.flatnonzero(moved >= 0)
        draws_left = np.append(0, kept.cumsum())
        counts = np.full(n_rows, draws_left[-1])
        counts[moved[stays]] = draws_left[self.arrivals.of(stays)]
        starts = np.flatnonzero(np.diff(counts, prepend=-1))
        return Audit(
            moved[self.rows[kept]],
            self.weights[kept],
            np.append(moved, -1)[self.stand_ins[kept]],
            Arrivals(starts, counts[starts]) if n_rows else Arrivals(),
        )
