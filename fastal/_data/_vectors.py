"""Frames and series whose cells are vectors, read as the matrix that they spell."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data._column import Column, float_type
from fastal._data._pool import LocalPool


class WidenedPool(LocalPool):
    """Another pool, with a column for each entry of its vectors."""

    def __init__(
        self, pool: LocalPool, vectors: Mapping[int, NDArray[Any]] | None = None
    ) -> None:
        """Take the ``vectors`` by their columns' positions, or find them by type."""
        self._parts = [
            (column, column.vectors() if vectors is None else vectors.get(j))
            for j, column in enumerate(pool.columns)
        ]
        width = sum(1 if part is None else part.shape[1] for _, part in self._parts)
        super().__init__(pool.X, (pool.n_rows, width))

    @cached_property
    def columns(self) -> Sequence[Column]:
        columns: list[Column] = []
        for column, part in self._parts:
            if part is None:
                columns.append(column)
            else:
                columns += [Column(values, column.name) for values in part.T]
        return columns

    def matrix(self) -> Any:
        if any(part is None and not column.is_real for column, part in self._parts):
            return None
        parts = [c.numbers()[:, None] if p is None else p for c, p in self._parts]
        if len(parts) == 1:
            return parts[0]
        return np.hstack(parts, dtype=float_type(part.dtype for part in parts))

    def views(self) -> Any:
        return self.numbers()
