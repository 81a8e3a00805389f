"""A metric of a model on the whole pool, from the audit and the labels."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._data import Pool, naming_the_row
from fastal._labels import Consensus, Task
from fastal._measure._audit import Arrivals, Audit
from fastal._measure._interval import Strata, interval
from fastal._measure._metrics import METRICS
from fastal._measure._ratios import Rows
from fastal._measure._results import Estimate
from fastal._measure._views import NoModel, View
from fastal._models import Model
from fastal._parallel import spans
from fastal._positions import among, places_of, union, without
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


class Question(NamedTuple):
    """What is to be estimated, and all that is known but the model."""

    metric: str
    positive: Any
    confidence: float
    task: Task
    audit: Audit
    #: Every label, the audit's too.
    labels: Consensus
    skipped: Positions

    @property
    def pending(self) -> Positions:
        """The audit rows that wait for a label."""
        return without(self.audit.rows, np.append(self.labels.rows, self.skipped))

    def labels_of(self, rows: Positions) -> NDArray[Any]:
        return self.labels.labels[places_of(rows, self.labels.rows)]


def ask(question: Question, model_classes: Any) -> Question:
    """Return the question checked, with its positive class settled."""
    task, metric = question.task, question.metric
    allowed = [name for name in task.metrics if METRICS[name].ratio]
    check_choice(metric, f"In {task.name}, metric", allowed)
    confidence = check_share(question.confidence, "confidence")
    if not among(question.audit.rows, question.labels.rows).any():
        waiting = question.pending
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
    is_of_one = METRICS[metric].of_one_class
    positive = _positive(question, model_classes) if is_of_one else None
    return question._replace(positive=positive, confidence=confidence)


def _positive(question: Question, model_classes: Any) -> Any:
    task, positive = question.task, question.positive
    classes = task.targets() or task.known_classes(
        question.labels.labels, model_classes
    )
    if positive is None:
        at = np.flatnonzero(among(question.audit.rows, question.labels.rows))
        audited = question.labels_of(question.audit.rows[at])
        positive = task.default_positive(classes, audited, question.audit.masses(at))
    if positive is None:
        raise ValueError(
            f"{question.metric!r} is about one class: name it with positive=. The "
            f"classes so far are {classes}."
        )
    positive = positive.item() if isinstance(positive, np.generic) else positive
    # A rare class may not have come up yet, but beside two others it is a slip.
    is_new = len(classes) == 1 and type(positive) is type(classes[0])
    if positive not in classes and (task.classes is not None or not is_new):
        raise ValueError(
            f"positive={positive!r} is not among the classes {classes}. To ask "
            "about one that has no label yet, list it in the learner's classes=."
        )
    return positive


def label_counts(given: Any, labels: NDArray[Any], task: Task) -> list[int]:
    """Return the numbers of labels at which a learning curve has a point."""
    if given is None:
        # Closer together at the start, where the curve is steep.
        steps = np.linspace(0.2, 1, _POINTS) ** 2
        *early, last = np.unique(np.ceil(steps * len(labels)).astype(int)).tolist()
        return [n for n in early if task.can_fit(labels[:n])] + [last]
    counts = sorted({check_count(n, "n_labels", minimum=1) for n in np.ravel(given)})
    if not counts or counts[-1] > len(labels):
        raise ValueError(
            f"n_labels must hold counts from 1 to {len(labels):,}, the labels that "
            f"the model has, got {given!r}."
        )
    return counts


def estimate(
    question: Question,
    model: Model | None,
    pool: Pool,
    n_threads: int,
    sample: Positions | None = None,
) -> Estimate:
    """Return the answer. Only prevalence can do without a model.

    Given a random ``sample`` of the unlabelled rows, the model reads no others.
    """
    audit, task, positive = question.audit, question.task, question.positive
    tags = None
    if task.has_tags:
        tags = (positive,) if model is None else tuple(task.columns(model))
    view = View(question.metric, model or NoModel(), positive, tags)
    rows, labels = question.labels.rows, question.labels.labels
    read = np.hstack(
        [_read(view, pool, rows[s], labels[s]) for s in spans(len(rows), _BLOCK)]
    )
    figures = partial(_figures, question, view, pool, n_threads, sample, read)
    is_answered = among(audit.rows, rows)
    answered = np.flatnonzero(is_answered)
    value, low, high, n_unreached = figures(answered)
    # People pass over the hard rows, so the rest cannot speak for those.
    is_early = np.arange(len(audit.rows)) < answered[-1]
    is_skipped = among(audit.rows, question.skipped)
    is_passed = ~is_answered & (is_early | is_skipped)
    is_passed |= among(audit.rows, question.labels.disputed)
    if is_passed.any():
        _, least, most, _ = figures(np.flatnonzero(is_answered | is_passed))
        low, high = min(low, least), max(high, most)
    if np.isnan(value):
        warn(
            f"The {question.metric} of {positive!r} is 0 over 0, so NaN: the labels so "
            "far, or the model's predictions, lack a class that it needs."
        )
    pending, audited = question.pending, audit.rows[answered]
    return Estimate(
        question.metric,
        *(value, low, high, question.confidence, positive),
        *(len(audited), len(pending), int(is_skipped.sum()), n_unreached),
        *(audited, task.present(question.labels_of(audited)), pending),
    )


def _figures(
    question: Question,
    view: View,
    pool: Pool,
    n_threads: int,
    sample: Positions | None,
    read: Floats,
    at: NDArray[np.intp],
) -> tuple[float, float, float, int]:
    """Return the value, its limits, and how many rows came after the draws ``at``.

    The limits allow for any label at a draw that has none.
    """
    audit, rows, labels = question.audit, question.labels.rows, question.labels.labels
    done = np.append(without(rows, audit.rows), question.skipped)
    if len(blank := without(audit.rows[at], rows)):
        read = np.hstack([read, _read_blank(view, pool, blank, labels, read)])
        rows = np.append(rows, blank)
    keys, flagged, outcomes, possible = read
    known = Rows(keys, flagged > 0, outcomes)
    # An audit row whose turn in a query has come now counts only for itself.
    is_live = ~among(audit.stand_ins[at], done)
    is_spent = not is_live.any()
    is_live |= is_spent
    live = audit.rows[at[is_live]]
    places = places_of(live, rows)
    strata = Strata(known[places[: 0 if is_spent else None]])
    latest = int(audit.arrivals.of(live).max())
    place = partial(_stratum, view, strata, audit.arrivals, latest)
    scorer = view.model.by_blocks(place, positional=True)
    blocked, count = union(question.skipped, rows), partial(_count, strata.count)
    n_late = audit.arrivals.count_after(latest, pool.n_rows, blocked)
    ratio = METRICS[question.metric].ratio
    assert ratio is not None
    groups = strata.of(keys[places], flagged[places] > 0) * (not is_spent)
    if sample is None:
        query = Query(0, 0, 0, blocked, n_threads)
        sizes, unit = sum_scores(pool, scorer, query, count), 1.0
    else:
        sample = without(sample, blocked)
        counts = count(_at(place, pool, sample))
        unit = (pool.n_rows - len(blocked)) / len(sample)
        sizes = strata.sizes(counts, unit, n_late, ratio.uses_flags)

    is_blank = np.arange(len(rows)) >= len(labels)
    worst = view.worst(known[places], possible[places], labels)
    weights, found = audit.masses(at)[is_live], []
    for is_worst in _extremes(known, ratio.uses_flags) if len(blank) else [False]:
        filled = known.having(np.where(is_blank, is_worst * worst.max(), outcomes))
        parts = filled, filled[places], weights, worst, groups, sizes
        found.append(interval(ratio, *parts, question.confidence, unit))
    values, lows, highs = zip(*found, strict=True)
    return values[0], min(lows), max(highs), n_late


def _extremes(rows: Rows, uses_flags: bool) -> list[Any]:
    """Return the ways of giving rows their largest outcome that move a metric most."""
    side = rows.flagged if uses_flags else rows.keys > np.median(rows.keys)
    return [False, True, side, ~side]


def _read(view: View, pool: Pool, rows: Positions, labels: NDArray[Any]) -> Floats:
    with naming_the_row(X := pool.take(rows), rows):
        return view.read(X, labels)


def _read_blank(
    view: View, pool: Pool, rows: Positions, labels: NDArray[Any], others: Floats
) -> Floats:
    """Return what ``_read`` would of rows with no label, with 0 for each outcome."""
    found = np.tile(np.median(others, axis=1, keepdims=True), len(rows))
    with suppress(ValueError):  # A row may be skipped because no model can read it.
        found = _read(view, pool, rows, labels[:1].repeat(len(rows)))
    found[2] = 0
    return found


def _stratum(
    view: View, strata: Strata, arrivals: Arrivals, latest: int, X: Any, rows: Any
) -> NDArray[np.intp]:
    """Return each row's stratum, which is blind if it came after the ``latest``."""
    unreached: Any = False
    if arrivals.counts.max() > latest:
        unreached = arrivals.of(np.r_[rows]) > latest
    return strata.of(*view.keys(X), unreached)


def _at(function: Any, pool: Pool, rows: Positions) -> NDArray[Any]:
    found = []
    for span in spans(len(rows), _BLOCK):
        with naming_the_row(X := pool.take(rows[span]), rows[span]):
            found.append(function(X, rows[span]))
    return np.concatenate(found)


def _count(length: int, strata: Floats) -> NDArray[np.intp]:
    return np.bincount(strata.astype(np.intp), minlength=length)
