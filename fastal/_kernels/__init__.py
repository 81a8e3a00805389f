"""Compiled kernels, and the choice of the instruction set that they run on.

Kernels neither validate nor allocate, and release the GIL. Those with vector code
take ``isa()`` as an argument, so the extension modules hold no state.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

try:
    from fastal._kernels.cpu import best_isa
except ModuleNotFoundError as error:
    raise ImportError(
        "fastal's kernels are not compiled in this source folder. Start Python in "
        "another folder to use the installed fastal, or run `pip install -e .` here."
    ) from error

AVAILABLE_ISAS = ("portable", "avx2", "avx512")[: best_isa() + 1]


def _level(name: str) -> int:
    if name not in AVAILABLE_ISAS:
        raise ValueError(
            f"FASTAL_ISA must be one of {AVAILABLE_ISAS} on this CPU, got {name!r}."
        )
    return AVAILABLE_ISAS.index(name)


_current = _level(os.environ.get("FASTAL_ISA") or AVAILABLE_ISAS[-1])


def isa() -> int:
    """Return the instruction set in use, as an index into ``AVAILABLE_ISAS``."""
    return _current


@contextmanager
def use_isa(name: str) -> Iterator[None]:
    """Force an instruction set in the whole process, for tests and benchmarks."""
    global _current
    previous, _current = _current, _level(name)
    try:
        yield
    finally:
        _current = previous
