"""What the neighbour lists take, and whether they fit."""

import os
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastal._validation import check_number

# Up to this many labels, a rank or a class's code fits in two bytes.
_SHORT_LINKS = 2**16 - 1


def machine_memory() -> float:
    """Return the machine's physical memory, or infinity if it does not say."""
    if not hasattr(os, "sysconf"):
        return np.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def link_type(n_labels: int) -> np.dtype[Any]:
    """Return the type of the ranks and classes in the lists."""
    return np.dtype(np.uint16 if n_labels <= _SHORT_LINKS else np.int32)


class Layout(NamedTuple):
    """The size of a row's lists."""

    #: The neighbours of each kind.
    depth: int
    #: The unlike neighbours whose class is kept: as many as may vote.
    n_kinds: int
    #: The bytes that the lists' owner keeps for each row.
    extra: int = 0
    #: The user's ``max_memory``.
    budget: Any = None

    def nbytes(
        self, n_rows: int, itemsize: int, n_indexed: int = 0, n_labels: int = 0
    ) -> int:
        """Return what a cache takes. A sparse pool has ``n_indexed`` stored values."""
        links = (self.depth + self.n_kinds) * link_type(n_labels).itemsize
        # A row has its keys, two floors, a scale, the links, a class and a status.
        row = (2 * self.depth + 3) * itemsize + links + 5 + self.extra
        return n_rows * (row + 24 * bool(n_indexed)) + 12 * n_indexed

    def check_unread(self, X: Any) -> None:
        """Refuse a hopeless array or sparse matrix, and a bad budget, at once."""
        if isinstance(X, np.ndarray) and X.ndim == 2:
            self.check(len(X), 4 if X.dtype.kind == "f" and X.itemsize <= 4 else 8)
        elif sp.issparse(X):
            self.check(X.shape[0], 8, X.nnz)
        else:
            self.check(0, 0)

    def check(
        self,
        n_rows: int,
        itemsize: int,
        n_indexed: int = 0,
        n_labels: int = 0,
        *,
        is_here: bool = True,
    ) -> None:
        """Refuse a cache that would not fit the budget or, with none, this machine."""
        needed = self.nbytes(n_rows, itemsize, n_indexed, n_labels)
        if self.budget is None:
            limit, what = machine_memory() if is_here else np.inf, "this machine has"
        else:
            limit = int(check_number(self.budget, "max_memory"))
            what = "max_memory allows"
        if needed > limit:
            raise MemoryError(
                f"The neighbour cache needs {needed:,} bytes ({needed / 1e6:,.1f} MB) "
                f"for {n_rows:,} rows with {self.depth:,} neighbours of each kind, but "
                f"{what} {limit:,}. Lower max_k, use a smaller pool, or raise "
                "max_memory."
            )


#: A traversal has no lists, and keeps about as much for a row as empty ones take.
NO_LISTS = Layout(0, 0)
