import numpy as np
import pytest
import rispy

from fastal import Project
from tests.project.helpers import counts, fill, hand_in, ids_in, read_csv


def record(n, **tags):
    topic = "sleep apnoea in children" if n % 5 == 0 else "soil erosion on farms"
    own = {"TI": f"Study number {n} of {topic}", "PY": "2020", "AU": "Berg, J."}
    own |= {"AB": f"We looked at {topic}.", "DO": f"10.1000/{n}"} | tags
    lines = "".join(f"{tag}  - {value}\n" for tag, value in own.items() if value)
    return f"TY  - JOUR\n{lines}ER  - \n\n"


def add(folder, name, records):
    (folder / "exports").mkdir(exist_ok=True)
    (folder / "exports" / name).write_text("".join(records))


def start(folder, records=None, name="work", **options):
    add(folder, "m.ris", records or map(record, range(100)))
    options = {"classes": ["in", "out"]} | options
    return Project.init(folder / name, folder / "exports", **options)


def truth(row):
    return "in" if "sleep" in row[2] else "out"


def exported(project, **options):
    path = project.export(project.folder.parent / "out.ris", **options)
    return [own["notes"] for own in rispy.load(path, encoding="utf-8")]


def test_a_paper_is_offered_once_and_its_records_share_its_label(tmp_path):
    add(tmp_path, "a.ris", (record(n, DO="", AB="", ZZ="kept") for n in range(100)))
    project = start(tmp_path)
    header, *rows = read_csv(sheet := project.next(60))
    assert header[:6] == ["id", "label", "title", "abstract", "authors", "year"]
    assert len({row[2] for row in rows if row[3]}) == 60
    labels, status = fill(sheet, truth), project.status()
    assert (status["rows"], status["records"], status["labeled"]) == (100, 200, 60)
    notes = exported(project)
    assert (tmp_path / "out.ris").read_text().count("ZZ  - kept") == 100
    for copy, own in zip(notes[:100], notes[100:], strict=True):
        assert copy == [*own, "fastal_duplicate: yes"]
        label = labels.get(own[1].removeprefix("fastal_id: "))
        word = {"in": "relevant", "out": "irrelevant", None: "not_seen"}[label]
        assert own[0] == f"ASReview_{word}"
        assert own[3] == f"fastal_source: {'person' if label else 'model'}"
    assert len(exported(project, people=True)) == 120
    assert read_csv(project.export(tmp_path / "out.csv"))[0][4] == "title"


def test_ids_and_sheets_survive_order_and_further_exports(tmp_path):
    records = [record(n, DO="") for n in range(100)]
    project, other = start(tmp_path, records), start(tmp_path, records[::-1], "other")
    sheet = project.next(40)
    assert ids_in(sheet) == ids_in(other.next(40))
    labels = fill(sheet, truth)
    before = ids_in(project.export(tmp_path / "out.csv"))
    add(tmp_path, "a.ris", (record(n, PM=n + 1, AB="Long. " * 9) for n in range(100)))
    assert ids_in(project.export(tmp_path / "out.csv")) == before
    (tmp_path / "exports" / "m.ris").unlink()
    assert project.labels() == labels
    (project.folder / "offers" / "papers.txt").unlink()
    assert sorted(project.labels().values()) == sorted(labels.values())


@pytest.mark.parametrize(("second", "state"), [("in", [1, 0]), ("out", [0, 1])])
def test_rows_that_become_one_keep_their_answers(tmp_path, second, state):
    project = start(tmp_path, [record(0), record(0, DO="", PM=7, TI="Schlaf")])
    one, other = ids_in(project.next(2))
    hand_in(project, "0001.csv", [one, "in"], [other, second])
    add(tmp_path, "z.ris", [record(0, PM=7)])
    assert counts(project)[::3] == state
    if second == "out":
        fill(project.next(1), lambda row: "in")
    assert list(project.labels().values()) == ["in"]


