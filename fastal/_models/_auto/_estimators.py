"""Auto's model, as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from fastal._data import as_rows
from fastal._features import RowEncoder
from fastal._features._names import Names
from fastal._models._auto._base import AutoEstimator
from fastal._models._auto._classes import ClassExperts, TagExperts, experts_of_names
from fastal._models._auto._numbers import NumberExperts
from fastal._models._auto._tutored import Tutored
from fastal._parallel import thread_count
from fastal._pet._pet import encode_labels
from fastal._storage._state import Plain, State, labels_of, plain_labels
from fastal._validation import Floats


class AutoClassifier(ClassifierMixin, AutoEstimator):
    """A classifier that gets the most from few labels, with nothing to prepare or tune.

    It blends kernel ridge regression with bagged trees and logistic regression, and
    calibrates the blend on their held-out predictions. It reads a frame with gaps,
    categories, dates, ids and free text; a dense or sparse matrix; embeddings; or a
    list of documents.

    Parameters
    ----------
    columns : mapping, optional
        From a column's name, or its position in an array, to "number", "category",
        "time", "text", "vector", "image" or "ignore". The others' kinds are guessed.
    embedder : Embedder, optional
        A pretrained model for the texts and images. Its vectors are weighed beside the
        texts' terms and the other columns.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the trees' samples.
    n_jobs : int or None, default=-1
        Threads; -1 is all usable cores. No result depends on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. With tags, the numbers of their columns.
    tags_ : ndarray of shape (n_tags,)
        The tag of each column. Only a learner's model of tags has it.
    columns_ : dict
        The kind of every column.
    n_features_in_ : int
        The number of columns seen in `fit`. Documents have none.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Notes
    -----
    Each kind of column becomes numbers in its own way:

    - A number is standardised, with outliers drawn in and a mark where it is missing.
      Values that crowd together beside far ones, through skew or a code such as -9999,
      are spread out by rank. Units that cannot be converted are a category too.
    - A time is a number, with the time of day, of the week and of the year.
    - A category has a 0/1 column for each of its 64 commonest values. If there are
      more, every value also gets an effect of its own.
    - Text becomes TF-IDF weights of words, word pairs and, in short texts, runs of four
      letters. Of a document of over 100,000 characters, 200 evenly spaced pieces are
      read. Several text columns are one document.
    - About 96 or more numbers of like size that move together are an embedding, which
      is compared by direction. Given 512 rows or more, up to 256 directions are kept,
      with the weakest damped.
    - A sparse matrix of over 512 columns is read as term weights.

    A second reading is added where it predicts the labels clearly better: whole numbers
    as codes, codes by their family (the ``E`` of ``E11.9``, or an address's domain), a
    text column by itself, and an embedding or the 128 fullest sparse columns as a
    table.

    The work is capped. Columns are learnt from 4,096 rows, and their weights from 400
    labels. Beyond 3,072 labels a random 1,536 vote, with weights that are fitted to
    all. A bag has 48 trees, falling to 16 between 800 and 7,200 labels, and about 4
    million numbers in its leaves. The logistic regression reads up to 1,000 labels.

    Examples
    --------
    >>> from fastal import AutoClassifier
    >>> texts = ["cheap pills", "lunch at noon", "cheap watches", "lunch is late"]
    >>> model = AutoClassifier().fit(texts, ["spam", "ham", "spam", "ham"])
    >>> model.predict(["cheap shoes"]).tolist()
    ['spam']
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of documents
            The training rows. NaN, None and infinity are gaps.
        y : array-like of shape (n_rows,) or (n_rows, n_tags)
            A class for each row, or a 0/1 matrix of tags.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. A row of weight 0 is left out. Whole numbers count
            as repeats if the least is 1 and the mean is at most 16. Of other weights
            only the ratios matter.

        Returns
        -------
        self
        """
        as_rows(X)  # what is wrong with X is said first
        if (tags := _as_tags(y)) is not None:
            return self._fit_tags(X, tags, sample_weight)
        classes, codes = encode_labels(y, self)
        rows, codes, weights = self._weighed(X, codes, sample_weight)
        present, codes = np.unique(codes, return_inverse=True)
        self._fit(rows, codes, weights, ClassExperts)
        self.classes_ = classes[present]
        return self

    def _fit_tags(
        self, X: Any, tags: NDArray[Any], sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit on a 0/1 matrix, which for a learner may have a single column."""
        rows, marks, weights = self._weighed(X, tags.astype(np.float64), sample_weight)
        if tags.shape[1] == 1 and np.ptp(marks):
            codes = marks[:, 0].astype(np.intp)  # Two classes have more experts.
            self._fit(rows, codes, weights, ClassExperts)
        else:
            self._fit(rows, marks, weights, TagExperts)
        self.classes_, self._tag_type = np.arange(tags.shape[1]), tags.dtype
        return self

    def _fit_named(
        self, names: Names, X: Any, y: NDArray[Any], weights: Floats | None
    ) -> Self:
        """Fit a learner's classes or matrix of tags, with a column for every name."""
        are_tags = y.ndim == 2
        labels = y.astype(np.float64) if are_tags else names.classes.searchsorted(y)
        make = TagExperts if are_tags else ClassExperts
        self._fit(*self._weighed(X, labels, weights), make, names)
        return self._with_columns(names, are_tags)

    def _fit_names(self, names: Names, are_tags: bool) -> Self:
        """Become a learner's model of the names alone."""
        assert self._pool_reading is not None
        self._hold(self._pool_reading, experts_of_names(names, are_tags))
        return self._with_pool_reading(None)._with_columns(names, are_tags)

    def _with_columns(self, names: Names, are_tags: bool) -> Self:
        self.classes_ = np.arange(len(names.classes)) if are_tags else names.classes
        if are_tags:
            self._tag_type, self.tags_ = np.dtype(np.int64), names.classes
        return self

    def _to_state(self) -> Plain:
        state = super()._to_state() | {"classes": plain_labels(self.classes_)}
        if hasattr(self, "_tag_type"):
            state["tag_type"] = self._tag_type.name
        if hasattr(self, "tags_"):
            state["tags"] = plain_labels(self.tags_)
        return state

    def _restore(self, state: State) -> None:
        encoder = RowEncoder.from_state(state.part("encoder"), self.embedder)
        model = state.part("model")
        classes, are_tags = labels_of(state, "classes"), state.has("tag_type")
        task, n_outputs = model.value("task", str), len(classes)
        is_one_tag = are_tags and task == "classes" and n_outputs == 1
        state.require(n_outputs, "classes")
        wanted = "tags" if are_tags else "classes"
        experts: Any
        if task == Tutored.task:
            experts = Tutored.from_state(model, encoder.widths, n_outputs, wanted)
        else:
            model.require(is_one_tag or task == wanted, "task")
            kind = TagExperts if task == "tags" else ClassExperts
            experts = kind.from_state(model, encoder.widths, n_outputs + is_one_tag)
        self._hold(encoder, experts)
        self.classes_ = classes
        if are_tags:
            self._tag_type = np.dtype(state.value("tag_type", str))
            state.require(self._tag_type.kind in "biuf", "tag_type")
        if state.has("tags"):
            self.tags_ = labels_of(state, "tags")
            state.require(len(self.tags_) == len(classes), "tags")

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
        if hasattr(self, "_tag_type"):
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
    logarithmic scale as well, and far outliers are drawn in unless the rows predict
    them.

    Parameters
    ----------
    columns : mapping, optional
        From a column's name, or its position in an array, to "number", "category",
        "time", "text", "vector", "image" or "ignore". The others' kinds are guessed.
    embedder : Embedder, optional
        A pretrained model for the texts and images. Its vectors are weighed beside the
        texts' terms and the other columns.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the trees.
    n_jobs : int or None, default=-1
        Threads; -1 is all usable cores. No result depends on it.

    Attributes
    ----------
    columns_ : dict
        The kind of every column.
    n_features_in_ : int
        The number of columns seen in `fit`. Documents have none.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are strings.

    Notes
    -----
    A target is drawn in if it lies more than three times the width of the middle 90%
    beyond that middle. On the long side of skewed targets, that is measured on the
    logarithmic scale. One bag of trees sees such a target as it is, and earns its
    weight only if the rows predict it. If no label is negative, no prediction is.

    A prediction is a mean, not a typical value. With skewed targets, such as claims
    that are mostly 0, each expert's answers are raised until its held-out ones add up
    to about the sum of the labels, outliers aside.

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

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of documents
            The training rows. NaN, None and infinity are gaps.
        y : array-like of shape (n_rows,)
            A finite number for each.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. A row of weight 0 is left out. Whole numbers count
            as repeats if the least is 1 and the mean is at most 16. Of other weights
            only the ratios matter.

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
        return self._fit(*self._weighed(X, known, sample_weight), NumberExperts)

    def _restore(self, state: State) -> None:
        encoder = RowEncoder.from_state(state.part("encoder"), self.embedder)
        if (model := state.part("model")).value("task", str) == Tutored.task:
            self._hold(encoder, Tutored.from_state(model, encoder.widths, 2, "numbers"))
        else:
            self._hold(encoder, NumberExperts.from_state(model, encoder.widths, 2))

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
