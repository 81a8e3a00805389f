"""What a project sets out to prove: an error rate, or a search's recall."""

import math
from pathlib import Path

from fastal._labels import task_type
from fastal._project._settings import Settings


def check_goal(settings: Settings, file: Path | None = None) -> None:
    """Refuse a goal that means nothing, in the words of ``init`` or of the file."""
    if fault := _fault(settings):
        keys = "max_error", "confidence", "tolerance", "recall", "find"
        names = {k: f'"{k}"' if file else f"--{k.replace('_', '-')}" for k in keys}
        raise ValueError(f"{file}: " * bool(file) + fault.format(**names))


def _fault(settings: Settings) -> str | None:
    error, recall, tolerance = settings.max_error, settings.recall, settings.tolerance
    are_amounts = task_type(settings.task).is_numeric
    if error is not None and not 0 < error < 1:
        return f"{{max_error}} must lie between 0 and 1, such as 0.05, not {error:g}."
    if recall is not None and not 0 < recall <= 1:
        return f"{{recall}} must lie between 0 and 1, such as 0.9, not {recall:g}."
    if not 0 < (level := settings.confidence) < 1:
        return f"{{confidence}} must lie between 0 and 1, such as 0.95, not {level:g}."
    if tolerance is not None and not 0 <= tolerance < math.inf:
        return f"{{tolerance}} must be an amount of 0 or more, not {tolerance:g}."
    if tolerance is not None and not are_amounts:
        return "{tolerance} is for labels that are amounts, in the task regression."
    if error is not None and settings.find is not None:
        return "A project has one goal: {max_error} for all rows, or {find} for some."
    if error is not None and are_amounts and tolerance is None:
        return "For amounts, {max_error} needs {tolerance}: how far off is still right."
    if recall is not None and (settings.find is None or are_amounts):
        return "{recall} needs {find}, with the class or tag to search for."
    return None
