"""What more training is expected to do to a plan."""

from typing import NamedTuple

from fastal._proof._plan import Outlook, best_plan

#: With this many labels the answers are frozen, since a fit would take too long.
MOST_LABELS = 20_000


class Learning(NamedTuple):
    """How a model has been learning."""

    n_fitted: int
    n_labels: int
    #: Doubts fall as this power of the labels that the model is fitted on.
    speed: float
    #: The share of the training rows that are the most doubtful. The rest are like any.
    aim: float


def with_training(outlook: Outlook, learning: Learning, n_more: float) -> Outlook:
    """Return the outlook after a fit on so many more labels."""
    n_fitted, n_labels, speed, aim = learning
    counts = outlook.counts - outlook.most_doubtful(aim * n_more)
    counts *= max(0, 1 - (1 - aim) * n_more / max(counts.sum(), 1))
    gain = (max(n_fitted, 1) / max(n_labels + n_more, n_fitted, 1)) ** speed
    return outlook._replace(counts=counts, doubts=outlook.doubts * gain)


def cheapest_training(outlook: Outlook, learning: Learning) -> float:
    """Return the fewest labels that further training and a test should take."""
    best = best_plan(with_training(outlook, learning, 0)).cost
    more, room = max(20.0, best / 32), MOST_LABELS - learning.n_labels
    while learning.speed > 0 and room > 0 and (more := min(more, room)) < best:
        best = min(best, more + best_plan(with_training(outlook, learning, more)).cost)
        if more == room:
            break
        more *= 1.5
    return best
