"""fastal's own methods in scikit-activeml's protocol."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastal import _strategies as own
from fastal._neighbors import MEASURES
from fastal._pet import PETClassifier
from fastal._validation import RandomStateLike, check_choice
from fastal.compat._skactiveml_base import (
    Adapter,
    Result,
    batch_size_of,
    by_distance,
    by_score,
    check_flag,
    nothing,
    spread,
    unsupported,
)
from fastal.compat._skactiveml_models import (
    auto_estimator,
    fitted,
    uncertainty_scorer,
    variance_scorer,
)


class Auto(Adapter):
    """``fastal.Auto`` in scikit-activeml's protocol.

    A labelled row is never a candidate. The utilities are the rows' weights in the
    draw, which lie between 0 and 1. Each pick's own is set to 2 at its step, since the
    library's wrappers take the highest utility for the pick.

    Parameters
    ----------
    task : {"classification", "regression"}, optional
        By default regression if ``clf`` is a regressor, and otherwise classification.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        task: str | None = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.task = task
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities.

        ``clf`` is a classifier or a regressor; by default, Auto's own model. With
        ``fit_clf``, a clone of it is fitted, with any ``sample_weight``.
        """
        if self.task is not None:
            check_choice(self.task, "task", ("classification", "regression"))
        call = self._call(X, y, candidates, [clf], relabel=False)
        size = batch_size_of(call, batch_size, return_utilities)
        fit = check_flag(fit_clf, "fit_clf")
        estimator = auto_estimator(call, y, clf, fit, sample_weight, self.task)
        if not size:
            return nothing(call, return_utilities)
        strategy, joined = own.Auto(), replace(call, task=self.task).joined()
        state, query = joined.state(strategy, estimator), joined.query(size)
        picks = strategy._select(state, query)
        if not return_utilities:
            return picks
        weights = strategy._scores(state, query)[: call.pool.n_rows]
        if state.task.is_numeric:
            weights /= 1 + weights  # a variance has no upper bound
        table = spread(weights, picks)
        table[np.arange(size), picks] = 2
        return picks, table


class BootstrapLV(Adapter):
    """``fastal.BootstrapLV`` in scikit-activeml's protocol.

    When sampling, a utility is the row's score over its random variate, so that the
    highest is the row drawn. For the scores themselves, use ``selection="top"``.

    Parameters
    ----------
    n_estimators : int or "own", default=10
    selection : {"sample", "top"}, default="sample"
    majority_class : label, optional
        By default the commonest label so far, since ``y`` does not tell which came
        first. Active picks skew the counts, so name it if you know it.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        n_estimators: int | str = 10,
        selection: str = "sample",
        majority_class: Any = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.n_estimators = n_estimators
        self.selection = selection
        self.majority_class = majority_class
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities.

        Clones of ``clf``, by default a ``PETClassifier``, are fitted on bootstrap
        samples. So ``fit_clf`` must be True, and ``sample_weight`` None. If ``clf``
        is a regressor, the score is the variance of their predictions.
        """
        resamples = "Bootstrap-LV fits clones of clf on its own resamples."
        if not check_flag(fit_clf, "fit_clf"):
            raise unsupported("fit_clf=False", resamples)
        if sample_weight is not None:
            raise unsupported("sample_weight", resamples)
        call = self._call(X, y, candidates, [clf])
        size = batch_size_of(call, batch_size, return_utilities)
        strategy = own.BootstrapLV(
            self.n_estimators, self.selection, self.majority_class
        )
        scorer = variance_scorer(call, strategy, clf)
        return by_score(call, scorer, size, return_utilities)


class WeightedUncertaintySampling(Adapter):
    """``fastal.WeightedUncertaintySampling`` in scikit-activeml's protocol.

    A utility is the row's weight over its random variate, so that the highest is the
    row drawn. The weights themselves are the utilities of ``UncertaintySampling()``.

    Parameters
    ----------
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities.

        With ``fit_clf``, a clone of ``clf``, by default a ``PETClassifier``, is fitted,
        with any ``sample_weight``.
        """
        call = self._call(X, y, candidates, [clf])
        size = batch_size_of(call, batch_size, return_utilities)
        if clf is None:
            clf = PETClassifier()
        model = fitted(call, y, clf, check_flag(fit_clf, "fit_clf"), sample_weight)
        scorer = uncertainty_scorer(model, "least_confident", sampled=True)
        return by_score(call, scorer, size, return_utilities)


class ACMS(Adapter):
    """``fastal.ACMS`` in scikit-activeml's protocol.

    Each call searches the neighbours anew. A labelled row is never a candidate. The
    measures are standardised over the unlabelled rows of ``X`` or, if the candidates
    are rows of their own, over those.

    Parameters
    ----------
    n_neighbors, max_k, metric, measures, n_initial, density, max_memory, spread
        See ``fastal.ACMS``.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    spread = True  # A pickle of 0.2.0 lacks it.

    def __init__(
        self,
        n_neighbors: int = 5,
        max_k: int = 15,
        metric: str = "cosine",
        measures: str | Sequence[str] = MEASURES,
        n_initial: int = 10,
        density: float = 0.0,
        max_memory: int | None = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        spread: bool = True,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.n_neighbors = n_neighbors
        self.max_k = max_k
        self.metric = metric
        self.measures = measures
        self.n_initial = n_initial
        self.density = density
        self.max_memory = max_memory
        self.spread = spread
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities."""
        call = self._call(X, y, candidates, relabel=False)
        if not (size := batch_size_of(call, batch_size, return_utilities)):
            return nothing(call, return_utilities)
        names = own.ACMS().get_params()
        strategy = own.ACMS(**{name: getattr(self, name) for name in names})
        joined = call.joined()
        state, query = joined.state(strategy, None), joined.query(size)
        if strategy._is_starting(state):
            return by_distance(call, strategy._start(), state, query, return_utilities)
        picks = strategy._select(state, query)
        if not return_utilities:
            return picks
        table = spread(strategy._scores(state, query)[: call.pool.n_rows], picks)
        # The library's wrappers take the highest utility for the pick.
        table[table > table[np.arange(len(picks)), picks, None]] = 0
        return picks, table
