"""Auto's model, as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastal._data import LocalPool, local_pool, spread
from fastal._data._vectors import WidenedPool
from fastal._features import SAMPLE, PoolFeatures
from fastal._features._encoder import RowEncoder, Views, as_columns
from fastal._models._auto._classes import ClassExperts, TagExperts
from fastal._models._auto._experts import Experts
from fastal._models._auto._numbers import NumberExperts
from fastal._parallel import map_threads, single_threaded_blas, spans, thread_count
from fastal._pet._pet import encode_labels
from fastal._validation import Floats, RandomStateLike, resolve_seed

_CHUNK_ROWS, _CHUNK_CELLS = 8192, 1 << 20


class AutoEstimator(BaseEstimator):
    """What the classifier and the regressor share."""

    def __init__(
        self, *, random_state: RandomStateLike = None, n_jobs: int | None = -1
    ) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(
        self,
        X: Any,
        n_labels: int,
        make: Callable[[Views, np.random.Generator, int], Experts],
    ) -> Self:
        table = as_columns(X)
        for size, name in zip(table.shape, ["sample", "feature"], strict=False):
            if not size:
                raise ValueError(
                    f"Found array with 0 {name}(s) (shape={table.shape}) while a "
                    "minimum of 1 is required."
                )
        if table.n_rows != n_labels:
            raise ValueError(
                f"X and y differ in length: {table.n_rows} rows and {n_labels} labels."
            )
        rng = np.random.default_rng(resolve_seed(self.random_state))
        # More threads would change LAPACK's rounding, and so a seed's batch.
        with single_threaded_blas():
            # A learner lends one that has seen the pool, and not only labelled rows.
            encoder = self.__dict__.pop("_lent", None) or RowEncoder(
                _rows(table, spread(n_labels, SAMPLE)), type(self).__name__
            )
            self._experts = make(encoder(table), rng, thread_count(self.n_jobs))
        self._encoder: RowEncoder = encoder
        self.__dict__.pop("n_features_in_", None)
        self.__dict__.pop("feature_names_in_", None)
        if len(table.shape) == 2:
            self.n_features_in_ = table.shape[1]
        if (names := encoder.columns.feature_names) is not None:
            self.feature_names_in_ = names
        return self

    def _answer(self, X: Any, width: int, n_threads: int) -> Floats:
        """Return the experts' answers, a block of rows at a time."""
        table = as_columns(X)
        cells = 4 * width + min(table.row_bytes // 8, 4096)
        step = max(64, min(_CHUNK_ROWS, _CHUNK_CELLS // cells))
        if 0 < table.n_rows <= step:
            return self._experts(self._encoder(table))
        out = np.empty((table.n_rows, width))

        def fill(span: slice) -> None:
            out[span] = self._experts(self._encoder(_rows(table, span)))

        map_threads(fill, spans(table.n_rows, step), table.threads(n_threads))
        return out

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if "_lent" in self.__dict__:
            twin.__dict__["_lent"] = self.__dict__["_lent"]
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_experts")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


def with_pool_features(estimator: Any, features: PoolFeatures) -> Any:
    """Return a learner's copy of its estimator, told how the whole pool is read."""
    if isinstance(estimator, AutoEstimator):
        estimator.__dict__["_lent"] = features.encoder
    return estimator


def _rows(table: LocalPool, rows: Any) -> Any:
    """Return some rows in the container that they came in."""
    return (local_pool(table.X) if isinstance(table, WidenedPool) else table).take(rows)


class AutoClassifier(ClassifierMixin, AutoEstimator):
    """A classifier that gets the most from few labels, with nothing to prepare or tune.

    It blends kernel ridge regression with bagged trees, and calibrates the blend on
    their held-out predictions. It reads a frame with gaps, categories, dates, ids and
    free text; a dense or sparse matrix; embeddings; or a list of documents.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default=None
        Seeds the trees' samples.
    n_jobs : int or None, default=-1
        Threads; -1 is all usable cores. No result depends on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. With tags, the numbers of their columns.
    n_features_in_ : int
        The number of columns seen in `fit`. Documents have none.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> from fastal import AutoClassifier
    >>> texts = ["cheap pills", "lunch at noon", "cheap watches", "lunch is late"]
    >>> model = AutoClassifier().fit(texts, ["spam", "ham", "spam", "ham"])
    >>> model.predict(["cheap shoes"]).tolist()
    ['spam']
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of documents
            The training rows. NaN, None and infinity are gaps.
        y : array-like of shape (n_rows,) or (n_rows, n_tags)
            A class for each row, or a 0/1 matrix of tags.

        Returns
        -------
        self
        """
        as_columns(X)  # what is wrong with X is said first
        if (tags := _as_tags(y)) is not None:
            classes, self._tag_type = np.arange(tags.shape[1]), tags.dtype
            marks = tags.astype(np.float64)
            self._fit(X, len(tags), lambda v, rng, _: TagExperts(v, marks, rng))
        else:
            classes, codes = encode_labels(y, self)
            self._fit(X, len(codes), lambda v, *rest: ClassExperts(v, codes, *rest))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Estimate the probability of each class, or of each tag.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        check_is_fitted(self)
        return self._answer(X, len(self.classes_), thread_count(self.n_jobs))

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row its likeliest class, or the tags that it more likely has.

        Parameters
        ----------
        X : rows like those given to `fit`

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_tags)
        """
        proba = self.predict_proba(X)
        if isinstance(self._experts, TagExperts):
            return (proba > 0.5).astype(self._tag_type)
        return self.classes_[proba.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _as_tags(y: Any) -> NDArray[Any] | None:
    """Return a matrix of two or more tags, and None for anything of one column."""
    y = y.toarray() if sp.issparse(y) else y
    is_nested = isinstance(y, list | tuple) and y and np.ndim(y[0])
    if is_nested or (hasattr(y, "__array__") and not hasattr(y, "shape")):
        y = np.asarray(y)
    if getattr(y, "ndim", len(getattr(y, "shape", ()))) != 2 or y.shape[1] < 2:
        return None
    if not np.isin(tags := np.asarray(y), (0, 1)).all():
        raise ValueError("A y of several columns must hold only 0 and 1, for tags.")
    return tags.astype(int) if tags.dtype.kind == "O" else tags


class AutoRegressor(RegressorMixin, AutoEstimator):
    """A regressor that gets the most from few labels, with nothing to prepare or tune.

    It blends kernel ridge regression with randomised trees, by their held-out
    predictions. It reads what ``AutoClassifier`` reads. Skewed targets are fitted on a
    logarithmic scale as well, and far outliers are drawn in.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default=None
        Seeds the trees.
    n_jobs : int or None, default=-1
        Threads; -1 is all usable cores. No result depends on it.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`. Documents have none.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> from fastal import AutoRegressor
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = AutoRegressor(random_state=0).fit(X[:300], y[:300])
    >>> mean, std = model.predict(X[300:], return_std=True)
    >>> print((abs(y[300:] - mean) < 1.645 * std).mean() > 0.8)
    True
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of documents
            The training rows. NaN, None and infinity are gaps.
        y : array-like of shape (n_rows,)
            A finite number for each.

        Returns
        -------
        self
        """
        if y is None:
            raise ValueError(
                "AutoRegressor requires y to be passed, but the target y is None."
            )
        y = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_min_samples=0, input_name="y"
        )
        known = column_or_1d(y, warn=True)
        return self._fit(X, len(known), lambda v, *rest: NumberExperts(v, known, *rest))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict each row's number.

        Parameters
        ----------
        X : rows like those given to `fit`
        return_std : bool, default=False
            Also return each prediction's spread. About 90% of true values lie within
            1.645 times that of their prediction.

        Returns
        -------
        mean : ndarray of shape (n_rows,)
        std : ndarray of shape (n_rows,)
            Only with ``return_std``.
        """
        check_is_fitted(self)
        mean, std = self._answer(X, 2, thread_count(self.n_jobs)).T.copy()
        return (mean, std) if return_std else mean
