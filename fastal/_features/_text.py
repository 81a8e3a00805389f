"""Documents as hashed, weighted terms."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._kernels import auto as kernel

N_TERMS = 1 << kernel.TERM_BITS
#: A longer document is read only up to this many characters.
MAX_LENGTH = 10_000

# The kernel's kinds of term: words, pairs of words, and runs of four letters.
_KIND_WEIGHTS = [1.0, 0.5, 0.8, 0.0]
_CHUNK_BYTES = 1 << 20
# Runs of letters join the forms of a word. In longer documents they only cost time.
_LONG = 60


def count_terms(documents: Sequence[str]) -> Any:
    """Return how often each document has each term."""
    places, blocks = np.zeros(N_TERMS, np.int32), []
    for chunk in _chunks(documents):
        text = b"".join(chunk) + b" "
        ends = np.cumsum(list(map(len, chunk)), dtype=np.int64)
        starts = np.empty(len(chunk) + 1, np.int64)
        terms, counts = np.empty(2 * len(text), np.int32), np.empty(2 * len(text), "f4")
        n = kernel.count_terms(text, ends, places, starts, terms, counts)
        parts = counts[:n].copy(), terms[:n].copy(), starts.astype(np.int32)
        blocks.append(sp.csr_array(parts, shape=(len(chunk), N_TERMS)))
    if len(blocks) == 1:
        return blocks[0]
    return sp.vstack([sp.csr_array((0, N_TERMS), dtype="f4"), *blocks], format="csr")


def _chunks(documents: Sequence[str]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for document in documents:
        chunk.append(document[:MAX_LENGTH].casefold().encode("utf-8", "replace"))
        if (size := size + len(chunk[-1])) > _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Terms:
    """TF-IDF, with the rarity of each term taken from a sample of documents."""

    def __init__(self, documents: Sequence[str]) -> None:
        counts = count_terms(documents)
        n_documents = counts.shape[0]
        seen = np.bincount(counts.indices, minlength=N_TERMS)
        # A term that the sample lacks is as rare as can be, so only others are kept.
        self._known = np.flatnonzero(seen).astype(np.int32)
        self._rarest = 1 + np.log(1 + n_documents)
        self._rarity = (self._rarest - np.log(1 + seen[self._known])).astype(np.float32)
        self._kinds = np.array(_KIND_WEIGHTS, np.float32)
        self._kinds[2] *= seen[: N_TERMS // 4].sum() < _LONG * n_documents

    def __call__(self, documents: Sequence[str]) -> Any:
        rarity = np.full(N_TERMS, self._rarest, np.float32)
        rarity[self._known] = self._rarity
        rarity.reshape(4, -1)[:] *= self._kinds[:, None]
        X = count_terms(documents)
        X.data = (1 + np.log(X.data)) * rarity[X.indices]
        X.eliminate_zeros()
        return unit_rows(X)


def unit_rows(X: Any) -> Any:
    """Scale a CSR matrix's rows to length 1, in place."""
    sizes = np.diff(X.indptr)
    filled = sizes > 0
    squares = np.add.reduceat(np.square(X.data, dtype=float), X.indptr[:-1][filled])
    X.data /= np.sqrt(squares + np.finfo(float).tiny).repeat(sizes[filled])
    return X
