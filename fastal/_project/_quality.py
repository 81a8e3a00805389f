"""How good a project's model is, as its audit shows."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastal._project._state import State

# A class is rare below this much of an even share, and a tag below this much of half.
_RARE = 2 / 3
# Each figure takes a scan of the pool.
_MOST_RARE = 3
_FIGURES = "value", "low", "high"


def quality(
    state: State, metrics: tuple[str, ...], *, is_search: bool
) -> dict[str, Any]:
    """Return the keys of the status report that come from the audit's labels."""
    tally, drawn = state.tally, state.run.audit.rows.tolist()
    audited = [at for at, row in enumerate(drawn) if row in tally.labels]
    has_model = len(tally.labels) > len(audited)
    # Where no row has a tag, there is nothing that a model could be right about.
    has_model &= state.task.is_numeric or bool(tally.classes)
    has_model |= bool(audited and state.hints.by_name) and state.has_model
    found: dict[str, Any] = {"estimates": {}, "rare_classes": {}}
    if not (audited and (has_model or is_search)):
        return found
    for metric in metrics:
        estimate = state.learner.estimate(metric)
        found["estimates"][metric] = finite(estimate, _FIGURES)
        if estimate.positive is not None:
            found["positive"] = str(estimate.positive)
    if is_search or state.task.is_numeric:
        return found
    for name in _rare(state, np.array(audited)):
        with warnings.catch_warnings():  # The report shows it as unknown.
            warnings.filterwarnings("ignore", "The .* is 0 over 0")
            found["rare_classes"][name] = figures = {
                metric: finite(state.learner.estimate(metric, positive=name), _FIGURES)
                for metric in ("precision", "recall")
            }
        if "positive" not in found:
            found |= {"positive": name, "estimates": found["estimates"] | figures}
    return found


def _rare(state: State, audited: Any) -> list[str]:
    """Return the rarest classes that have a label. Accuracy says little of those."""
    task, agreed, audit = state.task, state.run.agreed, state.run.audit
    # Queries favour a rare class, so only the audit can show which it is.
    rows, masses = audit.rows[audited], audit.masses(audited)
    shares = {}
    for name in state.tally.classes:
        if len(own := agreed.rows[task.hits(agreed.labels, name)]):
            shares[name] = masses[np.isin(rows, own)].sum() / masses.sum(), len(own)
    even = 1 / (2 if task.has_tags else len(shares))
    rare = [name for name in shares if shares[name][0] < _RARE * even]
    return sorted(rare, key=shares.__getitem__)[:_MOST_RARE]


def finite(result: Any, keys: Iterable[str]) -> dict[str, float | None]:
    """Return some of a result's figures for JSON, with None for any that it lacks."""
    figures = {key: getattr(result, key, math.nan) for key in keys}
    return {k: float(x) if math.isfinite(x) else None for k, x in figures.items()}
