"""What a learner reports of its labels and its labellers."""

from dataclasses import dataclass
from typing import Any

from fastal._validation import Floats, Positions


@dataclass(frozen=True, eq=False)
class Suspects:
    """Labels that may be wrong, the likeliest first.

    Attributes
    ----------
    rows : ndarray of int64
        Positions in the pool.
    labels : ndarray
        Their labels.
    suggested : ndarray
        The likeliest other label for each.
    chance : ndarray of float
        The estimated chance that each label is wrong.
    """

    rows: Positions
    labels: Any
    suggested: Any
    chance: Floats

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Labeler:
    """How reliable a person, or a source of hints, seems to be.

    Attributes
    ----------
    count : int
        The rows that they answered, or that have a hint which counts.
    accuracy, low, high : float
        The estimated share of those that is right, and its 95% interval. For a hint it
        is NaN until a row with one has a label.
    agreement : float
        How often another person's answer to the same row is the same; NaN if there is
        none. For hints, it is how often the row's label is. It is usually below the
        accuracy, because the rows that people are asked about are the hard ones.
    worse_than : tuple
        The people whom the record shows to be clearly more reliable. Among equally
        reliable people, however many, it names any in at most about one job in 20.
    is_hint : bool
    n_ignored : int
        The hints that count as none, because they are outside the classes.
    """

    count: int
    accuracy: float
    low: float
    high: float
    agreement: float
    worse_than: tuple[str | None, ...] = ()
    is_hint: bool = False
    n_ignored: int = 0
