"""Ids that a spreadsheet or a new export has rewritten."""

from datetime import date, timedelta
from itertools import pairwise

import pytest

from tests.project.helpers import (
    IDS,
    customers,
    fill,
    filled,
    ids_in,
    start,
    write_csv,
)

DAYS = [str(date(2024, 1, 1) + timedelta(n)) for n in range(200)]


def american(own):
    return "{0.month}/{0.day}/{0.year}".format(date.fromisoformat(own))


def renamed(rows, change):
    return [rows[0], *([change(row[0]), *row[1:]] for row in rows[1:])]


@pytest.mark.parametrize(
    ("ids", "change"),
    [
        (IDS, lambda own: own.lstrip("0")),
        ([str(n) for n in range(7, 1400, 7)], "{}.0".format),
        ([f"ab-{own}" for own in IDS], str.upper),
        (DAYS, american),
    ],
    ids=["zeros", "floats", "case", "dates"],
)
def test_labels_and_the_audit_follow_ids_that_the_pool_respells(tmp_path, ids, change):
    project = start(tmp_path, customers(ids))
    given = fill(project.next(20, audit=10))
    before = project.status()
    write_csv(tmp_path / "pool.csv", renamed(customers(ids), change))
    assert project.labels() == {change(own): label for own, label in given.items()}
    assert project.status() == before
    assert not set(ids_in(project.next(170))) & set(map(change, given))


def test_a_pool_whose_ids_cannot_be_matched_is_refused(tmp_path):
    project = start(tmp_path)
    fill(project.next(20))
    write_csv(tmp_path / "pool.csv", renamed(customers(), "C-{}".format))
    with pytest.raises(ValueError, match="had the id '000001' and now has 'C-000001'"):
        project.labels()


def test_the_twin_of_a_deleted_id_does_not_get_its_label(tmp_path):
    rows = customers(["007", "008", "7", "8"])
    project = start(tmp_path, rows)
    fill(project.next(4), lambda row: "yes" if row[0] == "007" else "")
    write_csv(tmp_path / "pool.csv", [rows[0], *rows[2:]])
    assert project.labels() == {}


@pytest.mark.parametrize("form", ["{}", "row-{}"])
@pytest.mark.parametrize("lost", [0, 100, 185])
def test_row_numbers_that_were_dealt_out_again_are_refused(tmp_path, form, lost):
    ids = list(map(form.format, range(200)))
    header, *rows = customers(ids)
    project = start(tmp_path, [header, *rows])
    given = fill(project.next(100))
    rows[int(next(iter(given)).split("-")[-1])][2] = "Bonn"
    write_csv(tmp_path / "pool.csv", [header, *rows])
    assert project.labels() == given
    del rows[lost]
    write_csv(tmp_path / "pool.csv", [header, *rows])
    assert project.labels().items() <= given.items()
    again = ([own, *row[1:]] for own, row in zip(ids, rows, strict=False))
    write_csv(tmp_path / "pool.csv", [header, *again])
    with pytest.raises(ValueError, match="The ids are row numbers"):
        project.labels()


@pytest.mark.parametrize(
    "change",
    [
        american,
        lambda own: date.fromisoformat(own).strftime("%d.%m.%Y"),
        lambda own: date.fromisoformat(own).strftime("%d-%b-%y"),
        "{} 00:00:00".format,
        lambda own: (date.fromisoformat(own) - date(1899, 12, 30)).days,
    ],
)
def test_dates_on_a_sheet_are_matched(tmp_path, change):
    project = start(tmp_path, customers(DAYS))
    rows = filled(path := project.next(60))
    write_csv(path, renamed(rows, change))
    assert project.labels() == {row[0]: row[1] for row in rows[1:]}


@pytest.mark.parametrize(
    ("change", "message"),
    [(american, "may be any of"), (lambda own: f"Jan-{own[-1]}", "no row has it")],
)
def test_dates_that_cannot_be_matched_are_refused(tmp_path, change, message):
    project = start(tmp_path, customers(["2024-01-05", "2024-05-01"]))
    write_csv(path := project.next(2), renamed(filled(path), change))
    with pytest.raises(ValueError, match=message):
        project.labels()


@pytest.mark.parametrize("form", ["{:.2E}", "{:.0f}"])
def test_long_ids_survive_being_rounded_to_one_number(tmp_path, form):
    project = start(tmp_path, customers([str(12 * 10**17 + n) for n in range(30)]))
    rows = filled(path := project.next(20))
    write_csv(path, renamed(rows, lambda own: form.format(float(own))))
    assert project.labels() == {row[0]: row[1] for row in rows[1:]}


def test_numbered_file_names_that_were_dealt_out_again_are_refused(tmp_path):
    header, *rows = customers([f"doc_{n:04}.txt" for n in range(200)])
    project = start(tmp_path, [header, *rows])
    moved = [[own[0], *row[1:]] for own, row in pairwise(rows)]
    write_csv(tmp_path / "pool.csv", [header, *moved])
    with pytest.raises(ValueError, match="is not the row that had the id"):
        project.labels()
