"""A made-up pool whose truth can be read from a row's id."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fastal

CLASSES = "no", "yes"


def project(folder: Path, n_rows: int, n_labels: int = 0) -> tuple[Path, list[str]]:
    """Return a project with 16 numbers and 2 categories a row, and the true labels."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((16, n_rows), np.float32)
    levels = pa.array([f"level {number}" for number in range(12)])
    columns = {"id": np.arange(n_rows)} | {f"x{j}": x for j, x in enumerate(X)}
    columns |= {name: levels.take(rng.integers(12, size=n_rows)) for name in "ab"}
    pq.write_table(pa.table(columns), pool := folder / "pool.parquet")
    score = X[0] * X[1] + X[2] + rng.normal(size=n_rows) / 2
    truth = np.take(CLASSES, score > 0).tolist()
    work = fastal.Project.init(folder / "work", pool, id="id", classes=CLASSES).folder
    if rows := rng.choice(n_rows, n_labels, replace=False).tolist():
        with open(work / "sheets" / "earlier.csv", "w", newline="") as file:
            lines = ([row, truth[row]] for row in rows)
            csv.writer(file).writerows([["id", "label"], *lines])
    return work, truth
