"""How a project reads the pool's columns, at first and later."""

import json

import numpy as np
import pytest

from fastal._cli import main
from tests.project.helpers import IDS, fill, read_csv, start, write_csv

AMOUNTS = np.random.default_rng(0).uniform(0, 3000, len(IDS)).round(2)


def table(spell="${:,.2f}".format):
    return [["id", "price", "zip", "note", "label"]] + [
        [own, spell(x), 1000 + n % 5, f"k{n * 7919}x", ""]
        for n, (own, x) in enumerate(zip(IDS, AMOUNTS, strict=True))
    ]


def teach(project):
    truth = dict(zip(IDS, np.where(AMOUNTS > 1500, "yes", "no"), strict=True))
    fill(project.next(40), lambda row: truth[row[0]])
    return list(truth.values())


def scores(project):
    return read_csv(project.predict(project.folder / "out.csv"))[1:]


def edit(project, **columns):
    settings = json.loads((path := project.folder / "project.json").read_text())
    settings["columns"] |= columns
    path.write_text(json.dumps(settings))


def test_init_says_how_it_reads_each_column(tmp_path, capsys):
    pool = write_csv(tmp_path / "pool.csv", table())
    line = ["init", str(tmp_path / "w"), "--pool", str(pool), "--id", "id"]
    assert main([*line, "--column", "ZIP=category"]) == 0
    out, err = capsys.readouterr()
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (lines[0].lower(), err) == ("the pool has 200 rows, encoded as utf-8.", "")
    assert lines[2:7] == [
        "id the id",
        "price number",
        "zip category",
        "note left out: nearly every row has its own value, like an id",
        "label left out: it may hold the labels, for which there is --label",
    ]


@pytest.mark.parametrize("strategy", ["auto", "coreset", "typical"])
def test_prices_reach_the_model_as_numbers(tmp_path, strategy):
    rows = table()
    rows[5][1] = "unknown"
    project = start(tmp_path, rows, strategy=strategy)
    truth = teach(project)
    assert np.mean([row[1] for row in scores(project)] == np.array(truth)) > 0.9


def test_kinds_stay_as_the_pool_grows_until_they_are_edited(tmp_path):
    project = start(tmp_path, table(), id=None, columns={"note": "text"})
    project.next(5)
    kinds = project._read().learner.columns
    assert kinds == {"price": "number", "zip": "number", "note": "text"}
    more = [["x", "cheap", f"town {n % 9}", "a", ""] for n in range(2000)]
    write_csv(tmp_path / "pool.csv", table() + more)
    assert project._read().learner.columns == kinds
    edit(project, zip="category", note={"kind": "ignore"})
    assert project._read().learner.columns == {"price": "number", "zip": "category"}
    edit(project, zip={"kind": "numbr"})
    with pytest.raises(ValueError, match="no way to read the column 'zip'"):
        project.next()


@pytest.mark.parametrize("id", ["id", None])
def test_a_pool_in_another_dialect_gives_the_same_model(tmp_path, id):
    project = start(tmp_path, table("{:.2f}".format), id=id)
    fill(project.next(40), lambda row: "yes" if float(row[-4]) > 1500 else "no")
    before = scores(project)
    german = table(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."))
    write_csv(tmp_path / "pool.csv", german, "utf-16", delimiter=";")
    assert scores(project) == before
