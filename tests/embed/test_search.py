"""How a search ranks long documents and blank ones."""

import numpy as np
import pytest

import fastal
from fastal._strategies import _meanings
from tests.embed.toys import Counting, by_topic

FILLER = "note " * 80


def first_words(texts):
    return by_topic([" ".join(text.split()[:80]) for text in texts])


def search(texts, model=None):
    embedder = model and fastal.Embedder(model)
    strategy = fastal.RelevanceSampling(True)
    return fastal.ActiveLearner(texts, strategy, embedder=embedder, random_state=0)


def test_a_meaning_is_found_past_the_models_last_word():
    words = np.array(["parcel", "invoice", "password", "courier"] * 30 + ["login"])
    learner = search([FILLER + f"{word} " * 20 for word in words], first_words)
    learner.teach([120, 0, 1], [True, False, False])
    # No term of the known target tells these from the couriers.
    assert set(words[learner.query(20)]) == {"password"}


@pytest.mark.parametrize(("limit", "n_passages"), [(30, 40), (29, 30)])
def test_only_long_texts_of_small_pools_are_embedded_twice(
    limit, n_passages, monkeypatch
):
    monkeypatch.setattr(_meanings, "_TWO_PASSAGES", limit)
    lengths = [15, 16, 0] * 10
    texts = [FILLER[5:] + f"n{i} " * (1 + n) for i, n in enumerate(lengths)]
    learner = search(texts, model := Counting())
    learner.teach(0, True)
    learner.query(5)
    assert len(model.seen) == n_passages


def papers(n_blanks):
    """Return texts whose targets have ever fewer telling words, and then blanks."""
    rng, y = np.random.default_rng(0), np.arange(400 + n_blanks) < 30
    words = rng.zipf(1.3, (400, 40)) % 500
    for row in range(30):
        words[row, : 8 - row // 5] = rng.integers(500, 512, 8 - row // 5)
    return [" ".join(f"w{x}" for x in row) for row in words] + [""] * n_blanks, y


@pytest.mark.parametrize("model", [None, by_topic])
@pytest.mark.parametrize(("n_blanks", "are_early"), [(20, True), (200, False)])
def test_blanks_are_read_early_only_if_they_are_few(n_blanks, are_early, model):
    texts, _ = papers(n_blanks)
    learner = search(texts, model)
    # Every paper is rather like these targets, and some blanks were none.
    learner.teach([*range(100, 130), *range(400, 410)], [True] * 30 + [False] * 10)
    assert (learner.query(130) >= 400).sum() == 10 * are_early


@pytest.mark.parametrize("model", [None, by_topic])
def test_a_search_can_start_from_a_blank_target(model):
    texts, y = papers(2)
    learner = search(texts, model)
    learner.teach(400, True)
    learner.run(y.__getitem__, budget=200, batch_size=20)
    assert learner.labels.sum() > 25


def test_a_targets_own_name_starts_the_search():
    words = np.array(["parcel", "invoice", "password", "courier"] * 30)
    texts = [f"{word} {word} {word} {at}" for at, word in enumerate(words)]
    strategy, embedder = fastal.RelevanceSampling("login"), fastal.Embedder(by_topic)
    learner = fastal.ActiveLearner(texts, strategy, embedder=embedder, random_state=0)
    assert set(words[learner.query(20)]) == {"password"}
