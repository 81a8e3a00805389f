"""How long new rows may take to come, so that a queue can outlast that."""

from collections import deque

from fastal._strategies._steps import fits_are_rare

# The slow steps are those with a full fit, and so many steps span several of those.
_FEW, _MANY = 100, 1000


class Delays:
    """The seconds that the chooser's latest steps have taken."""

    def __init__(self) -> None:
        self._first: float | None = None
        self._later = deque([0.0], _MANY)

    def add(self, seconds: float) -> None:
        """Note a step."""
        if self._first is None:
            self._first = seconds
        else:
            self._later.append(seconds)

    def longest(self, n_labels: int) -> float:
        """Return the seconds to allow for a step."""
        later = list(self._later)
        if not fits_are_rare(n_labels):
            # Each label still changes the model, so a long queue would waste some.
            # The first step says little, since it also imports and reads.
            return 1.5 * max(later[-_FEW:])
        # Fits are rare by now, so the first step may be the only one that had one.
        return 2.5 * max(*later, self._first or 0.0)
