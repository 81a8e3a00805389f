"""Auto's model of people's labels, joined with its model of a pool's hints."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastal._features._encoder import Views
from fastal._models._auto._classes import ClassExperts, TagExperts
from fastal._models._auto._experts import Experts
from fastal._models._auto._numbers import NumberExperts
from fastal._models._auto._stack import Opinions, Stack
from fastal._storage._state import Plain, State
from fastal._validation import Floats

_KINDS = {kind.task: kind for kind in (ClassExperts, TagExperts, NumberExperts)}


class Part(NamedTuple):
    experts: Experts
    #: Which of the joint answer's columns its last ones are.
    columns: NDArray[np.int64]


class Tutored:
    """Answers as one set of experts does. New rows need no hints."""

    task = "tutored"

    def __init__(
        self, own: Part | None, student: Part, stack: Stack, width: int
    ) -> None:
        self._parts, self._stack, self._width = (own, student), stack, width
        first = (own or student).experts
        self.geometry, self.gamma = first.geometry, first.gamma

    @property
    def views(self) -> list[str]:
        return [name for part in self._parts if part for name in part.experts.views]

    def __call__(self, views: Views, at: Views | None = None) -> Floats:
        own, student = (part and self._answers(part, views, at) for part in self._parts)
        return self._stack(Opinions(own, student, []))

    def to_state(self) -> Plain:
        state = {"task": self.task, "stack": self._stack.to_state()}
        for name, part in zip(("own", "student"), self._parts, strict=True):
            if part:
                state[name] = {
                    "model": part.experts.to_state(),
                    "columns": part.columns,
                }
        return state

    @classmethod
    def from_state(
        cls, state: State, widths: dict[str, int], width: int, task: str
    ) -> Self:
        def part(name: str) -> Part:
            columns = (own := state.part(name)).array("columns", np.int64, None)
            own.require(((columns >= 0) & (columns < width)).all(), "columns")
            kind = (model := own.part("model")).value("task", str)
            is_one_tag = (task, kind, width) == ("tags", "classes", 1)
            model.require(len(columns) and (kind == task or is_one_tag), "task")
            n_outputs = len(columns) + is_one_tag
            return Part(_KINDS[kind].from_state(model, widths, n_outputs), columns)

        own, blank = part("own") if state.has("own") else None, np.ones((1, width))
        example = Opinions(own and blank, blank, [])
        stack = Stack.from_state(state.part("stack"), task, example)
        return cls(own, part("student"), stack, width)

    def _answers(self, part: Part, views: Views, at: Views | None) -> Floats:
        found = part.experts(views, at)
        wide = np.zeros((len(found), self._width))
        wide[:, part.columns] = found[:, -len(part.columns) :]
        return wide
