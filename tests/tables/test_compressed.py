import gzip

import pytest

from fastal._tables import _files
from fastal._tables._open import open_source
from tests.tables.helpers import answers, pool, saved

CSV = b"id,text\n" + b"".join(b"%d,some words\n" % row for row in range(100))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("pool.csv", CSV),
        ("pool.TSV", "id\ttext\n1\tcaf\xe9, bar\n".encode("utf-16")),
        ("pool.txt", b"one document\nand, yes, another\n"),
        ("pool.jsonl", b'{"id": 1}\n{"id": 2, "x": 3}\n'),
        ("pool.json", b'{"rows": [{"id": 1}, {"id": 2}]}'),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_packed_pool_reads_as_a_plain_one(tmp_path, name, data):
    packed = saved(tmp_path, gzip.compress(data), f"{name}.gz")
    assert pool(packed) == pool(saved(tmp_path, data, name))


@pytest.mark.parametrize("data", [CSV, gzip.compress(CSV)[:-20]], ids=["plain", "cut"])
def test_a_damaged_one_is_named(tmp_path, data):
    with pytest.raises(ValueError, match=r"pool\.csv\.gz cannot be unpacked"):
        pool(saved(tmp_path, data, "pool.csv.gz"))


def test_the_limit_is_on_the_unpacked_size_of_all_files(tmp_path, monkeypatch):
    paths = [saved(tmp_path, gzip.compress(CSV), f"{x}.csv.gz") for x in "ab"]
    monkeypatch.setattr(_files, "MAX_POOL_BYTES", len(CSV))
    assert open_source(paths[:1]).n_rows == 100
    with pytest.raises(ValueError, match="The pool holds"):
        open_source(paths)
    monkeypatch.setattr(_files, "MAX_POOL_BYTES", len(CSV) - 1)
    with pytest.raises(ValueError, match="unpacks to more than"):
        open_source(paths[:1])


def test_a_packed_backup_is_not_taken_for_a_sheet(tmp_path):
    with pytest.raises(ValueError, match="out of sheets/"):
        answers(saved(tmp_path, gzip.compress(b"id,label\n1,a\n"), "0001.csv.gz"))
