"""What fastal writes, as a spreadsheet and other programs will read it."""

import codecs
import io
import os
import stat

import openpyxl
import pyarrow as pa
import pytest

from fastal._tables._write import sheet_csv, sheet_workbook, write_table
from tests.project.helpers import IDS, fill, start
from tests.tables.helpers import pool


@pytest.mark.parametrize("last", ["plain", "Köln"])
def test_csv_has_a_mark_only_if_it_has_accents(tmp_path, last):
    parts = [pa.table({"ID": [text]}) for text in ("a", last, "b")]
    write_table(path := tmp_path / "out.csv", parts, 3)
    for data in path.read_bytes(), sheet_csv([["ID", "label"], [last, ""]]):
        assert data.startswith(codecs.BOM_UTF8) == (last == "Köln")
        assert not data.startswith(b"ID")
    assert pool(path) == {"ID": ["a", last, "b"]}


def test_a_choice_from_the_menu_stays_text():
    data = sheet_workbook(
        [["id", "label", "x"], ["1", "", "1-5"]], ["1-5", "6-10", "?"]
    )
    sheet = openpyxl.load_workbook(io.BytesIO(data)).active
    assert sheet.data_validations.dataValidation[0].formula1 == '"1-5,6-10,?"'
    assert {cell.number_format for cell in sheet[2]} == {"@"}


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".xlsx"])
def test_typed_formats_keep_values(tmp_path, suffix):
    columns = {"id": ["007", "=1+1", "1-5"], "p": [0.25, None, 1.5], "n": [1, 2, 3]}
    table = pa.table(columns)
    write_table(path := tmp_path / f"out{suffix}", [table[:2], table[2:]], 3)
    assert pool(path) == columns


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    def parts():
        yield pa.table({"a": [1]})
        raise KeyboardInterrupt

    (path := tmp_path / f"out{suffix}").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, parts(), 2)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_too_many_rows_for_a_workbook_are_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="limit is 1,048,575"):
        write_table(tmp_path / "out.xlsx", [], 2**20)


def test_predict_writes_each_format_and_keeps_the_mode(tmp_path):
    project = start(tmp_path)
    fill(project.next(20))
    found = []
    for suffix in ".csv", ".parquet", ".jsonl", ".xlsx":
        (path := tmp_path / f"out{suffix}").touch(0o600)
        found.append(pool(project.predict(path), "id"))
        assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert all(scores["id"] == IDS for scores in found)
    assert all(scores["predicted"] == found[0]["predicted"] for scores in found)
