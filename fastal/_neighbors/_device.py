"""Distances between the rows of a tensor, worked out on its device."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastal._data import to_numpy, widest_float
from fastal._neighbors._features import Panel, Reals, Space
from fastal._parallel import spans
from fastal._validation import Floats, Positions

_BLOCK_VALUES = 1 << 23


class DeviceSpace(Space):
    """One key for each row comes back; the rows themselves never do."""

    def __init__(self, X: Any, euclidean: bool, lengths: Floats | None = None) -> None:
        self.X, self.shape, self.euclidean = X, tuple(X.shape), euclidean
        self.dtype = np.dtype(np.float64)
        if lengths is None:
            norms = (to_numpy(block.norm(dim=1)) for block in self._blocks(None, 0))
            lengths = np.concatenate([np.empty(0), *norms])
        self.lengths = lengths
        self._note(lengths)

    def take(self, rows: Positions) -> "DeviceSpace":
        return DeviceSpace(self._rows(rows), self.euclidean, self.lengths[rows])

    def panel(self, rows: Positions) -> Panel:
        return Panel(len(rows), self._scaled(self._rows(rows)), np.empty(0))

    def mean_panel(self) -> Panel:
        total: Any = sum(block.sum(0) for block in self._blocks(None, 0))
        return Panel(1, self._scaled(total[None] / len(self)), np.empty(0))

    def best_keys(self, rows: Positions | None, panel: Panel, n_threads: int) -> Reals:
        centers, found = panel.values, [np.empty(0)]
        # A product finds the nearest center. Moving them makes an offset harmless.
        origin = centers[0] * self.euclidean
        moved = centers - origin
        lead = moved @ origin + moved.square().sum(1) / 2 * self.euclidean
        for block in map(self._scaled, self._blocks(rows, panel.size)):
            nearest = centers[(block @ moved.T - lead).argmax(1)]
            # Its key is then worked out by itself, so that copies tie.
            terms = -(block - nearest).square() if self.euclidean else block * nearest
            found.append(to_numpy(terms.sum(1)))
        return np.concatenate(found)

    def _rows(self, rows: Positions | slice) -> Any:
        if not isinstance(rows, slice):
            rows = sys.modules["torch"].tensor(rows, device=self.X.device)
        return self.X[rows].to(widest_float(self.X))

    def _blocks(self, rows: Positions | None, n_centers: int) -> Iterator[Any]:
        step = max(1, _BLOCK_VALUES // (self.shape[1] + n_centers))
        for span in spans(len(self if rows is None else rows), step):
            yield self._rows(span if rows is None else rows[span])

    def _scaled(self, block: Any) -> Any:
        if self.euclidean:
            return block
        lengths = block.norm(dim=1, keepdim=True)
        return block / lengths.where(lengths > 0, 1)
