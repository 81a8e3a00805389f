"""What the record shows of people, hints and labels, for the status report."""

from typing import Any

from fastal._labels import Labeler
from fastal._learner._reviewing import disagreement
from fastal._project._quality import finite
from fastal._project._second_looks import probably_wrong
from fastal._project._state import State
from fastal._project._votes import POOL, is_tie_break

_FIGURES = "accuracy", "low", "high", "agreement"


def reliability(state: State, *, is_fitted: bool) -> dict[str, Any]:
    """Return those keys. ``is_fitted`` says that the report has needed a model."""
    voters = [x for x in state.tally.record.labelers if not is_tie_break(x)]
    is_team = len(voters) > 1 and bool({*voters} - {None, POOL})
    has_labels = bool(state.tally.labels)
    is_judged = is_team or (has_labels and bool(state.hints.by_name))
    judged = state.learner.labelers() if is_judged else {}
    # Only Auto's model has held-out answers for nothing, and not once it is frozen.
    is_free = is_fitted and state.settings.strategy == "auto"
    is_free = is_free and state.run.proof.attempt is None
    is_reviewed = has_labels and (is_judged or is_free)
    people = [name for name in voters if is_team and name in judged]
    hints = state.hints.report()
    for own in hints:
        is_shared = own["name"] in state.tally.record.labelers
        own |= finite(judged.get(own["name"] + " (hint)" * is_shared), _FIGURES)
    return {
        "labelers": [_person(name, judged[name], people) for name in people],
        "hints": hints,
        "disagreement": disagreement(state.run),
        "answered_again": sum(
            any(answer.turn for answer in state.tally.answers(row))
            for row in state.tally.ballots
        ),
        "suspects": probably_wrong(state) if is_reviewed else None,
    }


def _person(
    name: str | None, found: Labeler, people: list[str | None]
) -> dict[str, Any]:
    better = [other for other in people if other in found.worse_than]
    figures = finite(found, _FIGURES)
    return {"name": name, "count": found.count, **figures, "worse_than": better}
