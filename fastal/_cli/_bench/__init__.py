"""``python -m fastal bench``: each kernel against its NumPy twin, on this machine.

Only the command line imports this, so the library never loads ``fastal.reference``.
"""

import platform
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import fastal
from fastal._cli._bench import _auto, _linear, _neighbors, _selection, _trees
from fastal._cli._bench._case import Case
from fastal._kernels import AVAILABLE_ISAS, isa
from fastal._kernels.cpu import cpu_name
from fastal._parallel import thread_count
from fastal._timing import format_ratio, format_seconds, race

#: The command and ``benchmarks/kernels`` both run these.
CASES = [
    case
    for module in (_selection, _trees, _linear, _neighbors, _auto)
    for case in module.CASES
]


def bench(seconds: float = 0.2) -> None:
    """Print the table, racing each pair for at least ``seconds``."""
    thread_counts = sorted({1, thread_count(-1)})
    print(f"fastal {fastal.__version__} against its twins in NumPy {np.__version__}")
    print(f"CPU: {cpu_name()} {platform.machine()}".replace("  ", " "))
    print(f"instruction set: {AVAILABLE_ISAS[isa()]}\n")
    headings = [f"{n} thread{'s' * (n > 1)}" for n in thread_counts]
    _print_row("work (times on 1 thread)", "fastal", "twin", *headings)
    for case in CASES:
        _race(case, thread_counts if case.threaded else [1], seconds)
    print(
        "\nEach pair gave the same answers. Below 1x, the twin is faster. The twins "
        "are\nwritten to be plain, so their times say little about other libraries."
    )


def _race(case: Case, thread_counts: list[int], seconds: float) -> None:
    title, times = case.title.format(case.usual), []
    with threadpool_limits(1):
        pair = case.prepare(case.usual)
        if not pair.agree(pair.ours(1), pair.twin()):
            raise RuntimeError(f"fastal and its twin give different answers: {title}.")
    for n_threads in thread_counts:
        with threadpool_limits(n_threads):
            calls = partial(pair.ours, n_threads), pair.twin
            times.append(race(*calls, seconds=seconds, min_turns=1))
    ratios = [format_ratio(twin / ours) for ours, twin in times]
    _print_row(title, *map(format_seconds, times[0]), *ratios)


def _print_row(name: str, *cells: str) -> None:
    print(f"{name:<50}" + "".join(f"{cell:>10}" for cell in cells), flush=True)
