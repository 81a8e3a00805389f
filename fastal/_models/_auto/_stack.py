"""Weighs a model of people's labels, a model of hints, and the hints themselves."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fastal._models._auto._blend import FREE, blend, by_order, fit_blend, some_rows
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_FLOOR = 0.02
# With so few classes, each has a bias of its own, and so has each source's hint of it.
_FEW_CLASSES = 8
_EARLY = 0.2
# Hints may move an amount by so many times the largest error that labels have shown.
_REACH = 3


class Marks(NamedTuple):
    """One source's hints for some rows."""

    #: A 0/1 column for each class or tag, or one of amounts. 0 where there is no hint.
    values: Floats
    has: NDArray[np.bool_]
    #: From -1 to 1.
    trust: Floats


class Opinions(NamedTuple):
    """The models give probabilities, or a prediction and its spread. One may lack."""

    own: Floats | None
    student: Floats | None
    hints: list[Marks]

    def take(self, rows: NDArray[np.intp]) -> "Opinions":
        own, student = (None if x is None else x[rows] for x in self[:2])
        hints = [Marks(x.values[rows], x.has[rows], x.trust[rows]) for x in self.hints]
        return Opinions(own, student, hints)

    @property
    def first(self) -> Floats:
        found = self.student if self.own is None else self.own
        assert found is not None
        return found


class _Term(NamedTuple):
    """A signal, and the prior of its weight."""

    signal: Floats
    mean: float
    spread: float
    lowest: float = FREE


