"""Documents as hashed, weighted terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, Schema
from fastal._features._words import spaced_words
from fastal._kernels import auto as kernel
from fastal._neighbors._similarity import Singles
from fastal._storage._state import Plain, State

N_TERMS = 1 << kernel.TERM_BITS

# The kernel's kinds of term: words, pairs of words, and runs of four letters.
_KIND_WEIGHTS = [1.0, 0.5, 0.8, 0.0]
_CHUNK_BYTES = 1 << 20
# Runs of letters join the forms of a word. In longer documents they only cost time.
_LONG = 60


def count_terms(documents: Iterable[str]) -> Any:
    """Return how often each document has each term. Only ASCII marks part words."""
    return _stacked(list(_count_blocks(documents)))


def _count_blocks(documents: Iterable[str]) -> Iterator[Any]:
    places = np.zeros(N_TERMS, np.int32)
    for chunk in _chunks(documents):
        text = b"".join(chunk) + b" "
        ends = np.cumsum(list(map(len, chunk)), dtype=np.int64)
        starts = np.empty(len(chunk) + 1, np.int64)
        terms, counts = np.empty(2 * len(text), np.int32), np.empty(2 * len(text), "f4")
        n = kernel.count_terms(text, ends, places, starts, terms, counts)
        parts = counts[:n].copy(), terms[:n].copy(), starts.astype(np.int32)
        yield sp.csr_array(parts, shape=(len(chunk), N_TERMS))


def _stacked(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    return sp.vstack([sp.csr_array((0, N_TERMS), dtype="f4"), *blocks], format="csr")


def _chunks(documents: Iterable[str]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for document in documents:
        chunk.append(document.casefold().encode("utf-8", "replace"))
        if (size := size + len(chunk[-1])) > _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


@dataclass(frozen=True)
class Terms:
    """TF-IDF, with the rarity of each term taken from a sample of documents."""

    #: A term that the sample lacks is as rare as can be, so only others are kept.
    known: NDArray[np.int32]
    rarity: Singles
    rarest: float
    #: The weight of each kind of term.
    kinds: Singles
    #: How a document is cut up, where a stored model says so.
    first_characters: int | None = None
    ascii_breaks: bool = False

    @classmethod
    def fit(cls, documents: Sequence[str]) -> Self:
        """Learn each term's rarity."""
        seen = np.zeros(N_TERMS, np.int64)
        for counts in _count_blocks(map(spaced_words, documents)):
            np.add.at(seen, counts.indices, 1)
        known = np.flatnonzero(seen).astype(np.int32)
        rarest = float(1 + np.log(1 + len(documents)))
        rarity = (rarest - np.log(1 + seen[known])).astype(np.float32)
        kinds = np.array(_KIND_WEIGHTS, np.float32)
        kinds[2] *= seen[: N_TERMS // 4].sum() < _LONG * len(documents)
        return cls(known, rarity, rarest, kinds)

    def __call__(self, documents: Iterable[str]) -> Any:
        rarity = np.full(N_TERMS, self.rarest, np.float32)
        rarity[self.known] = self.rarity
        rarity.reshape(4, -1)[:] *= self.kinds[:, None]
        if self.first_characters is not None:
            documents = (document[: self.first_characters] for document in documents)
        blocks = []
        for X in _count_blocks(
            documents if self.ascii_breaks else map(spaced_words, documents)
        ):
            X.data = (1 + np.log(X.data)) * rarity[X.indices]
            X.eliminate_zeros()
            blocks.append(unit_rows(X))
        return _stacked(blocks)

    def to_state(self) -> Plain:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: State) -> Self:
        known = state.array("known", np.int32, None)
        state.require(((known >= 0) & (known < N_TERMS)).all(), "known")
        return cls(
            known,
            state.array("rarity", np.float32, len(known)),
            state.number("rarest"),
            state.array("kinds", np.float32, len(_KIND_WEIGHTS)),
            state.value("first_characters", int | None),
            state.value("ascii_breaks", bool),
        )


@dataclass(frozen=True)
class TextColumns:
    """The terms of one column, or of several as if they were one document."""

    schema: Schema
    positions: list[int]
    terms: Terms

    @classmethod
    def fit(cls, schema: Schema, positions: list[int], table: LocalPool) -> Self:
        """Learn the terms of a sample."""
        return cls(schema, positions, Terms.fit(_joined(schema, positions, table)))

    def __call__(self, table: LocalPool) -> Any:
        return self.terms(_joined(self.schema, self.positions, table))

    def to_state(self) -> Plain:
        return {"positions": self.positions, "terms": self.terms.to_state()}

    @classmethod
    def from_state(cls, state: State, schema: Schema) -> Self:
        positions = state.items("positions", int)
        state.require(
            {schema.reading(j).kind for j in positions} == {"text"}, "positions"
        )
        return cls(schema, positions, Terms.from_state(state.part("terms")))


def _joined(schema: Schema, positions: list[int], table: LocalPool) -> Any:
    first, *others = (schema.reading(j).texts(table.columns[j]) for j in positions)
    return sum((" " + other for other in others), first)


def folded_counts(X: Any, left_out: list[int]) -> Any:
    """Return counts or weights as rows of length 1, in which no value rules."""
    X = sp.csr_array(X, dtype=np.float64, copy=True)
    X.data = np.arcsinh(np.nan_to_num(X.data, posinf=0, neginf=0))
    if left_out:
        X.data[np.isin(X.indices, left_out)] = 0
    parts = X.data, (X.indices % N_TERMS).astype(np.int32), X.indptr
    folded = sp.csr_array(parts, shape=(X.shape[0], N_TERMS))
    folded.sum_duplicates()
    return unit_rows(folded).astype(np.float32)


def unit_rows(X: Any) -> Any:
    """Scale a CSR matrix's rows to length 1, in place."""
    sizes = np.diff(X.indptr)
    filled = sizes > 0
    squares = np.add.reduceat(np.square(X.data, dtype=float), X.indptr[:-1][filled])
    X.data /= np.sqrt(squares + np.finfo(float).tiny).repeat(sizes[filled])
    return X
