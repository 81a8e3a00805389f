"""A project's status, for people."""

import math
from collections.abc import Iterator
from typing import Any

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
    parts = [
        [f"{count(status['rows'], 'row')}: {counts}."],
        list(_labels(status)),
        _some(
            "Sheets with blank rows:",
            [
                f"{sheet['file']}: {sheet['answered']:,} of {sheet['rows']:,} answered"
                for sheet in status["sheets"]
                if sheet["answered"] < sheet["rows"] and status["pending"]
            ],
        ),
        _some(
            "Disputed rows, with their votes:",
            [f"{quoted(x['id'])}: {listed(x['votes'])}" for x in status["disputes"]],
        ),
        _some(
            "Answers whose ids are not in the pool, which count if the rows come back:",
            [f"{quoted(x['id'])} in {x['at']}" for x in status["left_pool"]],
        ),
        list(_measures(status)),
        [f"Next: {status['advice']}"],
    ]
    return [line for part in parts if part for line in ["", *part]][1:]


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
    items = [f"{size:>{width},}  {name[:80]}" for name, size in classes]
    yield from _some("Labels:", items, 30)


def _measures(status: dict[str, Any]) -> Iterator[str]:
    if (audit := status["audit"])["rows"]:
        yield f"Audit: {audit['labeled']:,} of {count(audit['rows'], 'row')} labelled."
    for metric, estimate in status["estimates"].items():
        form = ".4g" if status["task"] == "regression" else ".1%"
        value, low, high = (
            "unknown" if figure is None else format(figure, form)
            for figure in estimate.values()
        )
        yield f"  {metric} {value} (95% interval: {low} to {high})"
    if "found" in status:
        bound = math.floor(status["recall_bound"] * 1000) / 1000
        yield (
            f"Found {count(status['found'], 'row')} of {quoted(status['find'])}. With "
            f"95% confidence, recall is at least {bound:.1%}."
        )
