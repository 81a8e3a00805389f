"""Run files and pickled learners of earlier releases, in today's keys."""

from typing import Any


def upgraded_run(state: dict[str, Any]) -> dict[str, Any]:
    """Return a learner's state, from a file or a pickle of any release."""
    if "labelers" in state:
        return state
    if ledger := state.get("ledger"):  # A pickle of 0.1.0 keeps the labels apart.
        state = state | ledger | {"first_teach": ledger["n_first"]}
    rows, labels = _listed(state["rows"]), _listed(state["labels"])
    if len(rows) != len(labels):
        raise ValueError("its rows and labels differ in length")
    # Before version 3, an audit kept its own labels, and nobody had a name.
    if audit := (state.get("sampling") or {}).get("audit"):
        rows, labels = rows + audit["labeled"], labels + audit["labels"]
    return state | {"rows": rows, "labels": labels, "labelers": [None]}


def _listed(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)
