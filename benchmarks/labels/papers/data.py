"""The public sets, in the form that each model takes."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import fastal
from benchmarks.workloads import read_table, read_texts
from fastal._neighbors import NeighborVote

TABLES = (
    "abalone",
    "adult",
    "breast-cancer-w",
    "car",
    "connect-4",
    "contraceptive",
    "german",
    "hypothyroid",
    "kr-vs-kp",
    "letter-a",
    "letter-vowel",
    "optdigits",
    "pendigits",
    "sick-euthyroid",
    "solar-flare",
    "yeast",
)
TEXTS = ("winxwin", "comp", "talk", "vehicle", "reuters", "spam")

# The features, the labels and the estimator.
Task = tuple[Any, NDArray[Any], Any]


def tree(data: Path, name: str) -> Task:
    """Return a table for a PET. Codes give the frame's own trees, and sooner."""
    frame, y = read_table(data, name)
    text = [column for column in frame if frame[column].dtype.kind not in "iuf"]
    for column in text:
        frame[column] = frame[column].astype("category").cat.codes.replace(-1, np.nan)
    categorical = [frame.columns.get_loc(column) for column in text]
    X = np.ascontiguousarray(frame, np.float32)
    return X, y, fastal.PETClassifier(categorical_features=categorical)


def bagged(data: Path, name: str) -> Task:
    """Return a table for bagged PETs."""
    X, y, pet = tree(data, name)
    return X, y, fastal.BaggedPETClassifier(10, **pet.get_params())


def logistic(data: Path, name: str) -> Task:
    """Return a table for logistic regression."""
    X, y, pet = tree(data, name)
    model = LogisticRegression(solver="liblinear")
    return embed(X, pet.categorical_features), y, model


def embed(X: NDArray[Any], categorical: list[int]) -> NDArray[np.float64]:
    """Standardise numbers, with the mean for a missing one, and one-hot the levels."""
    numbers = np.delete(X, categorical, axis=1).astype(float)
    parts = [pd.get_dummies(X[:, column]).to_numpy(float) for column in categorical]
    if numbers.shape[1]:
        parts.append(np.nan_to_num(scale(numbers)))
    return np.hstack(parts)


@cache
def text(data: Path, name: str) -> Task:
    """Return TF-IDF of Porter stems, without stop words, for the 5-NN vote."""
    from nltk.stem import PorterStemmer

    stem = cache(PorterStemmer().stem)

    def stems(document: str) -> list[str]:
        words = re.findall(r"\b\w\w+\b", document.lower())
        return [stem(word) for word in words if word not in ENGLISH_STOP_WORDS]

    documents, y = read_texts(data, name)
    return TfidfVectorizer(analyzer=stems).fit_transform(documents), y, NeighborVote()
