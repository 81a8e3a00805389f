"""What a round learns from hints: a model of them, and how far to trust each source."""

from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data._labels import check_labels
from fastal._data._targets import as_objects
from fastal._labels import Advice, Consensus, advice
from fastal._models import HintedModel, Marks, Model, is_frozen, widen
from fastal._models._auto import Opinions, Stack, is_auto
from fastal._positions import NO_ROWS, without
from fastal._strategies._held_out import held_out
from fastal._strategies._streams import Stream
from fastal._validation import Floats, Positions

if TYPE_CHECKING:
    from fastal._strategies._round import Round

# The hints' own model, the *student*, is fitted once, on so many of them.
_TAUGHT, _IMITATED = 3000, 1500
# With fewer labels, a model of them alone adds nothing to the student.
_LEAST_LABELS = 10
# The student leaves out a source that is right so much less often than the best.
_LAG, _PULL = 0.15, 20


class Tutor:
    """A round's hints, and the models that they give."""

    def __init__(self, state: "Round") -> None:
        self._state, task = state, state.task
        frozen = state.estimator if is_frozen(state.estimator) else None
        known = task.known_classes(state.labels, getattr(frozen, "classes_", []))
        self.advice: Advice = advice(task, state.hints, known, state.rows)
        self._kind = (
            "numbers" if task.is_numeric else "tags" if task.has_tags else "classes"
        )

    @property
    def has_model(self) -> bool:
        """Whether there is any model for the hints to help."""
        state = self._state
        return state.has_model or bool(state.names()) or self.student is not None

    @cached_property
    def model(self) -> HintedModel:
        """The model for the pool's rows."""
        model = self._unweighed
        model.stack = Stack.fit(self._kind, self._opinions, self.targets, True)
        return model

    @cached_property
    def held_out(self) -> Floats:
        """Its answers for the labelled rows, by models that have not seen them."""
        return self.model.stack(self._opinions)

    @cached_property
    def fitted(self) -> Any:
        """The estimator for new rows. Only Auto's can hold two models."""
        state, student = self._state, self.student
        if student is None:
            return state.own()
        if not is_auto(student.own()):
            return (state if state.has_model else student).own()
        # Labelled rows were chosen where hints and student clash, and would wrong the
        # student. So this stack imitates the pool's model, on random rows.
        # They are of the whole pool, since the student knows only the part with hints.
        rng, n_rows = state.rng_for_pool(Stream.IMITATION), state.pool.n_rows
        rows = rng.choice(n_rows, min(n_rows, _TAUGHT), False)
        rows = np.sort(without(rows, state.rows)[:_IMITATED])
        if len(rows) > len(state.rows) // 10:
            said = self.model.at(rows).opinions(state.pool.take(rows))
        else:
            said = self._opinions
        rng = state.rng_for_pool(Stream.STUDENT)
        y = _drawn(self._kind, self.model.stack(said), rng)
        stack = Stack.fit(self._kind, said._replace(hints=[]), y, False)
        own = state.own() if self.own else None
        return student.own()._joined(own, stack, self._classes)

    def helping(self, rows: Positions, X: Any) -> Callable[[Floats], Floats]:
        """Return what makes ``model``'s answers for these rows from the own model's."""
        said, stack = self.model.at(rows).opinions(X), self.model.stack
        classes, columns = self._state.own_model().classes, self.advice.columns

        def helped(own: Floats) -> Floats:
            own = widen(own, classes, columns) if self._kind == "classes" else own
            return stack(said._replace(own=own))

        return helped

    @cached_property
    def _marks(self) -> Callable[[Any], list[Marks]]:
        """What gives some rows' hints, without any wild amounts."""
        if self._kind != "numbers":
            return self.advice.marks
        sources = self.advice.sources.items()
        tame = {name: own.tamed(self.targets) for name, own in sources}
        return Advice([], tame).marks

    @property
    def _classes(self) -> NDArray[Any]:
        columns = self.advice.columns
        return (
            np.arange(len(columns)) if self._kind == "tags" else check_labels(columns)
        )

    @cached_property
    def own(self) -> Model | None:
        """The model of people's labels, if it has anything to add."""
        state = self._state
        is_worth = self.student is None or len(state.rows) >= _LEAST_LABELS
        # The classes' names give it a start, which needs no label.
        has_say = state.names() or (state.has_model and is_worth)
        return state.own_model() if has_say else None

    @cached_property
    def targets(self) -> Floats:
        """The labels as amounts, or with a 0/1 column for each class or tag."""
        labels, task = self._state.labels, self._state.task
        if self._kind == "classes":
            codes = self._classes.searchsorted(labels) if len(labels) else NO_ROWS
            return np.eye(len(self._classes))[codes]
        return np.asarray(task.table(labels)[0], np.float64)

    @cached_property
    def _unweighed(self) -> HintedModel:
        taught: Any = np.empty(0, np.int64), np.empty(0)
        if (student := self.student) is not None:
            order, columns = student.rows.argsort(), self.advice.columns
            key = Tutor, tuple(columns)
            answers = student.per_round(key, lambda: held_out(student, columns)[order])
            taught = student.rows[order], answers
        models = self.own, student.own_model() if student else None
        return HintedModel(models, self._classes, self._marks, taught)

    @cached_property
    def _opinions(self) -> Opinions:
        state, columns = self._state, self.advice.columns
        if not len(state.rows):
            none = np.empty((0, len(columns) or 2))
            student = none if self.student else None
            return Opinions(none if self.own else None, student, self._marks(NO_ROWS))
        own = held_out(state, columns) if self.own else None
        return self._unweighed.at(state.rows).opinions(state.pool.take(state.rows), own)

    @cached_property
    def student(self) -> "Round | None":
        """The round whose labels are some rows' hints, if it has a model."""
        state = self._state
        if is_frozen(state.estimator):
            return None
        rows = state.per_pool(_taught_rows, partial(_taught_rows, state))
        marks = self._marks(rows)
        marks = [marks[at] for at in self._good_sources()]
        counts = np.sum([source.has for source in marks], axis=0)
        sums = reduce(np.add, (source.values for source in marks))
        means = sums[counts > 0] / counts[counts > 0, None]
        wanted = Consensus(rows[counts > 0], self._as_labels(means))
        return state.kept(Tutor, wanted) if state.task.can_fit(wanted.labels) else None

    def _good_sources(self) -> NDArray[np.intp]:
        if len(sources := self._marks(self._state.rows)) == 1:
            return np.zeros(1, np.intp)
        hits = np.array([[self._are_right(x).sum(), x.has.sum()] for x in sources])
        shares = (hits[:, 0] + 0.7 * _PULL) / (hits[:, 1] + _PULL)
        return np.flatnonzero(shares >= shares.max() - _LAG)

    def _are_right(self, marks: Marks) -> NDArray[np.bool_]:
        y = self.targets
        if self._kind != "numbers":
            return np.asarray(marks.has & (marks.values == y).all(axis=1))
        usual = np.median(y) if len(y) else 0
        return np.asarray(marks.has & (abs(marks.values[:, 0] - y) <= abs(usual - y)))

    def _as_labels(self, means: Floats) -> NDArray[Any]:
        if self._kind == "numbers":
            return means[:, 0]
        if self._kind == "classes":
            return self._classes[means.argmax(axis=1) if means.size else []]
        tags = as_objects(self.advice.columns)
        return as_objects([frozenset(tags[row]) for row in means >= 0.5])


def _drawn(kind: str, answers: Floats, rng: np.random.Generator) -> Floats:
    """Return targets that are drawn from a model's answers."""
    if kind == "numbers":
        return np.asarray(rng.normal(*answers.T))
    if kind == "tags":
        return (rng.random(answers.shape) < answers).astype(float)
    keys = answers / rng.standard_exponential(answers.shape)
    return np.asarray(np.eye(answers.shape[1])[keys.argmax(axis=1)])


def _taught_rows(state: "Round") -> Positions:
    is_hinted = np.zeros(state.pool.n_rows, bool)
    for hints in state.hints.values():
        is_hinted[hints.rows] = True
    if reach := state.reading.reach(0):
        return state.reading.first_rows(2 * reach, np.flatnonzero(~is_hinted))
    rows, rng = np.flatnonzero(is_hinted), state.rng_for_pool(Stream.STUDENT)
    return rng.choice(rows, min(len(rows), _TAUGHT), False)
