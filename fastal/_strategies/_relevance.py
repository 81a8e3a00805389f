"""Relevance sampling: the rows that are wanted for themselves."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data import Pool
from fastal._data._labels import check_labels
from fastal._features._names import words_for
from fastal._labels import Consensus, Task
from fastal._models import Model, is_frozen
from fastal._models._auto import AutoClassifier
from fastal._positions import among
from fastal._selection import Scorer
from fastal._strategies._base import (
    UNIFORM,
    Need,
    RowwiseStrategy,
    Search,
    check_pool,
    equal_weights,
)
from fastal._strategies._round import Round
from fastal._strategies._screening import Documents, are_documents
from fastal._validation import Floats, Positions, check_number, check_share

_PROVISIONAL_ROWS = 100
# A phrase stands among the targets until so many real ones are known.
_PHRASE_HITS = 5


class RelevanceSampling(RowwiseStrategy):
    """Choose the rows most likely to have one label, or the largest or smallest value.

    It starts from one known target or, with none, reads at random until one comes up.
    With no estimator it takes documents, tables and embeddings. When targets have all
    but stopped coming, it turns to random draws, from which
    ``ActiveLearner.recall_bound`` proves how many have been found.

    Parameters
    ----------
    target : label, tag, "max" or "min"
        The class or tag to find. In regression, which end of the values to look for.
    recall : float, optional
        The share of the targets that you mean to prove found. The random draws then
        begin as soon as they are the shorter way to that proof. By default they wait
        until the ranking does no better than they would.
    exploration : float, default=1.0
        In regression, a row's score is its prediction plus this many standard
        deviations: an upper confidence bound.
    phrase : str, optional
        Words that describe the targets among texts. They start the ranking, by their
        terms and by any embedder's vector, and count as no row. With an embedder, the
        default is the target's description in ``classes``.

    Notes
    -----
    With no estimator, documents are ranked by a linear support vector machine on words
    and word pairs, plus how typical those are of the targets. A few documents that have
    no text are read early, since nothing rules them out. An embedder adds each
    document's similarity to the targets, a long one in two passages if the pool has up
    to 20,000. Other rows are ranked by ``AutoClassifier``. A frame with both text and
    other columns changes its ranker if, from three targets on, the labels clearly
    favour the other.

    Up to 100 random rows stand in for the other class: always in the ranking of
    documents, and otherwise while all labels are targets. In that ranking, a phrase
    stands in for a target until five are known. With any other model, it serves only
    until the first.

    References
    ----------
    G. V. Cormack and M. R. Grossman, "Autonomy and Reliability of Continuous Active
    Learning for Technology-Assisted Review", 2015.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, fastal.RelevanceSampling(7), random_state=0)
    >>> learner.teach(7, 7)
    >>> learner.run(lambda rows: y[rows], budget=len(X), batch_size=50, recall=0.9)
    'recall'
    >>> bool((learner.labels == 7).sum() >= 0.9 * (y == 7).sum())
    True
    """

    phrase: str | None = None  # A pickle of 0.2.0 lacks it.

    def __init__(
        self,
        target: Any,
        *,
        recall: float | None = None,
        exploration: float = 1.0,
        phrase: str | None = None,
    ) -> None:
        self.target = target
        self.recall = recall
        self.exploration = exploration
        self.phrase = phrase

    def _needs(self) -> Need:
        return Need.MODEL | Need.LABELS

    def _check(self, pool: Pool, estimator: Any) -> None:
        if np.ndim(self.target):
            raise TypeError(f"target must be one label, got {self.target!r}.")
        check_labels([self.target], "target")
        check_number(self.exploration, "exploration")
        if self.recall is not None:
            check_share(self.recall, "recall", one=True)
        if not isinstance(self.phrase, str | None):
            raise TypeError(f"phrase must be one string, got {self.phrase!r:.60}.")
        if self.phrase is not None and not any(map(str.isalnum, self.phrase)):
            raise ValueError(f"phrase must have a word in it, got {self.phrase!r}.")

    def _target(self) -> Search:
        return Search(self.target, self.recall)

    def _check_task(self, task: Task, estimator: Any) -> None:
        if self.phrase is not None and (task.is_numeric or is_frozen(estimator)):
            raise ValueError(
                "A phrase starts the search for a class or a tag, until a model can be "
                "fitted. Leave it out with amounts, or with a frozen estimator."
            )
        known = task.targets(estimator if is_frozen(estimator) else None)
        if known is not None and self.target not in known:
            raise ValueError(
                f"In this {task.name} task, target must be one of {known}, got "
                f"{self.target!r}."
            )

    def _source(self, state: Round) -> tuple[Pool, Scorer]:
        check_pool(state)
        if state.task.is_numeric or is_frozen(state.estimator):
            return super()._source(state)
        hits, phrase = state.task.hits(state.labels, self.target), self._phrase(state)
        screening = partial(_screening, state, hits, phrase)
        if not hits.any():
            hinted = None if self.phrase else self._hinted(state)
            if phrase and not hinted:
                return state.per_round((_screening, phrase), screening)
            return (state.pool, hinted) if hinted else (equal_weights(state), UNIFORM)
        is_ours = type(state.estimator) is AutoClassifier
        if is_ours and state.per_round(
            are_documents, partial(are_documents, state, hits)
        ):
            return state.per_round((_screening, phrase), screening)
        if hinted := self._hinted(state):
            return state.pool, hinted
        if hits.all():
            state = state.per_round(_with_others, partial(_with_others, state))
        return state.pool, self._scorer(state)

    def _phrase(self, state: Round) -> str | None:
        reading = state.reading
        if self.phrase is None:
            words = words_for(self.target, reading.descriptions.get(self.target))
            return words if words and "text" in reading.embedded_kinds else None
        if "text" not in reading.schema.kinds_used:
            raise ValueError(
                "A phrase is compared with the rows' text, but X has none. Leave it "
                'out, or give a column the kind "text" with columns=.'
            )
        return self.phrase

    def _hinted(self, state: Round) -> Scorer | None:
        if not (tutor := state.tutor()) or self.target not in tutor.advice.columns:
            return None
        column = tutor.advice.columns.index(self.target)
        score = partial(_hinted_affinity, tutor.model, column)
        return tutor.model.by_blocks(score, positional=True)

    def _scorer(self, state: Round) -> Scorer:
        model = state.chooser()
        if not state.task.is_numeric:
            names = state.task.columns(model)
            return model.by_blocks(partial(_affinity, model, names.index(self.target)))
        sign = 1.0 if self.target == "max" else -1.0
        spread = state.ensemble() if self.exploration else None
        scorer = model.by_blocks(
            partial(_optimism, model, spread, sign, self.exploration)
        )
        return replace(
            scorer, concurrent=model.concurrent and (spread or model).concurrent
        )


def _with_others(state: Round) -> Round:
    """Return the round in which some random rows count as not being targets."""
    others, miss = _provisional_rows(state), state.task.miss(state.labels.item(0))
    labels = np.concatenate([state.labels, np.full(len(others), miss)])
    rows = np.concatenate([state.rows, others])
    return state.with_labels(Consensus(rows, labels, len(rows)))


def _provisional_rows(state: Round, most: int = _PROVISIONAL_ROWS) -> Positions:
    """Return random unlabelled rows. Targets are rare, so few of these are one."""
    n_rows, n_labeled = state.pool.n_rows, len(state.rows)
    size = min(most, (n_rows - n_labeled + 3) // 4)
    rows = state.rng().choice(n_rows, size + n_labeled, replace=False)
    return np.sort(rows[~among(rows, state.rows)][:size]).astype(np.int64)


def _screening(
    state: Round, hits: NDArray[np.bool_], phrase: str | None
) -> tuple[Pool, Scorer]:
    # The labelled rows are those most like the targets; random ones show the rest.
    most = _PROVISIONAL_ROWS
    if "text" in state.reading.embedded_kinds and not hits.all():
        # The vectors show it too, and a target that is drawn is held back for a round.
        most = min(most, state.pool.n_rows // 100)
    others = _provisional_rows(state, most)
    documents = state.per_pool(Documents, partial(Documents, state))
    pool, scorer, state.term_weights = documents.ranking(
        np.append(state.rows, others),
        np.append(hits, np.zeros(len(others), bool)),
        phrase if hits.sum() < _PHRASE_HITS else None,
    )
    return pool, scorer


def _affinity(model: Model, column: int, X: Any) -> Floats:
    return model.affinity(X)[:, column]


def _hinted_affinity(model: Model, column: int, X: Any, rows: Any) -> Floats:
    return _affinity(model.at(rows), column, X)


def _optimism(
    model: Model, spread: Model | None, sign: float, exploration: float, X: Any
) -> Floats:
    scores = sign * model.reduce(X, "mean")
    if spread is not None:
        scores += exploration * np.sqrt(spread.reduce(X, "variance"))
    return scores
