"""The ``fastal`` command in fresh processes, beside a script that reads the pool."""

import csv
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import fastal
from benchmarks.harness import Row

TURNS = 2
# `next` reports what it imported, so that the baseline imports the same.
LIBRARIES = """
import sys
from fastal._cli import main
main(sys.argv[1:])
public = (name for name in list(sys.modules) if "._" not in name and name[0] != "_")
print(*(name for name in public if name.startswith(("sklearn", "pyarrow", "narwhals",
    "numpy", "scipy", "filelock", "chardet"))), sep=",")
"""
# Started from a small process, since a child inherits its parent's peak memory.
LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
seconds = time.perf_counter() - start
print(status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def measure(data: Path | None) -> Iterator[Row]:
    """Time ``--help``, and ``next`` as the rows and the sheets grow."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield _row("`--help`", *_best(["-m", "fastal", "--help"]))
        libraries = ""
        for n_rows, n_sheets, has_text_ids in (
            (200_000, 10, False),
            (200_000, 100, False),
            (2_000_000, 10, False),
            (2_000_000, 10, True),
        ):
            work = _project(folder, n_rows, n_sheets, has_text_ids)
            command = ["next", str(work), "-n", "200"]
            libraries = libraries or _python("-c", LIBRARIES, *command).split()[-1]
            pool = str(folder / "pool.parquet")
            script = f"import {libraries}; pyarrow.parquet.read_table({pool!r})"
            ids = "text" if has_text_ids else "integer"
            yield _row(
                f"`next`: {n_rows:,} rows, {ids} ids, {n_sheets} sheets",
                *_best(["-m", "fastal", *command], ["-c", script]),
            )
            shutil.rmtree(work)


def _project(folder: Path, n_rows: int, n_sheets: int, has_text_ids: bool) -> Path:
    """Write 16 numbers and 2 categories a row, and sheets of 100 labels each."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((16, n_rows), np.float32)
    ids = pa.array(rng.permutation(n_rows) + 10**7).cast(pa.string())
    ids = (
        pc.binary_join_element_wise("C", ids, "-")
        if has_text_ids
        else ids.cast("int64")
    )
    levels = pa.array([f"level {number}" for number in range(12)])
    columns = {"id": ids} | {f"x{j}": x for j, x in enumerate(X)}
    columns |= {name: levels.take(rng.integers(12, size=n_rows)) for name in "ab"}
    pq.write_table(pa.table(columns), pool := folder / "pool.parquet")
    work = fastal.Project.init(
        folder / "work", pool, id="id", classes=["no", "yes"]
    ).folder
    chosen = rng.choice(n_rows, (n_sheets, 100), replace=False)
    (work / "offers").mkdir()
    for number, rows in enumerate(chosen, 1):
        note = {"version": 2, "ids": ids.take(rows).cast(pa.string()).to_pylist()}
        (work / "offers" / f"{number:04}.json").write_text(json.dumps(note))
        score = X[0, rows] * X[1, rows] + X[2, rows] + rng.normal(size=100) / 2
        labels = np.where(score > 0, "yes", "no")
        with open(work / "sheets" / f"{number:04}.csv", "w", newline="") as file:
            body = zip(ids.take(rows).to_pylist(), labels, *X[:, rows], strict=True)
            csv.writer(file).writerows([["id", "label", *list(columns)[1:17]], *body])
    return work


def _python(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, *arguments], text=True)


def _best(*commands: list[str]) -> list[list[float]]:
    """Run them in turns, and return each one's least seconds, CPU seconds and MB."""
    launch = "-c", LAUNCHER, sys.executable
    turns = [[_python(*launch, *it).split() for it in commands] for _ in range(TURNS)]
    if (runs := np.array(turns, float))[..., 0].any():
        raise RuntimeError("A command failed.")
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return (runs.min(axis=0)[:, 1:] / [1, 1, per_megabyte]).tolist()


def _row(work: str, ours: list[float], script: list[float] | None = None) -> Row:
    row = {"command": work, "time": f"{ours[0]:.2f} s", "memory": f"{ours[2]:,.0f} MB"}
    if script is not None:
        row["script's time"] = f"{script[0]:.2f} s"
        row["script's memory"] = f"{script[2]:,.0f} MB"
        row["time ratio"] = f"{ours[0] / script[0]:.2f}"
        row["CPU time ratio"] = f"{ours[1] / script[1]:.2f}"
    return row
