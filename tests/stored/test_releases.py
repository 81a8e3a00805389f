"""All that a release stores, from 0.3.0 on. Never remake an old release's folder.

``python -m tests.stored.test_releases`` writes the folder of the present version.
"""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastal
from tests.page.conftest import Office
from tests.stored import test_pickles, test_signatures

HERE = Path(__file__).parent
AT = np.arange(400)
SIZE = AT * 37 % 101
POOL = pd.DataFrame(
    {
        "id": [f"{at:06d}" for at in AT],
        "size": np.where(AT % 17, SIZE, np.nan),
        "price": [f"${size * 31.5:,.2f}" for size in SIZE],
        "town": np.array(["Ely", "Rye", "Ayr"])[AT % 3],
        "code": [f"{'EJK'[at % 3]}{at * 7 % 70}.{at % 2}" for at in AT],
        "day": pd.date_range("2020-01-20", periods=len(AT)).strftime("%d/%m/%Y"),
        "note": [
            f"a {'large' if size > 55 else 'small'} parcel for door {at}"
            for at, size in enumerate(SIZE)
        ],
    }
)
CLASSES = np.where((SIZE > 50) ^ (AT % 41 == 0), "big", "little")
GUESSES = np.where(SIZE > 60, "big", "little")
TAGS = np.array([{c, t} for c, t in zip(CLASSES.tolist(), POOL.town, strict=True)])
AMOUNTS = np.exp(SIZE / 30) + AT % 3
RIS = "".join(
    f"TY  - JOUR\nTI  - A long enough study of {'sleep' if at % 5 else 'soil'} number "
    f"{at}\nPY  - 2020\nDO  - 10.1000/{at}\nER  - \n\n"
    for at in [*range(30), 3]
)


def letters(texts):
    return [[text.count(letter) for letter in "aeglmr0123"] for text in texts]


def embedder(name):
    return {"embedder": fastal.Embedder(letters)} if name == "embedded" else {}


def learners():
    """Return runs that between them use every part of the formats."""

    def made(truth, n_labels, *strategy, **options):
        learner = fastal.ActiveLearner(POOL, *strategy, random_state=0, **options)
        learner.run(lambda rows: truth[rows], budget=n_labels, batch_size=20)
        return learner

    people = made(CLASSES, 40, columns={"day": "ignore"})
    people.teach(range(10), CLASSES[:10], by="Ann")
    people.teach(range(5, 15), GUESSES[5:15], by="Bo")
    people.skip(399)
    people.hint(GUESSES, confidence=abs(SIZE - 60), by="rule")
    people.teach(rows := people.audit(20), CLASSES[rows])
    described = {"big": "a large parcel", "little": "a small parcel"}
    return {
        "people": people,
        "proof": made(CLASSES, 400, fastal.LabelAll(0.1)),
        "search": made(CLASSES, 300, fastal.RelevanceSampling("big", recall=0.8)),
        "amounts": made(AMOUNTS, 60, task="regression"),
        "tags": made(TAGS, 60, task="multilabel"),
        "embedded": made(CLASSES, 20, classes=described, **embedder("embedded")),
    }


def facts(name, learner):
    """Return what a run must still hold. Any later release may fit another model."""
    labels = [sorted(x) if isinstance(x, set) else x for x in learner.labels.tolist()]
    found = {
        "rows": learner.labeled_rows.tolist(),
        "labels": labels,
        "skipped": learner.skipped_rows.tolist(),
        "strategy": type(learner.strategy).__name__,
    }
    if name == "people":
        found["counts"] = {str(k): v.count for k, v in learner.labelers().items()}
        found["audit"] = learner.estimate("accuracy").rows.tolist()
        found["day"] = learner.columns["day"]
    elif name == "proof":
        result = learner.all_labels()
        found["all"], found["bound"] = result.labels.tolist(), result.error_bound
    elif name == "search":
        found["bound"] = learner.recall_bound()
    return found


def outputs(model):
    is_classifier = hasattr(model, "predict_proba")
    return (model.predict_proba if is_classifier else model.predict)(POOL[:30]).tolist()


def fill(sheet, label):
    rows = pd.read_csv(sheet, dtype=str)
    rows.assign(label=rows["id"].map(label)).to_csv(sheet, index=False)


