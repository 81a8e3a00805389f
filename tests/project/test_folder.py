"""Projects of each version, damaged ones, and those that people share."""

import errno
import json
import os
import shutil
import stat
import zlib
from itertools import pairwise
from pathlib import Path

import pytest

from fastal import Project
from fastal._cli._report import describe
from tests.project.helpers import (
    counts,
    customers,
    fill,
    filled,
    ids_in,
    read_csv,
    start,
    write_csv,
)

STORED = Path(__file__).parents[1] / "stored"


def stored(version, tmp_path):
    copy = shutil.copytree(STORED / f"project_version_{version}", tmp_path / "stored")
    return Project(copy / "work")


def test_a_project_of_version_1_opens(tmp_path):
    project = stored(1, tmp_path)
    settings, before = project.folder / "project.json", project.labels()
    assert counts(project) == [29, 6, 1, 0]
    assert project.status()["audit"] == {"rows": 12, "labeled": 12}
    assert project.status()["estimates"]["accuracy"]["value"] > 0.5
    assert json.loads(settings.read_text())["version"] == 1
    assert project.next(3).name == "0004.csv"
    now = json.loads(settings.read_text())
    assert (now["version"], now["columns"]["town"]) == (2, {"kind": "category"})
    assert (project.labels(), counts(project)) == (before, [29, 9, 1, 0])


def test_a_project_of_version_2_opens(tmp_path):
    project = stored(2, tmp_path)
    status = project.status()
    assert counts(project) == [29, 3, 1, 1]
    assert status["audit"] == {"rows": 10, "labeled": 10}
    assert [status[key][0]["id"] for key in ("disputes", "outvoted")] == [
        "000059",
        "000058",
    ]
    assert project.next(3).name == "0004.csv"
    rows = read_csv(pool := project.folder.parent / "pool.csv")
    write_csv(pool, [rows[0], *([a[0], *b[1:]] for a, b in pairwise(rows[1:]))])
    with pytest.raises(ValueError, match="is not the row that had the id"):
        project.labels()


def test_the_marks_of_version_1_still_guard_the_order(tmp_path):
    rows = [["x", "town"], ["1.50", "Nice"], ["2", "Bonn"], ["3", "Nice"]]
    write_csv(tmp_path / "pool.csv", rows)
    marks = [["1", 0, zlib.crc32(b"1.5\0nice"), 0]]
    old = {"version": 1, "pool": [["pool.csv"]], "columns": rows[0], "marks": marks}
    (tmp_path / "project.json").write_text(json.dumps(old))
    Project(tmp_path).next(1).unlink()
    (tmp_path / "offers" / "0001.json").unlink()
    write_csv(tmp_path / "pool.csv", [rows[0], *rows[:0:-1]])
    with pytest.raises(ValueError, match="row 2 is not the row that it was"):
        Project(tmp_path).labels()


def test_a_damaged_note_has_a_way_out_and_a_missing_one_is_reported(tmp_path):
    project = start(tmp_path)
    given = fill(project.next(10, audit=5))
    (note := project.folder / "offers" / "0001.json").write_text("")
    with pytest.raises(ValueError, match=r"0001.json is damaged.* or delete it"):
        project.status()
    note.unlink()
    assert project.labels() == given
    assert project.status()["missing_notes"] == [str(note)]
    assert str(note) in "".join(describe(project.status()))


def test_the_top_of_a_sheet_is_a_fair_audit_and_gaps_are_named(tmp_path):
    project = start(tmp_path)
    fill(project.next(30))
    header, *rows = filled(path := project.next(10, audit=40))
    rows[40:] = ([row[0], ""] for row in rows[40:])
    write_csv(path, [header, *rows])
    fair = project.status()
    assert fair["audit_gaps"] == []
    audit = json.loads((project.folder / "offers" / "0002.json").read_text())["audit"]
    assert [row[0] for row in rows if row[0] in audit] == audit
    lines = [at for at, row in enumerate(rows) if row[0] in audit[:2]]
    rows[lines[0]][1], rows[lines[1]][1] = "?", ""
    write_csv(path, [header, *rows])
    status = project.status()
    assert status["audit_gaps"] == [
        {"id": rows[at][0], "why": why, "at": f"{path}, row {at + 2}"}
        for at, why in zip(lines, ["skipped", "blank"], strict=True)
    ]
    assert status["estimates"]["accuracy"]["low"] < fair["estimates"]["accuracy"]["low"]
    assert "The interval is wider" in "".join(describe(status))


def test_the_blank_cell_that_holds_a_search_back_is_named(tmp_path):
    project = start(tmp_path, customers([f"c{n}" for n in range(400)]), find="yes")

    def answer(row):
        return "yes" if float(row[2]) > 1.3 else "no"

    for _ in range(12):
        path = project.next(40)
        if project.status()["waiting"]:
            break
        fill(path, answer)
    own = ids_in(path)[3]
    fill(path, lambda row: "" if row[0] == own else answer(row))
    status = project.status()
    assert status["waiting"] == [{"id": own, "why": "blank", "at": f"{path}, row 5"}]
    assert f"'{own}' in {path}, row 5" in status["advice"]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and flock")
def test_a_shared_folder_stays_shared_and_needs_no_locks(tmp_path, monkeypatch):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    (tmp_path / "work").mkdir()
    (tmp_path / "work").chmod(0o770)
    umask = os.umask(0o077)
    try:
        start(tmp_path).next(5, audit=2)
    finally:
        os.umask(umask)
    for path in (tmp_path / "work").rglob("[!.]*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o770 if path.is_dir() else 0o660)
