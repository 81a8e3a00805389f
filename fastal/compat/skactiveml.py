"""Pool strategies for scikit-activeml, which must be installed.

Import them from here in place of ``skactiveml.pool``. They take that library's
classifiers or bare scikit-learn estimators, and the arguments that they share mean:

X, y
    The rows, in any container that the classifier takes, and a label or
    ``missing_label`` for each.
candidates
    None for the unlabelled rows, positions in ``X``, or rows of their own, which the
    result then indexes.
batch_size
    How many rows. With fewer candidates there is a warning, and all come back.
return_utilities
    Also return an array of shape (batch_size, rows). Its row i is highest at pick i,
    and NaN at earlier picks and where there is no candidate.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastal import _strategies as own
from fastal._models import is_regression
from fastal._neighbors import METRICS
from fastal._strategies._base import UNIFORM
from fastal._validation import RandomStateLike, check_choice, check_number
from fastal.compat._skactiveml_base import (
    Adapter,
    Result,
    batch_size_of,
    by_distance,
    by_score,
    check_flag,
    check_weights,
    nothing,
    unsupported,
)
from fastal.compat._skactiveml_models import (
    committee_scorer,
    deviation_scorer,
    fitted,
    uncertainty_scorer,
)
from fastal.compat._skactiveml_own import (
    ACMS,
    Auto,
    BootstrapLV,
    WeightedUncertaintySampling,
)

__all__ = [
    "ACMS",
    "Auto",
    "BootstrapLV",
    "CoreSet",
    "QueryByCommittee",
    "RandomSampling",
    "UncertaintySampling",
    "WeightedUncertaintySampling",
]

# A pickle names a class by its module. This keeps private modules free to move.
for _own in ACMS, Auto, BootstrapLV, WeightedUncertaintySampling:
    _own.__module__ = __name__

_USE_THEIRS = "Use the class in skactiveml.pool for it."
_UNCERTAINTIES = {
    "least_confident": "least_confident",
    "margin_sampling": "margin",
    "entropy": "entropy",
}
_DISAGREEMENTS = "KL_divergence", "vote_entropy", "variation_ratios"


class UncertaintySampling(Adapter):
    """Choose the rows that a classifier is least sure of.

    Parameters
    ----------
    method : {"least_confident", "margin_sampling", "entropy"}
    cost_matrix : array-like of shape (n_classes, n_classes), optional
        The cost of predicting the column's class for a row of the row's class. The
        utility is then the least expected cost, or minus the gap to the next.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        method: str = "least_confident",
        cost_matrix: ArrayLike | None = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.method = method
        self.cost_matrix = cost_matrix
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any,
        fit_clf: bool = True,
        sample_weight: Any = None,
        utility_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities.

        With ``fit_clf``, a clone of ``clf`` is fitted, with any ``sample_weight``.
        ``utility_weight`` multiplies the utilities, and is as long as they are.
        """
        if self.method == "expected_average_precision":
            raise unsupported(f"method={self.method!r}", _USE_THEIRS)
        measure = _UNCERTAINTIES[check_choice(self.method, "method", _UNCERTAINTIES)]
        if measure == "entropy" and self.cost_matrix is not None:
            raise ValueError('method="entropy" takes no cost_matrix.')
        call = self._call(X, y, candidates, [clf])
        size = batch_size_of(call, batch_size, return_utilities)
        weights = check_weights(utility_weight, call.pool.n_rows, "utility_weight")
        if weights is not None and not np.isfinite(weights).all():
            raise ValueError("utility_weight must be finite.")
        model = fitted(call, y, clf, check_flag(fit_clf, "fit_clf"), sample_weight)
        scorer = uncertainty_scorer(model, measure, self.cost_matrix)
        return by_score(call, scorer, size, return_utilities, weights)


class QueryByCommittee(Adapter):
    """Choose the rows on which the members of an ensemble disagree most.

    Unlike ``fastal.QueryByCommittee``, it draws no bootstrap samples of its own. With
    regressors, the utility is the standard deviation of their predictions.

    Parameters
    ----------
    method : {"KL_divergence", "vote_entropy", "variation_ratios"}
    eps : float, default=1e-7
        The least probability that a member gives a class in the divergence.
    sample_predictions_method_name, sample_predictions_dict : None
        Not supported.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        method: str = "KL_divergence",
        eps: float = 1e-7,
        sample_predictions_method_name: None = None,
        sample_predictions_dict: None = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.method = method
        self.eps = eps
        self.sample_predictions_method_name = sample_predictions_method_name
        self.sample_predictions_dict = sample_predictions_dict
        self.n_jobs = n_jobs

    def query(
        self,
        X: Any,
        y: Any,
        ensemble: Any,
        fit_ensemble: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities.

        ``ensemble`` is a list of models, or one with ``estimators_``. With
        ``fit_ensemble``, clones are fitted, with any ``sample_weight``.
        """
        for name in ("sample_predictions_method_name", "sample_predictions_dict"):
            if getattr(self, name) is not None:
                raise unsupported(name, _USE_THEIRS)
        method = check_choice(self.method, "method", _DISAGREEMENTS)
        if (eps := check_number(self.eps, "eps", positive=True)) > 0.1:
            raise ValueError(f"eps must be at most 0.1, got {eps}.")
        listed = isinstance(ensemble, list | tuple)
        if not (given := ensemble if listed else [ensemble]):
            raise ValueError("ensemble is an empty list.")
        call = self._call(X, y, candidates, given)
        size = batch_size_of(call, batch_size, return_utilities)
        fit = check_flag(fit_ensemble, "fit_ensemble")
        models = [
            fitted(call, y, member, fit, sample_weight, number, regressors=True)
            for number, member in enumerate(given)
        ]
        committee = models if listed else models[0]
        if len(kinds := set(map(is_regression, given))) > 1:
            raise TypeError("ensemble mixes classifiers and regressors.")
        if kinds.pop():
            return by_score(call, deviation_scorer(committee), size, return_utilities)
        scorer = committee_scorer(committee, method, eps)
        return by_score(call, scorer, size, return_utilities)


class RandomSampling(Adapter):
    """Choose rows uniformly at random. Every candidate's utility is 1.

    Parameters
    ----------
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    """

    n_jobs = None

    def __init__(
        self, missing_label: Any = np.nan, random_state: RandomStateLike = None
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)

    def query(
        self,
        X: Any,
        y: Any,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Result:
        """Return the rows to label next and, if asked, the utilities."""
        call = self._call(X, y, candidates)
        size = batch_size_of(call, batch_size, return_utilities)
        return by_score(call, UNIFORM, size, return_utilities)


class CoreSet(Adapter):
    """Choose the row furthest from every labelled row, then the next furthest.

    With no labels the first pick is random. A labelled row is never a candidate.

    Parameters
    ----------
    metric : {"euclidean", "cosine"}, default="euclidean"
    metric_dict : None
        Not supported.
    missing_label : number, str or None, default=np.nan
    random_state : int, RandomState, Generator or None, default=None
    n_jobs : int, default=-1
    """

    def __init__(
        self,
        metric: str = "euclidean",
        metric_dict: dict[str, Any] | None = None,
        missing_label: Any = np.nan,
        random_state: RandomStateLike = None,
        *,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.metric = metric
        self.metric_dict = metric_dict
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
        if self.metric not in METRICS:
            raise unsupported(f"metric={self.metric!r}", f"Use one of {METRICS}.")
        if self.metric_dict:
            raise unsupported("metric_dict", _USE_THEIRS)
        call = self._call(X, y, candidates, relabel=False)
        if not (size := batch_size_of(call, batch_size, return_utilities)):
            return nothing(call, return_utilities)
        strategy, joined = own.CoreSet(self.metric), call.joined()
        first = None if len(call.rows) else call.select(UNIFORM, 1)
        state, query = joined.state(strategy, None), joined.query(size)
        return by_distance(call, strategy, state, query, return_utilities, first)
