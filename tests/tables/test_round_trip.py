"""A random table reads back the same, however it was saved."""

import csv
import io
import json
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastal._data import Schema, local_pool
from fastal._tables._open import open_source
from tests.tables.helpers import answers, save_workbook, saved, whole

WESTERN = "très déçu à côté für größer the parcel came late"
WORDS = {
    **dict.fromkeys(
        ["utf-8", "utf-8-sig", "utf-16"], "Köln 好 товар 😀 a parcel is late"
    ),
    "cp1252": WESTERN,
    "cp1251": "очень хороший товар доставка была слишком долгой",
    "gbk": "这个 产品 很好 我们 没有 时间 问题",
}
MARKS = [" ", " ", ", ", "; ", ";", " | ", '" ', ' "', "\n", "\t", "'", "\\"]
NUMBERS = [
    lambda x: f"{x:.2f}",
    lambda x: f"{x:,.2f}",
    lambda x: f"{x:.2f}".replace(".", ","),
    lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda x: f"${x:,.2f}",
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"]
KINDS = {"amount": "number", "day": "time", "label": "category", "note": "text"}


@st.composite
def tables(draw, encoding="utf-8"):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n, words = draw(st.integers(40, 60)), WORDS[encoding].split()
    marks = [" ", *draw(st.lists(st.sampled_from(MARKS), max_size=3))]

    def note():
        parts = [f"{rng.choice(words)}{rng.choice(marks)}" for _ in range(7)]
        return " ".join([*parts, str(rng.choice(words))])

    columns = {
        "id": [f"{own:06}" for own in rng.permutation(n)],
        "amount": (rng.integers(100, 10**6, n) / 100).tolist(),
        "day": [date(2020, 1, 1) + timedelta(int(x)) for x in rng.integers(0, 999, n)],
        "label": rng.choice(words[:3], n).tolist(),
        "note": [note() for _ in range(n)],
    }
    for name in draw(st.sets(st.sampled_from(list(KINDS)))):
        columns[name][rng.integers(n)] = None
    return {name: columns[name] for name in draw(st.permutations(list(columns)))}


def check(path, columns, id):
    source = open_source([path], id)
    assert whole(source) == columns
    table = source.cells(np.arange(source.n_rows)).select(list(KINDS))
    assert Schema.of(local_pool(table)).kinds == KINDS
    if path.suffix != ".parquet":
        pairs = zip(columns["id"], columns["label"], strict=True)
        assert answers(path) == [(own, label or None) for own, label in pairs]


@pytest.mark.usefixtures("parser")
@given(data=st.data())
def test_delimited_text(tmp_path, data):
    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    columns = data.draw(tables(encoding := one_of(*WORDS)))
    day = one_of(*DATES)
    spell = {"amount": one_of(*NUMBERS), "day": lambda x: x.strftime(day)}
    columns = {
        name: ["" if x is None else spell.get(name, str)(x) for x in cells]
        for name, cells in columns.items()
    }
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if (ends := one_of("plain", "longer", "shorter")) == "longer":
        rows = [[*row, ""] for row in rows]
    elif ends == "shorter":
        rows = [row if row[-1] else row[:-1] for row in rows]
    csv.writer(
        text := io.StringIO(),
        delimiter=one_of(*",;\t|"),
        lineterminator=one_of("\n", "\r\n"),
        quoting=one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    ).writerows([*one_of([], [["Export, May"], []]), list(columns), *rows])
    path = saved(tmp_path, text.getvalue(), one_of("a.csv", "a.tsv", "a.txt"), encoding)
    check(path, columns, one_of(None, "id"))


@given(
    tables(),
    st.sampled_from([".json", ".jsonl", ".xlsx", ".parquet"]),
    st.sampled_from([None, "id"]),
)
def test_typed_formats(tmp_path, columns, suffix, id):
    path = tmp_path / f"a{suffix}"
    if suffix == ".parquet":
        pq.write_table(pa.table(columns), path, row_group_size=17)
    elif suffix == ".xlsx":
        save_workbook(path, [list(columns), *zip(*columns.values(), strict=True)])
    else:
        columns["day"] = [day and day.isoformat() for day in columns["day"]]
        records = pa.table(columns).to_pylist()
        values = [records] if suffix == ".json" else records
        saved(tmp_path, "\n".join(map(json.dumps, values)), path.name)
    check(path, columns, id)
