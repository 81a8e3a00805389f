"""Columns of hints: learnt from, never shown, and never taken for labels."""

import json
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastal import Project, load_model
from fastal._cli._report import describe
from fastal._labels import Classification
from fastal._project import _features
from fastal._project._hint_cells import read_amounts, read_names
from tests.project.helpers import (
    IDS,
    customers,
    edit,
    fill,
    hand_in,
    read_csv,
    start,
    write_csv,
)


def sign(row):
    return "yes" if float(row[1]) > 0 else "no"


def hinted(hint=sign, names=("llm", "sure"), ids=IDS):
    header, *rows = customers(ids)
    return [[*header, *names], *([*row, hint(row), "85%"] for row in rows)]


def secret(row):
    """Return a label of which the model's columns say nothing."""
    return "yes" if int(row[0]) % 3 else "no"


def column(path, name):
    return pd.read_csv(path, dtype={"id": str}).set_index("id")[name].to_dict()


@pytest.mark.parametrize("classes", [None, ["yes", "no"]])
def test_every_command_works_with_hints_and_no_labels(tmp_path, classes):
    project = start(tmp_path, rows := hinted(), hints="llm:sure", classes=classes)
    expected = {row[0]: row[3] for row in rows[1:]}
    assert read_csv(project.next(5))[0] == ["id", "label", "x", "town"]
    for path, name in [
        (project.export(tmp_path / "a.csv"), "label"),
        (project.predict(tmp_path / "b.csv"), "predicted"),
    ]:
        assert len(column(path, name).items() & expected.items()) >= 190
    assert set(column(tmp_path / "a.csv", "source").values()) == {"model"}
    project.model(tmp_path / "m.fastal")
    new = pd.DataFrame({"x": [-2.0, 2.0], "town": "Nice"})
    assert load_model(tmp_path / "m.fastal").predict(new).tolist() == ["no", "yes"]
    status = project.status()
    assert (status["labeled"], status["hints"][0]["count"]) == (0, 200)
    assert "not known yet" in "".join(describe(status))


def test_hints_follow_a_pool_that_is_reordered_and_grown(tmp_path, monkeypatch):
    project = start(tmp_path, hinted(secret), hints=["llm"], ignore="sure")
    fill(project.next(40, audit=20), secret)
    header, *rows = hinted(secret, ids=[*IDS, "000300", "000301"])
    write_csv(tmp_path / "pool.csv", [header, *rows[::-1]])
    expected = {row[0]: secret(row) for row in rows}
    assert column(project.export(tmp_path / "a.csv"), "label") == expected

    def in_parts(self):
        return (self.take(at) for at in np.array_split(np.arange(202), 3))

    monkeypatch.setattr(_features.Features, "blocks", in_parts)
    assert column(project.predict(tmp_path / "b.csv"), "predicted") == expected
    (hint,) = project.status()["hints"]
    assert (hint["count"], hint["agreement"]) == (202, 1)


def test_an_audit_alone_measures_the_model_of_the_hints(tmp_path):
    project = start(tmp_path, hinted(), hints="llm:sure")
    fill(project.next(0, audit=30))
    assert project.status()["estimates"]["accuracy"]["value"] > 0.85


