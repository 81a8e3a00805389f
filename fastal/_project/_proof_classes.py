"""A proof's stored answers, in the names that the project's classes have now."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastal._labels._class_cells import class_key
from fastal._proof import NEW, Guesses, Proof, Trail


def with_classes(proof: Proof, classes: Sequence[str], max_error: float) -> Proof:
    """Follow each class to its new spelling, and give up answers that are out of date.

    A class is spelt as in the first sheet that has it, so any new file can change that.
    """
    if not classes:
        return proof
    names = {class_key(name): name for name in classes}
    if trail := proof.trail:
        proof = replace(proof, trail=Trail(trail.rows, _respelt(trail.guesses, names)))
    if (attempt := proof.attempt) is None:
        return proof
    guesses = _respelt(attempt.guesses, names)
    is_gone = np.array([not _parts(x) <= {*classes} for x in guesses.labels or ()])
    if len(classes) > 1 and is_gone.any():
        n_gone = np.count_nonzero(is_gone[guesses.answers] & (guesses.levels != NEW))
        # After a class is renamed, its answers alone may be more than can be wrong.
        if n_gone > max_error * len(guesses):
            return proof.given_up(None)
    return replace(proof, attempt=replace(attempt, guesses=guesses))


def _respelt(guesses: Guesses, names: dict[Hashable, str]) -> Guesses:
    def spelt(label: Any) -> Any:
        if isinstance(label, frozenset):
            return frozenset(map(spelt, label))
        return names.get(class_key(str(label)), label)

    return replace(guesses, labels=guesses.labels and tuple(map(spelt, guesses.labels)))


def _parts(label: Any) -> frozenset[Any]:
    return label if isinstance(label, frozenset) else frozenset([label])
