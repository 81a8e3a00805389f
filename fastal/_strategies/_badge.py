"""BADGE: k-means++ seeding on the gradients of the last layer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastal._data import naming_the_row
from fastal._models import Gradients
from fastal._selection import Query, score_all, select_by
from fastal._strategies._base import (
    UNIFORM,
    Need,
    Strategy,
    at_random,
    check_pool,
    equal_weights,
)
from fastal._strategies._reach import with_first_bar
from fastal._strategies._round import Round
from fastal._validation import Floats, Positions

# Rows proposed at a time. The schedule must not depend on the batch's size.
_FIRST_PROPOSALS, _MOST_PROPOSALS = 512, 4096


class BADGE(Strategy):
    """Choose rows that would each change the model a lot, and in different ways.

    A row's gradient is what the model's last layer would learn from it if the predicted
    label were right: the outer product of ``p - onehot(argmax p)`` and the row's
    features. The first pick has the longest gradient. Each later one is drawn in
    proportion to its gradient's squared distance from the nearest picked one, as in
    k-means++. The draws are exact, and the outer products are never formed.

    The features are the rows as the model's last step sees them: after a Pipeline's
    transformers, or at the input of a torch module's last ``Linear`` layer. They must
    be finite numbers. With no estimator, the model is ``AutoClassifier``. With tags,
    the predicted label is each probability rounded to 0 or 1.

    A row's score is its gradient's length. Until there is a model, and once every
    gradient left equals a picked one, rows are drawn at random.

    References
    ----------
    J. T. Ash, C. Zhang, A. Krishnamurthy, J. Langford and A. Agarwal, "Deep Batch
    Active Learning by Diverse, Uncertain Gradient Lower Bounds", ICLR 2020.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LogisticRegression()
    >>> learner = fastal.ActiveLearner(X / 16, fastal.BADGE(), estimator=model)
    >>> learner.teach(range(30), y[:30])
    >>> len(learner.query(20))
    20
    """

    def _needs(self) -> Need:
        return Need.MODEL | Need.PROBABILITIES | Need.CLASSES | Need.MODEL_FEATURES

    def _scores(self, state: Round, query: Query) -> Floats:
        check_pool(state)
        if not state.has_model:
            return score_all(equal_weights(state), UNIFORM, query)
        return _scan(state, query, Gradients.host_lengths)

    def _select(self, state: Round, query: Query) -> Positions:
        if not state.has_model:
            check_pool(state)
            return at_random(state, query)
        lengths = self._scores(state, query)
        seeding = _Seeding(state, query, lengths)
        count = _FIRST_PROPOSALS
        while len(seeding.picks) < query.size:
            seeding.propose(min(count, 2 * len(lengths)))
            count = min(2 * count, _MOST_PROPOSALS)
        return np.array(seeding.picks, np.int64)


class _Seeding:
    """Draws by rejection, under a ceiling on each row's distance to the picks.

    Distances only fall as picks are added, so a ceiling stays valid. A row proposed in
    proportion to its ceiling squared, and accepted with the share of that square which
    its true distance reaches, is drawn exactly as k-means++ would draw it.
    """

    def __init__(self, state: Round, query: Query, lengths: Floats) -> None:
        self._state, self._query, self._rng = state, query, state.rng()
        first = select_by(lengths, Query(1, query.seed, blocked=query.blocked))
        self.picks: list[int] = first.tolist()
        self._centers = self._fetch(first).on_host()
        self._lengths = np.nan_to_num(lengths, copy=False)
        self._ceilings = np.full(len(lengths), np.inf)
        self._ceilings[query.blocked] = self._ceilings[first] = 0
        self._n_met = self._n_rejected = 0

    def propose(self, count: int) -> None:
        """Try so many rows, and pick those that are accepted."""
        if self._n_rejected > len(self._lengths) // 8:
            self._tighten()
        # No row is further from the shortest pick than their two lengths together.
        ceilings = self._ceilings
        shortest = self._lengths[self.picks].min()
        np.minimum(ceilings, self._lengths + shortest, out=ceilings)
        if not ceilings.any():
            self._fill_at_random()
            return
        totals = np.square(ceilings / ceilings.max()).cumsum()
        draws, chances = self._rng.random((2, count))
        proposed = totals.searchsorted((1 - draws) * totals[-1])
        bars = np.sqrt(chances) * ceilings[proposed]
        rows, places = np.unique(proposed, return_inverse=True)
        gradients = self._fetch(rows)
        distances = gradients.distances(self._centers)
        accepted: list[int] = []
        at = 0
        while len(self.picks) < self._query.size:
            passed = np.flatnonzero(distances[places[at:]] > bars[at:])
            if not len(passed):
                break
            at += int(passed[0]) + 1
            accepted.append(place := int(places[at - 1]))
            self.picks.append(int(rows[place]))
            pick = gradients[[place]].on_host()
            distances = np.minimum(distances, gradients.distances(pick))
            distances[place] = 0
        ceilings[rows] = distances
        self._centers = self._centers.joined(gradients[accepted].on_host())
        self._n_rejected += count - len(accepted)

    def _tighten(self) -> None:
        """Lower every ceiling to the true distance, in one pass over the pool."""
        if len(self.picks) > self._n_met:
            new = self._centers[self._n_met :]
            measure = partial(Gradients.distances, others=new)
            distances = _scan(self._state, self._query, measure)
            np.fmin(self._ceilings, distances, out=self._ceilings)
        self._n_met, self._n_rejected = len(self.picks), 0

    def _fill_at_random(self) -> None:
        query = self._query
        blocked = np.union1d(query.blocked, self.picks)
        rest = Query(
            query.size - len(self.picks), query.seed, query.round_number, blocked
        )
        self.picks += at_random(self._state, rest).tolist()

    def _fetch(self, rows: Positions) -> Gradients:
        pool: Any = self._state.pool
        model = self._state.chooser()
        take = pool.stored if model.reads_stored and pool.is_local else pool.take
        with naming_the_row(block := take(rows), rows):
            return Gradients.of(model, block, rows)


def _scan(state: Round, query: Query, measure: Callable[[Gradients], Floats]) -> Floats:
    model = state.chooser()
    scorer = model.by_blocks(partial(_measure, model, measure), positional=True)
    scorer = replace(scorer, sampled=True, max_rows=_MOST_PROPOSALS, noun="gradient")
    return score_all(state.pool, scorer, with_first_bar(state, query))


def _measure(model: Any, measure: Any, X: Any, rows: Positions | slice) -> Any:
    return measure(Gradients.of(model, X, np.r_[rows]))
