"""What a selection is asked for, and what it selects by."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastal._data import LocalPool, naming_the_row
from fastal._validation import Floats, Positions

# A score may pass its bound by the rounding of float32 probabilities.
_ROUNDING = 1 + 1e-6
# Working memory of all threads together.
_BUDGET = 24 << 20


@dataclass(frozen=True)
class Query:
    """A request for ``size`` rows; no more than there are candidates."""

    size: int
    seed: int
    round_number: int = 0
    #: Sorted, distinct positions that are not candidates.
    blocked: Positions = field(default_factory=lambda: np.empty(0, np.int64))
    n_threads: int = 1
    progress: bool | None = False
    #: How many of ``size`` are asked for only to see which rows would come next.
    spare: int = 0
    #: A few of the blocked rows, whose labels are on their way. A batch avoids them.
    out: Positions = field(default_factory=lambda: np.empty(0, np.int64))

    def blocked_within(self, start: int, n_rows: int) -> Positions:
        """Return the blocked positions among ``n_rows`` from ``start``."""
        first, last = self.blocked.searchsorted((start, start + n_rows))
        return self.blocked[first:last]

    def blocked_offsets(self, start: int, span: slice) -> Positions:
        """Return the blocked offsets in a span of the part that begins at ``start``."""
        first = start + span.start
        return self.blocked_within(first, span.stop - span.start) - first


@dataclass(frozen=True)
class Scorer:
    """A score for each row that depends on no other row. It may travel to workers."""

    #: From a block of the pool to one number a row.
    score: Callable[..., Any]
    #: Draw in proportion to the score, instead of taking the highest.
    sampled: bool
    #: No score exceeds this. A sampled query with a bound stops early.
    bound: float | None = None
    #: Safe on several threads, and gives the same bits however rows are chunked.
    concurrent: bool = False
    #: Working memory for each row of a block.
    row_bytes: int = 64
    #: The most rows worth scoring in one call.
    max_rows: int = 32_768
    #: What error messages call a score.
    noun: str = "score"
    #: ``score`` also takes the block's positions in the pool: a slice or an array.
    positional: bool = False
    #: ``score`` takes blocks as they are stored, such as tensors on their device.
    stored: bool = False

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest score allowed."""
        lowest, highest = (
            (0.0, sys.float_info.max) if self.sampled else (-np.inf, np.inf)
        )
        if self.bound is not None:
            highest = min(highest, max(self.bound, self.bound * _ROUNDING))
        return lowest, highest

    def threads(self, n_threads: int) -> int:
        """Return how many of these threads may score at once."""
        return n_threads if self.concurrent else 1

    def chunk_rows(self, part: LocalPool, n_rows: int, n_threads: int) -> int:
        """Return how many of ``n_rows`` to score at a time."""
        block_bytes = part.stored_bytes if self.stored else part.row_bytes
        affordable = _BUDGET // n_threads // (block_bytes + self.row_bytes)
        # Under an eighth of a full chunk does not repay the start of a thread.
        share = max(-(-n_rows // n_threads), self.max_rows // 8)
        return max(1, min(self.max_rows, affordable, share))

    def apply(self, part: LocalPool, rows: Positions | slice, start: int = 0) -> Any:
        """Call ``score`` on rows of the part that begins at position ``start``."""
        block = part.stored(rows) if self.stored else part.take(rows)
        if isinstance(rows, slice):
            rows = slice(start + rows.start, start + rows.stop)
        else:
            rows = start + rows
        with naming_the_row(block, rows):
            return self.score(block, rows) if self.positional else self.score(block)

    def __call__(
        self, part: LocalPool, rows: Positions | slice, start: int = 0
    ) -> Floats:
        """Return those rows' scores, in the form that the kernels take."""
        scores = np.asarray(self.apply(part, rows, start))
        n_rows = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        if scores.shape != (n_rows,):
            raise ValueError(
                f"Expected one {self.noun} for each of {n_rows} rows, got an array of "
                f"shape {scores.shape}."
            )
        if scores.dtype.kind not in "biufO":
            raise TypeError(f"A {self.noun} must be a real number, got {scores.dtype}.")
        scores = np.ascontiguousarray(scores, dtype=np.float64)
        return scores if scores.flags.aligned else scores.copy()

    def refusal(self, row: int, score: float) -> ValueError:
        """Say what is wrong with a score outside the limits."""
        if np.isnan(score):
            cause = "is NaN"
        elif score < 0:
            cause = f"is negative ({score}), so it cannot be sampled by"
        elif np.isinf(score):
            cause = "is infinite"
        else:
            cause = f"is {score}, above its upper bound of {self.bound}"
        return ValueError(f"The {self.noun} of row {row} {cause}.")
