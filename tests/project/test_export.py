"""What ``export`` writes, what it never replaces, and what it saves from damage."""

import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastal import Project
from fastal._project import _export
from tests.project.helpers import (
    IDS,
    customers,
    edit,
    fill,
    filled,
    hand_in,
    read_csv,
    start,
    write_csv,
)

HEADER = ["id", "label", "source", "confidence"]
needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege")


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    project = start(folder)
    edit(project, pool=[["../pool.csv"]])
    return folder, [fill(project.next(15)), fill(project.next(10, audit=5))]


@pytest.fixture
def project(begun, tmp_path):
    shutil.copytree(begun[0], tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "work")


@pytest.fixture
def answers(begun):
    return begun[1][0] | begun[1][1]


def people(path):
    header, *rows = read_csv(path)
    assert header == HEADER
    assert {(row[2], row[3]) for row in rows} <= {("person", "1")}
    return {row[0]: row[1] for row in rows}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_every_row_gets_a_label(project, answers, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(_export, "_BLOCK", 64)
    path = project.export(tmp_path / f"out.{suffix}")
    found = {
        "csv": lambda: pd.read_csv(path, dtype={"id": str}),
        "parquet": lambda: pd.read_parquet(path),
        "jsonl": lambda: pd.read_json(path, lines=True, dtype=False),
        "xlsx": lambda: pd.read_excel(path, dtype={"id": str}),
    }[suffix]()
    assert (list(found), found["id"].tolist()) == (HEADER, IDS)
    own = found[is_person := found["source"] == "person"]
    assert dict(zip(own["id"], own["label"], strict=True)) == answers
    assert set(found["source"]) == {"person", "model"}
    assert (own["confidence"] == 1).all()
    assert found["confidence"].between(0.5, 1).all()
    predicted = pd.read_csv(project.predict(tmp_path / "p.csv"))["predicted"]
    assert (found["label"] == predicted)[~is_person].all()


def test_it_says_that_nothing_is_proved(project, run):
    code, out, err = run("export work -o out.csv")
    assert (code, err) == (0, "")
    assert "30 labels from people, and 170 from the model.\nNot proved" in out


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("regression", lambda row: row[2]),
        ("multilabel", lambda row: "a; b" if float(row[2]) > 0 else "none"),
    ],
)
def test_amounts_and_tags(tmp_path, task, answer):
    project = start(tmp_path, task=task, classes=None)
    answers = fill(project.next(40), answer)
    read = float if task == "regression" else str
    for path in project.export(tmp_path / "a.csv"), tmp_path / "b.csv":
        found = {row[0]: read(row[1]) for row in read_csv(path)[1:]}
        assert {own: read(x) for own, x in answers.items()}.items() <= found.items()
        project.export(tmp_path / "b.csv", people=True)
    assert len(found) == 40


def test_text_stays_text(tmp_path):
    ids, classes = ["=1+1", "@cmd", "007", "1-5", *IDS[:40]], ["=yes()", "+no"]
    header, *rows = customers(ids)
    project = start(
        tmp_path, [["source", *header[1:]], *rows], id="source", classes=classes
    )
    fill(project.next(20), lambda row: classes[float(row[2]) > 0])
    header, *rows = read_csv(project.export(tmp_path / "out.csv"))
    assert header == HEADER
    assert [row[0] for row in rows[:4]] == ["'=1+1", "'@cmd", "007", "1-5"]
    assert {row[1] for row in rows} == {"'=yes()", "'+no"}
    sheet = openpyxl.load_workbook(project.export(tmp_path / "out.xlsx")).active
    assert [cell.value for cell in sheet["A"][1:]] == ids
    assert {cell.data_type for column in "AB" for cell in sheet[column]} == {"s"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@needs_links
def test_no_output_replaces_or_joins_what_the_project_reads(project, run, tmp_path):
    np.save("vectors.npy", np.random.default_rng(0).random((200, 3)))
    edit(
        project,
        embeddings=["../vectors.npy"],
        pool=[["../pool.csv"], ["../d/**/*.csv"]],
    )
    Path("d/a/b").mkdir(parents=True)
    Path("d/more.csv").touch()
    Path("ann").mkdir()
    Path("work/sheets/ann").symlink_to(tmp_path / "ann")
    Path("work/sheets/bob.csv").symlink_to(write_csv(tmp_path / "bob.csv", [HEADER]))
    names = ["pool.csv", "work/sheets/0001.csv", "work/sheets/new.csv", "bob.csv"]
    names += ["ann/new.csv", "work/offers/new.csv", "d/new.csv", "d/a/b/new.csv"]
    own = ["work/project.json", "work/offers/0001.json", "vectors.npy"]
    for at, target in enumerate([*names, *own]):
        Path(f"link{at}.csv").symlink_to(tmp_path / target)
        names.append(f"link{at}.csv")
    Path("hard.csv").hardlink_to("work/sheets/0002.csv")
    before = contents(tmp_path)
    for command in "export", "predict", "model":
        for name in [*names, "hard.csv"]:
            code, out, err = run(f"{command} work -o {name}")
            assert (code, out, err.count("\n")) == (1, "", 1), (command, name)
    assert contents(tmp_path) == before
    assert run("export work -o work/out.csv")[0] == 0


def test_with_no_model_it_writes_what_people_gave(run, tmp_path):
    project = start(tmp_path)
    assert run("export work -o none.csv")[0] == 0
    assert people("none.csv") == {}
    answers = fill(project.next(5), lambda row: "yes")
    code, out, err = run("export work -o out.csv")
    assert (code, people("out.csv")) == (0, answers)
    assert "5 labels from people, and none from the model" in out
    assert "no model until" in err


def change_settings(**settings):
    return lambda work: edit(Project(work), **settings)


def write(name, text):
    return lambda work: (work / name).write_text(text)


def spoil_draws(work):
    note = json.loads((path := work / "offers" / "0002.json").read_text())
    path.write_text(json.dumps(note | {"sampling": {"n_rows": 200, "audit": 5}}))


def renumber(work):
    write_csv(work.parent / "pool.csv", customers([f"x{own}" for own in IDS]))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda work: (work.parent / "pool.csv").unlink(), "no file at"),
        (write("../pool.csv", "a,b\n1,2\n"), "has no column 'id'"),
        (renumber, "the labels would lose their rows"),
        (write("offers/0001.json", "{"), "0001.json is damaged"),
        (spoil_draws, "random draws"),
        (write("sheets/notes.xlsx", "no workbook"), "Left out: work/sheets/notes.xlsx"),
        (write("project.json", "<<<<<<< HEAD"), "project.json is damaged"),
        (lambda work: (work / "project.json").unlink(), "no project.json"),
        (change_settings(seed="one"), "'seed' must be"),
        (change_settings(max_error=5), '"max_error" must lie'),
        (change_settings(strategy="best"), "no strategy"),
        (change_settings(embeddings=["gone.npy"]), "gone.npy"),
        (change_settings(columns={"gone": "number"}), "no column 'gone'"),
        pytest.param(
            lambda work: (work / "sheets" / "ann").symlink_to("gone"),
            "which is not there",
            marks=needs_links,
        ),
    ],
)
def test_peoples_labels_survive_damage(project, answers, run, damage, cause):
    damage(project.folder)
    code, out, err = run("export work -o out.csv")
    assert (code, people("out.csv")) == (0, answers)
    assert "Nothing is proved" in out
    assert "The model's labels are left out" in err
    assert err.replace("\\", "/").count(cause) == 1
    assert run("export work -o pool.csv")[0] == 1


