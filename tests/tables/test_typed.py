"""JSON, workbooks and Parquet, whose values keep their types."""

import json
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastal import Project
from fastal._tables._cells import as_text, is_vector
from fastal._tables._finding import find_files
from fastal._tables._open import open_source
from tests.project.helpers import ids_in
from tests.tables.helpers import answers, lines, pool, save_workbook, saved, whole

RECORDS = [{"id": 1, "x": 1.125, "t": "1,5"}, {"id": 2, "x": 4, "t": "b"}]
COLUMNS = {"id": [1, 2], "x": [1.125, 4.0], "t": ["1,5", "b"]}


def save_lines(folder, records, name="pool.jsonl"):
    return saved(folder, lines(map(json.dumps, records)), name)


@pytest.mark.parametrize("id", [None, "id"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"version": 1, "data": RECORDS}, indent=2),
        json.dumps(COLUMNS),
        lines(map(json.dumps, RECORDS)),
        lines(json.dumps(record, indent=2) for record in RECORDS),
        *(
            pd.DataFrame(RECORDS).to_json(orient=orient)
            for orient in ("columns", "split", "table")
        ),
    ],
    ids=range(9),
)
def test_the_shapes_of_json(tmp_path, text, id):
    found = pool(saved(tmp_path, text, "pool.json"), id)
    assert {name: found[name] for name in COLUMNS} == COLUMNS


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ('{"a": 1}\n\n{"a": \n{"a": 3}\n', "p.jsonl", "row 3: it is not JSON"),
        ('[\n{"a": 1},\n{"a" 2}\n]', "p.json", "row 3: it is not JSON"),
        ('[{"a": 1}, 2]', "p.json", "row 2: it is not a JSON object"),
        ('{"a": [{"x": 1}], "b": [{"x": 2}]}', "p.json", "several tables: 'a', 'b'"),
        ("[]", "p.json", "is empty"),
        *(
            ('{"a": 1}\n{"a": ' + a * n + "1" + b * n + "}", "p.jsonl", "row 2: .* 100")
            for a, b in (("[", "]"), ('{"": ', "}"))
            for n in (700, 50_000)
        ),
    ],
    ids=range(9),
)
def test_bad_json_is_refused(tmp_path, text, name, message):
    with pytest.raises(ValueError, match=message):
        pool(saved(tmp_path, text, name))


def test_json_files_may_lack_keys_and_differ_in_types(tmp_path):
    files = [{"id": 1, "a": 1}], [], [{"id": "b", "c": True}], [{"id": 3, "a": 0.5}]
    paths = [save_lines(tmp_path, x, f"{n}.jsonl") for n, x in enumerate(files)]
    source = open_source(paths, "id")
    expected = {"id": [1, "b", 3], "a": [1, None, 0.5], "c": [None, True, None]}
    assert whole(source) == expected
    assert source.place(1).endswith("2.jsonl, row 1")


def test_json_values_keep_their_types(tmp_path):
    columns = {
        "mixed": [1.125, "2,5", None, True],
        "vector": [[1, 0.5], None, [2, 3], [0.25, 1]],
        "tags": [["a", "b"], [], None, ["c"]],
        "label": [{"choices": ["a"]}, None, {"choices": []}, None],
        "ragged": [[1, "a"], [[2]], "b", None],
    }
    records = pd.DataFrame(columns).astype(object).to_dict("records")
    source = open_source([save_lines(tmp_path, records)], label="label")
    assert whole(source) == columns
    assert pa.types.is_union(source.schema.field("mixed").type)
    assert is_vector(source.schema.field("vector").type)


def test_ids_keep_every_digit(tmp_path):
    for ids in ["1.10", "1.1", "7"], [str(10**22 + 1), "2"], [str(2**53 + 1), "0.5"]:
        path = saved(tmp_path, lines(f'{{"id": {own}}}' for own in ids), "p.jsonl")
        assert as_text(open_source([path], "id").column("id")).to_pylist() == ids


