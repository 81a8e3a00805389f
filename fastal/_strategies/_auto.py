"""Auto: sample by doubt, then spread the batch."""

from typing import Any

import numpy as np

from fastal._data import naming_the_row
from fastal._features import EmbeddedRows, plain_geometry
from fastal._models._auto import herd, narrow, with_answers
from fastal._parallel import single_threaded_blas
from fastal._selection import Query
from fastal._strategies._base import Need, Strategy
from fastal._strategies._copies import first_fresh, more_fresh
from fastal._strategies._doubt import SHORTLIST, Weighing, all_weights, drawn, sample
from fastal._strategies._round import Round
from fastal._strategies._steps import small_batch
from fastal._validation import Floats, Positions

_OVERSAMPLE = 4
# The time to spread a batch grows with its square, so larger ones are dealt in groups.
_GROUP = 256


class Auto(Strategy):
    """Choose the rows that teach the most, with nothing to set.

    It takes a mixed data frame, a dense or sparse matrix, embeddings or documents, and
    serves classes, numbers and tags. With no estimator, its model is ``AutoClassifier``
    or ``AutoRegressor``; any other estimator works too.
    The doubt is then that estimator's, and rows are compared as its last step sees
    them.

    A query draws a shortlist of about 600 rows, favouring those that the model doubts.
    With two classes, half are drawn by doubt of their label and half by doubt of their
    rank. From the shortlist, each pick is the row that best stands for doubtful rows
    that are not yet near a labelled or picked one; in regression, the row that most
    narrows their spread. Until there is a model, all rows count as equally doubtful. No
    copy of a labelled or picked row is offered while other rows are left.

    Notes
    -----
    A query scores a new random sample of 12,288 rows, or of 8 for each row of a larger
    batch, so its cost does not grow with the pool. On a larger pool, the batch is
    therefore not the one that scoring every row would give. ``ActiveLearner.scores``
    gives every row's weight in the draw.

    With an embedder, the sample is taken from a fixed random part of the pool that
    grows with the labels: 1,000 texts at first, and 10,000 by 1,000 labels. It has at
    least 4 for each row of the batch. No other unlabelled row is embedded.

    With Auto's own model, small batches take milliseconds. One row counts as small from
    32 labels on, and that doubles with the labels, up to 16 rows from 512 on. The model
    that chooses them is fitted in full whenever the labels have grown by 3 to 6%, or by
    256 if that is less, and is updated in between. A resumed run still gives the same
    batch, and ``ActiveLearner.model`` is always a fit on all labels.

    A skip, or a second query with the same labels, fits nothing. A new class, or the
    correction of a label that the last full fit had, causes a full fit. So does
    skipping over half of the 2,048 candidates that are kept between fits.

    A batch of over 150 rows has a shortlist of 4 for each row, and one of over 256 is
    spread in groups. Two things take time in proportion to the pool: Dask loads every
    partition that holds a sampled row, and if nearly all rows are copies of labelled
    ones, the whole pool is searched for the others.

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
        return all_weights(state, query)

    def _select(self, state: Round, query: Query) -> Positions:
        if (batch := small_batch(state, query)) is not None:
            return batch
        rows, scores = sample(state, query)
        weights = Weighing.of(state, scores)(scores)
        order, _ = drawn(weights.draw, state.rng())
        rows, to_cover = rows[order], weights.cover[order]
        if state.space is None:
            return rows[: query.size]

        fresh = first_fresh(state, rows, max(SHORTLIST, _OVERSAMPLE * query.size))
        if len(fresh) < query.size:
            # Nearly all rows are copies, so any that are not have to be looked for.
            picks = rows[fresh]
            if len(rows) + len(query.blocked) < state.pool.n_rows:
                picks = more_fresh(state, query, picks)
            return np.concatenate([picks, rows[~np.isin(rows, picks)]])[: query.size]
        return spread_batch(state, rows[fresh], to_cover[fresh], query)


def spread_batch(
    state: Round, rows: Positions, weights: Floats, query: Query
) -> Positions:
    """Return the batch that best covers a shortlist."""
    size = query.size
    with single_threaded_blas():
        points = _points(state, np.concatenate([rows, state.rows, query.out]))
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
        if state.reading.embedded_kinds:
            return EmbeddedRows(state.reading).transform(X)
        return plain_geometry(X, state.reading.schema)
    model = state.own_model()
    with naming_the_row(X, rows):
        features = model.features(X)
        points = features if model.has_geometry else plain_geometry(features)
        if points is None or not _predicts_numbers(state):
            return points
        return with_answers(points, np.asarray(model.predict(X), np.float64))


def _predicts_numbers(state: Round) -> bool:
    return state.task.is_numeric and state.has_model
