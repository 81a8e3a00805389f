"""modAL's learner and uncertainty functions, and fastal's strategies in its protocol.

modAL itself need not be installed.
"""

import copy
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from fastal._data import local_pool, stack
from fastal._models import check_probabilities, is_regression
from fastal._positions import NO_ROWS
from fastal._strategies import Need, Strategy, check_strategy
from fastal._strategies._base import RowwiseStrategy
from fastal._validation import Floats, Positions, RandomStateLike
from fastal.compat._call import (
    Call,
    estimator_for,
    seed_of,
    uses_one_model,
)
from fastal.compat._modal_functions import (
    as_fitted,
    check_size,
    classifier_entropy,
    classifier_margin,
    classifier_uncertainty,
    entropy_sampling,
    margin_sampling,
    model_of,
    uncertainty_sampling,
)

__all__ = [
    "ActiveLearner",
    "QueryStrategy",
    "classifier_entropy",
    "classifier_margin",
    "classifier_uncertainty",
    "entropy_sampling",
    "margin_sampling",
    "uncertainty_sampling",
]


class QueryStrategy:
    """Any fastal strategy, as a ``query_strategy`` for this learner or modAL's own.

    Uncertainty strategies and ``Auto`` use the learner's fitted estimator. The others
    go by its ``X_training`` and ``y_training``. A regressor makes the task regression,
    and a 0/1 matrix of labels makes it tags.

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

    def __call__(
        self, learner: Any, X: Any, n_instances: int = 1
    ) -> tuple[Positions, Floats]:
        """Return positions in ``X``, best or first drawn first, and their scores."""
        strategy, pool = self.strategy, local_pool(X)
        size, model = check_size(n_instances, pool), model_of(learner)
        inner = strategy._inner()
        committee = Need.RESAMPLES in strategy._needs()
        if not hasattr(learner, "X_training") and (
            committee or not isinstance(inner, RowwiseStrategy)
        ):
            raise TypeError(
                f"{type(inner).__name__} needs the labelled rows: pass a learner that "
                f"has X_training and y_training, not a {type(learner).__name__}."
            )
        estimator = learner.estimator if hasattr(learner, "X_training") else model
        if is_regression(model) and Need.CLASSES not in strategy._needs():
            estimator = estimator_for(strategy, model)
        elif committee:
            check_probabilities(estimator)
        elif uses_one_model(strategy):
            fitted = as_fitted(model, pool, {})
            if len(getattr(fitted, "classes_", ())) > 1:
                estimator = estimator_for(strategy, fitted)
        known, labels = local_pool(pool.take(slice(0))), NO_ROWS
        if getattr(learner, "X_training", None) is not None:
            known, labels = local_pool(learner.X_training), learner.y_training
        rows = np.arange(known.n_rows, dtype=np.int64)
        call = Call(known, rows, labels, pool, NO_ROWS, self._seed, self.n_jobs)
        picks, scores = call.choose(strategy, estimator, size)
        return picks, scores()

    def __repr__(self) -> str:
        return f"QueryStrategy({self.strategy!r})"


class ActiveLearner(BaseEstimator):
    """modAL's learner: it holds the labelled rows, and the user holds the pool.

    Parameters
    ----------
    estimator : estimator
        Fitted in place by ``fit`` and ``teach``. It may be fitted already.
    query_strategy : callable or strategy, default=uncertainty_sampling
        From the learner and a pool to positions, or to positions and their metrics. A
        fastal strategy is wrapped in ``QueryStrategy``.
    X_training, y_training : optional
        Rows to fit on at once, and their labels.
    bootstrap_init : bool, default=False
        Fit on a bootstrap sample of those.
    on_transformed : bool, default=False
        Read by modAL's own distance strategies. fastal's always measure after a
        Pipeline's transformers.
    force_all_finite : bool, default=True
        Has no effect: whether NaN is allowed is up to the estimator.
    **fit_kwargs
        For that first fit.

    Attributes
    ----------
    X_training, y_training
        All rows taught so far and their labels, or None.

    Examples
    --------
    >>> import numpy as np
    >>> from fastal.compat.modal import ActiveLearner, margin_sampling
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> learner = ActiveLearner(RandomForestClassifier(10), margin_sampling)
    >>> for _ in range(3):
    ...     positions, rows = learner.query(X, n_instances=5)
    ...     learner.teach(rows, y[positions])
    ...     X, y = np.delete(X, positions, axis=0), np.delete(y, positions)
    >>> learner.X_training.shape
    (15, 13)
    """

    def __init__(
        self,
        estimator: Any,
        query_strategy: Callable[..., Any] | Strategy = uncertainty_sampling,
        X_training: Any = None,
        y_training: Any = None,
        bootstrap_init: bool = False,
        on_transformed: bool = False,
        force_all_finite: bool = True,
        **fit_kwargs: Any,
    ) -> None:
        if (X_training is None) != (y_training is None):
            raise ValueError("Give both X_training and y_training, or neither.")
        self.estimator = estimator
        self.query_strategy = _as_function(query_strategy)
        self.X_training, self.y_training = X_training, y_training
        self.bootstrap_init = bootstrap_init
        self.on_transformed = on_transformed
        self.force_all_finite = force_all_finite
        self._stand_in: Any = None
        if X_training is not None:
            self.fit(X_training, y_training, bootstrap_init, **fit_kwargs)

    def query(
        self, X_pool: Any, *args: Any, return_metrics: bool = False, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Return the positions in ``X_pool`` to label next, and those rows.

        Parameters
        ----------
        X_pool : array, sparse matrix, data frame or list of documents
            The candidates. Delete rows from it once they are taught.
        return_metrics : bool, default=False
            Also return what the strategy chose those rows by.
        *args, **kwargs
            For the strategy, such as ``n_instances``.
        """
        self.query_strategy = _as_function(self.query_strategy)  # it may be a new one
        result = self.query_strategy(self, X_pool, *args, **kwargs)
        is_pair = isinstance(result, tuple) and len(result) == 2
        positions, metrics = result if is_pair else (result, None)
        if not return_metrics:
            return positions, _take(X_pool, positions)
        if metrics is None:
            warnings.warn("This query_strategy gives no metrics.", stacklevel=2)
        return positions, _take(X_pool, positions), metrics

    def teach(
        self,
        X: Any,
        y: Any,
        bootstrap: bool = False,
        only_new: bool = False,
        **fit_kwargs: Any,
    ) -> None:
        """Add labelled rows and fit again. On an error, no row is added.

        Parameters
        ----------
        X, y
            The new rows and their labels.
        bootstrap : bool, default=False
            Fit on a bootstrap sample.
        only_new : bool, default=False
            Fit on these rows alone, and keep no record of them: for estimators whose
            ``fit`` goes on from where it was.
        **fit_kwargs
            For the estimator's ``fit``.
        """
        if only_new:
            self._fit_on_new(X, y, bootstrap, **fit_kwargs)
        else:
            self.fit(*self._stacked(X, y), bootstrap, **fit_kwargs)

    def fit(self, X: Any, y: Any, bootstrap: bool = False, **fit_kwargs: Any) -> Self:
        """Forget all rows taught so far, and fit on these. See ``teach``."""
        _check_lengths(X, y)
        try:
            self._fit(X, y, bootstrap, fit_kwargs)
        except ValueError:
            # Most classifiers refuse a single class, and those labels must be kept.
            if len(set(np.ravel(y).tolist())) != 1 or not is_classifier(self.estimator):
                raise
            self._stand_in = DummyClassifier().fit(X, y)
        self.X_training, self.y_training = X, y
        return self

    def predict(self, X: Any, **kwargs: Any) -> Any:
        """Return the estimator's predictions."""
        return self._model().predict(X, **kwargs)

    def predict_proba(self, X: Any, **kwargs: Any) -> Any:
        """Return the estimator's class probabilities."""
        return self._model().predict_proba(X, **kwargs)

    def score(self, X: Any, y: Any, **kwargs: Any) -> Any:
        """Return the estimator's score."""
        return self._model().score(X, y, **kwargs)

    def transform_without_estimating(self, X: Any) -> Any:
        """Return rows after a Pipeline's fitted transformers; else as they are."""
        if isinstance(self.estimator, Pipeline) and len(self.estimator) > 1:
            return self.estimator[:-1].transform(X)
        return X

    # modAL's committees teach their learners through these three.
    def _add_training_data(self, X: Any, y: Any) -> None:
        self.X_training, self.y_training = self._stacked(X, y)

    def _fit_to_known(self, bootstrap: bool = False, **fit_kwargs: Any) -> Self:
        return self.fit(self.X_training, self.y_training, bootstrap, **fit_kwargs)

    def _fit_on_new(
        self, X: Any, y: Any, bootstrap: bool = False, **fit_kwargs: Any
    ) -> Self:
        _check_lengths(X, y)
        self._fit(X, y, bootstrap, fit_kwargs)
        return self

    def _stacked(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows and labels so far, with these after them."""
        _check_lengths(X, y)
        if self.X_training is None:
            # The caller may fill the same buffers with the next rows.
            return copy.deepcopy((X, y))
        return stack(self.X_training, X), _stack_labels(self.y_training, y)

    def _model(self) -> Any:
        return self.estimator if self._stand_in is None else self._stand_in

    def _fit(self, X: Any, y: Any, bootstrap: bool, options: dict[str, Any]) -> None:
        if bootstrap:
            n_rows = local_pool(X).n_rows
            rows = check_random_state(None).randint(n_rows, size=n_rows)
            X, y = _take(X, rows), _take(y, rows)
            options = {
                name: _take(value, rows)
                if name.endswith("sample_weight") and value is not None
                else value
                for name, value in options.items()
            }
        self.estimator.fit(X, y, **options)
        self._stand_in = None


def _as_function(query_strategy: Any) -> Callable[..., Any]:
    if isinstance(query_strategy, Strategy):
        return QueryStrategy(query_strategy)
    if isinstance(query_strategy, type) or not callable(query_strategy):
        raise TypeError(
            "query_strategy must be a function or an instance of a fastal strategy, "
            f"got {query_strategy!r}."
        )
    function: Callable[..., Any] = query_strategy
    return function


def _take(X: Any, positions: Any) -> Any:
    """Return rows in the kind of container that they came in."""
    if isinstance(X, np.ndarray):
        return X[positions]
    if isinstance(X, list | tuple):
        return [X[at] for at in positions] if np.ndim(positions) else X[positions]
    rows = local_pool(X).take(np.atleast_1d(positions))
    return rows.asformat(X.format) if sp.issparse(X) else rows


def _check_lengths(X: Any, y: Any) -> None:
    if not sp.issparse(y) and not np.ndim(y):
        raise ValueError(f"y must hold one label for each row, got {y!r}.")
    if (n_rows := local_pool(X).n_rows) != (n_labels := local_pool(y).n_rows):
        raise ValueError(
            f"X and y differ in length: {n_rows} rows and {n_labels} labels. A single "
            "row must be a table of one row."
        )


def _stack_labels(old: Any, new: Any) -> Any:
    if sp.issparse(old) or sp.issparse(new):
        return stack(old, new)
    old, new = np.asarray(old), np.asarray(new)
    if len({isinstance(y.flat[0], str) for y in (old, new) if y.size}) > 1:
        raise TypeError(
            f"The labels so far are like {old.flat[0]!r}, but the new ones are like "
            f"{new.flat[0]!r}. Use one type."
        )
    return stack(old, new)
