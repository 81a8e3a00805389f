"""LabelAll: a label for every row, with a proved error rate."""

from typing import Any

import numpy as np

from fastal._data import Pool
from fastal._labels import Task
from fastal._proof import Goal
from fastal._selection import Query
from fastal._strategies._admission import check_strategy
from fastal._strategies._auto import Auto, spread_batch
from fastal._strategies._base import Need, Strategy, Wrapper
from fastal._strategies._copies import are_fresh
from fastal._strategies._round import Round
from fastal._strategies._survey import survey_of
from fastal._validation import Positions, check_number, check_share

# A batch is spread over the most doubtful rows, with so many to spare for each of its
# own, within limits. More would reach rows that need no label.
_SPARE, _SPARE_LIMITS = 5, (50, 250)
# Until there are so many labels, and so many for each class, Auto explores.
_EXPLORING, _FOR_EACH_CLASS = 200, 4


class LabelAll(Wrapper):
    """Label the whole pool from few answers, and prove how few labels are wrong.

    It trains a model on the most doubtful rows, freezes that model's answers, and
    tests them with random draws. Once the goal is proved, ``query`` is empty and
    ``run`` returns "proved". ``ActiveLearner.all_labels`` then has the result, and
    ``ActiveLearner.labels_needed`` forecasts the cost on the way.

    The proof holds for any model and any pool, however often you look at it. It takes
    people's labels as right, and counts a skipped row as wrong.

    Parameters
    ----------
    max_error : float, default=0.05
        The share of all the pool's labels that may be wrong.
    confidence : float, default=0.95
        The least chance that the proof is true.
    tolerance : float, optional
        For amounts, which need it: an answer is wrong if it is off by more than this.
        A row's tags are wrong if any one is.
    strategy : strategy, optional
        Chooses the rows that train the model, and supplies its default estimator. By
        default, a batch is spread over the most doubtful rows of a sample.

    Notes
    -----
    Near the end, a batch may be smaller than was asked for, so that no label is bought
    for nothing. While answers are frozen, ``ActiveLearner.model`` is the model that
    gave them.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = fastal.ActiveLearner(X, fastal.LabelAll(0.05), random_state=0)
    >>> learner.run(lambda rows: y[rows], budget=len(X), batch_size=25)
    'proved'
    >>> result = learner.all_labels()
    >>> print((result.labels != y).mean() <= result.error_bound <= 0.05)
    True
    """

    def __init__(
        self,
        max_error: float = 0.05,
        *,
        confidence: float = 0.95,
        tolerance: float | None = None,
        strategy: Strategy | None = None,
    ) -> None:
        self.max_error = max_error
        self.confidence = confidence
        self.tolerance = tolerance
        self.strategy = strategy

    @property
    def _wrapped(self) -> Strategy:
        return Auto() if self.strategy is None else self.strategy

    def _goal(self) -> Goal:
        tolerance = None if self.tolerance is None else float(self.tolerance)
        return Goal(float(self.max_error), float(self.confidence), tolerance)

    def _needs(self) -> Need:
        # The trainer's default model may be one that only its own needs describe.
        needs = self._wrapped._needs()
        return needs | Need.LABELS | (Need.NOTHING if needs else Need.MODEL)

    def _inner(self) -> Strategy:
        return self if self.strategy is None else self.strategy._inner()

    def _check(self, pool: Pool, estimator: Any) -> None:
        if check_number(self.max_error, "max_error") >= 1:
            raise ValueError(
                "max_error must be a share below 1, such as 0.05 for 5%, got "
                f"{self.max_error}."
            )
        check_share(self.confidence, "confidence")
        if self.tolerance is not None:
            check_number(self.tolerance, "tolerance")
        trainer = check_strategy(self._wrapped, "LabelAll's strategy")
        trainer._check(pool, estimator)
        if trainer._goal() or trainer._target():
            raise ValueError(
                f"LabelAll's strategy only trains its model, but {trainer!r} has a "
                "goal of its own. Leave it out."
            )

    def _check_task(self, task: Task, estimator: Any) -> None:
        if task.is_numeric and self.tolerance is None:
            raise ValueError(
                "For amounts, LabelAll needs a tolerance: how far an answer may be off "
                "and still count as right."
            )
        if not task.is_numeric and self.tolerance is not None:
            raise ValueError(
                f"A tolerance is for amounts, but the task is {task.name}. Leave it "
                'out, or say that the task is "regression".'
            )
        self._wrapped._check_task(task, estimator)

    def _select(self, state: Round, query: Query) -> Positions:
        if self.strategy is not None or _is_exploring(state):
            return self._wrapped._select(state, query)
        survey = survey_of(state, self._goal(), query)
        free = survey.free(query.blocked)
        size = query.size + int(np.clip(_SPARE * query.size, *_SPARE_LIMITS))
        best = free[np.argsort(-survey.wants[free], kind="stable")[: 4 * size]]
        # A copy teaches little, but one that is still in doubt needs its label anyway.
        is_fresh = are_fresh(state, survey.rows[best])
        wants = survey.wants[best] * np.where(is_fresh, 1, 0.5)
        best = best[np.argsort(-wants, kind="stable")[:size]]
        if len(best) < query.size:
            return self._wrapped._select(state, query)
        weights = survey.wants[best] + 1e-9
        return spread_batch(survey.fit, survey.rows[best], weights, query)


def _is_exploring(state: Round) -> bool:
    if not state.has_model:
        return True
    has_classes = not (state.task.is_numeric or state.task.has_tags)
    n_classes = len(state.classes) if has_classes else 0
    return len(state.rows) < max(_EXPLORING, _FOR_EACH_CLASS * n_classes)
