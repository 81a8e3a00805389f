"""A project's model in a file, and on other rows than the pool's."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastal
from fastal import Project
from fastal._storage._model_file import read_model, write_model
from tests.project.helpers import customers, fill, read_csv, start, write_csv

N = 150
rng = np.random.default_rng(0)
x = rng.normal(size=N)
POOL = pd.DataFrame(
    {
        "id": [f"{i:05}" for i in range(N)],
        "x": [f"{v:.3f}" for v in x + 4],
        "price": [f"{v:.2f}" if v > 3 else " " for v in rng.random(N) * 90],
        "day": [f"{13 + i % 15}/{1 + i % 12:02}/2021" for i in range(N)],
        "cover": np.where(x + rng.normal(size=N) > 0, "None", "Full"),
        "size": np.where(x + rng.normal(size=N) > 0, "2.50", "1.10"),
        " note": [f"case {i} is {'good' if v > 0 else 'bad'}" for i, v in enumerate(x)],
        "secret": rng.random(N),
    }
)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    POOL.to_csv(folder / "pool.csv", index=False)
    options = {"ignore": "secret", "columns": {"size": "category"}, "id": "id"}
    project = Project.init(
        folder / "work", folder / "pool.csv", classes=["yes", "no", "odd"], **options
    )
    fill(project.next(50), lambda row: "yes" if float(row[2]) > 4 else "no")
    project.model(folder / "m.fastal")
    project.predict(folder / "own.csv")
    return folder


def scores(path):
    return pd.read_csv(path, dtype={"id": str})


def test_a_plain_frame_gets_the_projects_answers(shipped):
    own, frame = scores(shipped / "own.csv"), pd.read_csv(shipped / "pool.csv")
    project, before = Project(shipped / "work"), frame.copy()
    for model in fastal.load_model(shipped / "m.fastal"), project.model():
        for X in frame, frame[frame.columns[::-1]].drop(columns=["id", "secret"]):
            assert_allclose(model.predict_proba(X), own[["p_no", "p_yes"]], atol=1e-6)
            assert_array_equal(model.predict(X[7:8]), own["predicted"][7:8])
    assert frame.equals(before)


def test_a_new_process_needs_no_extra(shipped):
    code = f"""if True:
        import sys
        class Absent:
            def find_spec(name, *_):
                if name in "pandas pyarrow polars openpyxl chardet clevercsv".split():
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent)
        import fastal, numpy as np
        model = fastal.load_model({str(shipped / "m.fastal")!r})
        print(*model.predict(np.array({POOL.iloc[:9, 1:-1].values.tolist()}, object)))
        print(*model.predict({POOL.iloc[:9, ::-1].to_dict("records")}))
    """
    out = subprocess.check_output([sys.executable, "-Wignore", "-c", code], text=True)
    assert out.split() == 2 * scores(shipped / "own.csv")["predicted"][:9].tolist()


def test_records_are_read_by_name(shipped):
    model = fastal.load_model(shipped / "m.fastal")
    records = POOL.to_dict("records")
    assert_allclose(model.predict_proba(records), model.predict_proba(POOL))
    with pytest.raises(ValueError, match="lacks the column 'x'"):
        model.predict(POOL.drop(columns="x").to_dict("records"))


@pytest.mark.parametrize(("unit", "first"), [("kg", 0), ("kg", 1), ("-", 0)])
def test_a_row_of_units_is_not_scored(shipped, run, unit, first):
    header, row = read_csv(shipped / "pool.csv")[:2]
    units = [unit * (name == "x") for name in header]
    write_csv(Path("new.csv"), [x[first:] for x in (header, units, row)])
    assert run(f"predict {shipped / 'm.fastal'} --pool new.csv -o o.csv")[0] == 0
    assert_allclose(scores("o.csv")["p_yes"], scores(shipped / "own.csv")["p_yes"][:1])


def test_a_model_file_replaces_only_predictions(shipped, run):
    command = f"predict {shipped / 'm.fastal'} --pool {shipped / 'pool.csv'} -o "
    before = read_csv("pool.csv")
    assert "holds no predictions" in run(command + "pool.csv")[2]
    assert read_csv("pool.csv") == before
    for name in 2 * ["o.csv", "o.xlsx", "o.jsonl", "o.parquet"]:
        assert run(command + name)[0] == 0


def typed(frame):
    return frame.assign(
        x=frame["x"].astype(float),
        price=pd.to_numeric(frame["price"], errors="coerce"),
        day=pd.to_datetime(frame["day"], dayfirst=True),
    )


def in_another_dialect(frame, path):
    frame = frame.assign(
        x=frame["x"].str.replace(".", ","),
        price=frame["price"].str.replace(".", ","),
        day=typed(frame)["day"].dt.strftime("%m/%d/%Y"),
    )
    frame.rename(columns=str.upper).to_csv(
        path, sep=";", index=False, encoding="utf-16"
    )


@pytest.mark.parametrize("first", ["work", "m.fastal"])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("new.csv", lambda frame, path: frame.to_csv(path, index=False)),
        ("new.txt", in_another_dialect),
        ("new.parquet", lambda frame, path: typed(frame).to_parquet(path)),
        ("new.xlsx", lambda frame, path: typed(frame).to_excel(path, index=False)),
    ],
)
def test_other_files_get_the_same_answers(shipped, run, first, name, write):
    rows = [*range(60, 20, -1), 21]
    write(POOL.iloc[rows, -2::-1].assign(extra="more"), name)
    assert run(f"predict {shipped / first} --pool {name} -o o.csv") == (
        0,
        "o.csv\n",
        "",
    )
    own = scores(shipped / "own.csv").iloc[rows].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        scores("o.csv").rename(columns={"ID": "id"}).iloc[:, 1:],
        own.iloc[:, 1:],
        atol=1e-6,
    )
    assert [row[0] for row in read_csv("o.csv")[1:]] == own["id"].tolist()


def test_new_rows_need_no_id_and_may_be_few(shipped, run):
    POOL[3:4].drop(columns="id").to_csv("new.csv", index=False)
    line = f"predict {shipped / 'm.fastal'} --pool new.csv -o"
    assert run(f"{line} o.csv") == (0, "o.csv\n", "")
    predicted = read_csv(shipped / "own.csv")[4][1]
    assert [row[:2] for row in read_csv("o.csv")] == [
        ["row", "predicted"],
        ["1", predicted],
    ]
    assert run(f"{line} o.csv --id cover")[0] == 0
    assert read_csv("o.csv")[0][0] == "cover"
    assert "no column 'nobody'" in run(f"{line} o.csv --id nobody")[2]
    assert "this command reads" in run(f"{line} new.csv")[2]
    assert "project's record" in run(f"{line} {shipped / 'work/sheets/0001.csv'}")[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="price"), "lacks the column 'price'"),
        (lambda X: X.rename(columns={"cover": "covers"}), "'cover'.*Is 'covers' meant"),
        (lambda X: X.assign(x="high"), "column 'x' has cells such as 'high'"),
        (lambda X: X.assign(x=X["day"]), "olumn 'x'"),
        (lambda X: X.assign(day="Monday"), "column 'day'"),
        (lambda X: X.assign(cover=np.arange(N) % 2), "column 'cover'.*'Full'"),
        (lambda X: X.assign(size="large"), "column 'size'"),
        (lambda X: X.assign(**{" note": x}), "column 'note'"),
    ],
)
def test_a_missing_or_retyped_column_is_named(shipped, run, change, message):
    (frame := change(POOL)).to_parquet("new.parquet")
    with pytest.raises(ValueError, match=message):
        fastal.load_model(shipped / "m.fastal").predict(frame)
    with pytest.raises(ValueError, match=f"new.parquet.*{message}|{message}"):
        Project(shipped / "work").predict("o.csv", pool="new.parquet")
    code, _, err = run(f"predict {shipped / 'm.fastal'} --pool new.parquet -o o.csv")
    assert (code, err.count("\n")) == (1, 1)


def test_what_may_be_honest_gets_a_warning(shipped):
    model = fastal.load_model(shipped / "m.fastal")
    for name, X in (
        ("x", POOL[:1].assign(x="high")),
        ("cover", POOL.assign(cover="Half")),
    ):
        with pytest.warns(UserWarning, match=f"column '{name}'"):
            model.predict(X)
    model.predict(POOL.assign(x=None, price="NA"))


def test_a_damaged_or_later_file_gets_one_line(shipped, run, tmp_path):
    state = read_model(shipped / "m.fastal")
    write_model("later", state | {"version": 2})
    write_model("odd", state | {"origin": state["origin"] | {"classes": [1]}})
    (tmp_path / "cut").write_bytes((shipped / "m.fastal").read_bytes()[:-50])
    for name, cause in (
        ("later", "Upgrade fastal"),
        ("odd", "origin"),
        ("cut", "cut short"),
    ):
        code, _, err = run(f"predict {name} --pool pool.csv -o o.csv")
        assert (code, err.count("\n"), cause in err) == (1, 1, True)


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"task": "regression"}, lambda row: row[2]),
        ({"task": "multilabel"}, lambda row: "b; a" if float(row[2]) > 0 else "c"),
        ({"find": "a"}, lambda row: "a" if float(row[2]) > 0 else "b"),
    ],
)
def test_amounts_tags_and_searches(run, tmp_path, options, answer):
    fill(start(tmp_path, classes=None, **options).next(30), answer)
    assert run("model work -o m") == (0, "m\n", "")
    run("predict work -o own.csv")
    assert run("predict m --pool pool.csv -o o.csv")[0] == 0
    assert read_csv("o.csv") == read_csv("own.csv")


@pytest.mark.parametrize("strategy", ["bootstrap-lv", "coreset", "acms"])
def test_a_model_that_cannot_leave_still_scores_other_rows(run, tmp_path, strategy):
    fill(start(tmp_path, strategy=strategy, ignore="town").next(30))
    assert '"strategy" to "auto"' in run("model work -o m")[2]
    write_csv(tmp_path / "new.csv", [row[::-1] for row in customers()[:20]])
    run("predict work -o own.csv")
    assert run("predict work --pool new.csv -o o.csv")[0] == 0
    assert read_csv("o.csv") == read_csv("own.csv")[:20]


def test_embeddings(run, tmp_path):
    np.save("e.npy", vectors := np.array([[float(r[1]), 1] for r in customers()[1:]]))
    np.save("narrow.npy", vectors[:, :1])
    fill(start(tmp_path, embeddings="e.npy").next(30))
    run("model work -o m")
    run("predict work -o own.csv")
    assert_array_equal(
        fastal.load_model("m").predict(vectors), scores("own.csv")["predicted"]
    )
    for first in "work", "m":
        line = f"predict {first} --pool pool.csv -o o.csv"
        assert "--embeddings FILE.npy" in run(line)[2]
        assert "has 1 column" in run(f"{line} --embeddings narrow.npy")[2]
        assert run(f"{line} --embeddings e.npy")[0] == 0
        assert read_csv("o.csv") == read_csv("own.csv")


def test_a_model_of_documents_from_python(run, tmp_path):
    texts = ["cheap pills", "lunch at noon", "cheap watches", "lunch is late"]
    fastal.AutoClassifier().fit(texts, [10, 9, 10, 9]).save("m")
    (tmp_path / "new.txt").write_text("cheap shoes for you\nwhere is lunch\n")
    assert run("predict m --pool new.txt -o o.csv")[0] == 0
    assert [row[1] for row in read_csv("o.csv")] == ["predicted", "10", "9"]


def test_the_command_fits_tags_as_python_does(tmp_path):
    # In a new process, no public name has been imported.
    project = start(tmp_path, task="multilabel")
    fill(project.next(30), lambda row: "yes; no" if float(row[2]) > 0 else "no")
    path = tmp_path / "tags.fastal"
    command = "-m", "fastal", "model", project.folder, "-o", path
    subprocess.run([sys.executable, *command], check=True)
    X = pd.read_csv(tmp_path / "pool.csv")
    expected = project.model().predict_proba(X)
    assert np.array_equal(fastal.load_model(path).predict_proba(X), expected)
