"""Proofs over separate commands, and what ``status`` says of them."""

import json
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastal
from fastal import Project
from fastal._cli import main
from tests.project.helpers import (
    customers,
    edit,
    fill,
    ids_in,
    read_csv,
    start,
    truth,
    write_csv,
)

ROWS = customers([f"r{number}" for number in range(900)])


def finish(project, answer=truth, n=60):
    while not (status := project.status())["proved"]:
        fill(project.next(n), answer)
    return status


def wrong(project, rows, answer=truth):
    found = {x[0]: x[1] for x in read_csv(project.export(project.folder / "o.csv"))}
    return np.mean(
        [found[row[0]] != answer([row[0], "", *row[1:]]) for row in rows[1:]]
    )


def latest(project):
    return json.loads(max(project.folder.glob("offers/0*.json")).read_text())


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    """A project whose latest sheet, still blank, is the first of its proof."""
    project = start(folder := tmp_path_factory.mktemp("frozen"), ROWS, max_error=0.02)
    edit(project, pool=[["../pool.csv"]])
    while (path := project.next(40)) and not latest(project)["answers"]:
        fill(path)
    return folder


@pytest.fixture
def project(run, frozen, tmp_path):
    shutil.copytree(frozen, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "work")


def last_sheet(project):
    return max(project.folder.glob("sheets/*"))


def test_from_a_goal_to_a_proved_export(project, run):
    lines = run("status work")[1].splitlines()
    starts = (
        "Not proved yet",
        "Labels still needed: ",
        "Next: Fill",
        "  fastal status work",
    )
    assert all(map(str.startswith, lines, starts))
    assert "Not proved yet" in run("export work -o o.csv")[1]
    waiting, path = project.status()["waiting"], last_sheet(project)
    assert {row["id"] for row in waiting} == set(ids_in(path))
    assert all(path.name in row["at"] for row in waiting)
    assert ids_in(path) != latest(project)["ids"]

    fill(path)
    status = finish(project)
    assert wrong(project, ROWS) <= status["error_bound"] <= 0.02
    assert status["labeled"] < 600
    assert status["labels_needed"] == {"value": 0, "low": 0, "high": 0}
    assert run("status work")[1].startswith("Proved: with 95% confidence, at most")
    assert (
        "\nProved: "
        in run(status["next_command"].replace(str(project.folder), "work")[7:])[1]
    )
    assert "The goal is proved" in run("next work")[2]

    # The file is the model whose answers were proved.
    frame, labels = pd.read_csv("pool.csv"), pd.read_csv("labels.csv")
    run("model work -o m")
    is_same = fastal.load_model("m").predict(frame) == labels["label"]
    assert is_same[labels["source"] == "model"].all()


def test_the_frozen_answers_are_stored_once_and_checked(project, run):
    for _ in range(2):
        fill(last_sheet(project))
        project.next(10)
    (path,) = project.folder.glob("offers/answers-*")
    assert "answers" not in latest(project)["sampling"]["proof"]
    path.write_bytes(path.read_bytes()[::-1])
    assert f"{path.name}, which is missing or damaged" in run("status work")[2]
    code, out, err = run("export work -o o.csv")
    assert (code, "none from the model" in out, path.name in err) == (0, True, True)


def test_a_moved_project_with_a_shuffled_pool_and_sheets_out_of_order(
    project, tmp_path
):
    first, second = last_sheet(project), project.next(40)
    fill(second)
    before = project.status()
    order = 1 + np.random.default_rng(0).permutation(900)
    write_csv(tmp_path / "pool.csv", rows := [ROWS[0], *(ROWS[at] for at in order)])
    shutil.move(project.folder, tmp_path / "other")
    project = Project(tmp_path / "other")
    assert project.status()["error_bound"] == pytest.approx(before["error_bound"])
    fill(project.folder / "sheets" / first.name)
    assert finish(project)["error_bound"] >= wrong(project, rows)
    assert len(list(project.folder.glob("offers/answers-*"))) <= 2


