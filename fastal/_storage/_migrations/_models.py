"""The pickled states of earlier releases' models, brought to today's form."""

from typing import Any


def current_pet(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a PET's stored trees in format 3.

    Formats 1 and 2 compared every column in float32, and their trees still do.
    """
    if stored["format"] in (1, 2):
        return stored | {"format": 3, "exact_columns": [], "schema": None}
    return stored


def current_network(state: dict[str, Any]) -> dict[str, Any]:
    """Return a torch module's state. 0.2.0 had not looked for the rows' axes."""
    return {"_axes": None} | state


def current_module_estimator(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state of a torch module's estimator. 0.2.0 stored its task's name."""
    state = dict(state)
    if (task := state.pop("task", None)) is not None:
        state |= {
            "is_regressor": task == "regression",
            "has_tags": task == "multilabel",
        }
    return state


def current_booster(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state of a scanned booster, which a fitted model of tags holds."""
    return {"_generic" if key == "_own" else key: value for key, value in state.items()}
