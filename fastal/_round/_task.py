"""What differs between kinds of label. The learner and the round ask only this."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastal._models import Model, as_model
from fastal._validation import Floats, Positions


class Reading(NamedTuple):
    """Labels as a ledger keeps them."""

    labels: NDArray[Any]
    #: Which of the entries given had a label.
    known: NDArray[np.bool_]
    #: The task, knowing whatever these labels have shown of their form.
    task: "Task"


class Task(ABC):
    """A kind of label. It never changes."""

    name: ClassVar[str]
    #: The labels that the user allows, if they said.
    classes: NDArray[Any] | None = None

    @abstractmethod
    def read(self, labels: Any, name: str, rows: Positions | None = None) -> Reading:
        """Check the labels of ``rows``, or of all rows. Some may be missing."""

    def present(self, labels: NDArray[Any]) -> Any:
        """Return a ledger's labels as the user gave them."""
        return labels.copy()

    def describe(self, labels: NDArray[Any]) -> dict[str, Any]:
        """Return the task and a ledger's labels, as built-ins and plain arrays."""
        return {"task": self.name, "classes": self.classes, "labels": labels}

    def restore(self, state: dict[str, Any]) -> Reading:
        """Read the labels that ``describe`` gave."""
        return self.read(state["labels"], "labels")

    @abstractmethod
    def check_estimator(self, estimator: Any) -> None:
        """Refuse an estimator for another task."""

    @abstractmethod
    def default_model(self) -> Any:
        """Return the estimator to use when neither user nor strategy names one."""

    def can_fit(self, labels: NDArray[Any]) -> bool:
        """Say whether a model of these labels could tell rows apart."""
        return bool((labels[1:] != labels[:1]).any())

    @abstractmethod
    def fit(self, estimator: Any, X: Any, labels: NDArray[Any]) -> Any:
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

    def predictions(self, found: NDArray[Any], labels: NDArray[Any]) -> Any:
        """Return a model's predictions in the form of the labels."""
        return found

    def probabilities(self, found: Floats, model: Model) -> Floats:
        """Return a model's probabilities with the columns that the user expects."""
        return found

    @abstractmethod
    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        """Return how far a model's answers have moved, on the scale of ``tol``."""
