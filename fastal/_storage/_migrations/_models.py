"""The pickled states of earlier releases' models, brought to today's form."""

from typing import Any


def current_pet(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a PET's stored trees in format 3.

    Formats 1 and 2 compared every column in float32, and their trees still do.
    """
    if stored["format"] in (1, 2):
        return stored | {"format": 3, "exact_columns": []}
    return stored


def current_network(state: dict[str, Any]) -> dict[str, Any]:
    """Return a torch module's state. 0.2.0 had not looked for the rows' axes."""
    return {"_axes": None} | state
