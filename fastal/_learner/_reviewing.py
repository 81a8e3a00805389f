"""Suspect labels, the labellers' reliability, and rows worth a second opinion."""

import numpy as np

from fastal._labels import Labeler, Suspects, agreement
from fastal._learner._goal import is_proved
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models._auto import is_auto
from fastal._positions import NO_ROWS, among, without
from fastal._strategies import Round
from fastal._strategies._review import own_review, review
from fastal._strategies._steps import fit_on, recent_fit, stride
from fastal._validation import Positions

_PROBABLY = 0.5
# A second opinion must be this likely to mend a label. A new row's label mends the
# model's answer about as often, and teaches as much.
_WORTH = 0.5
# Second opinions take at most one in so many of a person's answers.
_AT_MOST = 4


def suspects_of(work: Workspace, state: RunState, size: int | None) -> Suspects:
    """Return so many of the likeliest wrong labels, or those that probably are."""
    agreed, present = state.training, state.task.present
    if not len(agreed.rows):
        none = present(agreed.labels)
        return Suspects(NO_ROWS.copy(), none, none, np.empty(0))
    found = own_review(_round_of_all(work, state))
    order = np.argsort(-found.chances, kind="stable")
    order = order[found.chances[order] > _PROBABLY] if size is None else order[:size]
    labels, others = present(agreed.labels[order]), present(found.suggested(order))
    return Suspects(agreed.rows[order], labels, others, found.chances[order])


def people_of(work: Workspace, state: RunState) -> dict[str | None, Labeler]:
    """Return what the answers, the audit's too, show of each person."""
    votes, names = state.record.answers, state.record.labelers
    if not len(votes.rows):
        return {}
    current = _round_of_all(work, state)
    found = review(current, votes, work.can_answer(current))
    alike, compared = agreement(votes, len(names))[:, found.people]
    counts, accuracy = np.bincount(votes.by)[found.people], found.reliability.accuracy()
    is_better = found.reliability.clearly_better()
    return {
        names[person]: Labeler(
            int(counts[at]),
            value,
            low,
            high,
            float(alike[at] / compared[at]) if compared[at] else np.nan,
            tuple(names[other] for other in found.people[is_better[:, at]]),
        )
        for at, (person, (value, low, high)) in enumerate(
            zip(found.people, accuracy.tolist(), strict=True)
        )
    }


def disagreement(state: RunState) -> float | None:
    """Return how often two people's answers to a row differ, if any do."""
    if (votes := state.agreed.votes) is None:
        return None
    alike, compared = agreement(votes, len(state.record.labelers)).sum(axis=1)
    return float(1 - alike / compared) if alike < compared else None


def rows_to_ask_again(
    work: Workspace, state: RunState, name: str | None, size: int, exclude: Positions
) -> Positions:
    """Return rows for a named labeller to answer: ties, and then doubtful labels."""
    if name is None:
        return NO_ROWS.copy()
    closed = np.append(state.record.answered_by(name), exclude)
    ties = without(state.agreed.disputed, closed)[:size]
    if is_proved(work, state):
        return ties
    more = _second_opinions(work, state, name, size - len(ties), exclude)
    return np.append(ties, more)


def _second_opinions(
    work: Workspace, state: RunState, name: str, size: int, exclude: Positions
) -> Positions:
    """Return labelled rows on which this person's answer is worth more than a new."""
    own, agreed = state.record.answered_by(name), state.training
    n_free = work.pool.n_rows - len(state.taken(exclude))
    if not size or among(agreed.rows, own).all():
        return NO_ROWS.copy()
    # A tie that no third person can settle would count against a proof.
    if work.strategy._goal() and len({*state.record.labelers, name}) < 3:
        return NO_ROWS.copy()
    if n_free:
        answers, first = state.record.answers, state.record.first_answers()
        n_second = int(among(answers.rows[~first], own).sum())
        size = min(size, (len(own) + size) // _AT_MOST - n_second, -(-size // 2))
    current = _round_of_all(work, state)
    if size <= 0 or not work.can_answer(current):
        return NO_ROWS.copy()
    fit = _reviewed(current, size)
    found, names = own_review(fit), state.record.labelers
    accuracy = found.reliability.accuracy()[:, 0]
    is_own = found.people == (names.index(name) if name in names else -1)
    worth = found.chances * (accuracy[is_own] if is_own.any() else accuracy).mean()
    is_open = ~among(fit.rows, np.append(own, exclude))
    is_open &= ~among(fit.rows, _answered_since(state, fit))
    best = np.flatnonzero(is_open & (worth > _WORTH))
    return np.asarray(fit.rows[best[np.argsort(-worth[best], kind="stable")[:size]]])


def _reviewed(current: Round, size: int) -> Round:
    """Return the round that a query reviews, so that it need not fit all labels."""
    if is_auto(current.estimator):
        return recent_fit(current, size)
    count = len(current.rows)
    return fit_on(current, count - count % (4 * stride(count)) or count)


def _answered_since(state: RunState, fit: Round) -> Positions:
    """Return the rows of a fit that have had votes which it does not know."""
    rows = state.record.answers.rows
    known = fit.rows if fit.agreed.votes is None else fit.agreed.votes.rows
    have, had = (np.sort(x) for x in (rows, known))

    def count(ordered: Positions) -> Positions:
        return ordered.searchsorted(fit.rows, "right") - ordered.searchsorted(fit.rows)

    return np.asarray(fit.rows[count(have) > count(had)])


def _round_of_all(work: Workspace, state: RunState) -> Round:
    """Return the round of all labels, even while a proof's model is frozen."""
    if (current := work.round(state)).serves(state.task, state.training):
        return current
    return current.kept(_round_of_all, state.training)
