"""From the rows and labels that a user gives to the state that holds them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._labels import LabelChecks
from fastal._learner._state import RunState
from fastal._validation import Positions


@dataclass(frozen=True)
class Origin:
    """Where labels come from."""

    #: What messages call them.
    name: str
    #: Whether a row with no label is skipped. Otherwise only ``y`` may have gaps.
    skips_gaps: bool = False
    #: Whether they are a column beside their rows, so that their index says nothing.
    is_paired: bool = False


Y, TEACH, ORACLE = Origin("y"), Origin("labels"), Origin("The oracle's answer", True)
PAIRED = Origin("labels", is_paired=True)


def with_labels(
    state: RunState,
    rows: Positions | None,
    labels: Any,
    by: str | None,
    origin: Origin,
    checks: LabelChecks | None,
    n_rows: int,
) -> tuple[RunState, Positions]:
    """Return the state with the labels of these rows or of all, and their rows."""
    if labels is None and origin.skips_gaps:
        raise TypeError("The oracle returned None instead of labels.")
    values, known, task = state.task.read(labels, origin.name, rows, checks)
    _check_entries(known, rows, n_rows, origin.skips_gaps)
    if rows is None:
        rows, known = np.flatnonzero(known).astype(np.int64), known[known]
    record = state.record.teach(rows[known], values, by).skip(rows[~known])
    if checks is not None:
        checks.admit(values.tolist(), record)
    return replace(state, task=task, record=record), rows


def refuse_whole_rows(rows: Any) -> None:
    """Refuse the rows themselves in place of their positions."""
    first = rows[0] if isinstance(rows, list | tuple) and rows else 0
    if (
        len(getattr(rows, "shape", ())) > 1
        or isinstance(first, list | tuple | dict)
        or np.ndim(first) > 0
    ):
        raise ValueError(
            "rows must be one-dimensional: positions in the pool, not the rows "
            "themselves. To use rows that were labelled elsewhere, stack them into "
            "the pool, and teach their positions or pass their labels as y."
        )


def _check_entries(
    known: NDArray[np.bool_], rows: Positions | None, n_rows: int, may_skip: bool
) -> None:
    """Refuse too many or too few labels, and a gap where none may be."""
    if rows is None:
        if len(known) != n_rows:
            raise ValueError(
                f"X and y differ in length: {n_rows} rows and {len(known)} labels. Put "
                "None or NaN where there is no label."
            )
    elif len(known) != len(rows):
        raise ValueError(
            f"The oracle gave {len(known)} labels for {len(rows)} rows."
            if may_skip
            else f"rows and labels differ in length: {len(rows)} rows and "
            f"{len(known)} labels."
        )
    elif not may_skip and not known.all():
        raise ValueError(
            "labels has a missing value (such as None, NaN, a blank or -1) at index "
            f"{known.argmin()}, for row {rows[known.argmin()]}. Leave that row out, or "
            "skip it."
        )
