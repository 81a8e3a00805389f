"""Dawid and Skene's model (1979): which class each person mistakes for which."""

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from fastal._labels._ballots import Codes
from fastal._validation import Floats

#: With more classes, few people answer enough rows to fill a matrix of their own.
MOST_CLASSES = 12
# Each row of a person's matrix leans towards the team's as if by so many answers.
_PULL = 2.0
_STEPS, _SETTLED = 100, 1e-3


def class_chances(at: Codes, codes: Codes, by: Codes, n_classes: int) -> Floats:
    """Return each row's chance of each class, from who gave it which."""
    n_people = int(by.max()) + 1
    votes = sp.csr_array(
        (np.ones(len(at)), (at, by * n_classes + codes)),
        (at.max() + 1, n_people * n_classes),
    )
    chances = votes @ np.tile(np.eye(n_classes), (n_people, 1))
    chances /= chances.sum(axis=1, keepdims=True)
    for _ in range(_STEPS):
        # Axes: the person, the answer, and the true class.
        counts = (votes.T @ chances).reshape(n_people, n_classes, n_classes)
        team = counts.sum(axis=0) + 0.5 + np.eye(n_classes)
        counts += _PULL * team / team.sum(axis=0)
        logs = np.log(counts / counts.sum(axis=1, keepdims=True))
        logits = votes @ logs.reshape(-1, n_classes) + np.log(chances.sum(axis=0) + 1)
        before, chances = chances, softmax(logits, axis=1)
        if abs(chances - before).max() < _SETTLED:
            break
    return np.asarray(chances)
