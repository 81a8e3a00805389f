"""Checks of arguments that several entry points share."""

import math
import secrets
import sys
import warnings
from collections.abc import Callable, Collection, KeysView, ValuesView
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Positions: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
RandomStateLike: TypeAlias = int | np.random.RandomState | np.random.Generator | None
OnFault: TypeAlias = Callable[[Exception], None]


def warn(message: str) -> None:
    """Warn at the line of the user's own code that led here."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastal."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def refuse(fault: Exception) -> None:
    """Raise a fault in a file. A reader that is given another ``OnFault`` reads on."""
    raise fault from None


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def check_count(value: Any, name: str, *, minimum: int = 0) -> int:
    """Return ``value`` as an int of at least ``minimum``."""
    if not _is_integer(value):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}.")
    return int(value)


def check_number(value: Any, name: str, *, positive: bool = False) -> float:
    """Return ``value`` as a finite float that is not negative, or is positive."""
    if not (_is_integer(value) or isinstance(value, float | np.floating)):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if not math.isfinite(value) or value < 0 or (positive and value == 0):
        wanted = "positive" if positive else "not negative"
        raise ValueError(f"{name} must be finite and {wanted}, got {value}.")
    return float(value)


def check_share(value: Any, name: str, *, one: bool = False) -> float:
    """Return ``value`` as a float above 0 and below 1, or equal to it with ``one``."""
    share = check_number(value, name, positive=True)
    if share > 1 or (share == 1 and not one):
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, got {value}.")
    return share


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, got {value!r}.")
    return value


def check_positions(
    rows: Any, n_rows: int, name: str = "rows", *, ordered: bool = False
) -> Positions:
    """Return one position or a collection of them as a new 1-D int64 array.

    Positions that are ``ordered`` pair up with labels, and so cannot come as a set.
    """
    if isinstance(rows, set | frozenset):
        if ordered and len(rows) > 1:
            raise TypeError(f"{name} is a set, which has no order to match labels by.")
        rows = sorted(rows)
    elif isinstance(rows, KeysView | ValuesView):
        rows = list(rows)
    array = np.atleast_1d(np.asarray(rows))
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {array.shape}.")
    if array.size == 0:
        return np.empty(0, np.int64)
    if array.dtype.kind == "b" or (
        array.dtype.kind == "O" and isinstance(array[0], bool | np.bool_)
    ):
        raise TypeError(
            f"{name} must be positions, not a boolean mask: use np.flatnonzero(mask)."
        )
    integers = array.dtype.kind in "iu" or (
        array.dtype.kind == "O" and all(map(_is_integer, array))
    )
    if not integers or np.ma.is_masked(rows):
        hint = (
            " Ids and documents are not positions: to use rows that were labelled "
            "elsewhere, stack them into the pool."
        ) * (ordered and isinstance(array[0], str))
        raise TypeError(
            f"{name} must be integer positions, got {array.dtype} values.{hint}"
        )
    if array.min() < 0 or array.max() >= n_rows:
        bad = array[(array < 0) | (array >= n_rows)][0]
        raise ValueError(
            f"{name} holds position {bad}, out of range for a pool of {n_rows} rows."
        )
    return array.astype(np.int64)


def resolve_seed(random_state: RandomStateLike) -> int:
    """Reduce any ``random_state`` to a 64-bit seed, drawing from it if it can."""
    if random_state is None:
        return secrets.randbits(64)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    if not _is_integer(random_state):
        raise TypeError(
            "random_state must be None, an integer, a RandomState or a Generator, "
            f"got {random_state!r}."
        )
    seed = check_count(random_state, "random_state")
    if seed >= 2**64:
        return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    return seed
