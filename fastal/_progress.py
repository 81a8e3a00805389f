"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], object]


def silent(count: int) -> None:
    """Take a report of progress and show nothing."""


@contextmanager
def progress_bar(show: bool | None, total: int, unit: str) -> Iterator[Advance]:
    """Yield a function that any thread may call to advance a bar.

    With ``show=None`` the bar appears only in a terminal or a notebook.
    """
    if show is not None and not show:
        yield silent
        return
    from tqdm.auto import tqdm

    lock = Lock()
    disable = False if show else None
    with tqdm(total=total, unit=unit, unit_scale=total > 9999, disable=disable) as bar:

        def advance(count: int) -> None:
            with lock:
                bar.update(count)

        yield advance
