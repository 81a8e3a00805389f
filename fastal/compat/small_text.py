"""fastal's strategies for small-text, which must be installed."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import small_text

from fastal._data import LocalPool, local_pool
from fastal._models import Probabilities
from fastal._strategies import (
    Auto,
    Need,
    PoolCache,
    RandomSampling,
    Strategy,
    check_strategy,
)
from fastal._strategies._base import RowwiseStrategy
from fastal._validation import Positions, RandomStateLike, check_count, check_positions
from fastal.compat._call import (
    Call,
    complement,
    estimator_for,
    seed_of,
    uses_one_model,
)

__all__ = ["QueryStrategy"]


class QueryStrategy(small_text.QueryStrategy):
    """Any fastal strategy, as the query strategy of a ``PoolBasedActiveLearner``.

    With scikit-learn models, every strategy works. With other classifiers, uncertainty
    strategies do, and distance strategies if a matrix is given as ``representation``.
    ``Auto`` fits its own model on such a matrix; without one, it draws by the
    classifier's doubt and does not spread the batch. Neighbours are cached from query
    to query, so the matrix must not be changed in place.

    Parameters
    ----------
    strategy : strategy
        Such as ``fastal.BootstrapLV()``.
    random_state : int, RandomState, Generator or None, default=None
        Gives one seed for all queries; None takes it from NumPy's global state.
    n_jobs : int, default=-1
        Threads for fastal's kernels; -1 is all usable cores.
    """

    def __init__(
        self,
        strategy: Strategy,
        *,
        random_state: RandomStateLike = None,
        n_jobs: int | None = -1,
    ) -> None:
        check_strategy(strategy)
        self.strategy = strategy
        self.n_jobs = n_jobs
        self._seed = seed_of(random_state)
        self._kept: tuple[Any, str, PoolCache] | None = None

    def query(
        self,
        clf: Any,
        dataset: Any,
        indices_unlabeled: Any,
        indices_labeled: Any,
        y: Any,
        n: int = 10,
    ) -> Positions:
        """Return ``n`` of ``indices_unlabeled``, the best or first drawn first.

        Parameters
        ----------
        clf : small-text classifier
            Fitted on the labelled rows.
        dataset : small-text dataset, or matrix
            All rows.
        indices_unlabeled, indices_labeled : array of int
            Positions in ``dataset``.
        y : array or sparse matrix
            The labels of ``indices_labeled``: a class each, or a 0/1 matrix of tags.
        n : int, default=10
            How many rows. More than there are is small-text's own error.

        Returns
        -------
        ndarray of int64
        """
        X, pool, model = self._unpack(clf, dataset)
        rows = check_positions(
            indices_labeled, pool.n_rows, "indices_labeled", ordered=True
        )
        labels = [] if y is None else y
        if len(rows) != (n_labels := local_pool(labels).n_rows):
            raise ValueError(
                f"indices_labeled and y differ in length: {len(rows)} rows and "
                f"{n_labels} labels."
            )
        if len(np.unique(rows)) < len(rows):
            raise ValueError("indices_labeled holds a position twice.")
        offered = check_positions(indices_unlabeled, pool.n_rows, "indices_unlabeled")
        blocked = complement(offered, pool.n_rows, also=rows)
        size, left = check_count(n, "n"), pool.n_rows - len(blocked)
        if not left:
            raise small_text.EmptyPoolException("There is no unlabelled row left.")
        if size > left:
            raise small_text.PoolExhaustedException(
                f"n is {size}, but only {left} unlabelled rows are left."
            )
        if not size:
            return np.empty(0, np.int64)
        cache = self._cache(X, model)
        call = Call(
            pool,
            rows,
            labels,
            pool,
            blocked,
            self._seed,
            self.n_jobs,
            0,
            cache,
            has_space=not isinstance(pool, _DatasetPool),
        )
        return call.choose(self.strategy, estimator_for(self.strategy, model), size)[0]

    def __repr__(self) -> str:
        return f"QueryStrategy({self.strategy!r})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": None}

    def _unpack(self, clf: Any, dataset: Any) -> tuple[Any, LocalPool, Any]:
        """Return the rows, their pool, and the model that reads them, if any."""
        is_dataset = isinstance(dataset, small_text.Dataset | small_text.DatasetView)
        plain = small_text.SklearnClassifier.predict_proba
        if clf is None or type(clf).predict_proba is plain:
            X = dataset.x if is_dataset else dataset
            return X, local_pool(X), getattr(clf, "model", None)
        strategy = self.strategy
        is_matrix = sp.issparse(dataset) or isinstance(dataset, np.ndarray)
        if isinstance(strategy, Auto) and is_matrix:
            return dataset, local_pool(dataset), None
        if isinstance(strategy, RowwiseStrategy | Auto) and (
            uses_one_model(strategy) or isinstance(strategy, RandomSampling)
        ):
            model = Probabilities(np.arange(clf.num_classes), clf.predict_proba)
            return dataset, _DatasetPool(dataset, [len(dataset)]), model
        if strategy._needs() & (Need.MODEL | Need.RESAMPLES):
            raise TypeError(
                f"{strategy!r} needs a scikit-learn model in a SklearnClassifier, got "
                f"{type(clf).__name__}."
            )
        X = dataset.x if is_dataset else dataset
        if not (sp.issparse(X) or isinstance(X, np.ndarray)):
            raise TypeError(
                f"{strategy!r} measures distances: pass a matrix of embeddings as the "
                "query's representation."
            )
        return X, local_pool(X), None

    def _cache(self, X: Any, model: Any) -> PoolCache:
        """Return the caches of earlier queries, if they were for the same job."""
        if hasattr(model, "steps"):
            return PoolCache()  # a new Pipeline may give other features
        job = repr(self.strategy.get_params())
        if self._kept is None or self._kept[0] is not X or self._kept[1] != job:
            self._kept = X, job, PoolCache()
        return self._kept[2]


class _DatasetPool(LocalPool):
    """A dataset that only its own classifier can read."""

    def take(self, rows: Positions | slice) -> Any:
        return self.X[np.r_[rows]]
