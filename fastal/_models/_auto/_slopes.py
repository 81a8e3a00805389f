"""About how much each word of a text moves an answer, without asking the model."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from fastal._features._encoder import view_kind
from fastal._models._auto._ranking import TermRanking
from fastal._models._auto._ridge import KernelRidge
from fastal._models._auto._tutored import Tutored
from fastal._neighbors._similarity import squared_lengths
from fastal._validation import Floats

#: From a row's terms and a mixture of the answer's columns to each term's slope.
Slopes: TypeAlias = Callable[[Any, Floats], Floats]


class KernelSlopes:
    """The gradient of a kernel's vote, at the terms that a row has."""

    def __init__(self, kernel: KernelRidge, columns: Any) -> None:
        self._kernel, self._columns = kernel, columns
        self._by_term = sp.csc_array(kernel._centers)
        self._squares = squared_lengths(kernel._centers)

    def __call__(self, row: Any, aims: Floats) -> Floats:
        shared, gamma = self._by_term[:, row.indices], self._kernel._gamma
        squares = self._squares + row.data @ row.data - 2 * (shared @ row.data)
        aims = aims[self._columns]
        pulls = self._kernel._weights[:, -len(aims) :] @ aims
        pulls *= 2 * gamma * np.exp(-gamma * squares)[:, None]
        return np.asarray(shared.T @ pulls.astype(shared.dtype))


def term_slopes(experts: Any) -> Iterator[tuple[str, Slopes]]:
    """Yield each view of terms that the experts read, with its kernel's slopes."""
    if isinstance(experts, TermRanking):
        yield "terms", experts.slopes
        return
    parts = experts._parts if isinstance(experts, Tutored) else [(experts, slice(None))]
    for own, columns in filter(None, parts):
        for view, kernel in own._kernels.items():
            if view_kind(view) == "terms":
                yield view, KernelSlopes(kernel, columns)


def shares_of(terms: Any, counts: Any, row: Any) -> Any:
    """Return the share of each of a row's terms that comes from each word.

    The words occur ``counts`` times, and each has a row of ``terms``.
    """
    order = row.indices.argsort()
    at = order[row.indices.searchsorted(terms.indices, sorter=order) % len(order)]
    times = np.repeat(counts, np.diff(terms.indptr)) * (
        row.indices[at] == terms.indices
    )
    shares = times / np.bincount(at, times, len(order)).clip(1)[at]
    return sp.csr_array((shares, at, terms.indptr), (terms.shape[0], len(order)))


def losses(shares: Any, row: Any, slopes: Floats) -> Floats:
    """Return what a vote loses with each word, as the other terms grow to fill in."""
    parts = slopes * row.data[:, None]
    whole, left = parts.sum(axis=0), 1 - shares @ np.square(row.data)
    return np.asarray(
        whole - (whole - shares @ parts) / np.sqrt(left.clip(0.01))[:, None]
    )
