"""Sheets for one person, rechecks, and what the record shows of people."""

import json
import shutil

import numpy as np
import pytest

from fastal import ActiveLearner
from fastal._cli._report import describe
from tests.project.helpers import (
    IDS,
    counts,
    customers,
    fill,
    hand_in,
    ids_in,
    read_csv,
    start,
    truth,
)

X = {row[0]: float(row[1]) for row in customers()[1:]}
TRUTH = {own: "yes" if x > 0 else "no" for own, x in X.items()}
OTHER = {"yes": "no", "no": "yes"}
#: Rows whose wrong labels no model could believe.
PLAIN = [own for own in IDS[:80] if abs(X[own]) > 1][:3]


def answers(ids, wrong=()):
    return [[own, OTHER[TRUTH[own]] if own in wrong else TRUTH[own]] for own in ids]


def people(project):
    return {x["name"]: x["count"] for x in project.status()["labelers"]}


def test_names_come_back_as_they_were_typed(tmp_path):
    names = ["Ann", "Ann Lee", "Jos\xe9 N\xfa\xf1ez", "QA/../night", "final", "ann 2"]
    names += [
        "ann 3",
        "0012",
        "=1+1",
        "\u738b\u4f1f",
        "\U0001f600",
        "Bo's PC",
        "x" * 300,
    ]
    project = start(tmp_path, strategy="random")
    for name in names:
        fill(path := project.next(1, by=name))
        assert path.parent == project.folder / "sheets"
    assert path.with_name("0002-Ann-Lee.csv").exists()
    assert people(project) == dict.fromkeys(names, 1)
    fill(project.next(1, by=" ann_LEE "))
    fill(project.next(1, by="Jose\u0301 Nu\u0301n\u0303ez"))
    assert people(project) == dict.fromkeys(names, 1) | dict.fromkeys(names[1:3], 2)


@pytest.mark.parametrize(
    ("name", "by"),
    [
        ("0001.csv", "Ann Lee"),
        ("done.csv", "Ann Lee"),
        ("Copy of 0001-Ann-Lee (1).csv", "Ann Lee"),
        ("returned/0001-ann-lee-final.csv", "Ann Lee"),
        ("ann.csv", "Ann Lee"),
        ("0001-bob.csv", "Bob"),
        ("bob/0001-Ann-Lee.csv", "Bob"),
        ("0001-cy.csv", "cy"),
    ],
)
def test_a_sheet_stays_its_owners_until_it_names_another(tmp_path, name, by):
    project = start(tmp_path)
    fill(path := project.next(3, by="Ann Lee"))
    project.next(1, by="Bob")
    (moved := path.parent / name).parent.mkdir(exist_ok=True)
    path.rename(moved)
    assert project._read().tally.record.labelers == (by,)


@pytest.mark.parametrize("name", [" ", "(the pool)"])
def test_a_name_must_be_a_persons(tmp_path, name):
    with pytest.raises(ValueError, match=r"blank|bracket"):
        start(tmp_path).next(by=name)


def test_a_dispute_goes_to_one_person_who_has_not_answered_it(tmp_path):
    project = start(tmp_path)
    for name, label in ("ann", "yes"), ("bob", "no"), ("cy", "?"):
        hand_in(project, f"{name}.csv", [IDS[0], label])
    assert "'yes' by ann in" in "".join(describe(project.status()))
    for name in "Ann", "Bob Ray", "cy":
        assert IDS[0] not in ids_in(project.next(2, by=name))
    path = project.next(2, by="di")
    assert IDS[0] in ids_in(path)
    assert IDS[0] not in ids_in(project.next(2, by="ed"))
    fill(path, lambda row: "no")
    assert project.labels()[IDS[0]] == "no"


def test_a_second_opinion_is_out_on_one_sheet_at_a_time(tmp_path):
    project = start(tmp_path)
    hand_in(project, "ann.csv", *answers(IDS[:80], PLAIN))
    assert not {*ids_in(project.next(20, by="ann"))} & {*IDS[:80]}
    path = project.next(20, by="bob")
    assert {*PLAIN} <= {*ids_in(path)}
    assert {row[1] for row in read_csv(path)[1:]} == {""}
    assert project.status()["asked_again"] >= 3
    assert not {*ids_in(project.next(20, by="cy", recheck=5))} & {*ids_in(path)}
    path.unlink()
    assert {*ids_in(project.next(0, by="di", recheck=3))} == {*PLAIN}


