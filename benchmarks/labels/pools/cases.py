"""Made-up pools on which a proof is easily wrong. Each row holds a model's answer."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from fastal._validation import Floats

MAX_ERROR = 0.05


class Reader(ClassifierMixin, BaseEstimator):
    """A classifier that learns only its classes, and reads their chances in the row."""

    def fit(self, X: Any, y: Any) -> Self:
        """Note the classes."""
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the columns of the classes known, as shares."""
        chances = np.asarray(X)[:, self.classes_] + 1e-9
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        """Return the likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Pool(NamedTuple):
    """Rows for a ``Reader``, which never favours the last of three classes."""

    X: Floats
    y: NDArray[np.int64]

    @property
    def wrong(self) -> NDArray[np.bool_]:
        """Where the model errs."""
        return np.asarray(self.X.argmax(axis=1) != self.y)


def pool(rng: np.random.Generator, doubts: Floats, wrong: NDArray[np.bool_]) -> Pool:
    """Return rows with these doubts, of at most a half, and these errors."""
    said, X = rng.integers(2, size=len(doubts)), np.zeros((len(doubts), 3))
    X[:, 0] = np.where(said, doubts, 1 - doubts)
    X[:, 1] = 1 - X[:, 0]
    return Pool(X, said ^ wrong)


def calibrated(rng: np.random.Generator, n_rows: int) -> Pool:
    """Return a pool whose model is as often wrong as it says: at a tenth of it."""
    doubts = 0.5 * rng.random(n_rows) ** 4
    return pool(rng, doubts, rng.random(n_rows) < doubts)


def _useless(rng: np.random.Generator) -> Pool:
    return pool(rng, 0.5 * rng.random(500), rng.random(500) < 0.5)


def _overconfident(rng: np.random.Generator) -> Pool:
    chances = 0.5 * rng.random(1000) ** 2
    return pool(rng, chances / 100, rng.random(1000) < chances)


def hidden(rng: np.random.Generator, n_rows: int = 1000) -> Pool:
    """Return a pool whose surest fifth alone has more errors than the goal allows."""
    doubts = 0.2 * rng.random(n_rows) ** 4
    chances = np.where(doubts < np.quantile(doubts, 0.2), 0.3, doubts)
    return pool(rng, doubts, rng.random(n_rows) < chances)


def _unseen_class(rng: np.random.Generator) -> Pool:
    X, y = pool(rng, 0.01 * rng.random(1000) ** 4, np.zeros(1000, bool))
    y[rng.choice(1000, 55, replace=False)] = 2
    return Pool(X, y)


def _just_above(rng: np.random.Generator) -> Pool:
    # The labels bought mend some errors, and these are enough to be left over.
    wrong = rng.permutation(3000) < 1.15 * MAX_ERROR * 3000
    return pool(rng, 0.02 * rng.random(3000), wrong)


def _duplicates(rng: np.random.Generator) -> Pool:
    # Copies err together, as a few large groups. Some also differ only in their label.
    X, y = pool(rng, 0.1 * rng.random(40), np.arange(40) < 3)
    rows = rng.integers(40, size=1000)
    return Pool(X[rows], y[rows] ^ (rng.random(1000) < 0.01))


CASES: dict[str, Callable[[np.random.Generator], Pool]] = {
    "a useless model": _useless,
    "an overconfident model": _overconfident,
    "errors among the surest rows": hidden,
    "a class never seen": _unseen_class,
    "errors just above the limit": _just_above,
    "200 rows": lambda rng: calibrated(rng, 200),
    "many duplicates": _duplicates,
}