def test_a_workbook_s_values_keep_their_types(tmp_path):
    columns = {
        "id": [1, 2, 3],
        "label": [1.125, "2,5", None],
        "day": [date(2024, 1, 5), None, date(2023, 2, 1)],
        "time": [datetime(2024, 1, 5), datetime(2024, 1, 5, 9, 30), None],
        "flag": [True, False, None],
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    path = save_workbook(tmp_path / "p.xlsx", rows)
    assert pool(path) == columns
    assert answers(path) == [(1, 1.125), (2, "2,5"), (3, None)]
    assert pa.types.is_union(open_source([path]).schema.field("label").type)


def test_a_sheet_in_json_has_typed_labels(tmp_path):
    labels = [["a", "b"], [0.1], {"choices": ["a"]}, 1.125, False, None, "x"]
    records = [{"id": n, "label": label} for n, label in enumerate(labels)]
    assert answers(save_lines(tmp_path, records)) == list(enumerate(labels))


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    (old := book.active).sheet_state = "hidden"
    for row in [["id", "label"], *([n, "old"] for n in range(9))]:
        old.append(row)
    book.active = sheet = book.create_sheet("new")
    for row in (
        ["id", "label"],
        [123, "a_x000D_\nb"],
        [45, "c_x000D_d"],
        [1.5, "_x0041_"],
    ):
        sheet.append(row)
    sheet["A2"].number_format, sheet["A3"].number_format = "000000", r"00\-00;@"
    book.save(path := tmp_path / "p.xlsx")
    labels = ["a\nb", "c\nd", "_x0041_"]
    assert pool(path, "id") == {"id": ["000123", "0045", "1.5"], "label": labels}
    shown = list(zip(["000123", "0045", 1.5], labels, strict=True))
    assert answers(path) == [*((n, "old") for n in range(9)), *shown]


def test_a_total_leaves_a_workbook_s_numbers_as_numbers(tmp_path):
    rows = [["Sales"], [], ["id", "x"], [1, 2.5], [2, 3], ["Total", 5.5]]
    source = open_source([save_workbook(tmp_path / "p.xlsx", rows)])
    assert whole(source) == {"id": [1, 2], "x": [2.5, 3]}
    assert source.schema.types == [pa.int64(), pa.float64()]


@pytest.mark.parametrize("pattern", ["data", "data/**/*.parquet", "data/*/*/*"])
def test_a_parquet_folder_is_read_as_pyarrow_reads_it(tmp_path, pattern):
    table = pa.table(
        {"id": range(6), "region": ["EU", "US East"] * 3, "year": [9, 9, 9, 10, 10, 10]}
    )
    pq.write_to_dataset(table, folder := tmp_path / "data", ["region", "year"])
    for litter in "_temporary/0", ".staging/0":
        (folder / litter).mkdir(parents=True)
        pq.write_table(table, folder / litter / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    source = open_source(find_files(pattern, tmp_path))
    assert source.cells(np.arange(6)).sort_by("id").to_pydict() == table.to_pydict()
    assert source.n_rows == len(pq.read_table(folder))
    assert sorted(source.column("year").to_pylist()) == table["year"].to_pylist()


def test_a_folder_s_value_keeps_its_zeros_and_yields_to_the_file_s(tmp_path):
    for code in "007", "12", "__HIVE_DEFAULT_PARTITION__":
        (folder := tmp_path / "year=1" / f"code={code}").mkdir(parents=True)
        pq.write_table(pa.table({"year": [1.5]}), folder / "000000_0")
    found = whole(open_source(find_files("year=1", tmp_path)))
    assert found == {"year": [1.5] * 3, "code": [None, "007", "12"]}


def test_a_named_range_index_is_a_column(tmp_path):
    for start in 10, 30:
        index = pd.RangeIndex(start, start + 20, 2, name="case")
        frame = pd.DataFrame({"x": np.arange(10.0)}, index)
        frame.to_parquet(tmp_path / f"{start}.parquet", row_group_size=3)
    source = open_source(find_files("*.parquet", tmp_path))
    assert source.column("case").to_pylist() == list(range(10, 50, 2))
    project = Project.init(tmp_path / "work", tmp_path / "*.parquet", id="case")
    assert sorted(map(int, ids_in(project.next(20)))) == list(range(10, 50, 2))


def test_parquet_categories_stay_categories(tmp_path):
    columns = {"code": [10115, 80331, 10115], "town": ["b", "m", None]}
    for n in range(3):
        part = pd.DataFrame(columns)[n : n + 2].astype("category")
        part.to_parquet(tmp_path / f"{n}.parquet")
    source = open_source(find_files("*.parquet", tmp_path))
    table = source.cells(np.array([0, 1, 4])).select(list(columns))
    assert all(map(pa.types.is_dictionary, table.schema.types))
    assert not is_vector(table["code"].type)
    assert table.to_pydict() == columns
