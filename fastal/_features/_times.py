"""Times as numbers, which are then scaled like any others."""

from dataclasses import replace

from fastal._data._column import Column
from fastal._data._reading import Reading
from fastal._validation import Floats

_DAY = 86_400
_CYCLES = _DAY, 7 * _DAY, 365.25 * _DAY


def _orders(reading: Reading) -> list[Reading]:
    # If 03/05 may be March or May, the model gets both, and the labels decide.
    if reading.order == "either":
        return [replace(reading, order=order) for order in ("dmy", "mdy")]
    return [reading]


def time_width(reading: Reading) -> int:
    """Return how many numbers a time becomes."""
    return len(_orders(reading)) * (1 + len(_CYCLES))


def time_numbers(column: Column, reading: Reading) -> list[Floats]:
    """Return the seconds since 1970, and since the day, week and year began."""
    parts = []
    for one in _orders(reading):
        seconds = one.numbers(column).astype(float)
        seconds[~(abs(seconds) < 1e100)] = float("nan")
        parts += [seconds, *(seconds % cycle for cycle in _CYCLES)]
    return parts
