"""What the page shows around a row."""

from typing import Any
from zlib import crc32

from fastal._project._desk._shared import Shared
from fastal._project._reviews import OPPOSITES
from fastal._text import folded

_MOST_BARS = 10


def setup(shared: Shared, by: str | None) -> dict[str, Any]:
    """Return what the answer's buttons are made from, which seldom changes."""
    state, settings = shared.state, shared.state.settings
    names = shared.classes
    if names == [state.target] and not state.task.has_tags:
        # A search needs a way to say no.
        other = OPPOSITES.get(folded(names[0]), f"not {names[0]}")
        names = [*names, other] if settings.classes is None else names
    found = {
        "title": state.folder.resolve().name,
        "by": by,
        "key": settings.key,
        "amounts": state.task.is_numeric,
        "tags": state.task.has_tags,
        "open": settings.classes is None,
        "classes": list(map(list, settings.described(names).items())),
        "export": state.command("export", "-o labels.csv"),
        "model": state.command("model", "-o model.fastal"),
    }
    return found | {"revision": crc32(ascii(found).encode())}


def counts(shared: Shared) -> dict[str, Any]:
    """Return how many rows are in each state, and have each of the commonest labels."""
    state, tally = shared.state, shared.state.tally
    found = state.task.summary(list(tally.labels.values()), state.classes)
    classes = found.get("classes", {})
    shown = [name for name in shared.classes if name in classes]
    if len(shown) > _MOST_BARS:
        shown = sorted(shown, key=classes.__getitem__, reverse=True)[: _MOST_BARS // 2]
    return {
        "rows": state.source.n_rows,
        "labeled": len(tally.labels),
        "pending": len(tally.pending),
        "skipped": len(tally.skipped),
        "disputed": len(tally.disputed),
        "classes": [[name, classes[name]] for name in shown],
        "found": classes.get(state.target, 0),
        "unseen": sum(not n for n in classes.values()),
    }
