import csv
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastal._tables._classes import read_classes

BOTH = {"card_lost": "missing, or stolen", "café": ""}
NAMES = dict.fromkeys(BOTH, "")


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_classes(folder / name, None)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("c.txt", "card_lost\r\n\r\n café \r\n", NAMES),
        ("c.txt", "card_lost, café\n", NAMES),
        ("c.txt", "Labels\ncard_lost\ncafé", NAMES),
        ("c.txt", "card_lost: missing, or stolen\ncafé:", BOTH),
        ("c", "# ours\ncard_lost\tmissing, or stolen\ncafé", BOTH),
        ("c.md", "Ours:\n1. **card_lost** \u2013 missing, or stolen\n2. café", BOTH),
        ("c.yaml", 'classes:\n  card_lost: "missing, or stolen"\n  café:\n', BOTH),
        ("c.txt", "name,description\ncard_lost,missing, or stolen\ncafé,", BOTH),
        ("c.csv", "card_lost,missing, or stolen\ncafé", BOTH),
        ("c.csv", "sep=;\ncard_lost;missing, or stolen\ncafé;\n;\n", BOTH),
        ("c.csv", "class\ncard_lost\ncafé\n", NAMES),
        ("c.csv", ",label\n0,card_lost\n1,café\n", NAMES),
        (
            "c.csv",
            "Ours\nid;Meaning;Tag name\n1;missing, or stolen;card_lost\n2;;café",
            BOTH,
        ),
        ("c.json", json.dumps(BOTH), BOTH),
        ("c.txt", "```text\ncard_lost\ncafé\n```\n", NAMES),
        ("c.json", json.dumps({"classes": [*BOTH]}), NAMES),
        (
            "c.jsonl",
            "\n".join(json.dumps({"name": k, "text": v}) for k, v in BOTH.items()),
            BOTH,
        ),
        (
            "c.txt",
            "DESC:def\nwell-known\n-1",
            {"DESC:def": "", "well-known": "", "-1": ""},
        ),
        ("c.txt", "topic: what it is on\nb: c", {"topic": "what it is on", "b": "c"}),
        ("c.json", '{"name": "", "label": "text"}', {"name": "", "label": "text"}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lists_as_people_keep_them(tmp_path, name, text, expected, encoding):
    assert read(tmp_path, name, text, encoding) == expected


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [(), ("Label", "Description"), *BOTH.items(), (3, None)]:
        book.active.append([None, *row])
    book.save(tmp_path / "c.xlsx")
    assert read_classes(tmp_path / "c.xlsx", None) == BOTH | {"3": ""}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.txt", "", "at least two"),
        ("c.txt", "Bill: refund\nbill: charge", "line 2: .* also in line 1"),
        ("c.csv", "a,b\n,c\n", "row 2: 'c' has no class"),
        ("c.csv", 'a,"b\nc,d\n', "cannot be read as a list"),
        ("c.json", "[1,", "cannot be read as a list"),
        ("c.json", "3", "neither a list nor"),
        ("c.json", '[{"x": 1}, {"x": 2}]', "need a 'name'"),
        ("c.txt", "a\n" * 5_000_001, "the limit is 10 MB"),
    ],
    ids=range(8),
)
def test_faults_are_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, text)


WORDS = st.text('ab,;:"-é ', max_size=8).map(lambda text: " ".join(text.split()))


@given(st.dictionaries(WORDS.filter(bool), WORDS, min_size=2), st.sampled_from(",;\t"))
def test_any_table_comes_back(tmp_path_factory, classes, separator):
    path = tmp_path_factory.getbasetemp() / "classes.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = [("name", "description"), *classes.items()]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert read_classes(path, None) == classes
