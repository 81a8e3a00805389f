"""The probability estimation tree and its bagged form, as scikit-learn classifiers."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastal._data import Schema, as_rows
from fastal._data._labels import check_labels
from fastal._data._numeric import Columns
from fastal._data._pool_reader import PoolReader
from fastal._parallel import thread_count
from fastal._pet._columns import TreeEncoder, check_readable
from fastal._pet._fit import (
    MAX_FEATURES,
    bootstrap_counts,
    build_forest,
    fit_pet_committee,
)
from fastal._storage._migrations._models import current_pet
from fastal._validation import Floats, RandomStateLike, check_count, resolve_seed

MAX_TOTAL_WEIGHT = 1e15
_MAX_COUNT = 10_000  # beyond it, too many ratios are whole by chance

_FORMAT = 3
_NODE_ARRAYS = "sizes feature threshold left right left_share value_row values"


class _BasePET(ClassifierMixin, PoolReader[Schema]):
    """What one tree and many share."""

    categorical_features: Any
    n_jobs: int | None

    def _fit(self, X: Any, classes: NDArray[Any], codes: Any, weights: Any) -> Self:
        n_threads = thread_count(self.n_jobs)
        self._forest = fit_pet_committee(
            self, X, codes, len(classes), weights, n_threads, classes
        )
        columns = cast(TreeEncoder, self._forest.prepare).columns
        self.classes_, self.n_features_in_ = classes, columns.n_features
        if (names := columns.feature_names) is not None:
            self.feature_names_in_ = names
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self._with_pool_reading(None)

    def _check_readable(self, schema: Schema) -> None:
        check_readable(schema, self.categorical_features)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_forest")

    def _reduce(self, X: Any, measure: str, majority: int = 0) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        n_threads = thread_count(self.n_jobs)
        if isinstance(X, list | tuple):
            X = as_rows(X).X  # an array can be read a chunk at a time
        return self._forest.reduce(X, measure, majority=majority, n_threads=n_threads)

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each class's probability.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            The rows, in any container.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns follow ``classes_``.
        """
        return self._reduce(X, "proba")

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row its most probable class, the first one on a tie.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            The rows, in any container.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from ``classes_``.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # Only built-in types and arrays are stored, so private classes may change.
        state = dict(super().__getstate__())
        if (forest := state.pop("_forest", None)) is not None:
            arrays, encoder = forest.__getstate__(), forest.prepare
            state["_stored"] = {
                "format": _FORMAT,
                "nodes": {name: arrays[name] for name in _NODE_ARRAYS.split()},
                "exact_columns": arrays.get("exact_columns", []),
                "schema": encoder.schema and encoder.schema.to_json(),
                "names": encoder.columns.names,
                "levels": {j: list(known) for j, known in encoder.levels.items()},
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored = state.pop("_stored", None)
        super().__setstate__(state)
        if stored is None and "classes_" not in state:
            return
        try:
            self._restore(current_pet(stored))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"This pickled {type(self).__name__} cannot be loaded: {error}"
            ) from error

    def _restore(self, stored: dict[str, Any]) -> None:
        if stored["format"] != _FORMAT:
            raise ValueError(
                f"its format is {stored['format']!r}, and this release of fastal reads "
                f"formats up to {_FORMAT}."
            )
        levels = {
            column: {value: code for code, value in enumerate(values)}
            for column, values in stored["levels"].items()
        }
        n_features = check_count(self.n_features_in_, "n_features_in_", minimum=1)
        if n_features > MAX_FEATURES or not all(0 <= j < n_features for j in levels):
            raise ValueError("its columns do not match its trees.")
        columns = Columns(type(self).__name__, n_features, stored["names"])
        nodes = {name: stored["nodes"][name] for name in _NODE_ARRAYS.split()}
        nodes["exact_columns"] = stored["exact_columns"]
        schema = stored["schema"] and Schema.from_json(stored["schema"])
        self._forest = build_forest(nodes, columns, levels, self.classes_, schema)


