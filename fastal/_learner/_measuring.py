"""A learner's state and models, put to the audit."""

from typing import Any

import numpy as np

from fastal._learner._auditing import sample_for
from fastal._learner._choosing import search_of
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._measure import (
    Estimate,
    LearningCurve,
    Question,
    ask,
    estimate,
    label_counts,
)
from fastal._positions import union
from fastal._strategies import Round


def question_of(
    work: Workspace, state: RunState, metric: str, positive: Any, confidence: float
) -> Question:
    """Return what ``estimate`` was asked, checked."""
    if positive is None and (search := search_of(work, state)):
        positive = search.target
    known = state.task, state.audit, state.agreed, state.record.skipped
    question = Question(metric, positive, confidence, *known)
    return ask(question, work.model_classes)


def answer(question: Question, work: Workspace, current: Round) -> Estimate:
    """Return the estimate for one round's model."""
    if question.metric == "prevalence" and not work.can_answer(current):
        return estimate(question, None, work.pool, current.n_threads)
    blocked = union(question.skipped, question.labels.rows)
    sample = sample_for(work, current, blocked, len(question.audit.rows), 0)
    return estimate(question, current.predictor(), work.pool, current.n_threads, sample)


def curve(
    question: Question, work: Workspace, now: Round, n_labels: Any
) -> LearningCurve:
    """Return the estimates for the models of earlier rounds."""
    counts = label_counts(n_labels, now.labels, now.task)
    points = [answer(question, work, now.earlier(count)) for count in counts]
    value, low, high = np.array([[p.value, p.low, p.high] for p in points]).T
    asked = question.confidence, question.positive
    return LearningCurve(question.metric, np.array(counts), value, low, high, *asked)
