"""What label cells say, on sheets and in the pool."""

import json
from datetime import date
from decimal import Decimal

import openpyxl
import pytest

from fastal import Project
from fastal._labels import Classification, Regression, Tags
from tests.project.helpers import IDS, counts, customers, fill, hand_in, start

GAPS = ["#N/A", "nan", "<NA>", "[]", [], "{}", "#REF!", float("nan"), " "]
DOUBTFUL = ["NA", "n/a", "None", "NULL", "-1", "-1.0", -1, -1.0, "-", "."]
DOUBTFUL += [-999, "unlabeled", "Not yet reviewed", "TODO"]
BOTH = frozenset({"bill", "bug"})


def read(task, cells, classes=None):
    reader = task.cell_reader(classes)
    answers = reader.read(cells, "row {}".format)
    reader.check()
    return answers


@pytest.mark.parametrize("task", [Classification, Tags])
def test_a_mark_for_no_label_is_never_taken_for_a_class(task):
    gaps = [x for x in GAPS if task is Classification or x not in ("[]", [], "{}")]
    assert set(read(task, gaps)) == {None}
    for cell in DOUBTFUL:
        if task is Tags and cell in ("None", "-"):
            continue
        assert read(task, [cell], ["yes", "no"]) == [None]
        with pytest.raises(ValueError, match=r"row 0: .* may be a class.* --classes"):
            read(task, [cell])


@pytest.mark.parametrize(
    ("task", "cells", "classes", "expected"),
    [
        (Classification, ["NA", -1.0, "-1"], ["NA", "-1"], ["NA", "-1", "-1"]),
        (Classification, ["si\u0301", "s\xed"], None, ["s\xed"] * 2),
        (Classification, ["none", "[x]"], None, ["none", "[x]"]),
        (Classification, [1, 1.0, "1,0", True], None, ["1", "1", "1", "true"]),
        (Classification, [1, "1.1"], ["01", "1.10"], ["01", "1.10"]),
        (Classification, ["<5", ">5", "5"], None, ["<5", ">5", "5"]),
        (Classification, [["a"], "['a']", '{"choices": ["a"]}'], None, ["a"] * 3),
        (Regression, [1.125, 4.375, "2,5", "1,125"], None, [1.125, 4.375, 2.5, 1.125]),
        (Regression, [Decimal("1.125"), "NA", "[]", -1], None, [1.125, None, None, -1]),
        (Regression, ["$1,234.50", "$2,000", "3"], None, [1234.5, 2000, 3]),
        (Tags, ["c#; issue#12"], None, [{"c#", "issue#12"}]),
        (Tags, ["a\uff1bb", "a\u3001b"], None, [{"a", "b"}] * 2),
        (Tags, ["a\uff0cb"], ["a\uff0cb", "c"], [{"a\uff0cb"}]),
        (Classification, ["cat"] * 20 + ["car"], None, ["cat"] * 20 + ["car"]),
        (Tags, ["a#b", "a#c"], ["a#b", "a", "c"], [{"a#b"}, {"a", "c"}]),
        (Tags, ["None", "-", [], "[]", "set()"], None, [set()] * 5),
    ],
)
def test_cells_are_read(task, cells, classes, expected):
    assert read(task, cells, classes) == expected


@pytest.mark.parametrize("classes", [None, ["bill", "bug", "spam"]])
def test_tags_as_other_programs_write_them(classes):
    cells = [
        *("bill#bug", "bill|bug", "[bill, bug]", "{bill,bug}", "['bill' 'bug']"),
        *('{"choices": ["bill", "bug"]}', "{'choices': ['bill', 'bug']}"),
        *('c("bill", "bug")', "('bill', 'bug')", '["bill", "bug"]', ["bill", "bug"]),
        {"choices": ["bill", "bug"]},
        {"bill": True, "bug": 1, "spam": False},
    ]
    assert read(Tags, cells, classes) == [BOTH] * len(cells)


