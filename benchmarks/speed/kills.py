"""Many people at once, on a server that is killed again and again."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastal
from benchmarks.clients import Server, Tab
from benchmarks.harness import Row
from benchmarks.speed._projects import project
from benchmarks.speed._setting import Setting


def measure(setting: Setting) -> Iterator[Row]:
    """Yield what became of ten people's answers."""
    sizes = setting.size((10, 10_000, 20, 100_000), (2, 40, 1, 1000))
    with TemporaryDirectory() as folder:
        found = run(Path(folder), *sizes)
    names = "kills", "acknowledged", "lost", "doubled"
    yield {name: f"{found[name]:,}" for name in names}


def run(
    folder: Path, n_people: int, n_answers: int, n_kills: int, n_rows: int
) -> dict[str, int]:
    """Return what became of the answers. One request in ten is sent twice."""
    work, truth = project(folder, n_rows)
    saved: dict[str, dict] = {}

    def person(number: int) -> None:
        tab, rng = Tab(server.post, f"Person {number}"), np.random.default_rng(number)
        ready.append(number)
        left, sent = n_answers // n_people, {}
        while left or tab.outbox:
            for own in tab.queue[: min(left, rng.integers(1, 4))]:
                action = tab.act(own, label=truth[int(own)])
                sent[action["key"]], left = action, left - 1
            try:
                waiting = list(tab.outbox)
                saved.update((key, sent[key]) for key in tab.sync()["saved"])
                tab.outbox += waiting * (rng.random() < 0.1)
            except (OSError, HTTPException):
                time.sleep(0.2)
            time.sleep(0.02 if tab.queue else 0.2)

    ready: list[int] = []
    with Server("label", work) as server, ThreadPoolExecutor(n_people) as threads:
        people = [threads.submit(person, number) for number in range(n_people)]
        moments = np.random.default_rng(0).integers(1, 0.9 * n_answers, n_kills)
        for moment in sorted(moments):
            while len(saved) < moment or len(ready) < n_people:
                for one in filter(lambda one: one.done(), people):
                    one.result()
                time.sleep(0.001)
            server.kill()
            server.start()
        for one in people:
            one.result()

    lines = [
        json.loads(line)
        for path in (work / "page").iterdir()
        for line in path.read_text("utf-8").splitlines()
    ]
    labels, keys = fastal.Project(work).labels(), Counter(x["key"] for x in lines)
    pairs = Counter((line["id"], line["by"]) for line in lines)
    first = Counter(line["id"] for line in lines if not line.get("again"))
    return {
        "kills": n_kills,
        "acknowledged": len(saved),
        "lost": sum(
            key not in keys or labels.get(action["id"]) != action["label"]
            for key, action in saved.items()
        ),
        "doubled": len(lines) - min(len(keys), len(pairs)),
        "given to two": first.total() - len(first),
    }
