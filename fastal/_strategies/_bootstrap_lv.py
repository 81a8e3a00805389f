"""Bootstrap-LV."""

from typing import Any

import numpy as np

from fastal._data import spread
from fastal._labels import Task
from fastal._models import is_frozen
from fastal._positions import without
from fastal._selection import Scorer
from fastal._strategies._base import CommitteeStrategy, is_sampled
from fastal._strategies._round import Round

# Active picks skew the counts, so the classes' roles come from the earliest labels.
_INITIAL_SAMPLE = 30
_SAMPLE = 256


class BootstrapLV(CommitteeStrategy):
    """Sample rows by the local variance of their class probabilities.

    Clones of the estimator are fitted on bootstrap samples of the labelled rows. A
    row's score is the clones' squared deviations from their mean probability of a
    minority class, over that mean, summed over the minority classes. It aims at good
    probabilities and rankings, more than at accuracy.

    In regression the score is the variance of the clones' predictions. With tags it is
    the mean over the tags, and having a tag counts as its minority class.

    Parameters
    ----------
    n_estimators : int or "own", default=10
        The number of clones, at least 2. With "own", the committee is the estimator's
        own members, such as a forest's trees, so one fit serves for choosing and for
        predicting. The estimator may then be frozen. For classes and tags it defaults
        to bagged PETs. A regressor whose ``predict`` takes ``return_std`` gives that
        spread instead.
    selection : {"sample", "top"}, default="sample"
        Draw rows in proportion to their scores, which needs only a few of them scored,
        or take the highest: the paper's direct selection.
    majority_class : label, optional
        By default, the commonest of the first 30 labels or of the whole first
        ``teach``, whichever is more. With a frozen model, it is the class with the
        highest mean probability in 256 evenly spaced rows.

    Notes
    -----
    The paper leaves these cases open:

    - The majority class is counted among the first labels, because chosen rows would
      skew later counts. A tie goes to the first class in sorted order.
    - A member whose sample lacks a class gives it a probability of 0, and one whose
      sample holds a single class always predicts it.
    - If the estimator fails on a sample, another is drawn with the same number of rows
      from each class. If that fails too, every labelled row is added once to the first
      sample, and as a last resort the labelled rows are used as they are.
    - If too few rows have a positive score, the rest of the batch is drawn at random.

    Random forests, extra trees, bagging and voting ensembles have members of their own.
    A booster has none, because its trees cannot predict alone. ``OneVsRestClassifier``
    has none for classes, and for tags it has those of the estimator inside it. A torch
    module's members are its passes with fixed masks for its ``torch.nn.Dropout``
    layers; "own" gives it ten masks that never change.

    References
    ----------
    M. Saar-Tsechansky and F. Provost, "Active Sampling for Class Probability
    Estimation and Ranking", Machine Learning 54, 2004.
    """

    def __init__(
        self,
        n_estimators: int | str = 10,
        selection: str = "sample",
        majority_class: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.selection = selection
        self.majority_class = majority_class

    def _scorer(self, state: Round) -> Scorer:
        committee, sampled = self._committee(state), is_sampled(self.selection)
        if state.task.is_numeric:
            return committee.scorer("variance", sampled=sampled)
        majority = 0 if state.task.has_tags else self._majority(state)
        return committee.scorer("local_variance", sampled=sampled, majority=majority)

    def _check_task(self, task: Task, estimator: Any) -> None:
        if self.majority_class is not None and (task.is_numeric or task.has_tags):
            raise ValueError(f"majority_class has no meaning in a {task.name} task.")

    def _majority(self, state: Round) -> int:
        """Return the column of the majority class."""
        # A frozen model has its own classes, and there may be no labels.
        model = state.predictor() if is_frozen(state.estimator) else None
        if (label := self.majority_class) is not None:
            if label not in (classes := (model or state).classes.tolist()):
                known = "the model's classes" if model else "the labels taught"
                raise ValueError(
                    f"majority_class={label!r} is not among {known}: {classes}."
                )
            return int(classes.index(label))
        if model is None:
            initial = state.codes[: max(_INITIAL_SAMPLE, state.agreed.n_first)]
            return int(np.bincount(initial).argmax())
        # In `select`, labelled rows may have been given no probabilities.
        rows = spread(state.pool.n_rows, _SAMPLE)
        fresh = without(rows, state.rows)
        sample = state.pool.take(fresh if len(fresh) else rows)
        return int(model.proba(sample).sum(axis=0).argmax())
