"""The experts for classes and for tags, blended into calibrated probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from fastal._features._embedded import MEANING
from fastal._features._encoder import Views
from fastal._features._names import Names
from fastal._models._auto._blend import FREE, blend, by_order, fit_blend, some_rows
from fastal._models._auto._experts import Experts, Lesson, trial_errors
from fastal._models._auto._linear import Logistic
from fastal._models._auto._link import Link
from fastal._models._auto._ridge import Start
from fastal._models._auto._trees import Bag, RandomTrees
from fastal._parallel import single_threaded_blas
from fastal._storage._state import Plain, State
from fastal._validation import Floats

STARTS = {
    "table": Start(0.7, 0.2, 0.5),
    "vectors": Start(1.6, 0.12),
    "terms": Start(1.2, 0.1),
}
# Added to the trees' probabilities over all classes, so that no 0 rules a class out.
_FLOOR = 0.04
# The blend's prior: the kernels' weight for two classes, the trees', and their spread.
_KERNEL_WEIGHT, _TREE_WEIGHT, _SPREAD = 3.0, 0.8, 0.4
# Among many classes, a vote's worth grows more slowly once it passes this.
_KNEE = 0.1
# How far the rows' order may move the blend's sharpness, and the power that damps it.
_MOST_MOVED, _TRUST = 1.4, 0.8
_EARLY_FOR_LINK = 0.3


class _PairOfTrees:
    """Regression trees on the second of two classes, as a pickle of 0.2.0 has."""

    def __init__(self, trees: RandomTrees) -> None:
        self._trees, self.to_state = trees, trees.to_state

    def __call__(self, X: Any) -> Floats:
        second = self._trees(X)[0]
        return np.column_stack([1 - second, second]).clip(0, 1)

    @classmethod
    def from_state(cls, state: State, width: int, n_outputs: int) -> "_PairOfTrees":
        state.require(n_outputs == 2, "trees")
        return cls(RandomTrees.from_state(state, width))


_BAGS: dict[str, Callable[..., Any]] = {
    "bagged trees": Bag.of_best_cuts,
    "random bag": Bag.of_random_cuts,
}
# The experts on the table, in the order of their weights.
_STORED: dict[str, Any] = {
    "bagged trees": Bag,
    "random trees": _PairOfTrees,
    "random bag": Bag,
    "logistic": Logistic,
}


class _ShareExperts(Experts):
    """What classes and tags share: experts on the table that give probabilities."""

    _shares: Floats
    _on_table: dict[str, Any]

    def _others(self, views: Views, votes: list[Floats]) -> list[Floats]:
        return [expert(views[self._table]) for expert in self._on_table.values()]

    def to_state(self) -> Plain:
        state: Plain = super().to_state() | {"shares": self._shares}
        state["experts"] |= {k: v.to_state() for k, v in self._on_table.items()}
        return state

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        self._shares = state.array("shares", float, n_outputs)
        experts = state.part("experts")
        state.require((self._shares > 0).all(), "shares")
        self._on_table = {
            name: kind.from_state(experts.part(name), table_width, n_outputs)
            for name, kind in _STORED.items()
            if table_width and experts.has(name)
        }
        return len(self._kernels) + len(self._on_table)


class ClassExperts(_ShareExperts):
    """A kernel on each view, and trees and a linear model on the table."""

    task = "classes"
    #: Without it, the best vote is bent by its square.
    _knee: float | None = None
    _link: Link | None = None
    #: The classes that only their names speak for. Other experts abstain on them.
    _unseen: NDArray[np.bool_] | None = None

    def __init__(self, lesson: Lesson, codes: NDArray[np.intp]) -> None:
        n_named = len(lesson.names.classes) if lesson.names else 0
        counts, mass = np.bincount(codes, minlength=n_named), lesson.mass
        self._shares = np.bincount(codes, mass) / mass.sum()
        if lesson.names and counts.min() < 2:
            # Such shares would give a held-out row's class away, and rule others out.
            self._shares = np.full(n_named, 1 / n_named)
            unseen = (counts == 0) & np.isin(np.arange(n_named), lesson.names.named)
            self._unseen = unseen if unseen.any() else None
        wanted = _BAGS | {"logistic": Logistic} if len(counts) > 1 else {}
        order = _earliest(codes) if lesson.in_order else None
        targets = self.targets(codes)
        votes, self._on_table = self._fit(lesson, targets, STARTS, wanted, order)
        others = [expert.held_out for expert in self._on_table.values()]
        self._held = votes, others
        # The logarithms of the other experts' answers bend that way already.
        self._knee = None if others else _KNEE
        sharp = _KERNEL_WEIGHT * np.log2(max(2, len(counts))) ** 0.7 / len(votes)
        prior = np.array(
            [sharp / (2 if others else 1)] * len(votes)
            + [_TREE_WEIGHT / len(others) for _ in others]
        )
        self._weights = np.append(prior, [0] * (2 if len(counts) > 2 else 1))
        trust = mass
        # Kernels among many classes need no more than the sharpening below.
        if lesson.in_order and (others or len(counts) == 2):
            trust = mass * by_order(codes, mass)
        # Held out, a class's only row is of a class that the model has never seen.
        is_known = counts[codes] > 1
        if lesson.names:
            is_known |= np.isin(codes, lesson.names.named)
        if len(rows := some_rows(is_known, len(counts))):
            signals = self._signals(*([a[rows] for a in x] for x in (votes, others)))
            spread = _SPREAD * np.append(2 * prior, [1, 2])[: len(self._weights)]
            # Too few labels can make an expert seem worse than chance.
            lowest = np.append(0.05 * prior, [FREE, 0])[: len(spread)]
            self._weights = fit_blend(
                signals, codes[rows], trust[rows], self._weights, spread, lowest
            )
            if len(counts) == 2:
                logits = blend(signals, self._weights)
                # Its slopes need more rows than the earliest alone.
                if lesson.in_order:
                    trust = mass * by_order(codes, mass, _EARLY_FOR_LINK)
                self._link = Link.fit(logits, codes[rows], trust[rows], self._shares)
        # Where rows were chosen for the whole blend's doubt, a kernel that is sure of
        # one is contradicted by another expert, and so seems worse than it is.
        if not lesson.in_order or others:
            return
        factor = self._sharpening(votes, codes, mass)
        if self._link:
            self._link = self._link.sharpened(factor)
        else:
            self._weights = self._weights * factor

    def _sharpening(
        self, votes: list[Floats], codes: NDArray[np.intp], mass: Floats
    ) -> float:
        """Return the factor that undoes what choosing the rows did to held-out votes.

        Later rows were chosen in the light of a row's label, so its held-out vote is
        unlike a new row's. Its vote by the rows before it has no such bias. The kernels
        give both, and so show how much sharper the second may be.
        """
        is_late = np.arange(len(codes)) >= len(codes) // 4
        is_late[np.unique(codes, return_index=True)[1]] = False
        rows, foreseen = some_rows(is_late, len(self._shares)), []
        for vote, kernel in zip(votes, self._kernels.values(), strict=True):
            if kernel.foreseen is None or not len(rows):
                return 1.0
            foreseen.append(vote + (kernel.foreseen - kernel.held_out))

        def sharpness(some: list[Floats]) -> float:
            own = self._signals([vote[rows] for vote in some], [])
            logits = blend(own, self._weights)
            usual = np.broadcast_to(np.log(self._shares), logits.shape)
            prior, lowest = np.array([1.0, 0]), np.array([0.2, FREE])
            signals = np.array([logits, usual])
            found = fit_blend(
                signals, codes[rows], mass[rows], prior, np.ones(2), lowest
            )
            return float(found[0])

        factor = (sharpness(foreseen) / sharpness(votes)) ** _TRUST
        return float(np.clip(factor, 1 / _MOST_MOVED, _MOST_MOVED))

    def _blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        logits = blend(self._signals(votes, others), self._weights)
        proba: Floats = softmax(self._link(logits) if self._link else logits, axis=1)
        return proba

    def targets(self, labels: NDArray[np.intp]) -> Floats:
        return np.asarray(labels[:, None] == np.arange(len(self._shares)), float)

    def to_state(self) -> Plain:
        optional = {"knee": self._knee, "link": self._link and dict(vars(self._link))}
        given = optional | {"unseen": self._unseen}
        return super().to_state() | {k: v for k, v in given.items() if v is not None}

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        if state.has("link") and n_outputs == 2:
            self._link = Link.from_state(state.part("link"))
        if state.has("unseen"):
            self._unseen = state.array("unseen", bool, n_outputs)
            state.require(not self._unseen.all(), "unseen")
        if state.has("knee"):
            self._knee = state.number("knee")
            state.require(self._knee > 1e-6, "knee")
        return super()._restore(state, table_width, n_outputs) + 1 + (n_outputs > 2)

    def _signals(self, votes: list[Floats], others: list[Floats]) -> Floats:
        if (unseen := self._unseen) is not None:
            fair = 1 / np.count_nonzero(~unseen)
            others = [np.where(unseen, fair, proba) for proba in others]
            votes = [
                vote if name == MEANING else np.where(unseen, fair, vote)
                for name, vote in zip(self._kernels, votes, strict=True)
            ]
        floor = _FLOOR / len(self._shares)
        logs = [np.log(proba + floor) for proba in others]
        usual = np.broadcast_to(np.log(self._shares), votes[0].shape)
        signals, best = [*votes, *logs, usual], votes[self._best]
        if len(self._shares) > 2:
            knee = self._knee
            signals.append(np.arcsinh(best / knee) if knee else best.clip(0) ** 2)
        return np.array(signals)


def _earliest(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the rows from each class's first on, with the classes evenly mixed.

    Late rows crowd along the boundary, where a kernel tuned on them sees only noise.
    """
    by_class, counts = codes.argsort(kind="stable"), np.bincount(codes)
    places = np.arange(len(codes)) - (counts.cumsum() - counts).repeat(counts)
    return by_class[((places + 0.5) / counts.repeat(counts)).argsort(kind="stable")]


