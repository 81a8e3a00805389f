"""A project's model, as an estimator that can leave the project."""

from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from fastal._learner import labeling
from fastal._models._auto import AutoClassifier, AutoRegressor
from fastal._project._settings import NAME
from fastal._project._state import State
from fastal._text import quoted
from fastal._validation import warn

_COMPARED = 4096


def origin_of(state: State) -> dict[str, Any]:
    """Return what it takes to read other files, and name results, as a project does."""
    settings = state.settings
    return {
        "id": settings.id,
        "encoding": settings.encoding,
        "verbatim": settings.verbatim,
        "classes": state.classes,
    }


def model_of(state: State, path: Path | None) -> AutoClassifier | AutoRegressor:
    """Return the model that ``status`` measures, and save it if there is a path."""
    state.check_has_model()
    model = state.learner.model
    is_ours = isinstance(model, AutoClassifier | AutoRegressor)
    if not is_ours or state.features.are_converted:
        raise ValueError(
            f"Under the strategy {quoted(state.settings.strategy)}, the model cannot "
            "leave its project. Score other rows with fastal predict --pool, or set "
            f'"strategy" to "auto" in {state.folder / NAME}, which keeps every label.'
        )
    shipped: AutoClassifier | AutoRegressor = copy(model)
    shipped._origin = origin_of(state)
    if path is not None:
        shipped.save(path)
    if state.settings.max_error is not None and state.run.proof.attempt is not None:
        _compare_with_frozen(state)
    return shipped


def _compare_with_frozen(state: State) -> None:
    """Warn if a new fit no longer gives the answers that the proof is about."""
    n_rows, task = min(state.source.n_rows, _COMPARED), state.task
    frozen = labeling(state.learner).rows(0, n_rows)
    # The frozen answers had the pool's hints to help them, so these must too.
    now = state.pool_answers(0, state.features.take(np.arange(n_rows)))
    if task.is_numeric:
        slack = (state.settings.tolerance or 0) / 10
        differs = ~np.isclose(now, frozen.labels, rtol=1e-3, atol=slack)
    else:
        pairs = zip(now, frozen.labels, strict=True)
        differs = np.array([task.written(a) != task.written(b) for a, b in pairs])
    if n_changed := np.count_nonzero(differs & frozen.by_model):
        warn(
            "The model has changed since its answers were frozen, as it does when the "
            f"pool or its hints are edited. It answers {n_changed:,} of the first "
            f"{n_rows:,} rows otherwise. The proof is about the exported labels."
        )