def test_a_grown_pool_needs_more_labels(project, tmp_path):
    fill(last_sheet(project))
    finish(project)
    write_csv(tmp_path / "pool.csv", rows := customers([f"r{i}" for i in range(1100)]))
    assert not project.status()["proved"]
    assert finish(project)["error_bound"] >= wrong(project, rows)


def test_corrections_leave_the_frozen_model_as_it_was(project):
    before = project.model()._to_state()["model"]["weights"]
    for path in sorted(project.folder.glob("sheets/*"))[:-1]:
        fill(path, lambda row: "yes" if float(row[2]) > 1 else "no")
    assert (project.model()._to_state()["model"]["weights"] == before).all()


def test_skipped_rows_hold_the_proof_up(project, run):
    fill(path := last_sheet(project), lambda row: "?")
    status = project.status()
    assert not status["proved"]
    assert {row["why"] for row in status["waiting"]} == {"skipped"}
    assert f"is skipped in {path.relative_to(path.parents[2])}" in run("status work")[1]


def test_the_goal_can_be_edited(tmp_path):
    project = start(tmp_path, ROWS)
    fill(project.next(60))
    assert project.status()["labels_needed"] is None
    edit(project, max_error=0.2)
    loose = finish(project)
    edit(project, max_error=0.02)
    assert not project.status()["proved"]
    assert (tight := finish(project))["labeled"] > loose["labeled"]
    assert wrong(project, ROWS) <= tight["error_bound"] <= 0.02
    edit(project, max_error=None)
    fill(project.next(5))
    paths = project.export(tmp_path / "a.csv"), project.predict(tmp_path / "b.csv")
    pairs = zip(*map(read_csv, paths), strict=True)
    assert all(a[1] == b[1] for a, b in pairs if a[2] == "model")
    edit(project, recall=1)
    with pytest.raises(ValueError, match=r'project.json: "recall" needs "find"'):
        project.status()


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"task": "regression", "tolerance": 1}, lambda row: row[2]),
        ({"task": "multilabel"}, lambda row: "a; b" if float(row[2]) > 0 else "none"),
        ({"strategy": "random", "confidence": 0.8}, truth),
    ],
)
def test_amounts_tags_and_other_strategies(tmp_path, options, answer):
    project = start(tmp_path, ROWS, classes=None, max_error=0.1, **options)
    status = finish(project, answer)
    assert status["labeled"] < 600
    with warnings.catch_warnings(action="error"):
        project.model()
    if "tolerance" not in options:
        assert wrong(project, ROWS, answer) <= status["error_bound"]


def test_a_pool_of_one_class_is_exported_once_that_is_proved(tmp_path):
    project = start(tmp_path, max_error=0.1)
    finish(project, answer := lambda row: "no")
    assert wrong(project, customers(), answer) == 0


def test_the_frozen_answers_follow_a_class_to_its_new_spelling(project):
    fill(last_sheet(project))
    edit(project, classes=None)
    bound = finish(project)["error_bound"]
    first = min(project.folder.glob("sheets/*"))
    copy = shutil.copy(first, first.with_name("0001-ann.csv"))
    fill(copy, title := lambda row: truth(row).title())
    assert project.status()["error_bound"] == bound
    assert wrong(project, ROWS, title) <= bound
    edit(project, classes=["YES", "NO"])
    assert project.status()["error_bound"] == bound
    assert wrong(project, ROWS, lambda row: truth(row).upper()) <= bound


def test_answers_of_a_class_that_is_renamed_are_not_exported(project):
    edit(project, classes=["gone", "no"])
    for path in project.folder.glob("sheets/*"):
        fill(path, renamed := lambda row: truth(row).replace("yes", "gone"))
    assert wrong(project, ROWS, renamed) < 0.05


def test_the_forecast_counts_the_rows_of_a_deleted_sheet(project):
    fill(last_sheet(project))
    finish(project)
    min(project.folder.glob("sheets/*")).unlink()
    needed = project.status()["labels_needed"]
    assert needed["low"] <= 40 <= needed["value"]


