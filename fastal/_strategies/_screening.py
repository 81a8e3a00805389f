"""Ranking documents by their terms, for a search that knows few targets.

What decides the length of a search is its last few targets, which are unlike the rest.
So two rankers that fail differently are added: a support vector machine that is
weighted far towards the targets, and the log ratio of each term's weight in the targets
to its weight in the pool. Both are linear, so the scan is one sparse product. An
embedder adds a third, the similarity of a row's vectors to the targets'.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from fastal._data import Pool, local_pool, spread
from fastal._features import SAMPLE, RowEncoder
from fastal._features._embedded import MEANING
from fastal._features._encoder import view_kind
from fastal._models._auto import view_errors
from fastal._parallel import single_threaded_blas
from fastal._selection import Scorer, map_blocks
from fastal._strategies._meanings import Meanings
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

# The machine's C, and the targets' total weight over that of the other rows.
_FIT, _TARGET_WEIGHT = 0.1, 10.0
# The share of the pool's terms in the targets' profile, and that ranker's weight.
_SMOOTHING, _PROFILE_WEIGHT = 0.15, 0.75
# The weight of the ranker of an embedder's vectors.
_MEANING_WEIGHT = 0.7
# Both rankers put a document with hardly any text among the middling ones, which are
# almost never targets. Nothing speaks against it, so it is raised by this many of the
# machine's standard deviations, and by half as many if it has so many terms.
_BLANK_BONUS, _FEW_TERMS = 1.75, 3
# Up to this share of blanks costs little to read early. With more, the labels decide.
_FEW_BLANKS = 0.05
# The terms of a pool are kept from round to round, if they take no more than this.
_KEPT_BYTES = 1 << 29
# Text is the bulk of a row if it has so many terms for each other column.
_TERMS_A_COLUMN = 25
# The other reading must cut the held-out error this far, on at least so many targets.
_CLEARLY, _FEWEST_TARGETS = 0.85, 3
# The most targets, and the most other rows, that it is tried on.
_TRIED = 200


class Documents:
    """A pool's terms, and how common each is."""

    def __init__(self, state: Round) -> None:
        pool = state.pool
        self._encoder = encoder = state.reading.encoder
        self._meanings = Meanings(state) if MEANING in encoder.widths else None
        self._pool, self._read = pool, partial(_terms, encoder)
        self._sample = self._read(pool.take(spread(pool.n_rows, SAMPLE)))
        self._common = _column_sums(self._sample)
        self._has_few_blanks = np.mean(np.diff(self._sample.indptr) == 0) <= _FEW_BLANKS
        n_sampled = self._sample.shape[0]
        if (
            pool.is_local
            and 8 * self._sample.nnz * pool.n_rows <= _KEPT_BYTES * n_sampled
        ):
            terms = self._sample
            if n_sampled < pool.n_rows:
                blocks = map_blocks(pool, _scorer(self._read), state.n_threads)
                terms = sp.vstack(blocks, format="csr")
            self._pool, self._read = local_pool(terms), sp.csr_array

    def ranking(
        self, rows: Positions, hits: NDArray[np.bool_], phrase: str | None = None
    ) -> tuple[Pool, Scorer, Floats]:
        """Return what to scan, its score, and the terms' weights in that score."""
        terms, targets = self._read(self._pool.take(rows)), rows[hits]
        if phrase is not None:
            terms = sp.vstack([terms, self._encoder.terms_of([phrase])], format="csr")
            hits = np.append(hits, True)
        has_terms = np.diff(terms.indptr) > 0
        lifts_blanks = self._has_few_blanks and (hits & has_terms).any()
        if lifts_blanks and not has_terms.all():
            terms, hits = terms[has_terms], hits[has_terms]
        machine, by_machine = self._scaled(_machine(terms, hits), 1.0)
        profile, by_profile = self._scaled(self._profile(terms[hits]), _PROFILE_WEIGHT)
        weights, sampled = machine + profile, by_machine + by_profile
        # A blank is as likely a target as a random row is, and most rows are less so.
        blank = float(sampled.mean() + sampled.std()) if lifts_blanks else _BLANK_BONUS
        score = partial(_score, self._read, weights.astype(np.float32), blank)
        scorer = _scorer(score)
        if self._meanings is not None:
            more = _MEANING_WEIGHT * self._meanings.scores(targets, phrase)
            scorer = replace(scorer, score=partial(_plus, score, more), positional=True)
        return self._pool, scorer, weights

    def _profile(self, targets: Any) -> Floats:
        theirs, common = _column_sums(targets), self._common
        used, total = np.flatnonzero(theirs > 0), max(common.sum(), 1)
        # A term of the targets alone is taken to be rare in the pool, but not absent.
        others = np.maximum(common[used] - theirs[used], 0) + 0.1
        ratios = theirs[used] / theirs.sum() / (others / total)
        weights = np.zeros(len(common))
        weights[used] = np.log1p(ratios / _SMOOTHING)
        # Less the mean weight, so that length alone does not raise a document.
        weights -= (weights[used] * common[used]).sum() / total
        return weights

    def _scaled(self, weights: Floats, deviation: float) -> tuple[Floats, Floats]:
        """Return weights and the sample's scores, with that standard deviation."""
        scores = self._sample @ weights
        scale = deviation / (float(scores.std()) or 1.0)
        return scale * weights, scale * scores


