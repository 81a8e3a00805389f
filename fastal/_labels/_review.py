"""Which labels are probably wrong, and which people are often right."""

from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data._labels import check_labels
from fastal._data._targets import as_objects, tag_matrix
from fastal._labels._ballots import Beliefs, ballots
from fastal._labels._consensus import Consensus
from fastal._labels._record import Answers
from fastal._labels._reliability import OF_LABELS, OF_PEOPLE, Reliability
from fastal._labels._task import Task
from fastal._positions import among
from fastal._validation import Floats


class Review:
    """Some votes, beside a model's beliefs about their rows in sorted order."""

    def __init__(
        self, task: Task, votes: Answers, agreed: Consensus, beliefs: Beliefs | None
    ) -> None:
        self._task, self._votes, self._beliefs = task, votes, beliefs
        self._rows, self.agreed = np.unique(votes.rows), agreed
        at = self._rows.searchsorted(np.append(votes.rows, agreed.rows))
        labels = np.concatenate(
            [votes.labels, agreed.labels.astype(votes.labels.dtype)]
        )
        self._ballots = ballots(task, at, labels, beliefs)
        #: The labellers who have a vote, as the record numbers them.
        self.people, self._by = np.unique(votes.by, return_inverse=True)

    @cached_property
    def reliability(self) -> Reliability:
        """What the votes show of each of ``people``."""
        return Reliability(self._ballots, self._by, len(self.people), OF_PEOPLE)

    @cached_property
    def chances(self) -> Floats:
        """For each agreed label, the chance that it is wrong."""
        return np.asarray(1 - self._right[len(self._by) :]).clip(0, 1)

    @cached_property
    def _right(self) -> Floats:
        return Reliability(self._ballots, self._by, len(self.people), OF_LABELS).right

    def suggested(self, places: NDArray[np.intp]) -> NDArray[Any]:
        """Return the likeliest other label for some of the agreed ones."""
        rows, labels = self.agreed.rows[places], self.agreed.labels[places]
        found = as_objects(self._by_model(rows, labels))
        # Somebody's other answer is likelier, if it holds most of the doubt.
        place = {row: at for at, row in enumerate(rows.tolist())}
        for vote in np.flatnonzero(among(self._votes.rows, rows)):
            at, label = place[self._votes.rows[vote]], self._votes.labels[vote]
            if label != labels[at] and self._right[vote] > self.chances[places[at]] / 2:
                found[at] = label
        if self._task.has_tags or not len(found):
            return found if self._task.has_tags else labels
        return found.astype(float) if self._task.is_numeric else check_labels(found)

    def _by_model(self, rows: NDArray[Any], labels: NDArray[Any]) -> list[Any]:
        if self._beliefs is None:
            return list(labels.tolist())
        values, columns = self._beliefs
        values = values[self._rows.searchsorted(rows)]
        if self._task.is_numeric:
            return list(values[:, 0].tolist())
        if not self._task.has_tags:
            is_given = as_objects(labels.tolist())[:, None] == as_objects(columns)
            return [columns[j] for j in np.where(is_given, -1, values).argmax(axis=1)]
        marks = tag_matrix(labels, columns).toarray().astype(bool)
        doubts = abs(values - marks)
        is_flipped = (doubts > 0.5) | (doubts == doubts.max(axis=1, keepdims=True))
        others = marks ^ is_flipped
        if all(self._votes.labels):  # Every row has had a tag, so this one has too.
            at = np.flatnonzero(~others.any(axis=1) & ~marks.all(axis=1))
            others[at, np.where(marks, -1, values)[at].argmax(axis=1)] = True
        return [frozenset(compress(columns, row)) for row in others]


def agreement(votes: Answers, n_people: int) -> Floats:
    """Count for each person the others' votes on their rows: alike, and in all."""
    codes = {label: at for at, label in enumerate(set(votes.labels.tolist()))}
    labels = np.fromiter(map(codes.__getitem__, votes.labels.tolist()), np.int64)
    found = []
    for keys in votes.rows * len(codes) + labels, votes.rows:
        _, groups, counts = np.unique(keys, False, True, True)
        found.append(np.bincount(votes.by, counts[groups] - 1, n_people))
    return np.array(found)
