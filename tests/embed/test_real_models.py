"""With models from the hub. FASTAL_MODELS=1 makes it a failure if one cannot be had."""

import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import fastal
from fastal import ActiveLearner, Embedder
from tests.embed.toys import photos

TEXTS = ["My card has not come", "Where is the card you sent?", "It rains", "\ud800 猫"]
NAMES = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_vector_depends_on_neither_its_batch_nor_the_cache(real):
    vectors = real(None, TEXTS).transform(TEXTS)
    assert vectors[0] @ vectors[1] > 0.4 > vectors[0] @ vectors[2]
    alone = [Embedder(cache=False, n_jobs=1).transform([text])[0] for text in TEXTS]
    together = Embedder(cache=False, n_jobs=2).transform([*TEXTS, "word " * 10**6])
    assert (vectors == alone).all()
    assert (vectors == together[:-1]).all()
    assert (vectors == real(None, TEXTS).transform(TEXTS)).all()


def test_the_default_model_needs_no_torch(real):
    real(None, TEXTS)
    code = "import fastal, sys; fastal.Embedder(cache=False).transform(['a text']); "
    code += "assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_files_name_the_model_and_take_only_its_copy(real, tmp_path, monkeypatch):
    embedder = real(None, TEXTS)
    learner = ActiveLearner(TEXTS, embedder=embedder, y=["card", "card", "rain", None])
    learner.save(run := tmp_path / "run.json")
    learner.model.save(model := tmp_path / "model.fastal")
    wanted = learner.predict_proba()
    assert (ActiveLearner.load(run, TEXTS).predict_proba() == wanted).all()
    assert (fastal.load_model(model).predict_proba(TEXTS) == wanted).all()
    assert not (tmp_path / "default-cache").exists()

    folder = tmp_path / "copy"
    shutil.copytree(embedder._reader("text").source._files.folder, folder)
    monkeypatch.setattr("fastal._embedders._embedder.from_hub", None)
    loaded = fastal.load_model(model, embedder=Embedder(folder))
    assert (loaded.predict_proba(TEXTS) == wanted).all()
    loaded.fit(TEXTS, [0, 0, 1, 1]).save(model)
    folder = folder.rename(tmp_path / "moved")
    with pytest.raises(FileNotFoundError, match="where it is now"):
        fastal.load_model(model)
    settings = json.loads((folder / "tokenizer.json").read_bytes())
    settings["truncation"]["max_length"] = 64
    (folder / "tokenizer.json").write_text(json.dumps(settings))
    with pytest.raises(ValueError, match="made by Xenova/all-MiniLM-L6-v2"):
        ActiveLearner.load(run, TEXTS, embedder=Embedder(folder))


def test_names_and_few_labels_on_banking77(real, data_dir):
    path = data_dir / "text" / "multiclass-banking77.jsonl.gz"
    frame = pd.read_json(path, lines=True, nrows=1500)
    texts, y = frame.text.tolist(), frame.label.to_numpy(str)
    options = {"classes": np.unique(y), "embedder": real(None, texts)}
    learner = ActiveLearner(texts, random_state=0, **options)
    assert (learner.predict() == y).mean() > 0.62
    learner.run(lambda rows: y[rows], budget=120, batch_size=40)
    assert (learner.predict() == y).mean() > 0.74


def test_another_text_model_of_the_hub(real):
    pytest.importorskip("sentence_transformers")
    theirs, ours = (real(name, TEXTS).transform(TEXTS) for name in (NAMES, None))
    assert ((theirs * ours).sum(axis=1) > 0.95).all()


def test_the_default_image_model(real, tmp_path, data_dir):
    pytest.importorskip("transformers")
    with zipfile.ZipFile(data_dir / "images" / "cifar10.zip") as archive:
        frame = pd.read_csv(archive.open("labels.csv"))
        frame = frame[frame.label.isin(["ship", "dog"])][:16]
        paths = [archive.extract(f"images/{name}", tmp_path) for name in frame.file]
    model = fastal.AutoClassifier(embedder=real(None, paths), random_state=0)
    model.fit(paths[:8], frame.label[:8]).save(path := tmp_path / "model.fastal")
    assert fastal.load_model(path).score(paths[8:], frame.label[8:]) > 0.7


def test_the_edge_of_a_wide_picture_is_seen(tmp_path):
    transformers = pytest.importorskip("transformers")
    from PIL import Image

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = transformers.Dinov2Model(transformers.Dinov2Config(**sizes))
    network.save_pretrained(folder := tmp_path / "model")
    settings = {"image_processor_type": "BitImageProcessor", "size": 256}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    (image := Image.new("RGB", (90, 30), "white")).save(plain := tmp_path / "a.png")
    image.paste("red", (0, 0, 15, 30))
    image.save(marked := tmp_path / "b.png")
    vectors = Embedder(folder, cache=False).transform([plain, marked])
    assert vectors.shape == (2, 16)
    assert (vectors[0] != vectors[1]).any()


def test_a_pooler_that_a_checkpoint_lacks_is_not_used(tmp_path):
    transformers = pytest.importorskip("transformers")
    from fastal._embedders._backends import loaded

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes))
    network.save_pretrained(folder := tmp_path / "model")
    settings = {"image_processor_type": "ViTImageProcessor", "size": 224}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    photos(images := tmp_path / "photos", 2)
    first = Embedder(folder, cache=False).transform(images)
    loaded.cache_clear()
    assert (Embedder(folder, cache=False).transform(images) == first).all()
    with pytest.raises(ValueError, match="a model of images"):
        ActiveLearner(TEXTS, embedder=Embedder(folder))


def test_a_models_own_code_is_not_run(tmp_path):
    pytest.importorskip("sentence_transformers")
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "modules.json").write_text('[{"type": "custom.Module", "path": ""}]')
    with pytest.raises(ValueError, match="needs its own code"):
        Embedder(tmp_path).transform(TEXTS)
