"""The ``fastal`` command in fresh processes, and its page in a real browser."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.clients import Server, chromium
from benchmarks.harness import Row
from benchmarks.speed._contenders import taught
from benchmarks.speed._projects import CLASSES, project
from benchmarks.speed._setting import Setting, compared
from fastal._parallel import thread_count
from fastal._strategies._steps import MOST_ROWS

# `next` reports what it imported, so that the baseline imports the same.
_LIBRARIES = """
import sys
from fastal._cli import main
main(sys.argv[1:])
public = (name for name in list(sys.modules) if "._" not in name and name[0] != "_")
print(*(name for name in public if name.startswith(("sklearn", "pyarrow", "narwhals",
    "numpy", "scipy", "filelock", "chardet"))), sep=",")
"""
# A task that is queued from a frame's callback runs once that frame is drawn.
_WATCH = """() => {
  window.waits = [];
  const shown = () => document.getElementById("row-id")?.textContent;
  addEventListener("keydown", (event) => {
    const old = shown();
    const done = () => waits.push(performance.now() - event.timeStamp);
    const look = () =>
      shown() && shown() !== old ? setTimeout(done) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, true);
}"""
#: The seconds that the person spends on a row.
_PACE = 0.25


def measure(setting: Setting) -> Iterator[Row]:
    """Yield the waits for a sheet, for the page's first row, and after a key."""
    with TemporaryDirectory() as name, sync_playwright() as driver:
        n_rows = setting.size(1_000_000, 2000)
        work, truth = project(Path(name), n_rows, setting.n_labels)
        page = driver.chromium.launch(executable_path=chromium()).new_page()
        yield from _starts(page, work, setting.size(3, 1))
        query = _full_query(setting, work, truth)
        median, high = np.percentile(
            _waits(page, work, truth, setting.size(1000, 5)), [50, 99]
        )
    yield from compared("a key, median", median, {"a full fit": query})
    yield from compared("a key, 99th percentile", high, {"a full fit": query})


def _python(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, *arguments], text=True)


def _starts(page: Any, work: Path, n_turns: int) -> list[Row]:
    def fresh(name: str) -> Path:
        return shutil.copytree(work, work.with_name(name))

    def seconds(*arguments: str | Path) -> float:
        start = time.perf_counter()
        _python(*arguments)
        return time.perf_counter() - start

    def first_row(folder: Path) -> float:
        start = time.perf_counter()
        with Server("label", folder, "--by", "A") as server:
            page.goto(server.url)
            page.wait_for_selector("#row-id")
            shown = time.perf_counter()
            page.goto("about:blank")
        return shown - start

    libraries = _python("-c", _LIBRARIES, "next", fresh("imports")).split()[-1]
    pool = str(work.with_name("pool.parquet"))
    script, turns = f"import {libraries}; pyarrow.parquet.read_table({pool!r})", []
    for turn in range(n_turns):
        read = seconds("-c", script)
        sheet = seconds("-m", "fastal", "next", fresh(f"sheet-{turn}"))
        folder = fresh(f"page-{turn}")
        turns.append([read, sheet, first_row(folder), first_row(folder)])
    read, sheet, first, again = np.min(turns, axis=0)
    return [
        *compared("`fastal next`", sheet, {"reading": read}),
        *compared("`fastal label`", first, {"reading": read}),
        *compared("`fastal label` again", again, {"reading": read}),
    ]


def _full_query(setting: Setting, work: Path, truth: list[str]) -> float:
    """Return the wait if each answer were followed by a fit on all labels."""
    X = pd.read_parquet(work.with_name("pool.parquet")).drop(columns="id")
    row = setting.n_labels
    learner = taught(X, truth[:row], n_jobs=-1)

    def step() -> None:
        nonlocal row
        learner.teach([row], [truth[row]])
        learner.query(MOST_ROWS + 1)
        row += 1

    return setting.race(step, threads=thread_count(-1))[0]


def _waits(page: Any, work: Path, truth: list[str], n_answers: int) -> Any:
    """Return the seconds from each key until the next row is drawn."""
    with Server("label", work, "--by", "A") as server:
        page.goto(server.url)
        page.evaluate(_WATCH)
        for _ in range(n_answers):
            own = page.text_content("#row-id")
            time.sleep(_PACE)
            page.keyboard.press(str(1 + CLASSES.index(truth[int(own)])))
        page.wait_for_function(f"() => waits.length === {n_answers}")
        return np.array(page.evaluate("waits")) / 1000