@pytest.mark.parametrize("in_pool", [False, True])
def test_a_recheck_mends_a_lone_labellers_label(tmp_path, in_pool):
    given, (header, *rows) = dict(answers(IDS[:80], PLAIN)), customers()
    if in_pool:
        rows = [[*header, "y"], *([*row, given.get(row[0], "")] for row in rows)]
        project = start(tmp_path, rows, label="y")
    else:
        hand_in(project := start(tmp_path), "labels.csv", *given.items())
    path = project.next(0, recheck=3)
    assert {*ids_in(path)} == {*PLAIN}
    assert "3 rows that went out again" in project.status()["advice"]
    fill(path, lambda row: given[row[0]] if row[0] == PLAIN[0] else truth(row))
    assert project.labels() == dict(answers(IDS[:80], PLAIN[:1]))
    assert counts(project) == [80, 0, 0, 0]
    # A label that has been confirmed is not asked about for ever.
    assert PLAIN[0] not in ids_in(project.next(0, recheck=3))


def test_nobody_rechecks_their_own_labels_by_name(tmp_path):
    project = start(tmp_path)
    hand_in(project, "ann.csv", *answers(IDS[:80], PLAIN))
    with pytest.warns(UserWarning, match="Only 0 labels can be rechecked"):
        assert len(ids_in(project.next(2, recheck=3, by="Ann"))) == 2


def team(tmp_path):
    """Return a project in which only ann is never wrong."""
    project, rng = start(tmp_path), np.random.default_rng(0)
    for name, rate in ("ann", 0), ("amy", 0.02), ("bob", 0.3), ("cy", 0.3):
        wrong = rng.choice(IDS[:150], int(150 * rate), replace=False)
        hand_in(project, f"{name}.csv", *answers(IDS[:150], wrong))
    return project


def test_status_names_only_the_differences_that_the_record_shows(tmp_path):
    project = team(tmp_path)
    hand_in(project, "ann 2.csv", *answers(IDS[150:160]))
    status = json.loads(json.dumps(project.status(), allow_nan=False))
    found = {x["name"]: x for x in status["labelers"]}
    assert {*found["bob"]["worse_than"]} == {"amy", "ann"}
    assert found["amy"]["worse_than"] == found["ann"]["worse_than"] == []
    assert found["cy"]["low"] < 0.7 < found["cy"]["high"]
    assert (found["ann"]["count"], found["cy"]["count"]) == (160, 150)
    text = "\n".join(describe(status))
    assert "bob errs more than amy and ann." in text
    assert "are against people's labels" in text


def test_status_gives_the_command_for_wrong_labels(tmp_path, run):
    project = start(tmp_path)
    hand_in(project, "ann.csv", *answers(IDS[:40], PLAIN))
    hand_in(project, "bob.csv", *answers(IDS[40:80], PLAIN))
    out = run("status work")[1]
    assert "does not show that any of them is better" in out
    assert "3 labels are probably wrong" in out
    assert "fastal next work -n 0 --recheck 3" in out
    path = tmp_path / run("next work -n 0 --recheck 3 --by Cy")[1].strip()
    assert {*ids_in(path)} == {*PLAIN}
    assert project.status()["suspects"] == []


@pytest.mark.parametrize("name", ["labels.csv", "ann.csv"])
def test_a_lone_labellers_status_fits_no_model(tmp_path, monkeypatch, name):
    hand_in(project := start(tmp_path), name, *answers(IDS[:80], PLAIN))
    monkeypatch.delattr(ActiveLearner, "_snapshot")
    status = project.status()
    assert (status["labelers"], status["suspects"]) == ([], None)


def test_tie_breaks_and_copies_are_not_people(tmp_path):
    project = start(tmp_path)
    hand_in(project, "ann.csv", [IDS[0], "yes"], [IDS[1], "yes"])
    hand_in(project, "ann (1).csv", [IDS[1], "no"])
    hand_in(project, "bob.csv", [IDS[0], "no"])
    fill(project.next(1), lambda row: "no")
    assert people(project) == {"ann": 1, "bob": 1}
    assert counts(project) == [1, 0, 0, 1]
    assert IDS[1] not in ids_in(project.next(198, by="ann"))


def test_copies_stay_disputed_whatever_the_weights_say(tmp_path):
    project, (a, b) = team(tmp_path), IDS[150:152]
    hand_in(project, "ann 2.csv", *answers(IDS[150:]))
    hand_in(project, "ann 3.csv", *answers(IDS[150:], IDS[150:]))
    # Two poor votes are a majority, but ann's could outweigh them.
    for name in "bob", "cy":
        hand_in(project, f"{name} 2.csv", [a, "yes"], [b, "no"])
    status = project.status()
    assert {x["id"] for x in status["disputes"] if "files" in x} == {*IDS[150:]}


def test_labels_are_weighed_alike_without_their_pool(tmp_path):
    project = team(tmp_path)
    labels = project.labels()
    assert len(labels) == 150  # A plain majority would leave ties.
    shutil.move(tmp_path / "pool.csv", tmp_path / "gone.csv")
    with pytest.warns(UserWarning, match="without the pool"):
        path = project.export(tmp_path / "out.csv", people=True)
    assert {row[0]: row[1] for row in read_csv(path)[1:]} == labels