def make_projects(folder):
    """Prove a goal on sheets and on the page, and begin a review."""
    truth = dict(zip(POOL.id, CLASSES.tolist(), strict=True))
    POOL.assign(guess=GUESSES).to_csv(pool := folder / "pool.csv", index=False)
    options = {"id": "id", "hints": "guess", "max_error": 0.1}
    project = fastal.Project.init(folder / "project", pool, **options)
    fill(project.next(30, by="Bo"), truth)
    office = Office(project)
    office.work(office.tab(), lambda card: truth[card["id"]], len(POOL))
    (papers := folder / "papers.ris").write_text(RIS)
    review = fastal.Project.init(folder / "review", papers, find="yes", phrase="soil")
    fill(review.next(8), lambda own: "yes" if own < "p8" else "no")
    project.model(folder / "project.fastal")
    for settings in folder.glob("*/project.json"):
        # The full path is only a second place to look, and names this machine's.
        text = json.dumps(json.loads(settings.read_text()), indent=1)
        settings.write_text(text.replace(str(folder), "/elsewhere") + "\n")


def project_facts(folder):
    keys = "rows", "records", "labeled", "proved", "error_bound", "found"
    found = {}
    for name in "project", "review":
        project = fastal.Project(folder / name)
        status = project.status()
        found[name] = {key: status.get(key) for key in keys}
        found[name]["labels"] = project.labels()
    exported = fastal.Project(folder / "project").export(folder / "labels.csv")
    found["exported"] = pd.read_csv(exported)["label"].tolist()
    exported.unlink()
    return found


def store(folder):
    """Write this release's folder."""
    folder.mkdir()
    runs = learners()
    models = {name: runs[name].model for name in runs if name != "search"}
    for name, learner in runs.items():
        learner.save(folder / f"{name}.json")
    for name, model in models.items():
        model.save(folder / f"{name}.fastal")
    objects = pickle.dumps((runs, models))
    (folder / "runs.pickle.gz").write_bytes(gzip.compress(objects, mtime=0))
    make_projects(folder)
    models["project"] = fastal.load_model(folder / "project.fastal")
    expected = {
        "runs": {name: facts(name, learner) for name, learner in runs.items()},
        "models": {name: outputs(model) for name, model in models.items()},
        "projects": project_facts(folder),
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


@pytest.fixture(scope="module", params=["0.3.0", "this one"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "stored"
    if request.param == "this one":
        store(folder)
    else:
        shutil.copytree(HERE / request.param, folder)
    return folder, json.loads((folder / "expected.json").read_text())


def test_run_files_open_whole_and_go_on(stored):
    folder, expected = stored
    for name, was in expected["runs"].items():
        path = folder / f"{name}.json"
        learner = fastal.ActiveLearner.load(path, POOL, **embedder(name))
        assert facts(name, learner) == was
        assert len(learner.query(3)) == (0 if name == "proof" else 3)
    assert 0 < expected["runs"]["proof"]["bound"] <= 0.1
    assert expected["runs"]["search"]["bound"] >= 0.8


def test_model_files_answer_as_they_did(stored):
    folder, expected = stored
    for name, was in expected["models"].items():
        model = fastal.load_model(folder / f"{name}.fastal", **embedder(name))
        assert_allclose(outputs(model), was, atol=1e-3, err_msg=name)


def test_pickled_runs_and_models_open_whole(stored):
    folder, expected = stored
    packed = (folder / "runs.pickle.gz").read_bytes()
    runs, models = pickle.loads(gzip.decompress(packed))
    assert {name: facts(name, run) for name, run in runs.items()} == expected["runs"]
    for name, model in models.items():
        was = expected["models"][name]
        assert_allclose(outputs(model), was, atol=1e-3, err_msg=name)


def test_projects_open_whole_and_go_on(stored):
    folder, expected = stored
    assert project_facts(folder) == expected["projects"]
    assert expected["projects"]["project"]["proved"]
    assert Office(fastal.Project(folder / "project")).tab().sync()["proved"]
    assert fastal.Project(folder / "review").next(3).name == "0002.csv"


if __name__ == "__main__":
    # Under its own name, so that the pickles can find the embedder's function.
    from tests.stored import test_releases

    test_releases.store(HERE / (version := fastal.__version__))
    test_pickles.store(HERE / f"{version}.pickle.gz")
    found = sorted(test_signatures.signatures().items())
    lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in found)
    (HERE / f"signatures_{version}.json").write_text(f"{{\n{lines}\n}}\n")
