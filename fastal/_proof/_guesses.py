"""A model's answer for each of some rows, and how much it doubts each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from fastal._cached import cached_property
from fastal._data import Pool, local_pool
from fastal._data._targets import as_objects
from fastal._labels import Task
from fastal._models import Model, margins
from fastal._positions import among
from fastal._selection import map_blocks
from fastal._storage._packing import packed, unpacked
from fastal._validation import Floats, Positions

#: The level of a row that joined the pool after the answers were frozen.
NEW = 255
#: The log odds of an error that each other level stands for.
LEVELS = np.linspace(-12, 4, NEW)


class Guesser(NamedTuple):
    """All that it takes to guess at rows. It may travel to workers."""

    task: Task
    #: None if every label so far is ``constant``.
    model: Model | None
    #: For amounts, what tells their variance.
    spread: Model | None = None
    tolerance: float | None = None
    constant: Any = None
    n_labels: int = 0

    def at(self, rows: Positions) -> "Guesser":
        """Return the guesser for these rows of the pool."""
        model, spread = (x and x.at(rows) for x in (self.model, self.spread))
        return self._replace(model=model, spread=spread)


@dataclass(frozen=True, eq=False)
class Guesses:
    """A byte of doubt for each row, and an answer in as few bytes as will hold it."""

    #: Amounts, or else places in ``labels``.
    answers: NDArray[Any]
    levels: NDArray[np.uint8]
    #: The distinct classes or sets of tags. None for amounts.
    labels: tuple[Any, ...] | None

    def __len__(self) -> int:
        return len(self.levels)

    def take(self, rows: Any) -> "Guesses":
        return Guesses(self.answers[rows], self.levels[rows], self.labels)

    def at(self, rows: Any) -> NDArray[Any]:
        """Return some rows' answers, as a record would hold them."""
        answers: NDArray[Any] = self.answers[rows]
        return answers if self.labels is None else self._table[answers]

    def are_wrong(
        self, rows: Any, labels: NDArray[Any], tolerance: float | None
    ) -> NDArray[np.bool_]:
        """Say of some rows whether the answer misses a person's label."""
        if not len(labels):
            return np.zeros(0, bool)
        if self.labels is None:
            return ~(abs(self.at(rows) - labels) <= (tolerance or 0))
        return np.asarray(self.at(rows) != labels, bool)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many rows have each level."""
        # In parts, since bincount widens its input to eight bytes a row.
        parts = np.array_split(self.levels, len(self) // 2**18 + 1)
        return np.sum([np.bincount(part, minlength=NEW + 1) for part in parts], axis=0)

    def counts_without(self, rows: Positions) -> NDArray[np.int64]:
        """Return how many of the other rows have each level."""
        return self.counts - np.bincount(self.levels[rows], minlength=NEW + 1)

    def with_answers(self, rows: Positions, given: NDArray[Any]) -> "Guesses":
        """Return them with other answers for some rows. It may reuse their memory."""
        answers, labels = self.answers, self.labels
        if labels is not None:
            labels = tuple(dict.fromkeys([*labels, *given.tolist()]))
            codes = {label: at for at, label in enumerate(labels)}
            given = np.array([codes[label] for label in given.tolist()], np.int64)
            answers = answers.astype(_code_type(len(labels)), copy=False)
        answers[rows] = given
        return Guesses(answers, self.levels, labels)

    def moved(self, moved: Positions, n_rows: int) -> "Guesses":
        """Return those of a pool whose row ``i`` is now ``moved[i]``, or gone."""
        answers = np.zeros(n_rows, self.answers.dtype)
        levels, stays = np.full(n_rows, NEW, np.uint8), moved >= 0
        answers[moved[stays]] = self.answers[stays]
        levels[moved[stays]] = self.levels[stays]
        return Guesses(answers, levels, self.labels)

    def grown(self, n_rows: int) -> "Guesses":
        """Return those of a pool that has had rows added at its end."""
        more = 0, n_rows - len(self)
        levels = np.pad(self.levels, more, constant_values=NEW)
        return Guesses(np.pad(self.answers, more), levels, self.labels)

    @classmethod
    def joined(cls, parts: Sequence["Guesses"]) -> "Guesses":
        """Return the rows of all these, in turn."""
        levels = np.concatenate([part.levels for part in parts])
        if parts[0].labels is None:
            return cls(np.concatenate([part.answers for part in parts]), levels, None)
        labels = dict.fromkeys(x for part in parts for x in part.labels or ())
        codes, dtype = {x: at for at, x in enumerate(labels)}, _code_type(len(labels))
        answers = [
            np.array([codes[x] for x in part.labels or ()], dtype)[part.answers]
            for part in parts
        ]
        return cls(np.concatenate(answers), levels, tuple(labels))

    def describe(self) -> dict[str, Any]:
        """Return them as JSON values."""
        labels = self.labels and [
            sorted(x) if isinstance(x, frozenset) else x for x in self.labels
        ]
        return {"answers": self._packed, "labels": labels}

    @classmethod
    def restored(cls, state: dict[str, Any], n_rows: int, task: Task) -> Self:
        """Return what ``describe`` gave for so many rows, checked."""
        labels, dtype = None, np.dtype("<f8")
        if not task.is_numeric:
            kind = frozenset if task.has_tags else _scalar
            labels = tuple(map(kind, state["labels"]))
            dtype = _code_type(len(labels))
        size = n_rows * (1 + dtype.itemsize)
        if (data := unpacked(state["answers"], size, "frozen answers")) is None:
            raise ValueError(f"its frozen answers are not those of {n_rows:,} rows")
        answers = np.frombuffer(data, dtype, n_rows)
        if labels is not None and n_rows and answers.max() >= len(labels):
            raise ValueError("its frozen answers name a label that is not listed")
        levels = np.frombuffer(data, np.uint8, offset=answers.nbytes)
        return cls(answers, levels, labels)

    @cached_property
    def _table(self) -> NDArray[Any]:
        labels = list(self.labels or ())
        return as_objects(labels) if type(labels[0]) is frozenset else np.array(labels)

    @cached_property
    def _packed(self) -> str:
        """Kept, since a run saves after every batch."""
        return packed(self.answers, self.levels)


def guess(guesser: Guesser, X: Any) -> tuple[Guesses, Floats]:
    """Return the guesses for some rows, and how much each one's label would teach."""
    task, model, spread, tolerance, constant, n_labels = guesser
    labels: tuple[Any, ...]
    if model is None:
        n_rows, is_amount = local_pool(X).n_rows, task.is_numeric
        answers = np.full(n_rows, constant) if is_amount else np.zeros(n_rows, np.uint8)
        odds = np.full(n_rows, -np.log(2 * n_labels + 1))
        same = Guesses(answers, _levels(odds), None if is_amount else (constant,))
        return same, np.ones(n_rows)
    if task.is_numeric:
        answers = np.asarray(model.predict(X), np.float64)
        odds = np.zeros(len(answers))
        if spread is not None and tolerance:
            # Close to a normal tail where it matters, but it never rounds to 0.
            variance = spread.reduce(X, "variance").clip(1e-300)
            odds = 1.5 * np.log(variance) - 3 * np.log(tolerance) - 0.75
        return Guesses(answers, _levels(odds), None), expit(odds)
    affinity = model.affinity(X)
    # A model that is not native may break ties, or set its cut, in its own way.
    is_plain = model.concurrent and not task.has_tags
    found = model.likeliest(affinity) if is_plain else model.predict(X)
    if task.has_tags:
        sets, codes = np.unique(found, axis=0, return_inverse=True)
        labels = tuple(frozenset(compress(task.columns(model), on)) for on in sets)
        doubts = wants = 1 - np.where(found, affinity, 1 - affinity).prod(axis=1)
    else:
        classes, codes = np.unique(found, return_inverse=True)
        labels, wants = tuple(classes.tolist()), margins(affinity, model.has_proba)
        doubts = 1 - affinity.max(axis=1) if model.has_proba else wants**3 / 2
    codes = codes.ravel().astype(_code_type(len(labels)))
    return Guesses(codes, _levels(logit(doubts.clip(0, 1))), labels), wants


