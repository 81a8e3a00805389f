"""What to do next, and the command that does it."""

import json
from typing import Any

from fastal._project._settings import NAME
from fastal._project._state import State
from fastal._text import count, quoted

_AUDIT = "--audit 100"


def all_given(state: State) -> str | None:
    """Return what to do if the pool's column of labels leaves no row to offer."""
    if (name := state.settings.label) is None or not state.tally.are_all_given:
        return None
    hints = json.dumps(state.settings.hints | {name: None}, ensure_ascii=False)
    return (
        f"Every row has a label in {quoted(name)}, and these count as people's. If "
        "they are a model's or a rule's guesses, start with --hint in place of "
        f'--label, or set "label": null and "hints": {hints} in {state.folder / NAME}. '
        f"To look for wrong labels, run: {state.command('next', '-n 0 --recheck 50')}"
    )


def advise(report: dict[str, Any], state: State) -> tuple[str, str]:
    """Return a sentence about a status report, and a command for when that is done."""
    export, status = state.command("export", "-o labels.csv"), state.command("status")
    if report["proved"] and "found" in report:
        found = f"{100 * report['recall']:g}%"
        return f"The search has found {found} of its rows, so you can stop.", export
    if report["proved"]:
        return "The goal is proved, so you can stop and export the labels.", export
    blank = [x for x in report["waiting"] if x["why"] == "blank" and x["at"]]
    if blank and "found" in report:
        return (
            f"Label the row {quoted(blank[0]['id'])} in {blank[0]['at']}, which holds "
            "the bound on recall down, and any other pending rows."
        ), status
    if pending := report["pending"]:
        return f"Fill in the label column for {count(pending, 'pending row')}.", status
    if n_again := len(state.tally.asked_again - {*state.tally.disputed}):
        rows = count(n_again, "row")
        return f"Fill in the label column for {rows} that went out again.", status
    if again := len(state.tally.unasked()):
        return f"Put {count(again, 'disputed row')} to a vote.", state.command("next")
    if report["disputed"]:
        return "Answer the disputed rows again, on the latest sheets.", status
    if not report["remaining"]:
        if report["max_error"] is not None and report["skipped"]:
            return "Label some skipped rows, which the proof counts as wrong.", status
        return "Every row has an answer, so export them.", export
    has_goal = "find" in report or report["max_error"] is not None
    if has_goal or not report["labeled"]:
        return "Get a sheet to label.", state.command("next")
    if not report["estimates"]:
        return "Learn how good the model is, by an audit.", state.command(
            "next", _AUDIT
        )
    return (
        f"Use this model with `{state.command('model', '-o model.fastal')}`, or label "
        "more for a better one."
    ), state.command("next")