def _column_sums(terms: Any) -> Floats:
    # SciPy's own sum would first sort each row's terms, in place.
    return np.asarray(np.bincount(terms.indices, terms.data, terms.shape[1]), float)


def _machine(terms: Any, hits: NDArray[np.bool_]) -> Floats:
    weights = np.zeros(terms.shape[1])
    used = np.flatnonzero(np.bincount(terms.indices) > 0)
    if hits.all() or not len(used):
        return weights
    mass = np.where(hits, _TARGET_WEIGHT * (~hits).sum() / hits.sum(), 1.0)
    # The dual solver draws on a generator that all threads share.
    machine = LinearSVC(C=_FIT, dual=False, tol=1e-3)
    machine.fit(terms[:, used], hits, sample_weight=mass / mass.mean())
    weights[used] = machine.coef_[0]
    return weights


def are_documents(state: Round, hits: NDArray[np.bool_]) -> bool:
    """Say whether to rank by the text alone, given which labelled rows are targets.

    Beside other columns, the bulk of a row decides until the labels say otherwise.
    """
    encoder = state.reading.encoder
    embedded = {MEANING} & encoder.widths.keys()
    kinds = set(map(view_kind, encoder.widths.keys() - embedded))
    if "terms" not in kinds or kinds == {"terms"} or encoder.layout == "sparse":
        return "terms" in kinds
    is_bulk = state.per_pool(_is_mostly_text, partial(_is_mostly_text, state))
    if min(hits.sum(), (~hits).sum()) < _FEWEST_TARGETS:
        return is_bulk
    at = np.append(np.flatnonzero(hits)[-_TRIED:], np.flatnonzero(~hits)[-_TRIED:])
    with single_threaded_blas():
        views = encoder(state.pool.take(state.rows[at]), ["terms", *_images(encoder)])
        errors = view_errors(views, hits[at], np.random.default_rng(0))
    by_text, by_others = errors.pop("terms"), min(errors.values())
    return (
        by_others >= _CLEARLY * by_text if is_bulk else by_text < _CLEARLY * by_others
    )


def _is_mostly_text(state: Round) -> bool:
    encoder, pool = state.reading.encoder, state.pool
    terms = _terms(encoder, pool.take(spread(pool.n_rows, 256)))
    n_others = sum(k not in ("text", "ignore") for k in encoder.schema.kinds.values())
    has_bulk = terms.nnz >= _TERMS_A_COLUMN * n_others * terms.shape[0]
    return bool(has_bulk) and not ("vectors" in encoder.widths or _images(encoder))


def _images(encoder: RowEncoder) -> list[str]:
    return [part.view for part in encoder.embedded if part.kind == "image"]


def _terms(encoder: RowEncoder, X: Any) -> Any:
    return encoder(X, ["terms"])["terms"]


def _score(read: Any, weights: NDArray[np.float32], blank: float, X: Any) -> Any:
    terms = read(X)
    sizes = np.diff(terms.indptr)
    scores = terms @ weights + _BLANK_BONUS / (1 + sizes / _FEW_TERMS)
    return np.where(sizes, scores, blank)


def _plus(score: Any, more: Floats, X: Any, rows: Positions | slice) -> Any:
    return score(X) + more[rows]


def _scorer(function: Any) -> Scorer:
    return Scorer(function, False, concurrent=True, max_rows=4096)
