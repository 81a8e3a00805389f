"""Timing for benchmarks on a noisy machine."""

import time
from collections.abc import Callable


def race(
    *contenders: Callable[[], object], seconds: float = 2.0, min_turns: int = 3
) -> list[float]:
    """Return each contender's best time for one call.

    They take turns, so that a slow spell of the machine falls on all of them. A turn
    repeats a quick call for a few milliseconds, since its first call meets the cold
    caches that the others left.
    """
    best = [float("inf")] * len(contenders)
    deadline = time.perf_counter() + seconds
    turns = 0
    while turns < min_turns or time.perf_counter() < deadline:
        for index, contender in enumerate(contenders):
            turn_ends = time.perf_counter() + seconds / 50
            while True:
                start = time.perf_counter()
                contender()
                stop = time.perf_counter()
                best[index] = min(best[index], stop - start)
                if stop > turn_ends:
                    break
        turns += 1
    return best


def format_seconds(seconds: float) -> str:
    """Write a duration with three digits and a fitting unit."""
    if seconds < 0.9995e-3:
        return f"{seconds * 1e6:.3g} us"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def format_ratio(ratio: float) -> str:
    """Write a ratio with no more digits than the noise allows."""
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}x"