class PETClassifier(_BasePET):
    """A probability estimation tree: unpruned C4.5 with Laplace-corrected leaves.

    A categorical feature splits into a branch for each level. A row that lacks a value
    goes down every branch, weighted by the branches' shares of the training rows.

    Parameters
    ----------
    min_samples_leaf : int, default=2
        The weight that at least two branches of a split must have.
    categorical_features : "from_dtype", None or list, default="from_dtype"
        Which columns are categorical: those that hold categories by their type or their
        text, none, or those given by position, by name or by a boolean mask. Amounts
        and dates that are written as text are read as numbers. Ids, row numbers and
        free text are left out, unless they are given here.
    n_jobs : int or None, default=-1
        Threads for sorting and prediction; -1 is all cores. No result depends on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Notes
    -----
    **Rules.** The tree is that of Weka 3.6.14's ``J48 -U -A``, and
    ``fastal.reference.PETClassifier`` grows it in plain NumPy. Here ``W`` is a node's
    weight, ``C`` the number of classes and ``m`` is ``min_samples_leaf``. Weights and
    gains are compared with a tolerance of 1e-6.

    - A node is a leaf if it is pure or ``W < 2m``. So is a subtree that makes no fewer
      training errors than its root would.
    - A split's gain is the information gain on the rows that have the value, times
      their share of ``W``. Its split information counts the other rows as one more
      branch.
    - A categorical split needs two branches that weigh at least ``m``.
    - A numeric split is the first cut of highest gain that leaves each side a weight of
      ``max(m, min(25, 0.1 * known weight / C))``. Its gain is reduced by ``log2(allowed
      cuts) / W`` and must stay positive. The threshold is the largest training value
      not above the cut's midpoint, and values up to it go left.
    - The split is on the first feature of highest gain ratio, among those whose gain is
      at least the mean gain minus 0.001. A feature with as many levels as 30% of the
      training weight stays out of that mean, unless all features are such.
    - A leaf's probability is ``(count + 1) / (W + C)``. A level that did not reach a
      node gets that node's own estimate.

    **Input.** Numbers are compared as float32, unless that would move one of a column's
    values by more than 0.05 or by 1e-5 of its range. Such a column, of timestamps for
    instance, is compared in float64, which is slower. Levels are matched by value or
    else by spelling, so ``1`` finds ``"1"``. An entry that a sparse matrix omits is 0.
    Dates and durations are read as numbers, and a column of vectors as a column for
    each entry. Other nested values are left out. Infinity is an error outside
    categorical columns.

    **Limits.** It takes under 2**29 rows, 2**24 features or levels of one, 16,384
    classes, and weights that sum to 1e15. A tree has at most 2**22 nodes plus 64 for
    each row, and never over 2**26. Past any of these it raises ``ValueError``.

    **Cost.** Time grows as rows x features x depth, and fitting holds about 20 bytes a
    value. A committee takes 8 more for each further thread. When most values are
    missing, nearly every row goes down nearly every branch, and the time can approach
    the square of the rows. With many classes and tens of thousands of labels, drop or
    fill the emptiest columns first.

    References
    ----------
    Quinlan, "C4.5: Programs for Machine Learning", 1993.

    Provost and Domingos, "Tree Induction for Probability-Based Ranking", 2003.

    Examples
    --------
    >>> from fastal import PETClassifier
    >>> X = [["sun"], ["sun"], ["sun"], ["rain"], ["rain"], ["rain"]]
    >>> tree = PETClassifier().fit(X, [1, 1, 1, 0, 0, 0])
    >>> tree.predict_proba([["sun"], ["snow"]])
    array([[0.2, 0.8],
           [0.5, 0.5]])
    """

    def __init__(
        self,
        min_samples_leaf: int = 2,
        categorical_features: Any = "from_dtype",
        *,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            The training rows. NaN, None and null are missing values.
        y : array-like of shape (n_rows,)
            Their labels.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts. Leaf sizes and the Laplace correction are
            in these units. Weights that are all below 1 are shares. If each is a whole
            multiple of the smallest, up to 10,000 times, the smallest counts once.
            Otherwise the positive ones are scaled to a mean of 1.

        Returns
        -------
        self
        """
        table, (classes, codes) = as_rows(X), encode_labels(y, self)
        weights = _check_weights(sample_weight, len(codes))
        return self._fit(table, classes, codes, weights[None])


class BaggedPETClassifier(_BasePET):
    """The mean of probability estimation trees fitted on bootstrap samples.

    Parameters
    ----------
    n_estimators : int, default=10
        The number of trees.
    random_state : None, int, RandomState or Generator, default=None
        Seeds the bootstrap samples.
    min_samples_leaf : int, default=2
        As in `PETClassifier`.
    categorical_features : "from_dtype", None or list, default="from_dtype"
        As in `PETClassifier`.
    n_jobs : int or None, default=-1
        Threads for fitting and prediction; -1 is all cores. No result depends on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from fastal import BaggedPETClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = BaggedPETClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[:2]).tolist(), model.local_variance(X).shape
    ([0, 0], (178,))
    """

    def __init__(
        self,
        n_estimators: int = 10,
        random_state: RandomStateLike = None,
        *,
        min_samples_leaf: int = 2,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Grow the trees, which share one sort of the rows.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            The training rows. NaN, None and null are missing values.
        y : array-like of shape (n_rows,)
            Their labels.

        Returns
        -------
        self
        """
        n_estimators = check_count(self.n_estimators, "n_estimators", minimum=1)
        table, (classes, codes) = as_rows(X), encode_labels(y, self)
        rng = np.random.default_rng(resolve_seed(self.random_state))
        counts = bootstrap_counts(rng, n_estimators, len(codes))
        self._fit(table, classes, codes, counts)
        self._majority = int(np.bincount(codes).argmax())
        return self

    def local_variance(self, X: Any, *, majority: int | None = None) -> Floats:
        """Score rows by how much the trees disagree about them, as Bootstrap-LV does.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            The rows, in any container.
        majority : int, optional
            The position in ``classes_`` of the class to leave out. By default it is
            the commonest class in `fit`, the first one on a tie.

        Returns
        -------
        ndarray of shape (n_rows,)
            For each other class, the sum of the trees' squared deviations from their
            mean probability, over that mean; summed over those classes.
        """
        check_is_fitted(self)
        majority = self._majority if majority is None else majority
        if check_count(majority, "majority") >= len(self.classes_):
            raise ValueError(
                f"majority must be a position in classes_, which has "
                f"{len(self.classes_)} labels; got {majority}."
            )
        return self._reduce(X, "local_variance", int(majority))


