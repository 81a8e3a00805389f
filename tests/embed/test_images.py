import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fastal
from fastal import ActiveLearner, Embedder
from fastal._embedders import _images
from tests.embed.toys import Counting, by_colour, photos


def learner_of(X, strategy=None, **options):
    embedder = Embedder(by_colour)
    return ActiveLearner(X, strategy, embedder=embedder, random_state=0, **options)


def test_a_folder_is_a_pool_and_may_move(tmp_path):
    y = photos(folder := tmp_path / "my own set of a great many photos")
    (folder / "notes.txt").touch()
    (folder / "._000.png").touch()
    learner = learner_of(folder)
    assert learner.take([2]) == [str(folder / "002.png")]
    assert learner.columns == {0: "image"}
    learner.run(lambda rows: y[rows], budget=15, batch_size=5)
    assert (learner.model.predict(folder) == y).mean() > 0.9
    learner.save(path := tmp_path / "run.json")
    batch, moved = learner.query(5), shutil.move(folder, tmp_path / "moved")
    resumed = ActiveLearner.load(path, moved, embedder=Embedder(by_colour))
    assert resumed.query(5).tolist() == batch.tolist()


def test_a_column_of_paths_beside_others(tmp_path):
    y = photos(folder := tmp_path / "photos")
    frame = pd.DataFrame({"size": np.sin(range(60)), "photo": sorted(folder.iterdir())})
    frame.loc[4, "photo"] = None
    model = fastal.AutoClassifier(embedder=Embedder(by_colour)).fit(frame[:30], y[:30])
    model.save(path := tmp_path / "model.fastal")
    loaded = fastal.load_model(path, embedder=Embedder(by_colour))
    assert loaded.score(frame, y) > 0.9


@pytest.mark.parametrize(
    "strategy",
    [
        fastal.Auto(),
        fastal.RandomSampling(),
        fastal.ACMS(),
        fastal.UncertaintySampling(),
    ],
    ids=repr,
)
def test_bad_images_are_named_and_left_out(tmp_path, strategy, monkeypatch):
    y = photos(folder := tmp_path / "photos")
    monkeypatch.setattr(_images, "MOST_PIXELS", 1000)
    paths = sorted(map(str, folder.iterdir()))
    (folder / "001.png").write_text("not an image")
    (folder / "002.png").write_bytes((folder / "002.png").read_bytes()[:45])
    (folder / "003.png").unlink()
    Image.new("RGB", (40, 40)).save(folder / "004.png")
    Image.new("RGB", (1, 400)).save(folder / "005.png")
    learner = learner_of(paths, strategy)
    with pytest.warns(UserWarning, match="left out") as caught:
        assert learner.run(lambda r: y[r], budget=99, batch_size=20) == "exhausted"
    said = "".join(str(warning.message) for warning in caught)
    assert [said.count(path) for path in paths[:7]] == [0, 1, 1, 1, 1, 1, 0]
    assert learner.skipped_rows.tolist() == [1, 2, 3, 4, 5]
    assert len(learner.labeled_rows) == 55
    assert len(learner.predict()) == 60


def test_paths_that_all_lead_nowhere_are_refused(tmp_path):
    with pytest.raises(ValueError, match="working folder"):
        learner_of([f"absent/{n}.jpg" for n in range(9)])
    with pytest.raises(ValueError, match="holds no images"):
        learner_of(tmp_path)
    photos(tmp_path / "photos", 3)
    with pytest.raises(ValueError, match=r"embedder=fastal\.Embedder"):
        ActiveLearner(tmp_path)


def test_images_come_upright_and_as_they_look(tmp_path):
    image = Image.new("RGB", (8, 4))
    (exif := image.getexif())[0x0112] = 6
    image.save(tmp_path / "a.jpg", exif=exif)
    Image.new("RGBA", (2, 2)).save(tmp_path / "b.png")
    Image.fromarray(np.array([[0, 30_000, 60_000]], np.uint16)).save(tmp_path / "c.png")
    Embedder(model := Counting(by_colour)).transform(tmp_path)
    turned, clear, deep = model.seen[-3:]
    assert turned.size == (4, 8)
    assert clear.getpixel((0, 0)) == (255, 255, 255)
    assert deep.getpixel((1, 0)) == (128, 128, 128)


def test_an_image_is_known_by_its_content(tmp_path):
    photos(folder := tmp_path / "photos", 3)
    embedder = Embedder(model := Counting(by_colour), cache=tmp_path / "cache")
    before = embedder.transform(folder)
    model.seen.clear()
    (folder / "000.png").rename(folder / "9.png")
    Image.new("RGB", (9, 9)).save(folder / "001.png")
    after = embedder.transform(folder)
    assert len(model.seen) == 1
    assert after.tolist() == [[1, 1, 1], before[2].tolist(), before[0].tolist()]


def test_linked_folders_are_read_once(tmp_path):
    photos(folder := tmp_path / "pool", 1)
    photos(folder / "own", 1)
    photos(other := tmp_path / "other", 1)
    (other / "000.png").rename(other / "saved.jfif")
    links = {"far": other, "far again": other, "alias": folder / "own", "up": tmp_path}
    for name, target in links.items():
        (folder / name).symlink_to(target, target_is_directory=True)
    (other / "loop").symlink_to(other, target_is_directory=True)
    learner = learner_of(folder)
    names = "000.png", "far/saved.jfif", "own/000.png"
    assert learner.take(range(len(learner.query(9)))) == [
        str(folder / x) for x in names
    ]
    assert learner_of([str(other / "saved.jfif")] * 3).columns == {0: "image"}
