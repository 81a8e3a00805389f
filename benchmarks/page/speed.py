"""From a key to the next row, and from the command to the first, in a real browser."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.harness import Row
from benchmarks.page import pools
from benchmarks.page.clients import Server, chromium

# A task that is queued from a frame's callback runs once that frame is drawn.
WATCH = """() => {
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
OLD_QUERY = """
import csv, sys, time
import numpy as np, pyarrow.parquet as pq, fastal
X = pq.read_table(sys.argv[1]).drop(["id"]).to_pandas()
rows, labels = zip(*list(csv.reader(open(sys.argv[2])))[1:])
learner, times = fastal.ActiveLearner(X, fastal.Auto(), random_state=0), []
learner.teach(list(map(int, rows)), labels)
for _ in range(8):
    start = time.perf_counter()
    row = learner.query(1)
    times.append(time.perf_counter() - start)
    learner.teach(row, ["yes"])
print(np.median(times[1:]))
"""
TURNS = 3


def keys(folder: Path, old: str, n_answers: int, pace: float) -> Iterator[Row]:
    """Yield the waits of someone who answers so many seconds after a row appears."""
    work, truth = pools.project(folder, 10**6, 2000)
    files = folder / "pool.parquet", work / "sheets" / "earlier.csv"
    query = float(subprocess.check_output([old, "-I", "-c", OLD_QUERY, *files]))
    with sync_playwright() as driver, Server("label", work, "--by", "A") as server:
        page = driver.chromium.launch(executable_path=chromium()).new_page()
        page.goto(server.url)
        page.evaluate(WATCH)
        for _ in range(n_answers):
            own = page.text_content("#row-id")
            time.sleep(pace)
            page.keyboard.press(str(1 + pools.CLASSES.index(truth[int(own)])))
        page.wait_for_function(f"() => waits.length === {n_answers}")
        waits = np.array(page.evaluate("waits"))
    median, high = np.percentile(waits, [50, 99])
    yield {
        "median": f"{median:.0f} ms",
        "99th percentile": f"{high:.0f} ms",
        "longest": f"{waits.max():,.0f} ms",
        "0.2.0's query": f"{1000 * query:,.0f} ms",
        "99th percentile over it": f"{high / 1000 / query:.3f}",
    }


def start(folder: Path) -> Iterator[Row]:
    """Yield the time to the first row, beside that of ``fastal next``."""
    work, _ = pools.project(folder, 10**6, 2000)
    times: dict[str, list[float]] = {"next": [], "first": [], "again": []}

    def first_row(page: Any, project: Path) -> float:
        begun = time.perf_counter()
        with Server("label", project, "--by", "A") as server:
            page.goto(server.url)
            page.wait_for_selector("#row-id")
            seconds = time.perf_counter() - begun
            page.goto("about:blank")
        return seconds

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium()).new_page()
        for turn in range(TURNS):
            copy = shutil.copytree(work, folder / f"sheet-{turn}")
            begun = time.perf_counter()
            subprocess.check_output([sys.executable, "-m", "fastal", "next", copy])
            times["next"].append(time.perf_counter() - begun)
            copy = shutil.copytree(work, folder / f"page-{turn}")
            times["first"].append(first_row(page, copy))
            times["again"].append(first_row(page, copy))
    sheet = np.median(times["next"])
    for key, name in ("first", "the first time"), ("again", "any later time"):
        seconds = np.median(times[key])
        yield {
            "`fastal label`": name,
            "to the first row": f"{seconds:.2f} s",
            "`fastal next`": f"{sheet:.2f} s",
            "ratio": f"{seconds / sheet:.2f}",
        }
