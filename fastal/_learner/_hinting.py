"""Taking hints, and judging them by people's labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from fastal._labels import Hints, Labeler, Source, advice
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models import Marks
from fastal._positions import among, places_of
from fastal._strategies import Round
from fastal._strategies._held_out import answers_at
from fastal._strategies._streams import Stream
from fastal._validation import Floats, warn

_SAMPLE, _Z = 2000, 1.96
# An amount is right if it is off by at most this share of the labels' spread.
_CLOSE = 0.25
# The model's estimate weighs as much as so many labels that show a better one.
_PULL = 4


def with_hints(
    state: RunState, name: str, labels: Any, confidence: Any, n_rows: int
) -> RunState:
    """Return the state with a source's hints in place of its old ones, if any."""
    others = {other: own for other, own in state.hints.items() if other != name}
    if labels is None:
        return replace(state, hints=others)
    hints = Hints.read(state.task, labels, confidence, n_rows)
    task = state.task.hinted(labels, hints.labels or ())
    state = replace(
        state, task=task, hints=dict(sorted((others | {name: hints}).items()))
    )
    known = task.known_classes(state.record.answers.labels, [])
    source = advice(task, state.hints, known, state.agreed.rows).sources[name]
    if hints.n_unread or source.n_ignored:
        shown = ", ".join(f"{hint!r:.40}" for hint in source.ignored[:3])
        examples = f", such as {shown}" * bool(shown)
        what = "numbers" if task.is_numeric else "among the classes"
        warn(
            f"{hints.n_unread or source.n_ignored:,} of the hints by {name!r} are not "
            f"{what}{examples}. They count as none."
        )
    return state


def sources_of(work: Workspace, state: RunState) -> dict[str, Labeler]:
    """Return how often each source's hints would be borne out on the whole pool."""
    if (tutor := (current := work.round(state)).tutor()) is None:
        known = state.task.known_classes(state.agreed.labels, work.model_classes)
        sources = advice(state.task, state.hints, known, state.agreed.rows).sources
    else:
        sources = tutor.advice.sources
    return {name: _judged(current, state, own) for name, own in sources.items()}


def _judged(current: Round, state: RunState, source: Source) -> Labeler:
    count, tutor = len(source.hints.rows) - source.n_ignored, current.tutor()
    figures = [np.nan] * 4
    seen = source.marks(current.rows)
    if tutor is not None and (n_seen := np.count_nonzero(seen.has)):
        # Labelled rows are the hard ones, so the model speaks for the others.
        rng, y = current.rng_for_pool(Stream.HINTS_JUDGED), tutor.targets
        rows = rng.choice(
            source.hints.rows, min(_SAMPLE, len(source.hints.rows)), False
        )
        rows = np.sort(rows[source.marks(rows).has])
        answers = answers_at(current, tutor.model, rows, tutor.advice.columns)
        close = _CLOSE * y.std() if state.task.is_numeric else None
        chances = _chances(source.marks(rows), answers, close, state.task.has_tags)
        exact = np.column_stack([y, np.zeros(len(y))]) if state.task.is_numeric else y
        hits = _chances(seen, exact, close, state.task.has_tags)
        is_seen = among(rows, current.rows)
        chances[is_seen] = hits[places_of(rows[is_seen], current.rows)]
        agreed = hits[seen.has].mean()
        value = chances.mean() if len(rows) else agreed
        # The model of a search's first labels takes most rows for targets, and would
        # wrong hints that every label has borne out.
        value += max(agreed - value, 0) * n_seen / (n_seen + _PULL)
        # Wilson's interval, as if each chosen label were half of a random one.
        pull = _Z**2 / (n_seen / 2)
        middle = (value + pull / 2) / (1 + pull)
        half = np.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
        figures = [value, middle - half, middle + half, agreed]
    accuracy, low, high, alike = np.clip(figures, 0, 1).tolist()
    return Labeler(count, accuracy, low, high, alike, (), True, source.n_ignored)


def _chances(
    marks: Marks, answers: Floats, close: float | None, are_tags: bool
) -> Floats:
    """Return each hint's chance of being right, by a model's answers."""
    if close is not None:
        gaps, spreads = marks.values[:, 0] - answers[:, 0], answers[:, 1] + 1e-100
        return np.asarray(
            ndtr((close - gaps) / spreads) - ndtr((-close - gaps) / spreads)
        )
    if are_tags:
        return np.asarray((1 - abs(marks.values - answers)).prod(axis=1))
    return np.asarray((marks.values * answers).sum(axis=1))