def test_hints_can_be_added_in_the_settings(tmp_path):
    project = start(tmp_path, hinted())
    edit(project, hints={"LLM": None})
    assert read_csv(project.next(5))[0] == ["id", "label", "x", "town", "sure"]
    assert "llm" not in project.model().columns_
    edit(project, hints={"gone": None})
    with pytest.raises(ValueError, match=r"no column 'gone'.* Correct \"hints\""):
        project.status()


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("gpt:4", {"gpt:4": None}),
        ("GPT:4:p:max", {"gpt:4": "p:max"}),
        ({"gpt:4": "p:max"}, {"gpt:4": "p:max"}),
    ],
)
def test_names_may_hold_colons(tmp_path, given, stored):
    project = start(tmp_path, hinted(names=("gpt:4", "p:max")), hints=given)
    assert json.loads((project.folder / "project.json").read_text())["hints"] == stored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hints": "llm:shure"}, "no column 'shure'. Did you mean 'sure'"),
        ({"hints": "id"}, "holds the ids"),
        ({"hints": "llm", "label": "llm"}, "holds people's labels"),
        ({"hints": "llm:llm"}, "both hints and a confidence"),
        ({"hints": ["llm", "llm:sure"]}, "given twice"),
        ({"hints": "llm", "columns": {"llm": "category"}}, "belongs to --hint"),
    ],
)
def test_a_column_has_one_use(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        start(tmp_path, hinted(), **options)


def test_cells_that_are_no_label_are_reported(tmp_path, run):
    rows = hinted()
    cells = [" YES ", "No.", '"yes"', "", "maybe", "maybe", "?", "['yes', 'no']"]
    for row, cell in zip(rows[1:], cells, strict=False):
        row[3] = cell
    rows[1][4] = "high"
    write_csv(tmp_path / "pool.csv", rows)
    for line in "init p --pool pool.csv --classes yes no --hint llm:sure", "status p":
        code, out, err = run(line)
        assert (code, err) == (0, "")
        assert "195" in out
        assert "In 'llm', 4 cells are no label of this project" in out
        assert "'maybe'" in out
        assert "In 'sure', 1 cell is no number" in out


def test_a_hinted_class_lasts_until_people_refute_it(tmp_path):
    def hint(row):
        return "unsure" if row[0] in IDS[:10] else sign(row)

    project = start(tmp_path, rows := hinted(hint), hints="llm", classes=None)
    hand_in(project, "a.csv", *([row[0], sign(row).title()] for row in rows[11:30]))
    assert list(project.status()["classes"]) == ["No", "Yes", "unsure"]
    hand_in(project, "b.csv", *([row[0], sign(row)] for row in rows[1:6]))
    status = project.status()
    assert list(status["classes"]) == ["No", "Yes"]
    assert status["hints"][0]["ignored_examples"] == ["unsure"]


@pytest.mark.parametrize(
    ("cells", "are_shares", "expected"),
    [
        (["3,5", " 2 ", "1.234", "", "x"], False, [3.5, 2, 1234, None, None]),
        (["3.5", "1.234", "$1,200", "1e999"], False, [3.5, 1.234, 1200, None]),
        (["3,5", "1,234", "-,5"], False, [3.5, 1.234, -0.5]),
        (["1,234", "7", "5%"], False, [None, 7, None]),
        (["85%", "0,9", "7,5 %"], True, [0.85, 0.9, 0.075]),
        (["85%", "90"], True, [85, 90]),
        ([0.5, None, np.inf], True, [0.5, None, None]),
        ([None, None], True, [None, None]),
    ],
)
def test_numbers_are_read_as_on_sheets(cells, are_shares, expected):
    values, unread = read_amounts(pa.chunked_array([cells]), are_shares=are_shares)
    np.testing.assert_allclose(values, np.array(expected, float))
    pairs = zip(cells, expected, strict=True)
    assert unread.n_rows == sum(bool(cell) and x is None for cell, x in pairs)


def test_each_distinct_cell_is_read_once():
    reader, seen = Classification.cell_reader(["yes", "no"]), []
    read, reader._read = reader._read, lambda cell: seen.append(cell) or read(cell)
    hints, _ = read_names(pa.chunked_array([["yes", "No"] * 500] * 2), reader, False)
    assert (seen, hints.counts.tolist()) == (["yes", "No"], [1000, 1000])


@pytest.mark.parametrize("classes", [None, ["far", "high"]])
@pytest.mark.parametrize("as_lists", [False, True])
def test_hints_of_tags(tmp_path, classes, as_lists):
    def tags(x, town):
        return ["far"] * (town == "Nice") + ["high"] * (float(x) > 0)

    ids, x, town = zip(*customers()[1:], strict=True)
    lists = list(map(tags, x, town))
    texts = ["; ".join(own) or "none" for own in lists]
    table = {"id": ids, "x": x, "town": town, "llm": lists if as_lists else texts}
    pq.write_table(pa.table(table), pool := tmp_path / "pool.parquet")
    options = {"id": "id", "task": "multilabel", "classes": classes, "hints": "llm"}
    project = Project.init(tmp_path / "work", pool, **options)
    for _ in range(2):
        for command, name in (project.export, "label"), (project.predict, "predicted"):
            found = column(command(tmp_path / "a.csv"), name)
            assert np.mean(np.array([*found.values()]) == texts) > 0.9
        fill(project.next(15), lambda row: ";".join(tags(*row[2:])) or "none")
    assert project.status()["hints"][0]["agreement"] == 1


def test_hints_of_amounts(tmp_path):
    rows = hinted(lambda row: f"{3 * float(row[1]):.2f}".replace(".", ","))
    project = start(tmp_path, rows, hints="llm:sure", task="regression", classes=None)
    expected = [3 * float(row[1]) for row in rows[1:]]
    for _ in range(2):
        found = column(project.predict(tmp_path / "a.csv"), "predicted")
        np.testing.assert_allclose([*found.values()], expected, atol=0.5)
        fill(project.next(15), lambda row: f"{3 * float(row[2]):.2f}")
    assert project.status()["hints"][0]["count"] == 200


def test_a_full_column_of_labels_points_to_hints(tmp_path, run):
    write_csv(tmp_path / "pool.csv", hinted())
    assert "--hint" in run("init p --pool pool.csv --label llm")[1]
    code, _, err = run("next p")
    assert code == 1
    assert '"hints": {"llm": null}' in err
    edit(Project("p"), label=None, hints={"llm": None})
    assert run("next p")[0] == 0


def test_only_a_changed_model_is_warned_of(tmp_path):
    ids = [f"{number:06}" for number in range(1000)]
    rows = hinted(secret, ids=ids)
    project = start(tmp_path, rows, hints="llm:sure", max_error=0.1)
    while not project.status()["proved"]:
        given = fill(path := project.next(40), secret)
    own = next(iter(given))
    fill(path, lambda row: "no" if row[0] == own else secret(row))
    with warnings.catch_warnings(action="error"):
        project.model()
    write_csv(tmp_path / "pool.csv", hinted(sign, ids=ids))
    with pytest.warns(UserWarning, match="pool or its hints are edited"):
        project.model()