@dataclass(frozen=True)
class Stack:
    """With no labels it has its prior weights, and trusts the hints."""

    #: "classes", "tags" or "numbers".
    task: str
    weights: Floats
    #: The chance of a class that the own model has not seen, or the mean amount.
    offset: float
    #: For amounts: the errors of the stack, over those of its first model.
    stretch: float = 1.0
    #: A larger change to an amount comes from a wild hint, and is not made.
    reach: float = np.inf

    @classmethod
    def fit(cls, task: str, opinions: Opinions, y: Floats, are_chosen: bool) -> Self:
        """Fit held-out opinions to amounts or 0/1 columns, of random or chosen rows."""
        if task == "numbers":
            return cls(task, np.empty(0), y.mean() if len(y) else 0.0)._fit_amounts(
                opinions, y
            )
        n_singles = np.count_nonzero(y.sum(axis=0) == 1) * (task == "classes")
        self = cls(task, np.empty(0), _FLOOR + n_singles / (len(y) + 1))
        rows = some_rows(np.ones(len(y), bool), 2 * y.shape[1])
        signals, *prior = map(
            np.array, zip(*self._terms(opinions.take(rows)), strict=True)
        )
        if not len(rows):
            return replace(self, weights=prior[0].astype(float))
        codes = y[rows].ravel() if task == "tags" else y[rows].argmax(axis=1)
        codes, mass = codes.astype(np.intp), np.ones(len(codes))
        if are_chosen and task == "classes":
            # On late rows, which it doubted, the own model seems no better than noise.
            mass = by_order(np.unique(codes, return_inverse=True)[1], mass, _EARLY)
        return replace(self, weights=fit_blend(signals, codes, mass, *prior))

    def __call__(self, opinions: Opinions) -> Floats:
        """Return answers in the form of the models'."""
        signals = np.array([term.signal for term in self._terms(opinions)])
        found, first = blend(signals, self.weights), opinions.first
        if self.task == "numbers":
            moved = np.column_stack([first[:, 0] + found, self.stretch * first[:, 1]])
            return np.where(abs(found)[:, None] > self.reach, first, moved)
        proba: Floats = softmax(found, axis=1)
        return proba[:, 1].reshape(first.shape) if self.task == "tags" else proba

    def to_state(self) -> Plain:
        """Return a stack of models alone, whose reach has no limit."""
        names = "task", "weights", "offset", "stretch"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: State, task: str, example: Opinions) -> Self:
        """Return a stack for opinions like these."""
        self = cls(task, np.empty(0), state.number("offset"), state.number("stretch"))
        state.require(self.offset > 0 or task == "numbers", "offset")
        n_terms = len(self._terms(example))
        return replace(self, weights=state.array("weights", float, n_terms))

    def _terms(self, opinions: Opinions) -> list[_Term]:
        if self.task == "numbers":
            return self._terms_of_amounts(opinions)
        own, student, hints = _as_pairs(opinions) if self.task == "tags" else opinions
        n_rows, n_classes = Opinions(own, student, []).first.shape
        terms, n_others = [], (own is not None) + bool(hints)
        floor = _FLOOR / n_classes / (10 if self.task == "tags" else 1)
        if own is not None:
            logs = np.log(own + floor * self.offset / _FLOOR)
            terms.append(_Term(logs, 0.8, 0.2, 0.0))
        if student is not None:
            terms.append(_Term(np.log(student + floor), (1, 0.5, 0.3)[n_others], 0.5))
        each = np.eye(n_classes) if n_classes <= _FEW_CLASSES else np.empty((0, 0))
        terms += [_Term(np.tile(one, (n_rows, 1)), 0, 0.2) for one in each]
        usual = 0.8 * np.log(3 * n_classes) / max(len(hints), 1) ** 0.75
        for marks in hints:
            terms.append(_Term(marks.values, usual, 1.5))
            terms.append(_Term(marks.values * marks.trust[:, None], usual / 3, 1.0))
            terms += [_Term(marks.values * one, 0, 0.8) for one in each]
        return terms

    def _terms_of_amounts(self, opinions: Opinions) -> list[_Term]:
        own, student, hints = opinions
        first = opinions.first[:, 0]
        terms = [_Term(first - self.offset, 0, 0.3 if own is not None else 1)]
        terms.append(_Term(np.ones(len(first)), 0, np.inf))
        if own is not None and student is not None:
            terms.append(_Term(student[:, 0] - first, 0.3, 0.5))
        for marks in hints:
            gaps = (marks.values[:, 0] - first) * marks.has
            terms.append(_Term(gaps, 0.5 / len(hints), 0.5))
            terms.append(_Term(gaps * marks.trust, 0.1 / len(hints), 0.3))
            terms.append(_Term(marks.has.astype(float), 0, np.inf))
        return terms

    def _fit_amounts(self, opinions: Opinions, y: Floats) -> Self:
        terms = self._terms(opinions)
        signals, means, spreads, _ = map(np.array, zip(*terms, strict=True))
        gaps, weights = y - opinions.first[:, 0], means.astype(float)
        if len(y) < 3 or not (before := np.sqrt(np.square(gaps).mean())):
            return replace(self, weights=weights)
        pulls, noise = np.where(spreads < np.inf, spreads, before) ** -2.0, before
        for _ in range(3):
            system = signals @ signals.T / noise**2 + np.diag(pulls)
            aim = signals @ (gaps - means @ signals) / noise**2
            units = np.sqrt(system.diagonal())
            system /= np.outer(units, units)
            weights = means + np.linalg.lstsq(system, aim / units)[0] / units
            misses = np.square(gaps - weights @ signals).sum()
            noise = np.sqrt((misses + 0.5 * before**2) / len(y))
        reach = _REACH * abs(gaps).max() if opinions.hints else np.inf
        stretch = float(noise / before)
        return replace(self, weights=weights, stretch=stretch, reach=reach)


def _as_pairs(opinions: Opinions) -> Opinions:
    """Make each tag of each row a question of two classes."""

    def pairs(present: Floats, total: Any = 1) -> Floats:
        return np.stack([total - present, present], axis=2).reshape(-1, 2)

    own, student = (None if x is None else pairs(x) for x in opinions[:2])
    n_tags = opinions.first.shape[1]
    hints = [
        Marks(pairs(values, has[:, None]), has.repeat(n_tags), trust.repeat(n_tags))
        for values, has, trust in opinions.hints
    ]
    return Opinions(own, student, hints)
