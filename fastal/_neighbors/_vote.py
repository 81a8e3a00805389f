"""ACMS's classifier, for rows outside the pool."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastal._data import as_table, local_pool, stack
from fastal._data._labels import check_labels
from fastal._neighbors._check import check_features
from fastal._parallel import spans, thread_count
from fastal._validation import Floats, check_count

_CHUNK_BYTES = 1 << 25


class NeighborVote(ClassifierMixin, BaseEstimator):
    """The similarity-weighted vote of the nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of voters, or all the training rows if there are fewer.
    metric : {"cosine", "euclidean"}, default="cosine"
        A vote weighs the cosine clipped at 0, or ``1 / (1 + distance)``.
    n_jobs : int or None, default=-1
        The number of threads; -1 is all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    """

    def __init__(
        self, n_neighbors: int = 5, *, metric: str = "cosine", n_jobs: int | None = -1
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Keep the rows and their labels. Of equally near rows, the first counts."""
        count = check_count(self.n_neighbors, "n_neighbors", minimum=1)
        X, y = validate_data(
            self, _plain(X), y, accept_sparse="csr", ensure_all_finite=False
        )
        # scikit-learn's own check would warn while most classes have a single label.
        try:
            check_labels(y, "y")
        except (TypeError, ValueError) as error:
            raise ValueError(f"Unknown label type: {error}") from error
        check_features(X, self.metric)
        self._X = local_pool(X).numbers().copy()
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        self._count = min(count, len(self._codes))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of the vote; equal shares if no row is similar."""
        check_is_fitted(self)
        X = validate_data(
            self, _plain(X), reset=False, accept_sparse="csr", ensure_all_finite=False
        )
        n_threads = thread_count(self.n_jobs)
        check_features(X, self.metric, n_threads)
        X = local_pool(X).numbers()
        width = X.nnz // X.shape[0] + 1 if sp.issparse(X) else X.shape[1]
        step = max(len(self._codes), _CHUNK_BYTES // (8 * (width + self._count)))
        return np.concatenate(
            [self._shares(X[span], n_threads) for span in spans(X.shape[0], step)]
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the most votes, the nearest of them on a tie."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _shares(self, X: Any, n_threads: int) -> Floats:
        # One matrix gives both sides the same dtype and columns.
        features = check_features(stack(self._X, X), self.metric, n_threads)
        n_train, rows = len(self._codes), np.arange(X.shape[0])
        keys, found = features.nearest(
            n_train + rows, np.arange(n_train), self._count, n_threads
        )
        codes, weights = self._codes[found], features.similarities(keys)
        votes = np.zeros((len(rows), len(self.classes_)))
        for i in range(self._count):
            votes[rows, codes[:, i]] += weights[:, i]
        winners = codes[rows, votes[rows[:, None], codes].argmax(axis=1)]
        votes[weights[:, 0] == 0] = 1
        votes /= votes.sum(axis=1, keepdims=True)
        # One step up settles a tie, so that the largest share is always the prediction.
        tied = votes.argmax(axis=1) != winners
        votes[tied, winners[tied]] = np.nextafter(votes[tied].max(axis=1), 1)
        return votes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _plain(X: Any) -> Any:
    """Return a frame as it is if scikit-learn can check its names, else a matrix."""
    table = as_table(X)
    if table.names is not None and len(set(table.names)) == len(table.names):
        return table.X
    matrix = table.numbers()
    return matrix if sp.issparse(matrix) else matrix[:]
