"""How ``fastal init`` has read a pool, for people."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from fastal._cli._goals import describe_goal
from fastal._cli._people import (
    describe_ignored,
)
from fastal._cli._report import describe_papers
from fastal._tables._source import DECISION
from fastal._text import count, listed, quoted

_MOST_COLUMNS = 100


def describe_pool(found: dict[str, Any]) -> list[str]:
    """Return the lines in which ``fastal init`` says how it reads the pool."""
    settings = found["settings"]
    files = f" in {found['files']:,} files" * (found["files"] > 1)
    encodings = " and ".join(found["encodings"])
    lines = [
        f"The pool has {count(found['rows'], 'row')}{files}"
        + f", encoded as {encodings}" * bool(encodings)
        + "."
    ]
    lines += describe_papers(found)
    if settings.id is None:
        lines.append("It has no --id, so its rows are known by their order.")
    roles = {
        settings.id: "the id",
        settings.label: f"the labels of {count(found['labeled'], 'row')}",
    }
    for own in found["hints"]:
        roles[own["name"]] = f"hints for {count(own['count'], 'row')}"
        roles[own["confidence"]] = f"the confidence of {quoted(own['name'])}"
    if settings.embeddings:
        lines.append("The model reads the embeddings, and none of the columns.")
    else:
        roles |= {name: _reading(entry) for name, entry in settings.columns.items()}
    names = [name for name in found["names"] if name in roles]
    if len(names) > _MOST_COLUMNS:
        kinds = Counter(roles[name] for name in names)
        usual = {role for role, n in kinds.items() if n > _MOST_COLUMNS // 4}
        shown = [(name, roles[name]) for name in names if roles[name] not in usual]
        shown += [(count(kinds[role], "column"), role) for role in sorted(usual)]
    else:
        shown = [(name, roles[name]) for name in names]
    width = min(40, max((len(name) for name, _ in shown), default=0))
    lines += [""] * bool(shown) + [f"  {k[:80]:<{width}}  {v}" for k, v in shown]
    notes = list(describe_ignored(found["hints"]))
    if found["n_decided"] and DECISION not in (settings.label, *settings.hints):
        notes.append(
            f"ASReview has decided on {count(found['n_decided'], 'paper')}. To start "
            f'from those labels, use --label {DECISION}, or set "label" to '
            f'"{DECISION}" in project.json.'
        )
    notes += _embedding(found)
    if hinted := found["hinted_classes"]:
        notes.append(
            f"The hints name {listed(hinted)}. If any of these is no label, list those "
            'that are as "classes" in project.json.'
        )
    lines += [""] * bool(notes) + notes
    if not settings.embeddings:
        lines += [
            "",
            'To read a column in another way, edit "columns" in project.json.',
        ]
    return lines + describe_goal(settings)


def _embedding(found: dict[str, Any]) -> Iterator[str]:
    settings = found["settings"]
    if texts := settings.descriptions:
        name, text = next(iter(texts.items()))
        yield (
            f"Of {len(settings.classes):,} classes, {len(texts):,} have a description, "
            f"such as {quoted(text)} for {quoted(name)}."
            + " Only --embed uses them."
            * (not settings.embed)
        )
    elif found["has_classes_file"]:
        yield f"The classes are {listed(settings.classes, 6)}."
    for kind, mark in settings.embedded_by.items():
        yield f"The {kind}s go through the pretrained model {mark['name']}."
    if settings.embed or settings.embeddings:
        return
    if found["has_images"]:
        yield "To learn from the images, start again with --embed."
    elif found["has_text"]:
        yield (
            "With --embed, a pretrained model reads the text too, which often saves "
            'labels. To add it now, set "embed" to true in project.json.'
        )


def _reading(entry: dict[str, Any]) -> str:
    if (kind := entry["kind"]) == "ignore":
        return f"left out: {entry['reason']}"
    notes = {
        "with a decimal comma": entry.get("decimal") == ",",
        "converted to one unit": "sizes" in entry,
        "with several units or words": "units" in entry,
        "month first": entry.get("order") == "mdy",
        "day or month first": entry.get("order") == "either",
        f"of length {entry.get('width')}": "width" in entry,
    }
    return ", ".join([kind, *(note for note, holds in notes.items() if holds)])
