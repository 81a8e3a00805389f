"""Sheets as they come back, and as they go out."""

import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the team"])
    sheet = book.create_sheet("answers")
    for row in rows:
        sheet.append(row)
    book.save(path)


EDITS = {
    "sorted": lambda rows: [rows[0], *sorted(rows[1:])],
    "moved": lambda rows: [["note", *row[::-1]] for row in rows],
    "title": lambda rows: [["Batch 1; for Ann"], [], *rows],
    "gaps": lambda rows: [x for row in rows for x in (row, [], ["", "", "", ""])],
    "spaces": lambda rows: [[f" {cell}\xa0" for cell in row] for row in rows],
    "case": lambda rows: [[cell.upper() for cell in row] for row in rows],
    "zeros": lambda rows: [[row[0].lstrip("0"), *row[1:]] for row in rows],
    "pasted twice": lambda rows: rows + rows,
    "footer": lambda rows: [*rows, ["Total"]],
}


def test_a_sheet_gives_the_same_labels_however_it_was_saved(tmp_path):
    project = start(tmp_path, classes=["sí", "no"])
    path = project.next(12)
    clean = filled(path, lambda row: "sí" if float(row[2]) > 0 else "no")
    expected = [(row[0], row[1]) for row in clean[1:]]

    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(
        st.sets(st.sampled_from(list(EDITS))),
        st.sampled_from(",;\t|"),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"]),
        st.sampled_from(["\n", "\r\n", "\r"]),
        st.sampled_from(["0001", "from ann"]),
    )
    def check(edits, separator, encoding, end, name):
        rows = clean
        for edit in "zeros", "sorted", "spaces", "case", "pasted twice", "moved":
            rows = EDITS[edit](rows) if edit in edits else rows
        for edit in "footer", "gaps", "title":
            rows = EDITS[edit](rows) if edit in edits else rows
        for old in path.parent.iterdir():
            old.unlink()
        if encoding == "xlsx":
            save_workbook(path.with_name(f"{name}.xlsx"), rows)
        else:
            dialect = {"delimiter": separator, "lineterminator": end}
            write_csv(path.with_name(f"{name}.csv"), rows, encoding, **dialect)
        assert list(project.labels().items()) == expected

    check()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,label\n\n000001,yse\n",
            r"a.csv, row 3: 'yse' is not .* Did you mean 'yes'",
        ),
        ("id,label\n,yes\n", "a.csv, row 2: it has a label but no id"),
        ("id,answer\n000001,yes\n", "a.csv: .* names the columns 'id' and 'label'"),
        ("id,label,label\n", "a.csv, row 1: two columns are named 'label'"),
        ("id,label\n1,yes\n000001,no\n", "row 3: .* has another label in row 2"),
        ('id,label,x\n000001,yes,"a\n000002,no,b\n', "row 2: a quotation mark"),
        ("id,label\n000001,yes,no\n", "row 2: it has 3 cells, but the header"),
        ("id,label\n1," + "y" * 1_000_001, "row 2: .* limit of 1,000,000 characters"),
        ("", "a.csv"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_with_its_file_and_row(tmp_path, text, message):
    project = start(tmp_path)
    (project.folder / "sheets" / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        project.status()


def test_litter_is_ignored_but_no_other_file_is(tmp_path):
    project = start(tmp_path)
    sheets = project.folder / "sheets"
    for name in "~$0001.xlsx", ".~lock.0001.csv#", ".DS_Store", "Thumbs.db":
        (sheets / name).write_bytes(b"\0\1\2")
    assert counts(project) == [0, 0, 0, 0]
    for name, message in ("a.ods", "is not a .csv"), ("a.xlsx", "as a workbook"):
        (sheets / name).write_bytes(b"\0\1\2")
        with pytest.raises(ValueError, match=message):
            project.status()
        (sheets / name).unlink()


def test_files_past_the_limit_are_refused_unread(tmp_path):
    project = start(tmp_path)
    with open(path := project.folder / "sheets" / "a.csv", "wb") as file:
        file.truncate(101 * 10**6)
    with pytest.raises(ValueError, match="101 MB, and the limit is 100 MB"):
        project.status()
    path.unlink()
    with zipfile.ZipFile(
        path.with_suffix(".xlsx"), "w", zipfile.ZIP_DEFLATED, True, 1
    ) as z:
        z.writestr("xl/sharedStrings.xml", bytes(101 * 10**6))
    with pytest.raises(ValueError, match="once unpacked, holds 101 MB"):
        project.status()


@pytest.mark.parametrize(
    "mangle",
    [
        lambda own: f"{int(own):.5E}",
        lambda own: f"{int(own):.14E}".replace(".", ",").replace("E+", "E+0"),
        lambda own: own[:15] + "0000",
        lambda own: f"{int(own):,}",
    ],
)
def test_long_ids_are_matched_after_rounding(tmp_path, mangle):
    project = start(
        tmp_path, customers([f"{n}4567890123456789" for n in range(100, 160)])
    )
    path = project.next(10)
    header, *rows = filled(path)
    write_csv(path, [header[:2], *([mangle(row[0]), row[1]] for row in rows)])
    assert project.labels() == {row[0]: row[1] for row in rows}


def test_an_id_that_may_be_several_is_named(tmp_path):
    project = start(tmp_path, customers([f"12000000000000{n}" for n in range(10, 40)]))
    path = project.next(5, xlsx=True)
    hand_in(project, "0001-ann.csv", ["1.2E+15", "yes"])
    with pytest.raises(
        ValueError, match=r"ann.csv, row 2: the id '1.2E\+15' may be any"
    ):
        project.labels()
    assert openpyxl.load_workbook(path).active["A2"].data_type == "s"


def test_a_mangled_id_never_lands_on_the_row_that_it_now_spells(tmp_path):
    project = start(
        tmp_path, customers([f"{z}{n}" for n in range(1, 9) for z in ("", "00")])
    )
    paths = [project.next(1) for _ in range(16)]
    expected = {}
    for path in paths:
        (own,) = ids_in(path)
        expected[own] = "yes" if own[0] == "0" else "no"
        hand_in(project, path.name, [own.lstrip("0"), expected[own]])
    assert project.labels() == expected
    hand_in(project, "extra.csv", ["7", "no"])
    with pytest.raises(ValueError, match="'7' may be any of '007', '7'"):
        project.labels()


def test_twin_ids_on_one_sheet_are_told_apart_only_while_intact(tmp_path):
    project = start(tmp_path, customers(["007", "7", "a", "A"]))
    path = project.next(4)
    expected = fill(path, lambda row: "yes" if row[0] in ("007", "a") else "no")
    assert project.labels() == expected
    hand_in(project, path.name, ["7", "yes"], ["7", ""], ["a", ""], ["A", ""])
    with pytest.raises(ValueError, match="may be any of"):
        project.labels()


def test_an_id_that_became_a_date_is_named(tmp_path):
    project = start(tmp_path, customers(["MARCH1", "TP53", "BRCA1"]))
    project.next(3)
    hand_in(project, "0001.csv", ["TP53", "no"], ["1-Mar", "yes"], ["BRCA1", "no"])
    with pytest.raises(ValueError, match="row 3: the id '1-Mar' was not on this sheet"):
        project.labels()


def test_text_from_the_pool_stays_text(tmp_path):
    hostile = ["=1+1", "+A1", "-A1", "@SUM(1)", "a\x1b[2Jb", "a;=1", "#N/A"]
    rows = [["id", "x", "=note"], *([text, "-1.5", text] for text in hostile)]
    project = start(tmp_path, rows, classes=["=yes", "no"])
    path = project.next(7)
    shown = ["'=1+1", "'+A1", "'-A1", "'@SUM(1)", "a\ufffd[2Jb", "a;=1", "#N/A"]
    header, *body = read_csv(path)
    assert header == ["id", "label", "x", "'=note"]
    assert sorted(body) == sorted([text, "", "-1.5", text] for text in shown)
    assert '"a;=1"' in path.read_text("utf-8")
    fill(path, lambda row: "'=yes" if "1" in row[0] else "no")
    assert sorted(project.labels()) == sorted(hostile)
    scored = read_csv(project.predict(tmp_path / "out.csv", labels=True))
    assert [row[0] for row in scored[1:]] == shown
    assert {row[-1] for row in scored[1:]} == {"'=yes", "no"}
    path.unlink()
    sheet = openpyxl.load_workbook(project.next(7, xlsx=True)).active
    assert {cell.data_type for cell in (*sheet["A"], *sheet["D"])} == {"s"}
    assert "=1+1" in [cell.value for cell in sheet["D"]]
    assert counts(project) == [0, 7, 0, 0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3,5", "1.234,5", "1,234", "2.000"], [3.5, 1234.5, 1.234, 2000]),
        (["3.5", "1,234", "1.234", "-1e3"], [3.5, 1234, 1.234, -1000]),
        (["1,234"], "row 2: '1,234' may be 1234 or 1.234"),
        (["1", "many"], "row 3: 'many' is not a number"),
    ],
)
def test_numbers_follow_their_file_s_decimal_mark(tmp_path, cells, expected):
    project = start(tmp_path, task="regression", classes=None)
    hand_in(project, "a.csv", *zip(IDS, cells, strict=False))
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            project.labels()
    else:
        assert list(project.labels().values()) == expected
