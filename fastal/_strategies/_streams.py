"""The uses of a run's seed. Each has its own stream, so that none moves another."""

from enum import IntEnum


class Stream(IntEnum):
    """The first spawn key. A changed number would change a saved run's next batch."""

    MODEL = 0
    COMMITTEE = 1
    TRANSFORMERS = 2
    STRATEGY = 3
    # 4 belongs to the samples in `_features`, which cannot import this.
    STUDENT = 5
    HINTS_JUDGED = 6
    SURVEY = 16
    FOLDS = 17
    REACH = IMITATION = 18
    AUDIT = 1 << 20
    PROOF = (1 << 20) + 1
    AUDIT_SAMPLE = 1 << 21
