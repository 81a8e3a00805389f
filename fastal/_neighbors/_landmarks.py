"""The rows that a pool is compared with: the labelled ones, centers, or a sample."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._neighbors._features import Panel
from fastal._validation import Positions

Codes: TypeAlias = NDArray[np.int32]


class Coder:
    """Numbers classes in their order of arrival, so that a code never shifts."""

    def __init__(self) -> None:
        self.codes: dict[Any, int] = {}

    def encode(self, labels: NDArray[Any]) -> Codes:
        """Return each label's code."""
        classes, inverse = np.unique(labels, return_inverse=True)
        known = self.codes
        codes = [known.setdefault(label, len(known)) for label in classes.tolist()]
        return np.array(codes, np.int32)[inverse]

    def decode(self, codes: Codes, labels: NDArray[Any]) -> NDArray[Any]:
        """Return the labels of codes, each of which is among ``labels``."""
        # Classes that have gone may be of another type.
        table = np.zeros(len(self.codes), labels.dtype)
        table[self.encode(labels)] = labels
        return table[codes]


class Landmarks:
    """Distinct positions in order, with their classes and features. It never changes.

    Their features are the rows ``at`` of ``space``: the pool itself, or a copy of them.
    What was packed for ``before`` is used again, if these only add to it.
    """

    def __init__(
        self,
        rows: Positions,
        codes: Codes,
        space: Any,
        at: Positions,
        before: "Landmarks | None" = None,
    ) -> None:
        self.rows, self.codes, self.space, self._at = rows, codes, space, at
        is_sequel = before is not None and before.shares(rows, codes) == len(before)
        self._panels: dict[int | None, Panel] = (
            before._panels.copy() if before is not None and is_sequel else {}
        )

    def __len__(self) -> int:
        return len(self.rows)

    def shares(self, rows: Positions, codes: Codes) -> int:
        """Return how many of the first rows, with their classes, are these rows."""
        n = min(len(rows), len(self))
        same = (rows[:n] == self.rows[:n]) & (codes[:n] == self.codes[:n])
        return n if same.all() else int(same.argmin())

    def places(self, rows: Positions) -> Codes:
        """Return where each of these positions is among the landmarks, or -1."""
        order, rising = self._sorted
        found = order[rising[:-1].searchsorted(rows)]
        return np.where(self.rows[found] == rows, found, -1).astype(np.int32)

    def within(self, start: int, n_rows: int) -> tuple[Positions, Positions]:
        """Return those among ``n_rows`` from ``start``: rising offsets, and places."""
        order, rising = self._sorted
        run = slice(*rising.searchsorted((start, start + n_rows)))
        return rising[run] - start, order[run]

    def panel_at(self, places: Any) -> Panel:
        """Return some of them, at least one, ready to be compared with."""
        panel: Panel = self.space.panel(self._at[places])
        return panel

    def panel(self, code: int | None = None) -> Panel:
        """Return those of a class, or all; only newcomers are packed."""
        at = self._at if code is None else self._at[self.codes == code]
        known = self._panels.get(code)
        if len(new := at[known.size if known else 0 :]):
            self._panels[code] = self.space.panel(new, known)
        return self._panels[code]

    @cached_property
    def _sorted(self) -> tuple[Positions, Positions]:
        order = self.rows.argsort()
        return order, self.rows[order]
