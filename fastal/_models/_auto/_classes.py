"""The experts for classes and for tags, blended into calibrated probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from fastal._features._encoder import Views
from fastal._forest import Forest
from fastal._models._auto._blend import blend, fit_blend
from fastal._models._auto._experts import Experts
from fastal._models._auto._ridge import Start
from fastal._models._auto._trees import (
    RandomTrees,
    forest_from_state,
    forest_state,
    pet_bag,
)
from fastal._storage._state import Plain, State
from fastal._validation import Floats

STARTS = {
    "table": Start(0.7, 0.2, 0.5),
    "vectors": Start(1.6, 0.12),
    "terms": Start(1.2, 0.1),
}
# Every leaf holds a probability for each class.
_MOST_TREE_CLASSES = 32
# Added to the trees' probabilities over all classes, so that no 0 rules a class out.
_FLOOR = 0.04
# The blend's prior: the kernels' weight for two classes, the trees', and their spread.
_KERNEL_WEIGHT, _TREE_WEIGHT, _SPREAD = 3.0, 0.8, 0.4


class ClassExperts(Experts):
    """A kernel on each view, and trees on the table."""

    task = "classes"

    def __init__(
        self,
        views: Views,
        codes: NDArray[np.intp],
        rng: np.random.Generator,
        n_threads: int,
    ) -> None:
        counts = np.bincount(codes)
        self._shares = counts / len(codes)
        targets = 1.0 * (codes[:, None] == range(len(counts)))
        super().__init__(views, targets, STARTS, rng)
        self._pets: Forest | None = None
        self._random: RandomTrees | None = None
        by_trees = []
        if "table" in views and 1 < len(counts) <= _MOST_TREE_CLASSES:
            self._pets, held_out = pet_bag(views["table"], codes, rng, n_threads)
            by_trees.append(held_out)
            if len(counts) == 2:
                self._random = RandomTrees(
                    views["table"], codes.astype(float), rng, n_threads
                )
                by_trees.append(_pair(self._random.held_out[0]))
        n_views = len(self._kernels)
        sharp = _KERNEL_WEIGHT * np.log2(max(2, len(counts))) ** 0.7 / n_views
        prior = np.array(
            [sharp / (2 if by_trees else 1)] * n_views
            + [_TREE_WEIGHT / len(by_trees) for _ in by_trees]
        )
        self._weights = np.append(prior, [0] * (2 if len(counts) > 2 else 1))
        # Held out, a class's only row is of a class that the model has never seen.
        if (usable := counts[codes] > 1).any():
            signals = self._signals(self._held_out(), by_trees)[:, usable]
            spread = _SPREAD * np.append(2 * prior, [1, 8])[: len(self._weights)]
            self._weights = fit_blend(signals, codes[usable], self._weights, spread)
            # Too few labels can make an expert seem worse than chance.
            own = self._weights[: len(prior)]
            np.maximum(own, 0.05 * prior, out=own)
            # The square of a vote must not turn the order of votes round.
            bend = self._weights[len(prior) + 1 :]
            np.maximum(bend, -own[self._best] / 2, out=bend)

    def others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        by_trees = [self._pets.reduce(views["table"], "proba")] if self._pets else []
        if self._random:
            by_trees.append(_pair(self._random(views["table"])[0]))
        return by_trees

    def blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        logits = blend(self._signals(votes, others), self._weights)
        proba: Floats = softmax(logits, axis=1)
        return proba

    def targets(self, labels: NDArray[np.intp]) -> Floats:
        return np.eye(len(self._shares))[labels]

    def to_state(self) -> Plain:
        state: Plain = super().to_state() | {"shares": self._shares}
        if self._pets:
            state["experts"]["bagged trees"] = forest_state(self._pets)
        if self._random:
            state["experts"]["random trees"] = self._random.to_state()
        return state

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        self._shares = state.array("shares", float, n_outputs)
        state.require((self._shares > 0).all(), "shares")
        experts, self._pets, self._random = state.part("experts"), None, None
        if experts.has("bagged trees"):
            stored = experts.part("bagged trees")
            self._pets = forest_from_state(stored, table_width, n_outputs)
        if experts.has("random trees") and n_outputs == 2:
            self._random = RandomTrees.from_state(
                experts.part("random trees"), table_width
            )
        n_by_trees = bool(self._pets) + bool(self._random)
        return len(self._kernels) + n_by_trees + 1 + (n_outputs > 2)

    def _signals(self, votes: list[Floats], by_trees: list[Floats]) -> Floats:
        floor = _FLOOR / len(self._shares)
        logs = [np.log(proba + floor) for proba in by_trees]
        usual = np.broadcast_to(np.log(self._shares), votes[0].shape)
        # Among many classes, a vote's worth is not in proportion to its size.
        bent = [votes[self._best].clip(0) ** 2] if len(self._shares) > 2 else []
        return np.array([*votes, *logs, usual, *bent])


def _pair(second: Floats) -> Floats:
    return np.column_stack([1 - second, second]).clip(0, 1)


class TagExperts(Experts):
    """A kernel on each view for all tags at once, with one calibration for them all."""

    task = "tags"

    def __init__(self, views: Views, tags: Floats, rng: np.random.Generator) -> None:
        super().__init__(views, tags, STARTS, rng)
        self._shares = (tags.sum(axis=0) + 0.5) / (len(tags) + 1)
        signals = self._signals(self._held_out())
        pairs = np.stack([np.zeros(signals.shape), signals], axis=3)
        n_views = len(self._kernels)
        prior = np.array([3.0 / n_views, 0.5 / n_views] * n_views + [1.0, 0.0])
        self._weights = fit_blend(
            pairs.reshape(len(prior), -1, 2),
            tags.ravel().astype(np.intp),
            prior,
            np.maximum(prior / 2, 0.5),
        )

    def blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        proba: Floats = expit(blend(self._signals(votes), self._weights))
        return proba

    def to_state(self) -> Plain:
        return super().to_state() | {"shares": self._shares}

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        self._shares = state.array("shares", float, n_outputs)
        state.require(((self._shares > 0) & (self._shares < 1)).all(), "shares")
        return 2 * len(self._kernels) + 2

    def _signals(self, votes: list[Floats]) -> Floats:
        # A rare tag's votes are small, so they also count on their own scale.
        units = np.sqrt(self._shares * (1 - self._shares))
        signals = []
        for vote in votes:
            signals += [vote - self._shares, (vote - self._shares) / units]
        base = [np.broadcast_to(x, votes[0].shape) for x in (logit(self._shares), 1.0)]
        return np.array(signals + base)
