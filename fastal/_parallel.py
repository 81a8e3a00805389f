"""Threads for kernels that release the GIL.

Threads last for one call. OpenMP and persistent pools both hang after ``fork``.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds; asking them takes microseconds.
    return ThreadpoolController().select(user_api=user_api)


@cache
def _cpu_count() -> int:
    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """Turn ``n_jobs`` into a number of threads.

    Negative values count back from the usable cores, as in scikit-learn. Those are
    capped by the OpenMP limit, which threadpoolctl and joblib's workers set.
    """
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral | int) or not n_jobs:
        raise ValueError(f"n_jobs must be a non-zero integer or None, got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    limits = [library.num_threads for library in _libraries("openmp").lib_controllers]
    return max(1, min([_cpu_count(), *limits]) + 1 + int(n_jobs))


class _Spans(Sequence[slice]):
    # Made on demand, so that a scan of any length starts at once.
    def __init__(self, starts: range) -> None:
        self._starts = starts

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        start = self._starts[index]
        return slice(start, min(start + self._starts.step, self._starts.stop))


def spans(n: int, step: int) -> Sequence[slice]:
    """Cut ``range(n)`` into slices of ``step``; the last may be shorter."""
    return _Spans(range(0, n, step))


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on several threads.

    The calling thread works too, so Ctrl-C is seen as soon as it ends an item. After
    a failure no item is begun, and the earliest item's error is the one raised.
    """
    n_threads = min(n_threads, len(items))
    if n_threads <= 1:
        return [function(item) for item in items]

    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    indices = iter(range(len(items)))
    stop = threading.Event()

    def work(caught: type[BaseException]) -> None:
        while not stop.is_set() and (index := next(indices, None)) is not None:
            try:
                results[index] = function(items[index])
            except caught as error:
                errors[index] = error
                stop.set()

    with ThreadPoolExecutor(n_threads - 1, "fastal") as executor:
        try:
            for _ in range(n_threads - 1):
                executor.submit(work, BaseException)
            work(Exception)
        finally:
            stop.set()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


class _BlasLimit:
    """Counts its holders: the limit is global, and they may leave in any order."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(_libraries("blas").limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


_blas_limit = _BlasLimit()
single_threaded_blas = _blas_limit.hold
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.reset)
