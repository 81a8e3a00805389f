"""Rows that have an answer, and go out on a sheet again."""

from typing import Any

from fastal._project._state import State
from fastal._text import count
from fastal._validation import warn


def barred(state: State, by: str | None) -> set[int]:
    """Return the answered rows that a sheet for this person, or for anyone, lacks."""
    tally = state.tally
    return tally.asked_again | (tally.rechecked if by is None else tally.seen_by(by))


def to_recheck(state: State, size: int, by: str | None) -> list[int]:
    """Return the likeliest wrong labels that are open to another look."""
    if not size:
        return []
    closed = barred(state, by)
    found = state.learner.suspects(size + len(closed)).rows.tolist()
    rows = [row for row in found if row not in closed][:size]
    if len(rows) < size:
        why = "have been rechecked" if by is None else "have this person's answer"
        rest = f" The others {why}, are on a sheet, or are an audit's."
        warn(
            f"Only {count(len(rows), 'label')} can be rechecked, of {size:,} asked for."
            + rest * (len(state.tally.labels) > len(rows))
        )
    return rows


def probably_wrong(state: State) -> list[dict[str, Any]]:
    """Return the labels that a recheck would begin with, for the status report."""
    found, closed = state.learner.suspects(), barred(state, None)
    rows, written = found.rows.tolist(), state.task.written
    parts = state.ids.at(rows), found.labels.tolist(), found.suggested.tolist()
    return [
        {"id": own, "label": written(label), "suggested": written(other), "chance": p}
        for row, own, label, other, p in zip(
            rows, *parts, found.chance.tolist(), strict=True
        )
        if row not in closed
    ]
