"""Which files in sheets/ and in a pool's folder count."""

import os

import pandas as pd
import pytest

from fastal import Project
from fastal._tables._finding import files_under, is_litter
from tests.project.helpers import IDS, start, write_csv

links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


@pytest.mark.parametrize(
    "name",
    [
        "Icon\r",
        "0001.csv:Zone.Identifier",
        "0001.csv\uf03aZone.Identifier",
        "0001.csv:com.dropbox.attrs",
        "._0001.csv",
        "#0001.csv#",
        "@eaDir",
        "0001.csv.crdownload",
    ],
)
def test_what_systems_leave_behind_is_ignored(name):
    assert is_litter(name)


def test_what_people_save_is_not():
    assert not any(map(is_litter, ["icons.csv", "_ann.csv", "#1.csv", "9:30.csv"]))


@links
def test_a_linked_folder_is_read_once(tmp_path):
    project = start(tmp_path)
    sheets, shared = project.folder / "sheets", tmp_path / "shared" / "ann"
    shared.mkdir(parents=True)
    write_csv(shared / "a.csv", [["id", "label"], [IDS[0], "yes"]])
    own = write_csv(sheets / "own.csv", [["id", "label"], [IDS[1], "no"]])
    for link, target in {
        sheets / "ann": shared,
        sheets / "twice": shared,
        sheets / "alias.csv": own,
        sheets / "itself": sheets / "itself",
        sheets / "up": project.folder,
        shared / "back": sheets,
        shared / "up": shared.parent,
    }.items():
        link.symlink_to(target)
    (sheets / "Icon\r").touch()
    assert files_under(sheets) == [sheets / "ann" / "a.csv", own]
    assert project.labels() == {IDS[0]: "yes", IDS[1]: "no"}


@links
def test_a_link_to_a_folder_that_is_gone_is_refused(tmp_path):
    project = start(tmp_path)
    (project.folder / "sheets" / "ann").symlink_to(tmp_path / "share")
    with pytest.raises(FileNotFoundError, match=r"ann is a link to .* not there"):
        project.labels()


@pytest.mark.parametrize(
    ("name", "pool"), [("a.ris", "."), ("a.parquet", "."), ("a.csv", "**/*.csv")]
)
def test_a_project_beside_its_pool_does_not_join_it(tmp_path, name, pool):
    frame = pd.DataFrame({"title": [f"On the {n} ways to cook" for n in range(30)]})
    if name == "a.ris":
        records = (f"TY  - JOUR\nTI  - {title}\nER  - \n" for title in frame.title)
        (tmp_path / name).write_text("".join(records))
    else:
        write = frame.to_csv if name == "a.csv" else frame.to_parquet
        write(tmp_path / name, index=False)
    project = Project.init(tmp_path / "work", tmp_path / pool)
    project.next(5, audit=5)
    status = Project(tmp_path / "work").status()
    assert (status["rows"], status["pending"]) == (30, 10)


def test_a_folder_of_other_files_asks_for_a_pattern(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    with pytest.raises(FileNotFoundError, match="give a pattern"):
        Project.init(tmp_path / "work", tmp_path)
