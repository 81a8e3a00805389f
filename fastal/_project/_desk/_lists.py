"""A person's history, and the rows that need another look."""

from typing import Any

from fastal._labels import SKIP
from fastal._project._desk._cards import cards, summary
from fastal._project._desk._shared import Shared
from fastal._project._journal import Entry
from fastal._project._state import State
from fastal._project._votes import POOL
from fastal._text import folded

#: A list holds so many rows at a time.
LENGTH = 100


def history(
    state: State, answers: list[Entry], search: str, start: int
) -> dict[str, Any]:
    """Return some of a person's answers whose id or label holds these letters."""
    if search := folded(search):
        answers = [x for x in answers if search in folded(f"{x.id}\n{x.label}")]
    items = [{"id": x.id, "label": x.label} for x in answers[start : start + LENGTH]]
    return {"total": len(answers), "items": _described(state, items)}


def review(shared: Shared, start: int) -> dict[str, Any]:
    """Return the disputes, then the suspect labels, then the skipped rows."""
    state, tally, suspects = shared.state, shared.state.tally, shared.suspects
    places, written = (
        state.ids.find(x["id"] for x in suspects or ()),
        state.task.written,
    )
    items = [{"id": own, "why": "disputed"} for own in state.ids.noted(tally.disputed)]
    items += [
        suspect | {"why": "suspect"}
        for suspect in suspects or ()
        # The list may be older than the latest answers.
        if (row := places.get(suspect["id"])) in tally.labels
        if row not in tally.rechecked and written(tally.labels[row]) == suspect["label"]
    ]
    skipped = sorted(tally.skipped.difference(tally.labels, tally.disputed))
    shown = state.ids.noted(skipped[: start + LENGTH])
    total = len(items) + len(skipped)
    items += [{"id": own, "why": "skipped"} for own in shown]
    items = _described(state, items[start : start + LENGTH])
    return {"total": total, "items": items, "ready": suspects is not None}


def opened(state: State, own: str) -> dict[str, Any] | None:
    """Return a row's card, with all that people have said of it."""
    if (row := state.ids.find([own]).get(own)) is None:
        return None
    votes = [
        {
            "by": "the pool's own label" if x.by == POOL else x.by or x.file,
            "label": "skipped" if x.label == SKIP else state.task.written(x.label),
        }
        for x in state.tally.answers(row)
    ]
    return {"card": cards(state, [own])[0], "votes": votes}


def _described(state: State, items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    present = list(state.ids.find(item["id"] for item in items))
    lines = {
        card["id"]: {"summary": summary(card), "image": [*card["images"], None][0]}
        for card in cards(state, present)
    }
    return [item | lines[item["id"]] for item in items if item["id"] in lines]
