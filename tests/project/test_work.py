"""Votes, tasks, audits and searches over several sheets."""

import json

import numpy as np
import pytest

from fastal import Project
from tests.project.helpers import (
    IDS,
    counts,
    customers,
    fill,
    filled,
    hand_in,
    ids_in,
    read_csv,
    start,
    write_csv,
)


def test_no_row_is_offered_twice_and_no_sheet_changes(tmp_path):
    project = start(tmp_path, customers(IDS[:40]))
    first = project.next(15)
    answers = iter(["yes", "no", "?", *[""] * 12])
    fill(first, lambda row: next(answers))
    content = first.read_bytes()
    assert counts(project) == [2, 12, 1, 0]
    second = project.next(100)
    assert (second.name, first.read_bytes()) == ("0002.csv", content)
    assert sorted(ids_in(first) + ids_in(second)) == IDS[:40]
    with pytest.raises(ValueError, match="No row is left"):
        project.next()
    released = ids_in(second)
    second.unlink()
    assert sorted(ids_in(project.next())) == sorted(released)


def test_a_tie_is_offered_again_until_a_majority_settles_it(tmp_path):
    project = start(tmp_path)
    a, b, c = ids_in(project.next(3))
    hand_in(project, "ann.csv", [a, "yes"], [b, "yes"], [c, "?"])
    hand_in(project, "bob.csv", [a, "no"], [b, "YES"], [c, "no"])
    assert project.labels() == {b: "yes", c: "no"}
    assert project.status()["disputes"] == [{"id": a, "votes": ["no", "yes"]}]
    assert ids_in(project.next(2))[0] == a
    assert a not in ids_in(project.next(2))
    hand_in(project, "cy.csv", [a, "no"])
    assert project.labels()[a] == "no"
    hand_in(project, "di.csv", [a, "yes"])
    assert ids_in(project.next(1)) == [a]


def test_the_audit_is_mixed_in_measured_and_never_trained_on(tmp_path):
    project = start(tmp_path)
    fill(project.next(40))
    before = read_csv(project.predict(tmp_path / "out.csv"))
    fill(path := project.next(0, audit=50))
    assert read_csv(project.predict(tmp_path / "out.csv")) == before
    status = project.status(plot=tmp_path / "curve.png")
    assert status["audit"] == {"rows": 50, "labeled": 50}
    pairs = zip(before[1:], customers()[1:], strict=True)
    true = np.mean([(row[1] == "yes") == (float(own[1]) > 0) for row, own in pairs])
    accuracy = status["estimates"]["accuracy"]
    assert 0.7 < accuracy["low"] <= true <= accuracy["high"]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")

    # Withdrawn answers count no more, and their rows come back as audit rows.
    project.next(1)
    drawn = ids_in(path)
    path.unlink()
    assert project.status()["estimates"] == {}
    assert set(drawn) < set(ids_in(project.next(5)))


def test_numbers(tmp_path):
    project = start(tmp_path, task="regression", classes=None)
    for audit in 0, 20:
        fill(project.next(25, audit=audit), lambda row: f"{float(row[2]) * 10:.2f}")
    assert 0 < project.status()["estimates"]["mae"]["value"] < 2
    header, *rows = read_csv(project.predict(tmp_path / "out.csv"))
    assert header == ["id", "predicted"]
    x = [float(row[1]) for row in customers()[1:]]
    assert np.corrcoef([float(row[1]) for row in rows], x)[0, 1] > 0.95
    free = next(own for own in IDS if own not in project.labels())
    for name, value in ("a", "1"), ("b", "2,5"):
        hand_in(project, f"{name}.csv", [free, value])
    assert free not in project.labels()
    hand_in(project, "c.csv", [free, "90"])
    assert project.labels()[free] == 2.5


@pytest.mark.parametrize("classes", [["high", "far"], None])
def test_tags(tmp_path, classes):
    def tags(row):
        found = ["high"] * (float(row[-2]) > 0) + ["far"] * (row[-1] == "Nice")
        return ", ".join(found) or "none"

    project = start(tmp_path, task="multilabel", classes=classes)
    fill(project.next(40), tags)
    fill(project.next(20, audit=10), tags)
    assert project.status()["classes"].keys() == {"far", "high"}
    header, *rows = read_csv(project.predict(tmp_path / "out.csv"))
    assert header == ["id", "predicted", "p_far", "p_high"]
    expected = ["; ".join(sorted(tags(row).split(", "))) for row in customers()[1:]]
    assert np.mean([row[1] == x for row, x in zip(rows, expected, strict=True)]) > 0.85


def test_a_search_finds_its_rows_and_bounds_its_recall(tmp_path):
    project = start(tmp_path, find="YES")
    total = sum(float(row[1]) > 1 for row in customers()[1:])
    for _ in range(10):
        fill(project.next(20), lambda row: "yes" if float(row[2]) > 1 else "no")
        status = project.status()
        assert status["recall_bound"] <= status["found"] / total
        assert status["labeled"] < 100 or status["found"] == total
        if status["recall_bound"] >= 0.95:
            break
    assert "you can stop" in status["advice"]


@pytest.mark.parametrize("name", ["random", "bootstrap-lv", "DiverseBatch", "acms"])
def test_other_strategies(tmp_path, name):
    project = start(tmp_path, strategy=name, ignore="town")
    assert len(fill(project.next(15)) | fill(project.next(15))) == 30


def test_predictions_replace_nothing_that_matters(tmp_path):
    project = start(tmp_path)
    with pytest.raises(ValueError, match="no model until"):
        project.predict(tmp_path / "out.csv")
    write_csv(path := project.next(20), filled(path))
    for target in path, tmp_path / "pool.csv", tmp_path / "out.ods":
        with pytest.raises(ValueError, match=r"record|of the pool|must end in"):
            project.predict(target)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["pool.csv", "work"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "has version 3, .* Upgrade fastal"),
        ({"clases": []}, "not a setting. Did you mean 'classes'"),
        ({"classes": "yes"}, "'classes' must be of the type"),
        ({"task": "tags"}, "'task' must be one of"),
    ],
)
def test_edited_settings_are_checked(tmp_path, change, message):
    path = start(tmp_path).folder / "project.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        Project(path.parent).status()
