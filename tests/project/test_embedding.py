import json
import shutil
import stat
import sys

import pytest

from fastal import Embedder, Project
from fastal._embedders._sources import Own
from tests.embed import toys
from tests.project.helpers import edit, fill, ids_in, read_csv, write_csv

TEXTS, TRUTH = toys.tickets()
CLASSES = {"A": "billing", "B": "access", "C": "shipping"}


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch):
    """Stand toys in for pretrained models, and list those that are asked for."""
    models = []

    def source(self, kind, mark):
        models.append(self.model)
        if self.model is None and kind == "image":
            return Own(toys.by_colour, kind)
        return Own(toys.by_length if self.model == "other" else toys.by_topic, "text")

    monkeypatch.setenv("FASTAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Embedder, "_source", source)
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "t.csv", [["text"], *([text] for text in TEXTS)])
    return models


def truth(row):
    return {topic: name for name, topic in CLASSES.items()}[TRUTH[int(row[0]) - 1]]


def accuracy(path):
    rows = read_csv(path)[1:]
    return sum(row[1] == truth(row) for row in rows) / len(rows)


def test_text_goes_from_descriptions_to_a_proof(run, tmp_path):
    (tmp_path / "c.txt").write_text("A: billing\nB: access\nC: shipping\n")
    out = run("init w --pool t.csv --embed --classes-file c.txt --max-error 0.1")[1]
    assert "3 have a description" in out
    assert "pretrained model by_topic" in out
    project = Project("w")
    assert accuracy(project.export("first.csv")) > 0.9
    while not project.status()["proved"]:
        fill(project.next(20), truth)
    assert "Proved" in run("export w -o labels.csv")[1]
    assert run("model w -o m.fastal")[0] == 0
    shutil.rmtree(tmp_path / "cache")
    for model in "w", "w --pool t.csv", "m.fastal --pool t.csv":
        assert run(f"predict {model} -o p.csv")[0] == 0
        assert accuracy("p.csv") > 0.95


def test_a_model_file_is_told_where_its_pretrained_model_is(run, asked):
    fill(Project.init("w", "t.csv", embed=True).next(20), truth)
    run("model w -o m.fastal")
    assert run("predict m.fastal --pool t.csv -o p.csv --embed moved")[0] == 0
    assert asked[-1] == "moved"
    assert accuracy("p.csv") > 0.95
    error = run("predict m.fastal --pool t.csv -o p.csv --embed other")[2]
    assert "not by by_length" in error
    assert "for a model file" in run("predict w -o p.csv --embed moved")[2]


def test_a_simulation_uses_the_embedder_and_the_descriptions(run, tmp_path):
    (tmp_path / "c.txt").write_text("A: billing\nB: access\nC: shipping\n")
    rows = [[text, truth([at])] for at, text in enumerate(TEXTS[:90], 1)]
    write_csv(tmp_path / "all.csv", [["text", "y"], *rows])
    line = "simulate all.csv --label y --repeats 1 -n 1 --embed --classes-file c.txt"
    n_labels, *_, first_accuracy = run(line)[1].splitlines()[3].split()
    assert (n_labels, float(first_accuracy) > 0.8) == ("1", True)
    assert "either --classes or" in run(f"{line} --classes A B")[2]
    assert "either --embed or" in run(f"{line} --embeddings v.npy")[2]


def test_a_simulation_reads_images_beside_their_table(run, tmp_path):
    y = toys.photos(tmp_path / "photos", 60)
    rows = [[f"{at:03}.png", "rgb"[y[at]]] for at in range(60)]
    write_csv(tmp_path / "photos/all.csv", [["file", "y"], *rows])
    line = "simulate photos/all.csv --id file --label y --repeats 1 --embed"
    assert float(run(line)[1].splitlines()[7].split()[-1]) > 0.95


def test_embedding_is_only_suggested_until_it_is_asked_for(run, asked):
    assert "--embed" not in run("init table --pool pool.csv")[1]
    assert "With --embed" in run("init w --pool t.csv")[1]
    fill((project := Project("w")).next(20), truth)
    project.export("labels.csv")
    assert "no such column" in run("init none --pool pool.csv --embed")[2]
    assert not asked
    edit(project, embed=True)
    project.next(5)
    assert json.loads((project.folder / "project.json").read_text())["embedded_by"]


def test_another_model_is_refused_and_no_label_is_lost():
    project = Project.init("w", "t.csv", classes=CLASSES, embed=True)
    labels = fill(project.next(20), truth)
    edit(project, embed="other")
    with pytest.raises(ValueError, match="made by by_topic, and not by by_length"):
        project.next(5)
    with pytest.warns(UserWarning, match="made by by_topic"):
        assert len(read_csv(project.export("labels.csv"))) == 21
    edit(project, embedded_by={"text": {"name": 3}})
    with pytest.raises(ValueError, match="is damaged"):
        project.next(5)
    edit(project, embedded_by={})
    project.next(5)
    assert project.labels() == labels


@pytest.mark.parametrize("strategy", ["acms", "coreset", "random", "bootstrap-lv"])
def test_other_strategies_read_the_vectors(strategy):
    project = Project.init("w", "t.csv", embed=True, strategy=strategy)
    for _ in range(2):
        fill(project.next(20), truth)
    assert accuracy(project.predict("p.csv", pool="t.csv")) > 0.8
    assert accuracy(project.export("labels.csv")) > 0.8


