"""How many rows are embedded, and how fast."""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

import fastal
from benchmarks.embed._setting import Setting
from benchmarks.harness import Row
from benchmarks.workloads import read_texts

_MILLION, _TEST, _TOKENS = 1_000_000, 3000, 128


class _Counting:
    """Gives a numbered copy of a question that question's real vector."""

    def __init__(self, texts: list[str], vectors: Any) -> None:
        self._known, self.count = dict(zip(texts, vectors, strict=True)), 0

    def encode(self, texts: list[str]) -> Any:
        found = [self._known[text.rpartition(" #")[0]] for text in texts]
        self.count += len(found)
        return found


def million(given: Setting) -> Iterator[Row]:
    """Yield the rows embedded and the accuracy, with the limit on them and without."""
    texts, y = read_texts(given.data, "multiclass-banking77")
    vectors = given.embedder.transform(texts)
    test = [f"{text} #0" for text in texts[:_TEST]]
    drawn = np.random.default_rng(0).integers(_TEST, len(texts), _MILLION)
    pool, truth = [f"{texts[at]} #{n}" for n, at in enumerate(drawn)], y[drawn]
    for title, limit in {
        "a part that grows with the labels": nullcontext(),
        "a new sample in each round": patch(
            "fastal._strategies._doubt.candidates", return_value=None
        ),
    }.items():
        found = []
        for seed in given.seeds:
            embedder = fastal.Embedder(model := _Counting(texts, vectors))
            learner = fastal.ActiveLearner(pool, embedder=embedder, random_state=seed)
            with limit:
                learner.query(50)
                at_first = model.count
                learner.run(truth.__getitem__, budget=1000, batch_size=50)
                learner.query(50)
            count = model.count
            found.append([at_first, count, np.mean(learner.predict(test) == y[:_TEST])])
        at_first, count, accuracy = np.mean(found, axis=0)
        yield {
            "Auto looks at": title,
            "embedded for the first batch": f"{at_first:,.0f}",
            "by 1,000 labels": f"{count:,.0f}",
            "accuracy then": f"{accuracy:.1%}",
        }


def _rate(encode: Callable[[list[str]], Any], texts: list[str]) -> float:
    start = time.process_time()
    encode(texts)
    return len(texts) / (time.process_time() - start)


def speed(given: Setting) -> Iterator[Row]:
    """Yield texts a second of processor time, each at its best of three turns."""
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    peer.max_seq_length = _TOKENS

    def ours(texts: list[str]) -> Any:
        return fastal.Embedder(cache=False, n_jobs=1).transform(texts)

    for name, count in ("banking77", 512), ("20newsgroups", 64):
        texts = read_texts(given.data, f"multiclass-{name}")[0][:count]
        turns = [[_rate(run, texts) for run in (ours, peer.encode)] for _ in range(3)]
        own, theirs = np.max(turns, axis=0)
        yield {
            "texts": name,
            "fastal": f"{own:.0f}",
            "sentence-transformers": f"{theirs:.0f}",
            "speed-up": f"{own / theirs:.1f}x",
        }
