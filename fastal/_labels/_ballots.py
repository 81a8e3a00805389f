"""Labels of any task in one form: who voted for what, and how likely each choice is."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from fastal._data._targets import tag_matrix
from fastal._labels._task import Task
from fastal._validation import Floats

Codes = NDArray[np.intp]

# Shared among a model's probabilities, so that none is 0.
_FLOOR = 0.002
# Amounts agree within this share of their spread, or as far as people usually differ.
_CLOSE = 0.05
# The degrees of freedom of a model's errors, and how much wider a slip of the pen is.
_TAIL, _SLIP = 5, 10


class Beliefs(NamedTuple):
    """What a model says of some rows without having seen their labels."""

    #: Probabilities or, for amounts, a column of predictions and one of their spread.
    values: Floats
    #: The class or tag of each column.
    columns: list[Any]


class Ballots(NamedTuple):
    """An *item* is a row, or one tag of a row. A *choice* is a label given to it."""

    #: For each label, its choice in each of its row's items.
    choices: Codes
    #: For each choice, its item. They are sorted.
    items: Codes
    #: From a model's sharpness to its probability for each choice.
    believed: Callable[[float], Floats]
    #: Each choice's chance in a blind guess, and in one by the labels' shares.
    guessed: Floats
    #: For each of a row's items, the chance that such guesses are wrong.
    misses: Floats


def ballots(
    task: Task, at: Codes, labels: NDArray[Any], beliefs: Beliefs | None = None
) -> Ballots:
    """Return labels as ballots. ``at`` numbers their rows, as the beliefs do."""
    if task.is_numeric:
        return _of_amounts(at, labels, beliefs)
    return (_of_tags if task.has_tags else _of_classes)(at, labels, beliefs)


def _of_classes(at: Codes, labels: NDArray[Any], beliefs: Beliefs | None) -> Ballots:
    classes, codes = np.unique(labels, return_inverse=True)
    keys, choices = np.unique(at * len(classes) + codes, return_inverse=True)
    items, chosen = np.divmod(keys, len(classes))
    n_classes, counts = max(2, len(classes)), np.bincount(codes)
    shares = (counts + 1) / (len(codes) + n_classes)
    guessed = np.array([np.full(len(keys), 1 / n_classes), shares[chosen]])
    misses = 1 - np.array([[1 / n_classes], [shares @ shares]])
    believed: Callable[[float], Floats] = partial(_always, guessed[1])
    if beliefs is not None:
        column = {label: j for j, label in enumerate(beliefs.columns)}
        columns = np.array([column.get(label, -1) for label in classes.tolist()])
        # Held out, a class's only row is of a class that the model has never seen.
        is_known = ((columns >= 0) & (np.bincount(chosen) > 1))[chosen]
        floors = np.full(len(column), _FLOOR / n_classes)
        doubt = _lacking(beliefs.values, beliefs.values[at, columns[codes]])
        floors[columns[columns >= 0]] += doubt * shares[columns >= 0]
        logs = np.log(beliefs.values + floors, dtype=np.float32)
        logs -= logs.max(axis=1, keepdims=True)
        own = logs[items, columns[chosen]].astype(np.float64)

        def believed(sharpness: float) -> Floats:
            totals = np.exp(np.float32(sharpness) * logs).sum(axis=1, dtype=np.float64)
            return np.where(is_known, np.exp(sharpness * own) / totals[items], 0.5)

    return Ballots(choices[:, None], items, believed, guessed, misses)


def _lacking(values: Floats, given: Floats) -> float:
    """Return how much doubt a model lacks, from its probabilities for the labels."""
    if np.mean(values.max(axis=1) == 1) < 0.9:
        return 0.0
    # One that is always sure, such as a full tree, would blame people for its errors.
    missed = min(float(np.mean(given == 0)), 0.9)
    return missed / (1 - missed)


def _of_tags(at: Codes, labels: NDArray[Any], beliefs: Beliefs | None) -> Ballots:
    tags = beliefs.columns if beliefs else sorted(frozenset().union(*labels))
    marks = tag_matrix(labels, tags or [None]).toarray()
    n_tags, shares = marks.shape[1], (marks.sum(axis=0) + 0.5) / (len(marks) + 1)
    cells = 2 * (at[:, None] * n_tags + np.arange(n_tags)) + marks
    keys, choices = np.unique(cells.ravel(), return_inverse=True)
    items, signs = keys // 2, 2.0 * (keys % 2) - 1
    # A blind guess adds any tag as often as another, not half of them.
    chances = np.array([np.full(n_tags, shares.mean()), shares])
    guessed = expit(signs * logit(chances)[:, items % n_tags])
    misses = chances * (1 - shares) + (1 - chances) * shares
    believed: Callable[[float], Floats] = partial(_always, guessed[1])
    if beliefs is not None and tags:
        proba = (beliefs.values + _FLOOR * shares) / (1 + _FLOOR)
        odds = signs * logit(proba.clip(1e-9, 1 - 1e-9)).ravel()[items]

        def believed(sharpness: float) -> Floats:
            return np.asarray(expit(sharpness * odds))

    return Ballots(choices.reshape(cells.shape), items, believed, guessed, misses)


def _of_amounts(at: Codes, labels: Floats, beliefs: Beliefs | None) -> Ballots:
    center = np.median(labels)
    low, high = np.quantile(labels, [0.1, 0.9])
    spread = (high - low) / 2.56 or abs(labels - center).mean() or 1.0
    first = np.unique(at, return_index=True)[1]
    gaps = labels - labels[first][at]
    usual = np.median(abs(np.delete(gaps, first))) if len(first) < len(at) else 0.0
    width = 2 * min(max(_CLOSE * spread, 3 * usual), spread / 2)
    pairs = np.column_stack([at, np.round(gaps / width)])
    _, ones, choices = np.unique(pairs, True, True, axis=0)
    items, values = at[ones], labels[ones]

    def near(middle: Any, scale: Any, freedom: int) -> Floats:
        """Return the chance that a Student's t falls close to each choice."""
        scale = np.hypot(scale, width / 2)
        squares = np.square(((values - middle) / scale).clip(-1e12, 1e12))
        return np.asarray(
            0.36 * width / scale * (1 + squares / freedom) ** (-(freedom + 1) / 2)
        )

    guessed = np.array([near(center, _SLIP * spread, 1), near(center, spread, 3)])
    believed: Callable[[float], Floats] = partial(_always, guessed[1])
    if beliefs is not None:
        means, scales = beliefs.values[items].T
        scales = scales + 1e-9 * spread
        scales *= np.median(abs(values - means) / scales) / 0.73

        def believed(sharpness: float) -> Floats:
            return near(means, scales * (1.2 / sharpness), _TAIL)

    return Ballots(choices.reshape(-1, 1), items, believed, guessed, np.ones((2, 1)))


def _always(chances: Floats, sharpness: float) -> Floats:
    return chances