def test_a_bound_outlasts_duplicates_but_no_new_paper(tmp_path):
    twins = [record(n, DO="", PM=n, TI=f"Boden {n}") for n in (1, 2, 3)]
    project = start(tmp_path, [*map(record, range(300)), *twins], find="in", recall=0.8)
    while not (status := project.status())["proved"]:
        fill(project.next(30), truth)
    assert status["remaining"] > 20
    add(tmp_path, "a.ris", (record(n, DO="") for n in range(0, 300, 2)))
    assert project.status()["recall_bound"] == status["recall_bound"]
    add(tmp_path, "b.ris", (record(n, PM=n) for n in (1, 2, 3)))
    assert (now := project.status())["rows"] == 300
    assert now["recall_bound"] == pytest.approx(status["recall_bound"], abs=0.03)
    # As many papers join as rows have merged, so the count alone would hide them.
    add(tmp_path, "c.ris", map(record, (500, 505, 510)))
    assert project.status()["recall_bound"] < 0.8


def test_a_proof_outlasts_duplicates(tmp_path):
    twin = record(1, DO="", PM=1, TI="Boden")
    project = start(tmp_path, [*map(record, range(400)), twin], max_error=0.1)
    while not project.status()["proved"]:
        fill(project.next(40), truth)
    add(tmp_path, "a.ris", [record(1, PM=1), *map(record, range(200))])
    assert project.status()["error_bound"] < 0.11
    add(tmp_path, "b.ris", map(record, range(400, 500)))
    assert project.status()["error_bound"] > 0.2


def decided(n):
    word = "not_seen" if n >= 70 else "irrelevant" if n % 5 else "relevant"
    return record(n, N1=f"ASReview_{word}")


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ({"classes": None}, {"relevant": 14, "irrelevant": 56}),
        ({"classes": None, "find": "include"}, {"include": 14, "exclude": 56}),
        ({"classes": ["No", "Yes", "maybe"]}, {"Yes": 14, "No": 56, "maybe": 0}),
        ({"classes": ["drop", "keep"], "find": "keep"}, {"keep": 14, "drop": 56}),
    ],
)
def test_asreview_s_decisions_start_a_project(tmp_path, options, classes):
    project = start(tmp_path, map(decided, range(100)), label="decision", **options)
    assert project.status()["classes"] == classes
    words = [decided(n).split("N1  - ")[1].split()[0] for n in range(100)]
    assert [notes[0] for notes in exported(project)] == words


def test_decisions_that_differ_are_a_dispute(tmp_path):
    records = [*map(decided, range(100)), record(0, N1="ASReview_irrelevant")]
    project = start(tmp_path, records, label="decision")
    (dispute,) = project.status()["disputes"]
    assert dispute["votes"] == ["in", "out"]
    assert fill(project.next(1), truth) == {dispute["id"]: "in"}
    notes = exported(project)
    assert notes[0][0] == notes[-1][0] == "ASReview_relevant"
    assert "ASReview_irrelevant" not in notes[-1]


def test_an_export_without_a_model_keeps_earlier_decisions(tmp_path):
    project = start(tmp_path, map(decided, range(100)))
    with pytest.warns(UserWarning, match="no model"):
        notes = exported(project)
    assert np.sum([own[0] == "ASReview_relevant" for own in notes]) == 14


def test_the_commands(run, tmp_path):
    add(tmp_path, "a.ris", map(decided, range(100)))
    assert "--label decision" in run("init first --pool exports")[1]
    assert "100 records" in run("init work --pool exports/a.ris --label decision")[1]
    assert run("model work -o m.fastal")[0] == 0
    (tmp_path / "new.txt").write_text("PMID- 9\nTI  - Sleep apnoea in children\n")
    for model in "work", "m.fastal":
        assert run(f"predict {model} --pool new.txt -o p.csv")[0] == 0
        assert read_csv(tmp_path / "p.csv")[1][1] == "relevant"
    assert "70 labelled" in run("simulate exports --label decision --repeats 1")[1]
    assert "leave out --id" in run("init other --pool exports --id doi")[2]
    assert "file of the pool" in run("export first -o exports/out.ris")[2]
    assert "file of the pool" in run("export first -o exports/out.csv")[2]
    run("init table --pool pool.csv")
    assert "no column 'title'" in run("export table -o out.ris")[2]
    (tmp_path / "exports" / "a.ris").unlink()
    assert "exported as .csv" in run("export work -o out2.ris")[2]
