"""A learner that measures its model by the audit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._data import naming_the_row
from fastal._learner._audit import AuditedLearner
from fastal._learner._sample import Arrivals
from fastal._learner._views import OF_AMOUNTS, OF_ONE_CLASS, NoModel, View
from fastal._measure import METRICS, Estimate, LearningCurve, Rows, Strata, interval
from fastal._parallel import spans
from fastal._round import Ledger, Round, among, union
from fastal._selection import Query, sum_scores
from fastal._validation import (
    Floats,
    Positions,
    check_choice,
    check_count,
    check_share,
    warn,
)

_POINTS, _BLOCK = 8, 4096


class EstimatingLearner(AuditedLearner):
    """Turns the audit's labels into estimates."""

    def estimate(
        self, metric: str, *, positive: Any = None, confidence: float = 0.95
    ) -> Estimate:
        """Estimate how the present model does on the whole pool, from the audit.

        The figure is the one that labelling every row would give. Rows that the model
        was fitted on are among them, and skipped rows are not. It takes one scan.

        Parameters
        ----------
        metric : str
            For classes: "accuracy", "brier", or of the ``positive`` class "precision",
            "recall", "f1", "auc" or "prevalence". Tags have the same, and
            their accuracy asks for all of a row's tags. For regression: "mae", "rmse".
        positive : label or tag, optional
            By default the strategy's ``target``, or else the larger of two labels.
        confidence : float, default=0.95
            How often the interval should hold the true value.

        Returns
        -------
        estimate
            With ``value``, ``low`` and ``high``; the counts of audit rows
            ``n_audited``, ``n_pending`` and ``n_skipped``; and the audit's ``rows``,
            ``labels`` and ``pending`` rows.

        Examples
        --------
        >>> import fastal
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> learner = fastal.ActiveLearner(X, random_state=0)
        >>> learner.run(lambda rows: y[rows], budget=60, batch_size=20)
        'budget'
        >>> rows = learner.audit(100)
        >>> learner.teach(rows, y[rows])
        >>> accuracy = learner.estimate("accuracy")
        >>> bool(accuracy.low <= (learner.predict(X) == y).mean() <= accuracy.high)
        True
        """
        with self._lock:
            asked = self._asked(metric, positive, confidence)
            return _reported(self._estimate(self._round(), *asked))

    def learning_curve(
        self,
        metric: str,
        *,
        positive: Any = None,
        confidence: float = 0.95,
        n_labels: ArrayLike | None = None,
    ) -> LearningCurve:
        """Estimate how the model did with fewer labels, to see if more still help.

        Each point fits the model on the first so many labels, and takes one scan.

        Parameters
        ----------
        metric, positive, confidence
            As for ``estimate``.
        n_labels : array-like of int, optional
            The label counts. By default up to eight, of which the last is the present.

        Returns
        -------
        curve
            With the arrays ``n_labels``, ``value``, ``low`` and ``high``, and
            ``plot(ax=None)``.
        """
        with self._lock:
            asked = self._asked(metric, positive, confidence)
            counts = self._label_counts(n_labels)
            points = [self._estimate(self._earlier(n), *asked) for n in counts]
        _reported(points[-1])
        value, low, high = np.array([[p.value, p.low, p.high] for p in points]).T
        return LearningCurve(metric, np.array(counts), value, low, high, confidence)

    def _label_counts(self, given: Any) -> list[int]:
        labels = self._ledger.labels
        if given is None:
            # Closer together at the start, where the curve is steep.
            steps = np.linspace(0.2, 1, _POINTS) ** 2
            counts = np.unique(np.ceil(steps * len(labels)).astype(int)).tolist()
            return [n for n in counts[:-1] if self._task.can_fit(labels[:n])] + counts[
                -1:
            ]
        counts = sorted(
            {check_count(n, "n_labels", minimum=1) for n in np.ravel(given)}
        )
        if not counts or counts[-1] > len(labels):
            raise ValueError(
                f"n_labels must hold counts from 1 to {len(labels):,}, the labels that "
                f"the model has, got {given!r}."
            )
        return counts

    def _earlier(self, count: int) -> Round:
        """Return the round as it was with the first ``count`` labels."""
        now = self._ledger
        if count == len(now.rows):
            return self._round()
        then = Ledger(now.rows[:count], now.labels[:count], min(now.n_first, count))
        parts = self._pool, self._task, self._working, then
        return Round(*parts, self._seed, self._n_jobs, self._lasting)

    def _asked(
        self, metric: str, positive: Any, confidence: float
    ) -> tuple[str, Any, float]:
        """Check the arguments, and that there is an audit to answer from."""
        is_regression = self._task.name == "regression"
        allowed = [name for name in METRICS if (name in OF_AMOUNTS) == is_regression]
        check_choice(metric, f"In {self._task.name}, metric", allowed)
        confidence = check_share(confidence, "confidence")
        if not len(self._sample.answers.rows):
            waiting = self._pending()
            raise ValueError(
                "There is no labelled audit to estimate from, and the rows that "
                "queries chose would mislead. "
                + (
                    f"Teach the {len(waiting):,} audit rows that wait: {waiting}."
                    if len(waiting)
                    else "Draw one and label it: rows = learner.audit(200), and then "
                    "learner.teach(rows, labels)."
                )
            )
        if metric not in OF_ONE_CLASS:
            return metric, None, confidence
        return metric, self._positive(metric, positive), confidence

    def _classes(self) -> NDArray[Any]:
        """Return every class that the user or the model has named."""
        if self._task.classes is not None:
            return self._task.classes
        if (tags := getattr(self._task, "tags", None)) is not None:
            return np.array(tags)
        frozen = getattr(self._estimator, "classes_", [])
        parts = self._ledger.labels, self._sample.answers.labels, np.asarray(frozen)
        return np.unique(np.concatenate([part for part in parts if len(part)]))

    def _positive(self, metric: str, positive: Any) -> Any:
        classes = self._classes().tolist()
        if positive is None:
            positive = getattr(self._strategy, "target", None)
        if positive is None and self._task.name == "classification":
            if len(classes) == 2:
                return classes[1]
            if set(classes) <= {0, 1}:
                return type(classes[0])(1)
        if positive is None:
            raise ValueError(
                f"{metric!r} is about one class: name it with positive=. The classes "
                f"so far are {classes}."
            )
        positive = positive.item() if isinstance(positive, np.generic) else positive
        # A rare class may not have come up yet, but beside two others it is a slip.
        is_new = len(classes) == 1 and type(positive) is type(classes[0])
        if positive not in classes and (self._task.classes is not None or not is_new):
            raise ValueError(
                f"positive={positive!r} is not among the classes {classes}. To ask "
                "about one that has no label yet, list it in the learner's classes=."
            )
        return positive

    def _pending(self) -> Positions:
        done = np.concatenate([self._sample.answers.rows, self._ledger.skipped])
        return self._sample.rows[~among(self._sample.rows, done)]

    def _view(self, state: Round, metric: str, positive: Any) -> View:
        tags = getattr(self._task, "tags", None)
        if metric == "prevalence" and not self._has_model(state):
            return View(metric, NoModel(), positive, tags and (positive,))
        return View(metric, state.predictor(), positive, tags)

    def _estimate(
        self, state: Round, metric: str, positive: Any, confidence: float
    ) -> Estimate:
        sample, ledger = self._sample, self._ledger
        view = self._view(state, metric, positive)
        at, answers, weights = sample.answered()
        audited = sample.rows[at]
        rows, labels = np.concatenate([audited, ledger.rows]), answers
        if len(ledger.rows):
            labels = np.concatenate([answers, ledger.labels])
        keys, flagged, outcomes, possible = np.hstack(
            [
                self._read_rows(view, rows[s], labels[s])
                for s in spans(len(rows), _BLOCK)
            ]
        )
        known = Rows(keys, flagged > 0, outcomes)
        # An audit row whose turn in a query has come now counts only for itself.
        done = np.concatenate([ledger.rows, ledger.skipped])
        live = np.flatnonzero(~among(sample.stand_ins[at], done))
        is_spent, live = not len(live), live if len(live) else np.arange(len(at))
        audit = known[live]
        strata = Strata(audit[: 0 if is_spent else None])
        latest = int(sample.arrivals.of(audited[live]).max())
        place = partial(_stratum, view, strata, sample.arrivals, latest)
        scorer = replace(view.model.by_blocks(place), positional=True)
        query = Query(0, 0, 0, union(ledger.skipped, rows), state.n_threads)
        count = partial(_count, 2 * strata.count)
        reached, unreached = (
            sum_scores(self._pool, scorer, query, count).reshape(-1, 2).T
        )

        figures = interval(
            METRICS[metric],
            known,
            audit,
            weights[live],
            view.worst(audit, possible[live], labels),
            np.zeros_like(live) if is_spent else strata.of(audit.keys, audit.flagged),
            reached + unreached,
            confidence,
        )
        pending = self._pending()
        counts = len(at), len(pending), len(sample.rows) - len(at) - len(pending)
        return Estimate(
            metric,
            *figures,
            confidence,
            positive,
            *counts,
            int(unreached.sum()),
            audited,
            self._task.present(answers),
            pending,
        )

    def _read_rows(self, view: View, rows: Positions, labels: NDArray[Any]) -> Floats:
        with naming_the_row(X := self._pool.take(rows), rows):
            return view.read(X, labels)


