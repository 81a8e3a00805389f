"""The desk, with its threads at work."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from fastal._project._desk._chooser import Chooser
from fastal._project._desk._desk import Desk
from fastal._project._desk._gauge import Gauge
from fastal._project._desk._shared import Shared
from fastal._project._salvage import DAMAGE
from fastal._project._state import State
from fastal._text import one_line
from fastal._validation import warn

# Each thread looks for work this often, and gets this long to end a step at the end.
_PAUSE, _LAST_STEP = 0.5, 5.0


@contextmanager
def running(state: State, by: str | None) -> Iterator[Desk]:
    """Yield the desk of a project, whose lock for the page the caller holds."""
    shared, done = Shared(state), Event()
    jobs = {
        "chooser": (Chooser(shared).step, shared.to_choose),
        "gauge": (Gauge(shared).step, shared.to_measure),
    }
    threads = [
        Thread(None, _work, name, (shared, name, *job, done), daemon=True)
        for name, job in jobs.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield Desk(shared, by)
    finally:
        for event in done, shared.to_choose, shared.to_measure:
            event.set()
        for thread in threads:
            thread.join(_LAST_STEP)


def _work(
    shared: Shared, name: str, step: Callable[[], bool], alarm: Event, done: Event
) -> None:
    """Take steps until the end. After a fault, it pauses and tries again."""
    while not done.is_set():
        alarm.clear()
        try:
            has_more, shared.faults[name] = step(), None
        except Exception as error:
            if str(error) != str(shared.faults.get(name)):
                is_known = isinstance(error, DAMAGE)
                with suppress(OSError):  # The log may be on the disk that is full.
                    warn(one_line(error)) if is_known else traceback.print_exc()
            shared.faults[name] = error
            done.wait(2 * _PAUSE)
        else:
            if not has_more:
                alarm.wait(_PAUSE)