def test_only_the_answers_at_fault_are_left_out(project, answers, tmp_path):
    header, typo, lost, twice, *rest = read_csv(
        path := tmp_path / "work/sheets/0001.csv"
    )
    other = "yes" if twice[1] == "no" else "no"
    rows = [[typo[0], "yse"], ["", lost[1]], twice, [twice[0], other], *rest]
    write_csv(path, [header, *rows])
    hand_in(project, "ann.csv", [rest[0][0], "yes" if rest[0][1] == "no" else "no"])
    with pytest.warns(UserWarning, match="(?i)left out") as caught:
        found = people(project.export(tmp_path / "out.csv"))
    assert answers.keys() - found.keys() == {typo[0], lost[0], twice[0], rest[0][0]}
    notes = [str(warning.message) for warning in caught]
    causes = "row 2: 'yse'", "row 3: it has a label", "row 5: the id", "1 disputed row"
    assert all(any(cause in note for note in notes) for cause in causes)


def test_rows_that_left_the_pool_and_its_own_labels(tmp_path):
    header, *rows = customers()
    rows = [[*row, "yes" * (row[0] == IDS[-1])] for row in rows]
    project = start(tmp_path, [[*header, "y"], *rows], label="y")
    write_csv(path := project.next(20), filled(path))
    answers = project.labels()
    gone = min(answers)
    write_csv(
        tmp_path / "pool.csv", [[*header, "y"], *(r for r in rows if r[0] != gone)]
    )
    with pytest.warns(UserWarning, match="1 answered row that the pool no longer has"):
        assert len(read_csv(project.export(tmp_path / "out.csv"))) == 200
    assert people(project.export(tmp_path / "out.csv", people=True)) == answers
    (tmp_path / "pool.csv").unlink()
    with pytest.warns(UserWarning, match="pool|left out") as caught:
        assert len(people(project.export(tmp_path / "out.csv"))) == 20
    assert "the pool's own labels, in 'y'" in str(caught[-1].message)


def test_an_export_does_not_give_way_to_an_empty_one(project, tmp_path):
    before = project.export(tmp_path / "out.csv").read_bytes()
    for path in (project.folder / "sheets").iterdir():
        path.write_text("gone")
    with pytest.raises(ValueError, match="names the columns"):
        project.export(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == before


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.just(1) | st.floats(0, 1), min_size=5, max_size=5))
def test_any_damage_beside_the_sheets_loses_no_label(begun, shares):
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(begun[0], folder := Path(name), dirs_exist_ok=True)
        project = Project(folder / "work")
        files = sorted(path for path in contents(folder) if "sheets" not in path.parts)
        for path, share in zip(files, shares, strict=True):
            path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
            if not share:
                path.unlink()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            found = people(project.export(folder / "out.csv", people=True))
        assert found == begun[1][0] | begun[1][1]