def guess_all(
    guesser: Guesser,
    pool: Pool,
    skipped: Positions,
    n_threads: int,
    progress: bool | None,
) -> Guesses:
    """Return the guesses for every row, in one scan."""
    _, model, spread, *_ = guesser
    if model is None:
        return guess(guesser, np.broadcast_to(0.0, pool.n_rows))[0]
    scorer = replace(
        model.by_blocks(partial(_guess_block, guesser, skipped), positional=True),
        concurrent=model.concurrent and (spread or model).concurrent,
    )
    return Guesses.joined(map_blocks(pool, scorer, n_threads, progress))


def _guess_block(guesser: Guesser, skipped: Positions, X: Any, span: slice) -> Guesses:
    is_skipped = among(rows := np.arange(span.start, span.stop), skipped)
    guesser = guesser.at(rows)
    if not is_skipped.any() or is_skipped.all():
        return guess(guesser, X)[0]
    with suppress(Exception):
        return guess(guesser, X)[0]
    # A row may have been skipped because the model refuses it. Any answer will do.
    guesser = guesser.at(rows[~is_skipped])
    others = guess(guesser, local_pool(X).take(np.flatnonzero(~is_skipped)))[0]
    found = others.take(((~is_skipped).cumsum() - 1).clip(0))
    found.levels[is_skipped] = NEW - 1
    return found


def _levels(odds: Floats) -> NDArray[np.uint8]:
    odds = np.nan_to_num(odds, nan=np.inf, posinf=99, neginf=-99)
    steps = (odds - LEVELS[0]) / (LEVELS[1] - LEVELS[0])
    return steps.clip(0, NEW - 1).round().astype(np.uint8)


def _code_type(n_labels: int) -> np.dtype[Any]:
    return np.min_scalar_type(max(n_labels - 1, 0)).newbyteorder("<")


def _scalar(label: Any) -> Any:
    if not isinstance(label, str | int | float):
        raise TypeError(f"{label!r} is not a class")
    return label
