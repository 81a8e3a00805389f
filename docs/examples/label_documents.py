"""Label documents at the terminal: ``python label_documents.py texts.txt``.

The file holds one document a line. Type a label, or Enter to skip. Stop with Ctrl-C or
Ctrl-D whenever you like: texts.json keeps the run, and the same command resumes it.
texts.csv gets a label for every document, yours or predicted.
"""

import csv
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import fastal

source = Path(sys.argv[1])
saved = source.with_suffix(".json")
documents = source.read_text(encoding="utf-8").splitlines()
X = TfidfVectorizer(stop_words="english").fit_transform(documents)


def ask(rows: np.ndarray) -> Iterator[str | None]:
    """Yield each answer as it is typed, so that none is lost."""
    for row in rows:
        yield input(f"\n{documents[row][:500]}\nlabel: ").strip() or None


if saved.exists():
    learner = fastal.ActiveLearner.load(saved, X)
else:
    learner = fastal.ActiveLearner(X, fastal.ACMS())

with suppress(KeyboardInterrupt, EOFError):
    learner.run(ask, budget=len(documents), save_to=saved, progress=False)
print(f"\n{len(learner.labels)} labelled, {len(learner.skipped_rows)} skipped")

if len(learner.labels):
    labels = learner.predict(X)
    labels[learner.labeled_rows] = learner.labels
    with source.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        rows = zip(labels, documents, strict=True)
        csv.writer(file).writerows([("label", "document"), *rows])
