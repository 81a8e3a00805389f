"""Auto: sample by doubt, then spread the batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastal._data import local_pool, naming_the_row
from fastal._features import plain_geometry
from fastal._models._auto import herd, narrow, with_answers
from fastal._parallel import map_threads, single_threaded_blas, spans
from fastal._selection import Query, Scorer, score_all, select
from fastal._strategies._base import UNIFORM, Need, Strategy, equal_weights
from fastal._strategies._copies import first_fresh, more_fresh
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

#: A query scores at most this many rows, or 8 for each row of a larger batch.
CANDIDATES = 12_288
_SHORTLIST, _OVERSAMPLE = 600, 4
# The time to spread a batch grows with its square, so larger ones are dealt in groups.
_GROUP = 256
_CHUNK, _CHUNK_BYTES = CANDIDATES // 2, 1 << 25


class Auto(Strategy):
    """Choose the rows that teach the most, with nothing to set.

    It takes a mixed data frame, a dense or sparse matrix, embeddings or documents, and
    serves classes, numbers and tags. With no estimator, its model is ``AutoClassifier``
    or ``AutoRegressor``; any other estimator works too.

    A query draws a shortlist of about 600 rows, favouring those that the model doubts.
    From it, each pick is the row that best stands for doubtful rows that are not yet
    near a labelled or picked one; in regression, the row that most narrows their
    spread. Until there is a model, all rows count as equally doubtful. No copy of a
    labelled or picked row is offered while other rows are left.

    Notes
    -----
    A query scores a new random sample of 12,288 rows, or of 8 for each row of a larger
    batch, so its cost does not grow with the pool. On a larger pool, the batch is
    therefore not the one that scoring every row would give. ``ActiveLearner.scores``
    gives every row's weight in the draw.

    References
    ----------
    W. Bae, G. L. Oliveira and D. J. Sutherland, "Uncertainty Herding: One Active
    Learning Method for All Label Budgets", ICLR 2025.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, fastal.Auto(), random_state=0)
    >>> learner.run(lambda rows: y[rows], budget=100, batch_size=20)
    'budget'
    >>> print((learner.predict(X) == y).mean() > 0.9)
    True
    """

    def _needs(self) -> Need:
        return Need.MODEL

    def _scores(self, state: Round, query: Query) -> Floats:
        if (doubt := _doubt(state)) is None:
            return score_all(equal_weights(state), UNIFORM, query)
        return score_all(state.pool, doubt, query) ** state.task.doubt_powers[0]

    def _select(self, state: Round, query: Query) -> Positions:
        n_left = state.pool.n_rows - len(query.blocked)
        size = min(n_left, max(CANDIDATES, 8 * query.size))
        draw = replace(query, size=size, progress=False)
        rows = np.sort(select(equal_weights(state), UNIFORM, draw))
        doubts = _doubts(state, rows, query.n_threads)
        to_draw, to_cover = state.task.doubt_powers
        variates = state.rng().standard_exponential(size)
        order = np.lexsort((variates, -(doubts**to_draw) / variates))
        rows, doubts = rows[order], doubts[order]
        if state.space is None:
            return rows[: query.size]

        fresh = first_fresh(state, rows, max(_SHORTLIST, _OVERSAMPLE * query.size))
        if len(fresh) < query.size:
            # Nearly all rows are copies, so any that are not have to be looked for.
            picks = rows[fresh]
            if size < n_left:
                picks = more_fresh(state, query, picks)
            return np.concatenate([picks, rows[~np.isin(rows, picks)]])[: query.size]
        return _spread(state, rows[fresh], doubts[fresh] ** to_cover, query.size)


def _doubt(state: Round) -> Scorer | None:
    """Return the margin's uncertainty or a regressor's variance, if there is one."""
    if not state.has_model:
        return None
    if not state.task.is_numeric:
        return state.chooser().scorer("margin", sampled=True)
    model = state.ensemble()
    return None if model is None else model.scorer("variance", sampled=True)


def _doubts(state: Round, rows: Positions, n_threads: int) -> Floats:
    """Return some rows' doubts, as shares of the largest. The chunks never vary."""
    if (doubt := _doubt(state)) is None:
        return np.ones(len(rows))
    source: Any = state.pool
    places = rows
    if not state.pool.is_local:
        source, places = local_pool(state.pool.take(rows)), np.arange(len(rows))

    def score(span: slice) -> Floats:
        block = (source.stored if doubt.stored else source.take)(places[span])
        with naming_the_row(block, rows[span]):
            return np.asarray(doubt.score(block), np.float64)

    chunks = spans(len(rows), min(_CHUNK, _CHUNK_BYTES // source.row_bytes + 1))
    doubts = np.concatenate(
        map_threads(score, chunks, doubt.threads(source.threads(n_threads)))
    )
    for at in np.flatnonzero(~np.isfinite(doubts))[:1]:
        raise doubt.refusal(rows[at], doubts[at])
    return doubts.clip(0) / (doubts.max() or 1)


def _spread(state: Round, rows: Positions, weights: Floats, size: int) -> Positions:
    """Return the batch that best covers a shortlist."""
    with single_threaded_blas():
        points = _points(state, np.concatenate([rows, state.rows]))
    if points is None:
        return rows[:size]
    picks, n_groups = np.empty(size, np.int64), -(-size // _GROUP)
    labeled = points[len(rows) :]
    choose = narrow if _predicts_numbers(state) else herd
    for group in range(n_groups):
        own, batch = slice(group, len(rows), n_groups), picks[group::n_groups]
        with single_threaded_blas():
            found = choose(points[own], weights[own], labeled, len(batch))
        batch[:] = rows[own][found]
    return picks


def _points(state: Round, rows: Positions) -> Any:
    """Return rows as the model sees them, in numbers that distances make sense of."""
    assert state.space is not None
    X = state.space.take(rows)
    if state.space is not state.pool:
        return plain_geometry(X)
    if not state.has_model:
        return plain_geometry(X, state.pool_features.as_read_by(state.estimator).schema)
    model = state.predictor()
    with naming_the_row(X, rows):
        features = model.features(X)
        points = features if model.has_geometry else plain_geometry(features)
        if points is None or not _predicts_numbers(state):
            return points
        return with_answers(points, np.asarray(model.predict(X), np.float64))


def _predicts_numbers(state: Round) -> bool:
    return state.task.is_numeric and state.has_model
