"""A project's status, for people."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from fastal._cli._goals import describe_goal, describe_standing
from fastal._cli._people import (
    describe_doubts,
    describe_hints,
    describe_ignored,
    describe_people,
    who,
)
from fastal._project._votes import POOL
from fastal._tables._source import DECISION
from fastal._text import count, listed, quoted

_MOST, _MOST_COLUMNS = 10, 100
_COUNTS = {
    "labeled": "labelled",
    "pending": "pending",
    "skipped": "skipped",
    "disputed": "disputed",
    "remaining": "not yet offered",
}


def describe(status: dict[str, Any]) -> list[str]:
    """Return the lines that ``fastal status`` prints."""
    counts = ", ".join(f"{status[key]:,} {name}" for key, name in _COUNTS.items())
    held = "bound on recall is held down" if "found" in status else "proof is held up"
    is_waiting = status["pending"] or status["asked_again"]
    parts = [
        [
            *describe_standing(status),
            f"Next: {status['advice']}",
            f"  {status['next_command']}",
        ],
        [f"{count(status['rows'], 'row')}: {counts}.", *_papers(status)],
        list(_labels(status)),
        list(describe_people(status)),
        list(describe_hints(status)),
        list(describe_doubts(status)),
        _some(
            "Sheets with blank rows:",
            [
                f"{sheet['file']}: {sheet['answered']:,} of {sheet['rows']:,} answered"
                for sheet in status["sheets"]
                if sheet["answered"] < sheet["rows"] and is_waiting
            ],
        ),
        _some(
            "Missing notes, without which an audit may count as ordinary labels:",
            status["missing_notes"],
        ),
        _some(
            "Disputed rows, with their answers:", _by_row(status["disputed_answers"])
        ),
        _some("Answers that were outvoted or replaced:", _by_row(status["outvoted"])),
        _some(
            "Answers whose ids are not in the pool, which count if the rows come back:",
            [f"{quoted(x['id'])} in {x['at']}" for x in status["left_pool"]],
        ),
        list(_measures(status)),
        _some(
            "The interval is wider because these audit rows have no label:",
            list(map(_unanswered, status["audit_gaps"])),
        ),
        _some(
            f"The {held} until these rows have a label:",
            [] if status["proved"] else list(map(_unanswered, status["waiting"])),
        ),
    ]
    return [line for part in parts if part for line in ["", *part]][1:]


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
    lines += _papers(found)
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


def _papers(counts: dict[str, Any]) -> list[str]:
    if (n_records := counts["records"]) is None:
        return []
    duplicates = count(n_records - counts["rows"], "duplicate")
    return [
        f"Each row is a paper. The files hold {count(n_records, 'record')}, with "
        f"{duplicates}."
    ]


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


def _by_row(answers: list[dict[str, Any]]) -> list[str]:
    return [
        f"{quoted(own)}: " + "; ".join(map(_vote, its))
        for own, its in groupby(answers, lambda answer: str(answer["id"]))
    ]


def _vote(answer: dict[str, Any]) -> str:
    by = "" if answer["by"] in (None, POOL) else f" by {who(answer['by'])}"
    return f"{quoted(answer['label'])}{by} in {answer['at']}"


def _unanswered(row: dict[str, Any]) -> str:
    if row["at"] is None:
        return f"{quoted(row['id'])} is on no sheet, and will be offered again"
    return f"{quoted(row['id'])} is {row['why']} in {row['at']}"


def _some(title: str, items: list[str], most: int = _MOST) -> list[str]:
    if len(items) > most:
        items = [*items[:most], f"and {len(items) - most:,} more, which --json lists"]
    return [title, *(f"  {item}" for item in items)] if items else []


def _labels(status: dict[str, Any]) -> Iterator[str]:
    if values := status.get("values"):
        yield "Labels run from {min:g} to {max:g}, with median {median:g}.".format(
            **values
        )
    classes = sorted(status.get("classes", {}).items(), key=lambda pair: -pair[1])
    width = max((len(f"{size:,}") for _, size in classes), default=0)
    items = [f"{size:>{width},}  {name[:80]}" for name, size in classes if size]
    yield from _some("Labels:", items, 30)
    if unlabeled := status["unlabeled_classes"]:
        yield f"No label yet: {listed(unlabeled, 30)}."


def _measures(status: dict[str, Any]) -> Iterator[str]:
    if (audit := status["audit"])["rows"]:
        yield f"Audit: {audit['labeled']:,} of {count(audit['rows'], 'row')} labelled."
    if status["hints"] and "accuracy" in status["estimates"]:
        yield "  This is the model for new rows. An export also has each row's hints."
    of = f" of {quoted(status['find'])}" if "found" in status else ""
    figures = {
        metric + of: estimate
        for metric, estimate in status["estimates"].items()
        if metric not in ("precision", "recall")
    }
    for name, estimates in status["rare_classes"].items():
        figures |= {f"{metric} of {quoted(name)}": x for metric, x in estimates.items()}
    for title, estimate in figures.items():
        form = ".4g" if "values" in status else ".1%"
        value, low, high = (
            "unknown" if figure is None else format(figure, form)
            for figure in estimate.values()
        )
        yield f"  {title} {value} (95% interval: {low} to {high})"
