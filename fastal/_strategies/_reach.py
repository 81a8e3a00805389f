"""Scoring a few rows of a pool, and which those may be if it has an embedder."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._data import local_pool, naming_the_row
from fastal._parallel import map_threads, spans
from fastal._selection import Query, Scorer, select_by
from fastal._strategies._round import Round
from fastal._strategies._streams import Stream
from fastal._validation import Floats, Positions

_OVERSAMPLE = 4
_CHUNK, _CHUNK_BYTES = 6144, 1 << 25


def candidates(state: Round, query: Query, size: int) -> Positions | None:
    """Return up to ``size`` sorted rows to choose from; None if no row is embedded."""
    if not (reach := state.reading.reach(len(state.rows))):
        return None
    count = max(reach - len(state.rows), _OVERSAMPLE * query.size)
    rows = state.reading.first_rows(count, query.blocked)
    if len(rows) > size:
        rows = state.rng(Stream.REACH).choice(rows, size, replace=False)
    readable = rows[~state.reading.unreadable(rows)]
    return np.sort(readable if len(readable) >= query.size else rows)


def scores_at(state: Round, scorer: Scorer, rows: Positions, n_threads: int) -> Floats:
    """Return some rows' scores. The chunks do not depend on the threads."""
    source: Any = state.pool
    places = rows
    if not state.pool.is_local:
        source, places = local_pool(state.pool.take(rows)), np.arange(len(rows))

    def score(span: slice) -> Floats:
        block = (source.stored if scorer.stored else source.take)(places[span])
        with naming_the_row(block, rows[span]):
            found = scorer.score(block, *[rows[span]] * scorer.positional)
            return np.asarray(found, np.float64)

    chunks = spans(len(rows), min(_CHUNK, _CHUNK_BYTES // source.row_bytes + 1))
    scores = np.concatenate(
        map_threads(score, chunks, scorer.threads(source.threads(n_threads)))
    )
    for at in np.flatnonzero(~np.isfinite(scores))[:1]:
        raise scorer.refusal(rows[at], scores[at])
    return scores


def draw_among(
    state: Round, scorer: Scorer, rows: Positions, query: Query
) -> tuple[Positions, Floats]:
    """Return a draw that scores only these rows, and the weights of the whole pool."""
    weights = np.zeros(state.pool.n_rows)
    weights[rows] = scores_at(state, scorer, rows, query.n_threads)
    options: dict[str, Any] = {"bound": scorer.bound, "noun": scorer.noun}
    quiet = replace(query, progress=False)
    return select_by(weights, quiet, sampled=True, **options), weights


def with_first_bar(state: Round, query: Query) -> Query:
    """Return the query for a scan. The first embeds the pool, and so shows a bar."""
    if not state.reading.embedded_kinds or (
        done := state.per_pool(with_first_bar, list)
    ):
        return query
    done.append(True)
    return replace(query, progress=query.progress or None)


class Strata(NamedTuple):
    """A sample from which rows are taken, and one that shows the rest of the pool.

    Labelling takes the doubtful rows out of the first, which then flatters the pool.
    """

    rows: Positions
    is_offered: NDArray[np.bool_]
    #: How many of the pool's rows each one stands for.
    weights: Floats


def strata(state: Round, size: int) -> Strata | None:
    """Return up to ``size`` unlabelled rows in random order, if rows are embedded."""
    if not (reach := state.reading.reach(len(state.rows))):
        return None
    n_left = state.pool.n_rows - len(state.rows)
    rows = state.reading.first_rows(2 * reach - len(state.rows), np.sort(state.rows))
    n_offered = n_left if len(rows) == n_left else len(rows) - reach // 2
    at = np.sort(state.rng(Stream.REACH).permutation(len(rows))[:size])
    is_offered = at < n_offered
    n_taken = np.bincount(is_offered, minlength=2).clip(1)
    weights = np.array([n_left - n_offered, n_offered]) / n_taken
    return Strata(rows[at], is_offered, weights[is_offered.astype(int)])
