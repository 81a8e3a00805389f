"""A person votes, not a file."""

from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastal._cli._report import describe
from fastal._labels import Classification, Record, consensus
from fastal._project._file_names import labelers_of
from fastal._project._votes import Answer, ballot
from tests.project.helpers import IDS, counts, fill, hand_in, ids_in, start

NAMES = {
    None: [
        "0001.xlsx",
        "0001.csv.xlsx",
        "0001 (1).csv",
        "0001 (Ann's conflicted copy 2024-01-05).csv",
        "0001 (conflicted copy).csv",
        "0001.sync-conflict-20240105-101500-QWERTYU.csv",
        "0001-DESKTOP-4F7K2LQ.csv",
        "0001-Bobs-MacBook-Pro.csv",
        "Copy of 0001.csv",
        "Kopie von 0001.csv",
        "0001 - Copy (2).csv",
        "0001 - \u526f\u672c.csv",
        "0001-FINAL.csv",
        "0001_finalFinal2.csv",
        "0001_v2.csv",
        "0001_r2.csv",
        "0001b.csv",
        "0001-8f3a9c1d.csv",
        "0001 5 Jan 2024.csv",
        "0001_2024-01-05T10-15.csv",
        "old/0001.csv",
        "Batch 2/labels.csv",
    ],
    "ann": [
        "0007-ann.xlsx",
        "Ann_0007.csv",
        "0007 (Ann).csv",
        "0007-ann (1).csv",
        "0007-ann2.csv",
        "0007-ann-second-thoughts.csv",
        "Copy of 0007-ANN_v3.csv",
        "from ann.csv",
        "Ann's labels.csv",
        "ann/0007.csv",
        "ann/old/0007-whatever.csv",
        "returned/0007-ann.csv",
        "pilot/0007-ann.csv",
        "london/0007-ann.csv",
    ],
    "eve": ["pilot/0007-eve.csv"],
    "jan": ["0007-jan.csv"],
    "\u738b\u4f1f": ["0007-\u738b\u4f1f.csv"],
    "rater1": ["0007-rater1.csv", "Rater 01/0007.csv"],
    "rater2": ["0007-rater_2.csv"],
}


def test_whom_a_file_names():
    expected = {name: by for by, names in NAMES.items() for name in names}
    found = labelers_of([Path("s", name) for name in expected], Path("s"))
    assert dict(zip(expected, found, strict=True)) == expected


def test_a_hidden_worksheet_keeps_its_labels_and_outvotes_none(tmp_path):
    project, book = start(tmp_path), openpyxl.Workbook()
    (hidden := book.create_sheet("done")).sheet_state = "hidden"
    for sheet, own in (book.active, IDS[0]), (hidden, IDS[1]):
        sheet.append(["id", "label"])
        sheet.append([own, "yes"])
    book.save(path := project.folder / "sheets" / "ann.xlsx")
    assert project.labels() == dict.fromkeys(IDS[:2], "yes")
    book.active.append([IDS[1], "no"])
    book.save(path)
    with pytest.raises(ValueError, match=r"'done \(hidden\)'.* another label"):
        project.labels()


def label_of(answers):
    votes = ballot(answers, task := Classification()).votes
    record = Record()
    for by, label in votes.items():
        record = record.teach(*one_row(label), by)
    return next(iter(consensus(record, task).labels.tolist()), None)


def one_row(label):
    return np.zeros(1, np.int64), np.array([label])


people = st.sampled_from([None, "ann", "bob", "cy"])
cells = st.lists(st.tuples(st.sampled_from("abc"), people), min_size=1, max_size=6)


@given(cells, st.data())
def test_copies_and_order_change_nothing_and_every_dispute_can_end(cast, data):
    def answers(cast, turn=0):
        return [Answer(*x, turn, f"{turn}-{at}", "") for at, x in enumerate(cast)]

    label = label_of(answers(cast))
    copies = data.draw(st.lists(st.sampled_from(cast), max_size=5))
    assert label_of(answers(data.draw(st.permutations(cast + copies)))) == label
    # Whichever of each person's files is the true one, a label has its majority.
    truth = dict((by, x) for x, by in data.draw(st.permutations(cast)))  # noqa: C402
    (best, most), *rest = Counter(truth.values()).most_common()
    is_clear = not rest or rest[0][1] < most
    if label is not None or len(set(cast)) == len(truth):
        assert label == (best if is_clear else None)
    later = [x for turn in range(2, 7) for x in answers([("a", None)], turn)]
    assert label_of(answers(cast) + later) == "a"


@pytest.mark.parametrize("who", ["", "-ann"])
@pytest.mark.parametrize("settler", ["0002.csv", "0002-ann.csv", "bob/0002.csv"])
def test_stale_copies_do_not_outvote_a_correction(tmp_path, who, settler):
    project = start(tmp_path)
    a, b = ids_in(project.next(2))
    names = [f"0001{who} (conflicted copy).csv", f"Copy of 0001{who}.csv"]
    for name in names:
        hand_in(project, name, [a, "yes"], [b, "no"])
    assert project.labels() == {a: "yes", b: "no"}
    hand_in(project, f"0001{who}.csv", [a, "no"], [b, "no"])
    status = project.status()
    (dispute,) = status["disputes"]
    assert (dispute["id"], dispute["votes"]) == (a, ["no", "yes"])
    assert {Path(x).name for x in dispute["files"]} == {*names, f"0001{who}.csv"}
    assert f"{names[0]}, row 2" in "".join(describe(status))
    assert ids_in(project.next(1)) == [a]
    (project.folder / "sheets" / "bob").mkdir()
    hand_in(project, settler, [a, "no"])
    assert project.labels() == {a: "no", b: "no"}


@pytest.mark.parametrize("label", ["yes", "no"])
def test_a_tie_break_that_is_filled_in_place_decides(tmp_path, label):
    project = start(tmp_path)
    (own,) = fill(project.next(1), lambda row: "yes")
    hand_in(project, "0001-ann.csv", [own, "no"])
    fill(project.next(1), lambda row: label)
    assert project.labels() == {own: label}
    (lost,) = project.status()["outvoted"]
    assert (lost["id"], lost["by"]) == (own, "ann" if label == "yes" else None)
    assert "outvoted" in "".join(describe(project.status()))


def test_a_person_asked_again_keeps_one_vote(tmp_path):
    project = start(tmp_path)
    for name, label in ("ann", "yes"), ("bob", "no"):
        hand_in(project, f"{name}.csv", [IDS[0], label])
    project.next(1)
    hand_in(project, "0001-ann.csv", [IDS[0], "yes"])
    assert counts(project) == [0, 0, 0, 1]
    assert ids_in(project.next(1)) == IDS[:1]
    hand_in(project, "0002-ann.csv", [IDS[0], "no"])
    assert project.labels() == {IDS[0]: "no"}


def test_asking_again_settles_nothing_by_itself(tmp_path):
    project = start(tmp_path)
    hand_in(project, "labels.csv", [IDS[0], "no"], [IDS[1], "no"])
    hand_in(project, "labels (1).csv", [IDS[0], "yes"])
    path = project.next(1)
    assert counts(project) == [1, 0, 0, 1]
    fill(path, lambda row: "no")
    assert project.labels()[IDS[0]] == "no"
