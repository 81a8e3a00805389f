"""Pools in every format, and pools that change."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastal import Project
from fastal._tables import _parquet
from tests.project.helpers import (
    IDS,
    counts,
    customers,
    fill,
    hand_in,
    ids_in,
    read_csv,
    start,
    truth,
    write_csv,
)


def frame():
    header, *rows = customers()
    return pd.DataFrame(rows, columns=header).astype({"x": float})


def two_sheets(folder, pool, **options):
    project = Project.init(folder, pool, id="id", classes=["yes", "no"], **options)
    fill(project.next(30))
    chosen = ids_in(project.next(10))
    return chosen, pq.read_table(project.predict(folder / "out.parquet"))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return two_sheets(folder / "work", write_csv(folder / "pool.csv", customers()))


def parts(folder):
    for number, first in enumerate(range(0, 200, 18)):
        part = frame()[first : first + 18].astype({"town": "category"})
        part.to_parquet(folder / f"pool-{number}.parquet", row_group_size=7)


def german(folder):
    text = frame().to_csv(sep=";", decimal=",", index=False)
    (folder / "pool.csv").write_bytes(f"Kunden;;\n\n{text};;\n".encode("cp1252"))


WRITERS = {
    "parquet": parts,
    "german": german,
    "jsonl": lambda at: frame().to_json(
        at / "pool.jsonl", orient="records", lines=True
    ),
    "xlsx": lambda at: frame().to_excel(at / "pool.xlsx", index=False, startrow=2),
}


@pytest.mark.parametrize("kind", [*WRITERS, "streamed"])
def test_every_format_gives_the_same_sheets_and_scores(
    tmp_path, clean, kind, monkeypatch
):
    if kind == "streamed":
        monkeypatch.setattr(_parquet, "_KEPT_BYTES", 0)
        monkeypatch.setattr(_parquet, "_BATCH_BYTES", 300)
    WRITERS.get(kind, parts)(tmp_path)
    if kind == "german":
        fill_in = lambda row: truth([*row[:2], row[2].replace(",", ".")])  # noqa: E731
        monkeypatch.setattr(fill, "__defaults__", (fill_in,))
    chosen, scores = two_sheets(tmp_path / "work", tmp_path / "pool*")
    assert chosen == clean[0]
    assert scores["id"].to_pylist() == IDS
    np.testing.assert_allclose(scores["p_yes"], clean[1]["p_yes"], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,2\n\n ,3\n", "pool.csv, row 4: the id, 'id', is missing"),
        ("T\nid,x\nb,2\na,3\nb,4\n", "row 5: the id 'b' is also that of .*row 3"),
        ("ident,x\n1,2\n", "no column 'id'. Did you mean 'ident'"),
        ("id,x\n1,2\n2,3\n3,4,5\n", "row 4: it has 3 cells, but the header .* has 2"),
        ('id,x\n1,2\n2,"3\n3,4\n', "row 3: a quotation mark is not closed"),
        ("id,x,x\n1,2,3\n", "two columns named 'x'"),
        ("id,x\n", "has no rows"),
        ("\n", "is empty"),
        ("id\n1\n2\n", "No column is left"),
        ("id,x\n1,2\n2," + "y" * 1_000_001, "row 3: 'x' is longer than the limit"),
    ],
    ids=range(10),
)
def test_a_bad_pool_is_refused_and_leaves_nothing(tmp_path, text, message):
    (tmp_path / "pool.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Project.init(tmp_path / "work", tmp_path / "pool.csv", id="id")
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([3, None, 1], "row 2: the id, 'id', is missing"),
        ([3, 1, 3], "row 3: the id '3' is also"),
        ([1.0, 2.0**60, 3.0], "row 2: .* may have been rounded"),
    ],
)
def test_typed_ids_are_checked_too(tmp_path, ids, message):
    pq.write_table(pa.table({"id": ids, "x": [1, 2, 3]}), tmp_path / "p.parquet")
    with pytest.raises(ValueError, match=message):
        Project.init(tmp_path / "work", tmp_path / "p.parquet", id="id")


def test_json_numbers_keep_their_digits_as_ids(tmp_path):
    rows = [{"id": 10**22 + n, "about": {"x": n}, "v": [n, 0.5]} for n in range(4)]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    project = Project.init(tmp_path / "work", tmp_path / "p.jsonl", id="id")
    header, *body = read_csv(project.next(4))
    assert header == ["id", "label", "about.x", "id (as text)"]
    assert sorted(x[:3] for x in body) == [
        [str(10**22 + n), "", str(n)] for n in range(4)
    ]


def test_labels_and_the_audit_follow_ids_through_a_changing_pool(tmp_path):
    header, *rows = customers()
    project = start(tmp_path, [header, *rows[:150]])
    given = fill(project.next(30)) | fill(project.next(10, audit=30))
    before = project.status()
    write_csv(tmp_path / "pool.csv", [header, *rows[:150][::-1]])
    accuracy = project.status()["estimates"]["accuracy"]
    assert accuracy == pytest.approx(before["estimates"]["accuracy"], abs=0.02)

    write_csv(tmp_path / "pool.csv", [header, *rows[:49:-1]])
    gone = {own for own in given if own in IDS[:50]}
    assert {x["id"] for x in project.status()["left_pool"]} == gone
    assert project.labels() == {k: v for k, v in given.items() if k not in gone}
    assert not set(ids_in(project.next(20, audit=5))) & set(given)
    write_csv(tmp_path / "pool.csv", [header, *rows])
    assert project.labels() == given


def test_without_ids_the_order_is_checked(tmp_path):
    header, *rows = customers()
    project = start(tmp_path, [header, *rows[:150]], id=None, ignore="id")
    given = fill(project.next(10), lambda row: "no")
    write_csv(tmp_path / "pool.csv", [header, *rows], delimiter=";")
    assert project.labels() == given
    row = int(next(iter(given))) - 1
    rows[row], rows[-1] = rows[-1], rows[row]
    write_csv(tmp_path / "pool.csv", [header, *rows])
    with pytest.raises(ValueError, match=f"row {row + 2} is not the row that it was"):
        project.labels()


def test_embeddings_are_learned_from_and_must_keep_step(tmp_path):
    header, *rows = customers()
    vectors = np.random.default_rng(1).normal(size=(200, 4)).astype("f4")
    np.save(path := tmp_path / "vectors.npy", vectors)
    project = start(tmp_path, embeddings=path)
    labels = dict(zip(IDS, np.where(vectors[:, 0] > 0, "yes", "no"), strict=True))
    fill(project.next(60), lambda row: labels[row[0]])
    scored = read_csv(project.predict(tmp_path / "out.csv"))[1:]
    assert np.mean([row[1] == labels[row[0]] for row in scored]) > 0.85
    write_csv(tmp_path / "pool.csv", [header, *rows[::-1]])
    with pytest.raises(ValueError, match="has moved in the pool, but its embedding"):
        project.status()
    np.save(path, vectors[::-1])
    assert counts(project) == [60, 0, 0, 0]
    np.save(path, vectors[:5])
    with pytest.raises(ValueError, match="has 5 rows and the pool has 200"):
        project.status()


def test_the_pool_s_own_labels_are_votes_and_are_not_shown(tmp_path):
    rows = [
        [*row, y]
        for row, y in zip(
            customers(), ["y", "Yes", "no", "no", *[""] * 197], strict=True
        )
    ]
    project = start(tmp_path, rows, label="y")
    hand_in(project, "a.csv", [IDS[2], "yes"])
    assert project.labels() == {IDS[0]: "yes", IDS[1]: "no"}
    header, first, *_ = read_csv(project.next(5))
    assert header == ["id", "label", "x", "town"]
    assert first[0] == IDS[2]


@pytest.mark.parametrize("with_pool", [True, False])
def test_the_folder_can_move(tmp_path, with_pool):
    (old := tmp_path / "old").mkdir()
    given = fill(start(old).next(5))
    if with_pool:
        folder = old.rename(tmp_path / "new [1]") / "work"
    else:
        folder = shutil.move(old / "work", tmp_path / "work")
    assert Project(folder).labels() == given
    next(tmp_path.glob("*/pool.csv")).unlink()
    with pytest.raises(FileNotFoundError, match="If it has moved, correct 'pool'"):
        Project(folder).labels()


def test_parquet_columns_of_any_type(tmp_path):
    numbers = np.arange(40)
    columns = {
        "id": [bytes([200 + n]) for n in numbers],
        "x": numbers - 20.0,
        "price": pa.array(numbers / 4).cast(pa.decimal128(9, 2)),
        "when": pa.array(numbers * 10**12, pa.timestamp("ns")),
        "long": pa.array(numbers, pa.duration("s")),
        "empty": [None] * 40,
        "view": pa.array(["a"] * 40, pa.string_view()),
        "vector": [[n, 1.0] for n in numbers],
        "ragged": [[1] * (n % 3) for n in numbers],
        "nested": [{"a": n} for n in numbers],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "p.parquet")
    project = Project.init(tmp_path / "work", path, id="id", columns={"x": "number"})
    reasons = project._read().schema.reasons
    assert reasons.keys() == {"empty", "ragged", "nested"}
    fill(project.next(20))
    project.next(5, xlsx=True)
    scored = read_csv(project.predict(tmp_path / "out.csv"))
    assert [scored[1][:2], scored[-1][:2]] == [["c8", "no"], ["ef", "yes"]]