@pytest.mark.parametrize("embed", [False, True])
def test_a_phrase_ranks_the_first_sheet(embed):
    words = "invoice refund charge payment"
    project = Project.init("w", "t.csv", find="A", phrase=words, embed=embed)
    assert set(fill(project.next(20), truth).values()) == {"A"}
    assert not json.loads((project.folder / "offers/0001.json").read_text())["blind"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("t.csv --phrase refund", "Add --find"),
        ("pool.csv --find a --phrase refund", "the model reads none"),
        ("t.csv --classes a b --classes-file t.csv", "either --classes or"),
        ("t.csv --classes-file gone.txt", "gone.txt: No such file"),
        ("t.csv --embed --embeddings t.csv", "either --embed or"),
        ("t.csv --embed ./gone", "There is no folder"),
        ("photos", "need --embed"),
        ("photos --embed other", "cannot read images"),
        ("photos/000.png --embed", "Name its folder"),
        ("photos t.csv --embed", "the only --pool"),
        ("t.csv --embed --column text=image", "starts from the folder"),
    ],
)
def test_mistakes_are_named(run, tmp_path, options, message):
    toys.photos(tmp_path / "photos", 6)
    code, _, error = run(f"init w --pool {options}")
    assert (code, message in error) == (1, True), error
    assert not (tmp_path / "w").exists()


def colour(name):
    return "rgb"[int(name[-7:-4]) % 3]


def test_a_folder_of_images_goes_to_a_model_file(run, tmp_path):
    from PIL import Image

    toys.photos(photos := tmp_path / "photos")
    (photos / "003.png").write_bytes((photos / "003.png").read_bytes()[:45])
    Image.new("1", (300, 2)).save(photos / "strip.png")
    code, out, error = run("init w --pool photos --embed --classes r g b")
    assert (code, "59 rows" in out) == (0, True)
    assert "003.png: " in error
    assert "strip.png: 300 by 2 pixels" in error
    (photos / "strip.png").unlink()
    (photos / "003.png").unlink()
    labels = fill((project := Project("w")).next(15), lambda row: colour(row[2]))
    photos.rename(tmp_path / "moved")
    edit(project, pool=[["../moved"]])
    shutil.copy(tmp_path / "moved/001.png", tmp_path / "moved/0-301.png")
    assert project.labels() == labels
    project.model("m.fastal")
    assert run("predict m.fastal --pool moved -o p.csv")[0] == 0
    for path in "p.csv", project.export("labels.csv"):
        assert [row[1] for row in read_csv(path)[1:]] == [*map(colour, ids_in(path))]


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("key", [None, "file"])
def test_rows_keep_their_labels_while_images_come_and_go(tmp_path, key):
    (data := tmp_path / "data").mkdir()
    toys.photos(data / "img")
    rows = [[f"img/{n:03}.png", n % 7] for n in range(60)]
    write_csv(data / "list.csv", [["file", "size"], *rows])
    (data / "img/001.png").rename(data / "aside")
    project = Project.init(data / "w", data / "list.csv", id=key, embed=True)
    labels = fill(project.next(20), lambda row: colour(row[0 if key else 2]))
    (data / "aside").rename(data / "img/001.png")
    own = next(iter(labels))
    (data / (own if key else rows[int(own) - 1][0])).write_text("damaged")
    project = Project(data.rename(tmp_path / "moved") / "w")
    assert [x["id"] for x in project.status()["left_pool"]] == [own]
    assert len(read_csv(project.export("people.csv", people=True))) == 21
    new = project.predict("p.csv", pool=tmp_path / "moved/list.csv")
    for path in new, project.export("labels.csv"):
        names = [x if key else rows[int(x) - 1][0] for x in ids_in(path)]
        assert len(names) == 59
        assert [row[1] for row in read_csv(path)[1:]] == list(map(colour, names))


def test_a_cameras_names_and_a_broken_link_stop_nothing(run, tmp_path):
    from PIL import Image

    (photos := tmp_path / "photos").mkdir()
    exif = b"Exif\0\0II*\0\xff\xff\xff\x7f"  # Pillow warns of it, and reads on.
    for n in range(3):
        Image.new("RGB", (8, 8), (n, 0, 0)).save(photos / f"_DSC{n}.JPG", exif=exif)
    (photos / "gone.png").symlink_to(tmp_path / "nowhere")
    code, out, error = run("init w --pool photos --embed")
    assert (code, "3 rows" in out) == (0, True)
    (warning,) = error.splitlines()
    assert "gone.png: " in warning


@pytest.mark.skipif(sys.platform == "win32", reason="it has no HOME and no modes")
def test_the_default_cache_is_private_and_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("FASTAL_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    toys.photos(tmp_path / "photos")
    Project.init("w", "photos", embed=True)
    assert not (tmp_path / "~").exists()
    (store,) = home.rglob("images.sqlite")
    assert stat.S_IMODE(store.parent.stat().st_mode) == 0o700


def test_a_simulation_says_how_large_a_batch_can_be(run, tmp_path):
    write_csv(tmp_path / "s.csv", [["text", "y"], *zip(TEXTS, TRUTH, strict=True)])
    assert "-n can be at most 11" in run("simulate s.csv --label y -n 12")[2]
