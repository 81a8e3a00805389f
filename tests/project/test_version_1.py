"""Projects of version 1 keep the rows, ids and classes that they had."""

import json
import zlib

import openpyxl
import pytest

from fastal import Project
from tests.project.helpers import hand_in

PLAIN = "id,x\n" + "".join(f"{n},{n % 7}\n" for n in range(60))


def earlier(folder, pool=PLAIN, name="pool.csv", **settings):
    if pool is not None:
        (folder / name).write_text(pool)
    old = {"version": 1, "pool": [[name]], "columns": ["x"], "id": "id", "key": "id"}
    (folder / "project.json").write_text(json.dumps(old | settings))
    (folder / "sheets").mkdir()
    return Project(folder)


@pytest.mark.parametrize(
    ("cells", "settings", "labels"),
    [
        (["-1", "1"], {}, None),
        (["NA", "None", "nan"], {}, None),
        (["yes"] * 40 + ["yse"], {}, None),
        ([str(n * 100) for n in range(30)], {}, None),
        (["01", "1", "2"], {}, ["01", "01", "2"]),
        (["01", "2"], {"classes": ["1", "2"]}, ["1", "2"]),
        (
            ["a", "b", "a b", "none; a", "NA", "none"],
            {"task": "multilabel"},
            [{"a"}, {"b"}, {"a b"}, {"none", "a"}, {"NA"}, set()],
        ),
    ],
)
def test_what_people_wrote_is_still_a_class(tmp_path, cells, settings, labels):
    project = earlier(tmp_path, **settings)
    hand_in(project, "0001.csv", *enumerate(cells))
    expected = {str(n): label for n, label in enumerate(labels or cells)}
    assert project.labels() == expected
    project.next(1)
    assert json.loads((tmp_path / "project.json").read_text())["version"] == 2
    assert project.labels() == expected


def test_a_corrected_slip_is_gone_and_a_new_one_is_refused(tmp_path):
    project, rows = earlier(tmp_path), [*enumerate(["yes", "no"] * 9)]
    hand_in(project, "0001.csv", *rows, (20, "yse"))
    project.next(1)
    hand_in(project, "0001.csv", *rows)
    assert project.status()["classes"] == {"yes": 9, "no": 9}
    hand_in(project, "0001.csv", *rows, (20, "yess"))
    with pytest.raises(ValueError, match="slip for 'yes'"):
        project.labels()


def test_a_gap_in_the_pool_is_a_class_only_if_a_sheet_has_it(tmp_path):
    project = earlier(tmp_path, "id,x,y\na,1,1\nb,2,-1\nc,3,\n", label="y")
    with pytest.raises(ValueError, match="row 3: '-1' may be a class"):
        project.labels()
    hand_in(project, "0001.csv", ("c", "-1"))
    assert project.labels() == {"a": "1", "b": "-1", "c": "-1"}


def test_ids_keep_their_spelling(tmp_path):
    project = earlier(tmp_path, 'id,x\n="007",1\n="008",2\n')
    hand_in(project, "0001.csv", ('\'="007"', "yes"))
    assert project.labels() == {'="007"': "yes"}


def check_second_row(folder, pool, name, columns, cells, n_rows):
    marks = [["2", 1, zlib.crc32("\0".join(cells).encode()), 0]]
    project = earlier(folder, pool, name, id=None, columns=columns, marks=marks)
    hand_in(project, "0001.csv", (2, "yes"))
    assert (project.labels(), project.status()["rows"]) == ({"2": "yes"}, n_rows)


@pytest.mark.parametrize(
    ("pool", "columns", "cells", "n_rows"),
    [
        ('a,b\n1,2\n="007",3\n', "ab", ['="007"', "3"], 2),
        ("a,b\n,kg\n1,2\n3,4\n5,6\nTotal,12\n", "ab", "12", 5),
        ('a,b\n1,"x\n2,y\n3,y\n4,y"\n5,z\n', "ab", "5z", 2),
        ('a,b\n1, "x"\n2, "y"\n', "ab", ["2", '"y"'], 2),
        (",text\n0,a\n1,b\n2,c\n", "0a", "2c", 2),
    ],
)
def test_rows_keep_their_numbers(tmp_path, pool, columns, cells, n_rows):
    check_second_row(tmp_path, pool, "pool.csv", list(columns), cells, n_rows)


def test_json_keeps_its_marks(tmp_path):
    pool = '{"a": 1}\n{"a": NaN, "b": [{"at": 3}]}\n'
    check_second_row(tmp_path, pool, "p.jsonl", ["a", "b"], ["nan", '{"at": "3"}'], 2)


def test_a_hidden_worksheet_is_still_the_pool(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["a"])
    (hidden := book.create_sheet()).sheet_state = "hidden"
    for cell in "a", "b", "c_x000D_d":
        hidden.append([cell])
    book.save(tmp_path / "p.xlsx")
    check_second_row(tmp_path, None, "p.xlsx", ["a"], ["c_x000d_d"], 2)
