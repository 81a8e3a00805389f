"""All that differs between kinds of label. No other module compares a task's name."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._labels._cells import CellReader
from fastal._labels._checks import LabelChecks
from fastal._models import Model, as_model
from fastal._validation import Floats, Positions


class ReadLabels(NamedTuple):
    """Labels as a record keeps them."""

    labels: NDArray[Any]
    #: Which of the entries given had a label.
    known: NDArray[np.bool_]
    #: The task, knowing whatever these labels have shown of their form.
    task: "Task"


def support(
    votes: Iterable[Iterable[Any]], weights: Sequence[float]
) -> defaultdict[Any, float]:
    """Return the weight behind each label that some votes hold; by default, 1 each."""
    totals: defaultdict[Any, float] = defaultdict(float)
    for labels, weight in zip(votes, weights or repeat(1), strict=False):
        for label in labels:
            totals[label] += weight
    return totals


class Task(ABC):
    """A kind of label. It never changes."""

    name: ClassVar[str]
    #: Labels are amounts, so a model has no probabilities and no classes.
    is_numeric: ClassVar[bool] = False
    #: A row has any number of labels, and each has a probability of its own.
    has_tags: ClassVar[bool] = False
    #: The metrics that suit it, and those that ``simulate`` takes by default.
    metrics: ClassVar[tuple[str, ...]]
    default_metrics: ClassVar[tuple[str, ...]]
    #: What ``fastal status`` estimates from an audit, and ``fastal simulate`` prints.
    audit_metrics: ClassVar[tuple[str, ...]] = ("accuracy",)
    replay_metrics: ClassVar[tuple[str, ...]]
    #: ``Auto`` draws rows by their doubt to the first power, and covers them by it to
    #: the second.
    doubt_powers: ClassVar[tuple[float, float]]
    #: The labels that the user allows, if they said.
    classes: NDArray[Any] | None = None

    @abstractmethod
    def __init__(self, classes: Any = None) -> None: ...

    # Labels, as users give them and as files hold them.

    @abstractmethod
    def read(
        self,
        labels: Any,
        name: str,
        rows: Positions | None = None,
        checks: LabelChecks | None = None,
    ) -> ReadLabels:
        """Check the labels of ``rows``, or of all rows. Some may be missing."""

    def label_checks(self, meant: Sequence[Any], declared: bool) -> LabelChecks | None:
        """Return the checks for new labels, if one could be taken for what it is not.

        The labels in ``meant`` pass, and ``declared`` says if the user named the task.
        """
        return None

    def hinted(self, given: Any, distinct: Sequence[Any]) -> "Task":
        """Return the task, with the form of these hints if it has seen no label."""
        return self

    def present(self, labels: NDArray[Any]) -> Any:
        """Return a record's labels as the user gave them."""
        return labels.copy()

    def describe(self, labels: NDArray[Any]) -> dict[str, Any]:
        """Return the task and a record's labels, as built-ins and plain arrays."""
        return {"task": self.name, "classes": self.classes, "labels": labels}

    def restore(self, state: dict[str, Any]) -> ReadLabels:
        """Read the labels that ``describe`` gave."""
        return self.read(state["labels"], "labels")

    @abstractmethod
    def verdict(self, votes: Sequence[Any], weights: Sequence[float] = ()) -> Any:
        """Return the label that most of the votes' weight supports; None for a tie."""

    @abstractmethod
    def table(self, labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return labels as scikit-learn takes them, and the classes or tags in them."""

    # Labels, as a project's sheets and reports hold them.

    @staticmethod
    @abstractmethod
    def cell_reader(classes: Sequence[str] | None) -> CellReader:
        """Return a reader of label cells, which allows only these classes if any."""

    def written(self, label: Any) -> str:
        """Return a label as a person would type it."""
        return str(label)

    def menu(self, classes: Sequence[str] | None) -> list[str]:
        """Return all that a label cell may hold, if that can be listed."""
        return []

    def summary(self, labels: Sequence[Any], classes: Sequence[str]) -> dict[str, Any]:
        """Return what a project's status says of its labels."""
        counts = Counter(labels)
        return {"classes": {name: counts[name] for name in classes}}

    def decided(
        self, proba: Floats, classes: Sequence[str]
    ) -> tuple[list[str], NDArray[np.intp]]:
        """Return some labels as written, and which of them each row is given."""
        return list(classes), proba.argmax(axis=1)

    # Models.

    @abstractmethod
    def check_estimator(self, estimator: Any) -> None:
        """Refuse an estimator for another task."""

    @abstractmethod
    def default_model(self) -> Any:
        """Return the estimator to use when neither user nor strategy names one."""

    def committee_model(self) -> Any:
        """Return the estimator that a committee refits, if it is not that one."""
        return None

    def can_fit(self, labels: NDArray[Any]) -> bool:
        """Say whether a model of these labels could tell rows apart."""
        return bool((labels[1:] != labels[:1]).any())

    @abstractmethod
    def fit(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        weights: Floats | None = None,
    ) -> Any:
        """Return ``estimator``, or what stands in for it, fitted."""

    def model(self, fitted: Any) -> Model:
        """Return a fitted estimator, ready to score blocks of the pool."""
        return as_model(fitted)

    @abstractmethod
    def committee(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        counts: NDArray[np.int32],
        rng: np.random.Generator,
        n_threads: int,
    ) -> Model:
        """Return a clone for each row of ``counts``, which weighs the rows."""

    def disagreement(self, measure: str) -> str:
        """Return the measure of a committee that serves in place of this one."""
        return measure

    def columns(self, model: Model) -> list[Any]:
        """Return the class or tag of each column of a model's probabilities."""
        return list(model.classes.tolist())

    def predictions(self, found: NDArray[Any], labels: NDArray[Any]) -> Any:
        """Return a model's predictions in the form of the labels."""
        return found

    def probabilities(self, found: Floats, model: Model) -> Floats:
        """Return a model's probabilities with the columns that the user expects."""
        return found

    @abstractmethod
    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        """Return how far a model's answers have moved, on the scale of ``tol``."""

    # Searches and measures.

    def targets(self, frozen: Any = None) -> list[Any] | None:
        """Return all that a search may look for, if that is known before any label."""
        return None if self.classes is None else self.classes.tolist()

    @abstractmethod
    def hits(self, labels: NDArray[Any], target: Any) -> NDArray[np.bool_]:
        """Say of each label whether it is what a search looks for."""

    def miss(self, hit: Any) -> Any:
        """Return a label that is not a search's target, given one that is."""
        raise NotImplementedError

    def known_classes(self, labels: NDArray[Any], of_model: Any) -> list[Any]:
        """Return the classes or tags that the labels and a frozen model have shown."""
        return []

    def default_positive(
        self, classes: list[Any], audited: NDArray[Any], weights: Floats
    ) -> Any:
        """Return the class that precision and recall are about, if it is plain."""
        return None