def test_a_search_knows_that_its_first_sheets_were_random(tmp_path):
    project = start(tmp_path, ROWS, find="yes")
    rare = lambda row: "yes" if float(row[2]) > 1.5 else "no"  # noqa: E731
    total = sum(float(row[1]) > 1.5 for row in ROWS[1:])
    for n_sheets in 2, 1:
        for path in [project.next(80) for _ in range(n_sheets)]:
            fill(path, rare)
        status = project.status()
        recall, said = status["found"] / total, status["recall_estimate"]
        assert abs(said["value"] - recall) < 0.1
        assert said["high"] - said["low"] < 0.35


def test_a_search_is_forecast_at_its_own_confidence(tmp_path):
    project = start(tmp_path, ROWS, find="yes", recall=0.8)
    finish(project, lambda row: "yes" if float(row[2]) > 1.5 else "no")
    edit(project, confidence=0.99999)
    status = project.status()
    assert not status["proved"]
    assert status["labels_needed"]["value"] > 20


def test_a_search_has_its_own_goal_and_an_estimate(run, tmp_path):
    out = run("init work --pool pool.csv --id id --find yes --recall 80%")[1]
    assert "that 80% of the rows of 'yes' are found" in out
    project = Project("work")
    for _ in range(3):
        fill(project.next(20), rare := lambda row: "yes" if float(row[2]) > 1 else "no")
    status = project.status()
    assert status["recall_bound"] < status["recall_estimate"]["value"]
    assert status["labels_needed"]["value"] > 0
    assert "an estimate, and no proof" in run("status work")[1].splitlines()[1]
    assert 0.8 <= finish(project, rare, 10)["recall_bound"] < 0.95


def test_rare_classes_and_those_with_no_label(run, tmp_path):
    project = start(tmp_path, classes=["yes", "no", "never"])
    for audit in 0, 60:
        path = project.next(30, audit=audit)
        fill(path, lambda row: "yes" if float(row[2]) > 1 else "no")
    status, text = project.status(), run("status work")[1]
    assert (status["unlabeled_classes"], status["positive"]) == (["never"], "yes")
    assert list(status["estimates"]) == ["accuracy", "precision", "recall"]
    assert list(status["rare_classes"]) == ["yes"]
    parts = (
        "No label yet: 'never'.",
        "  accuracy ",
        "precision of 'yes'",
        "recall of 'yes'",
    )
    assert all(part in text for part in parts)


def test_the_next_command_can_be_typed_as_it_is(run):
    command = Project.init("-my work", "pool.csv").status()["next_command"]
    assert main(shlex.split(command.replace("\\", "/"))[1:]) == 0


def test_a_published_table_from_sheets_to_a_model_file(data_dir, run):
    whole = pd.read_csv(data_dir / "as-published" / "Telco-Customer-Churn.csv")
    churn = whole.set_index("customerID")["Churn"]
    whole[:-500].to_csv("pool.csv", index=False)
    whole[-500:].drop(columns="Churn").to_csv("new.csv", index=False)
    run("init work --pool pool.csv --id customerID --ignore Churn --max-error 0.1")
    while path := run("next work -n 300")[1].strip():
        fill(Path(path), lambda row: churn[row[0]])
    assert "\nProved: " in run("export work -o labels.csv")[1]
    labels = pd.read_csv("labels.csv", index_col=0)
    bound = Project("work").status()["error_bound"]
    assert (labels["label"] != churn[labels.index]).mean() <= bound <= 0.1
    assert (labels["source"] == "model").mean() > 0.5

    run("model work -o churn.fastal")
    assert run("predict churn.fastal --pool new.csv -o scored.csv")[::2] == (0, "")
    scored = pd.read_csv("scored.csv", index_col=0)["predicted"]
    assert (scored == churn[-500:]).mean() > 0.72
    model = fastal.load_model("churn.fastal")
    assert (model.predict(pd.read_csv("new.csv")) == scored).all()
    is_same = model.predict(pd.read_csv("pool.csv")) == labels["label"]
    assert is_same[labels["source"] == "model"].all()
