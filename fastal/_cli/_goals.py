"""A project's goal and what is proved of it, for people."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastal._project._commands import command_line
from fastal._text import count, quoted

if TYPE_CHECKING:
    from fastal._project._export import Export
    from fastal._project._settings import Settings


def describe_goal(settings: "Settings") -> list[str]:
    """Return the lines in which ``fastal init`` repeats the goal, if there is one."""
    if settings.max_error is not None:
        aim = _at_most(settings.max_error, settings.tolerance)
    elif settings.recall is not None:
        aim = f"{_given(settings.recall)} of the rows of {quoted(str(settings.find))}"
        aim += " are found"
    else:
        return []
    return [f"The goal is to prove, {_sure(settings.confidence)}, that {aim}."]


def describe_standing(status: dict[str, Any]) -> Iterator[str]:
    """Yield the first lines of ``fastal status``: the bound, and the labels needed."""
    if "found" in status:
        yield from _search(status)
    elif status["max_error"] is None:
        how = _how(status.get("find"), are_amounts="values" in status)
        yield f"No error rate is proved.{how}"
    else:
        keys = "error_bound", "max_error", "tolerance", "confidence"
        yield _proof(status["proved"], *(status[key] for key in keys))
    if status["proved"] or not (needed := status["labels_needed"]):
        return
    if not status["labeled"]:
        yield f"Labels still needed: up to {needed['high']:,}. A sheet will tell more."
    else:
        spread = "about {value:,} ({low:,} to {high:,})".format(**needed)
        figure = spread if needed["low"] < needed["high"] else f"{needed['value']:,}"
        yield f"Labels still needed: {figure}. This is a forecast."


def describe_export(done: "Export", path: Path, folder: Path) -> list[str]:
    """Return the lines that ``fastal export`` prints."""
    settings, bound = done.settings, done.error_bound
    if not done.is_whole:
        return [
            f"Wrote {path}: {count(done.n_by_people, 'label')} from people, and none "
            "from the model.",
            "Nothing is proved of the rows that it leaves out.",
        ]
    lines = [
        f"Wrote {path}: {count(done.n_by_people, 'label')} from people, and "
        f"{done.n_by_model:,} from the model."
    ]
    if not done.n_by_model:
        return [*lines, "People have labelled every row, so there is nothing to prove."]
    if (goal := settings.max_error) is None:
        how = _how(settings.find, are_amounts=done.are_amounts)
        return [*lines, f"Not proved: the model's labels have no error rate.{how}"]
    is_proved = bound is not None and bound <= goal
    lines.append(
        _proof(is_proved, bound, goal, settings.tolerance, settings.confidence)
    )
    further = f"To see what it still takes, run: {command_line('status', folder)}"
    return lines if is_proved else [*lines, further]


def _how(find: str | None, *, are_amounts: bool) -> str:
    """Return how to give a project a goal for its labels, unless it is a search."""
    also = ' and a "tolerance"' * are_amounts
    how = f' To prove one, set a "max_error" such as 0.05{also} in project.json.'
    return how if find is None else ""


def _proof(
    is_proved: bool,
    bound: float | None,
    goal: float,
    tolerance: float | None,
    confidence: float,
) -> str:
    if bound is None:
        aim = _at_most(goal, tolerance)
        return f"Not proved yet: there is no bound so far. The goal is that {aim}."
    # Rounded up, so that it stays true, but not past a goal that it meets.
    shown = math.ceil(round(bound * 10_000, 9)) / 10_000
    claim = _at_most(min(shown, goal) if is_proved else shown, tolerance)
    verdict = "Proved:" if is_proved else "Not proved yet. So far,"
    return f"{verdict} {_sure(confidence)}, {claim}. The goal is {_given(goal)}."


def _search(status: dict[str, Any]) -> Iterator[str]:
    bound = math.floor(status["recall_bound"] * 1000) / 1000
    yield (
        f"Found {count(status['found'], 'row')} of {quoted(status['find'])}. With "
        f"{_given(status['confidence'])} confidence, recall is at least {bound:.1%}. "
        f"The goal is {_given(status['recall'])}."
    )
    if estimate := status["recall_estimate"]:
        yield (
            "Recall is probably about {value:.0%} ({low:.0%} to {high:.0%}). This is "
            "an estimate, and no proof."
        ).format(**estimate)


def _at_most(share: float, tolerance: float | None) -> str:
    wrong = "wrong" if tolerance is None else f"off by more than {tolerance:g}"
    return f"at most {_given(share)} of the pool's labels are {wrong}"


def _sure(confidence: float) -> str:
    return f"with {_given(confidence)} confidence"


def _given(share: float) -> str:
    return f"{100 * share:g}%"