@pytest.mark.parametrize(
    ("task", "cells", "message"),
    [
        (Classification, ["yes"] * 200 + ["yse"], "row 200: .* for 'yes'.* --classes"),
        (Classification, ["yes"] * 30 + ["yas"], "slip for 'yes'"),
        (Classification, ["Spam"] * 6 + ["spamm"], "slip for 'Spam'"),
        (Classification, ["yes", "no"] * 20 + ["y"], "slip for 'yes'"),
        (Classification, ["not spam"] * 9 + ["not_spam"], "slip"),
        (Classification, ["yes"] * 9 + ["**yes**"], "slip"),
        (Classification, ["1.1", "1.10"], "row 1: .* same number"),
        (Classification, ["01", 1], "row 1: .* same number"),
        (Classification, [["a", "b"]], "--task multilabel"),
        (Classification, [date(2024, 1, 5)], "is the date"),
        (Classification, [n / 7 for n in range(40)], "--task regression"),
        (Regression, ["5k"], "not a number"),
        (Regression, ["<5"], "not a number"),
        (Regression, [True], "not a number"),
        (Regression, ["$5", "\u20ac5"], r"not in \$"),
        (Tags, ["[0, 1, 1]"], "a flag for each tag"),
        (Tags, [[1, 0]], "a flag for each tag"),
        (Tags, ["[0. 1. 1.]"], "a flag for each tag"),
        (Tags, ["none; a"], "beside other tags"),
        (Tags, ["a, NaN"], "beside other tags"),
        (Tags, ["bill", "bug", "bill/bug"], "row 2: .* several tags"),
        (Tags, ["billing"] * 9 + ["biling; bug"], "slip for 'billing'"),
        (Tags, [[{"start": 0, "label": "a"}]], "cannot be read"),
    ],
)
def test_cells_are_refused(task, cells, message):
    with pytest.raises(ValueError, match=message):
        read(task, cells)


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("irrelevant", "relevant"),
        ("typical", "atypical"),
        ("ham", "spam"),
        ("level 1", "level 2"),
        ("stage II", "stage III"),
        ("type_a", "type_b"),
        ("A", "B"),
        ("AB", "AB+"),
    ],
)
def test_a_rare_class_is_no_slip(usual, rare):
    assert read(Classification, [usual] * 99 + [rare])[-1] == rare


def with_labels(*labels, rest):
    column = ["y", *labels, *[rest] * (len(IDS) - len(labels))]
    return [[*row, y] for row, y in zip(customers(), column, strict=True)]


def test_a_search_does_not_take_unread_rows_for_read(tmp_path):
    rows = with_labels(*["yes", "no"] * 10, rest="NA")
    with pytest.raises(ValueError, match=r"pool.csv, row 22: 'NA' may be a class"):
        start(tmp_path, rows, label="y", find="yes", classes=None)
    status = start(tmp_path, rows, label="y", find="yes").status()
    assert (status["labeled"], status["remaining"]) == (20, 180)
    assert status["recall_bound"] < 0.1


@pytest.mark.parametrize(("task", "rest"), [("multilabel", "[]"), ("regression", "-1")])
def test_a_placeholder_that_could_be_a_label_needs_empty_cells(tmp_path, task, rest):
    options = {"label": "y", "task": task, "classes": None}
    with pytest.raises(ValueError, match=r"row 10: .* empty"):
        start(tmp_path, with_labels(*"23456789", rest=rest), **options)
    project = start(tmp_path, with_labels(*"23456789", rest, rest=""), **options)
    assert counts(project) == [9, 0, 0, 0]


def test_a_typed_number_is_never_read_again_as_text(tmp_path):
    rows = [{"id": n, "x": n % 2, "y": y} for n, y in enumerate([1.125, "1,5", None])]
    (pool := tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    project = Project.init(tmp_path / "w", pool, id="id", label="y", task="regression")
    book = openpyxl.Workbook()
    for row in ["id", "label"], [2, 4.375], [1, "1,5"]:
        book.active.append(row)
    book.save(project.folder / "sheets" / "ann.xlsx")
    assert project.labels() == {"0": 1.125, "1": 1.5, "2": 4.375}


@pytest.mark.parametrize("classes", [None, ["a", "b"]])
def test_status_when_no_row_has_a_tag(tmp_path, classes):
    project = start(tmp_path, task="multilabel", classes=classes)
    fill(project.next(10, audit=5), lambda row: "none")
    assert counts(project) == [15, 0, 0, 0]
    project.next(3)


def test_a_spreadsheet_s_gaps_leave_rows_pending(tmp_path):
    project = start(tmp_path)
    hand_in(
        project, "a.csv", [IDS[0], "NA"], ["x", "#N/A"], [IDS[1], "yes"], ["Total", 1]
    )
    assert counts(project) == [1, 1, 0, 0]
