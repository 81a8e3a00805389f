import csv
import io
import json

import numpy as np

from fastal import Project

IDS = [f"{number:06}" for number in range(1, 201)]


def write_csv(path, rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def customers(ids=IDS):
    rng = np.random.default_rng(0)
    return [["id", "x", "town"]] + [
        [own, f"{rng.normal():.3f}", str(rng.choice(["Köln", "Nice", "A, B"]))]
        for own in ids
    ]


def start(folder, rows=None, **options):
    pool = write_csv(folder / "pool.csv", rows or customers())
    options = {"id": "id", "classes": ["yes", "no"]} | options
    return Project.init(folder / "work", pool, **options)


def truth(row):
    return "yes" if float(row[2]) > 0 else "no"


def filled(path, answer=truth):
    header, *rows = read_csv(path)
    return [header, *([row[0], answer(row), *row[2:]] for row in rows)]


def fill(path, answer=truth):
    rows = filled(path, answer)
    write_csv(path, rows)
    return {row[0]: row[1] for row in rows[1:]}


def ids_in(path):
    return [row[0] for row in read_csv(path)[1:]]


def hand_in(project, name, *rows):
    return write_csv(project.folder / "sheets" / name, [["id", "label"], *rows])


def counts(project):
    status = project.status()
    return [status[key] for key in ("labeled", "pending", "skipped", "disputed")]


def edit(project, **settings):
    path = project.folder / "project.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | settings))