def _stratum(
    view: View, strata: Strata, arrivals: Arrivals, latest: int, X: Any, rows: Any
) -> NDArray[np.intp]:
    """Return twice each row's stratum, plus one if it came after the ``latest``."""
    unreached: Any = False
    if arrivals.counts.max() > latest:
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        unreached = arrivals.of(rows) > latest
    return 2 * strata.of(*view.keys(X), unreached) + unreached


def _count(length: int, strata: Floats) -> NDArray[np.intp]:
    return np.bincount(strata.astype(np.intp), minlength=length)


def _reported(estimate: Estimate) -> Estimate:
    """Warn of what the audit lacks."""
    n_drawn = estimate.n_audited + estimate.n_pending + estimate.n_skipped
    if estimate.n_skipped:
        warn(
            f"{estimate.n_skipped:,} of the {n_drawn:,} audit rows were skipped. If "
            "they are harder or easier than the rest, the estimate is biased."
        )
    if np.isnan(estimate.value):
        warn(
            f"The {estimate.metric} of {estimate.positive!r} is 0 over 0, so NaN: the "
            "labels so far, or the model's predictions, lack a class that it needs."
        )
    if estimate.n_unreached:
        warn(
            f"{estimate.n_unreached:,} rows joined the pool after the audit. The value "
            "leaves them out, and the interval allows for any labels there. Another "
            "audit will narrow it."
        )
    return estimate