def encode_labels(y: Any, owner: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes and each label's, or raise as scikit-learn would."""
    if y is None:
        raise ValueError(
            f"{type(owner).__name__} requires y to be passed, but the target y is None."
        )
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        try:
            labels = check_labels(y, "y")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Unknown label type: continuous, mixed or missing. {error}"
            ) from error
        # This warns of a column vector. Whole floats stay floats, as in scikit-learn.
        is_text = labels.dtype.kind in "OU"
        y = column_or_1d(np.asarray(y, object if is_text else None), warn=True)
        y = y if y.dtype.kind in "iuf" else labels
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def _check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight)
    if weights.dtype.kind not in "biufO" or np.ma.is_masked(sample_weight):
        raise ValueError("sample_weight must hold a real number for each row.")
    weights = weights.astype(np.float64, copy=False)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape {(n_rows,)}, got {weights.shape}."
        )
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must hold at least one non-zero weight.")
    if weights.max() > MAX_TOTAL_WEIGHT or weights.sum() > MAX_TOTAL_WEIGHT:
        raise ValueError(f"sample_weight must sum to at most {MAX_TOTAL_WEIGHT:g}.")
    return weights if weights.max() >= 1 else _as_counts(weights)


def _as_counts(shares: Floats) -> Floats:
    """Return the whole counts that gave these shares, or else weights of mean 1."""
    shares = shares / shares.max()
    positive = shares[shares > 0]
    if positive.min() * _MAX_COUNT >= 1:
        counts = shares / positive.min()
        # The tolerance admits shares that were computed in float32.
        if np.allclose(counts, counts.round(), rtol=1e-6, atol=0):
            return counts.round()
    return shares / positive.mean()