def view_errors(
    views: Views, hits: NDArray[np.bool_], rng: np.random.Generator
) -> dict[str, float]:
    """Return how badly each view tells some rows from the others, when held out."""
    return trial_errors(
        views, hits[:, None].astype(float), np.ones(len(hits)), STARTS, rng
    )


class TagExperts(_ShareExperts):
    """A kernel on each view and trees on the table, with one blend for all tags."""

    task = "tags"

    def __init__(self, lesson: Lesson, tags: Floats, blends: bool = True) -> None:
        """Without ``blends``, the weights stay those of the prior."""
        mass, n_tags = lesson.mass, tags.shape[1]
        self._shares = (mass @ tags + 0.5) / (len(tags) + 1)
        votes, self._on_table = self._fit(lesson, tags, STARTS, _BAGS)
        rows = some_rows(np.ones(len(tags), bool), 2 * n_tags)
        self._held = votes, [expert.held_out for expert in self._on_table.values()]
        others = [answers[rows] for answers in self._held[1]]
        signals = self._signals([vote[rows] for vote in votes], others)
        pairs = np.stack([np.zeros(signals.shape), signals], axis=3)
        share = 1 / len(votes) / (2 if others else 1)
        own = [3.0 * share, 0.5 * share] * len(votes) + [0.4] * len(others)
        self._weights = prior = np.array([*own, 1.0, 0.0])
        if not blends:
            return
        self._weights = fit_blend(
            pairs.reshape(len(prior), -1, 2),
            tags[rows].ravel().astype(np.intp),
            mass[rows].repeat(n_tags),
            prior,
            np.maximum(prior / 2, 0.5),
            np.array([FREE] * 2 * len(votes) + [0] * len(others) + [FREE] * 2),
        )

    def _blended(self, votes: list[Floats], others: list[Floats]) -> Floats:
        proba: Floats = expit(blend(self._signals(votes, others), self._weights))
        return proba

    def _restore(self, state: State, table_width: int, n_outputs: int) -> int:
        n_experts = super()._restore(state, table_width, n_outputs)
        state.require((self._shares < 1).all(), "shares")
        return n_experts + len(self._kernels) + 2

    def _signals(self, votes: list[Floats], others: list[Floats]) -> Floats:
        # A rare tag's votes are small, so they also count on their own scale.
        units = np.sqrt(self._shares * (1 - self._shares))
        signals = []
        for vote in votes:
            signals += [vote - self._shares, (vote - self._shares) / units]
        for proba in others:
            drawn_in = (proba + _FLOOR * self._shares) / (1 + _FLOOR)
            signals.append(logit(drawn_in) - logit(self._shares))
        base = [np.broadcast_to(x, votes[0].shape) for x in (logit(self._shares), 1.0)]
        return np.array(signals + base)


def experts_of_names(names: Names, are_tags: bool) -> Experts:
    """Return the model that has had no label: a kernel on the names' points alone."""
    # A class whose name says nothing lies as far from a row as any other row does.
    count = len(names.classes)
    points = np.random.RandomState(0).standard_normal((count, names.points.shape[1]))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    points[names.named] = names.points
    rng = np.random.default_rng(0)
    lesson = Lesson({MEANING: points}, np.ones(count), rng, 1, False)
    with single_threaded_blas():
        experts = (
            TagExperts(lesson, np.eye(count), blends=False)
            if are_tags
            else ClassExperts(lesson, np.arange(count))
        )
    experts.of_names = True
    return experts
