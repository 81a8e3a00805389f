"""A project's status, for people."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from fastal._cli._goals import describe_standing
from fastal._cli._people import (
    describe_doubts,
    describe_hints,
    describe_people,
    who,
)
from fastal._project._votes import POOL
from fastal._text import count, listed, quoted

_MOST = 10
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
        [f"{count(status['rows'], 'row')}: {counts}.", *describe_papers(status)],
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


def describe_papers(counts: dict[str, Any]) -> list[str]:
    """Return a line on a review's duplicates, if the pool is one."""
    if (n_records := counts["records"]) is None:
        return []
    duplicates = count(n_records - counts["rows"], "duplicate")
    return [
        f"Each row is a paper. The files hold {count(n_records, 'record')}, with "
        f"{duplicates}."
    ]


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
