"""Classification: each row has one label from a set."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._data._labels import check_labels, split_missing
from fastal._labels._cells import SKIP
from fastal._labels._checks import LabelChecks
from fastal._labels._class_cells import ClassCells
from fastal._labels._task import ReadLabels, Task, support
from fastal._models import (
    Model,
    as_committee,
    fit_classifier,
    fit_members,
    fused_bootstrap,
    is_frozen,
    is_regression,
    widen,
)
from fastal._models._auto import AutoClassifier
from fastal._models._model import classes_of
from fastal._pet import PETClassifier
from fastal._text import nearest
from fastal._validation import Floats, Positions

_SHOWN = 12
#: The metrics that classes and tags share.
OF_PROBABILITIES = (
    *("accuracy", "brier", "precision", "recall", "f1", "auc", "prevalence"),
    *("labeling_accuracy", "average_precision", "f1_macro", "found"),
)


def check_classes(classes: Any) -> NDArray[Any]:
    """Return the labels that the user allows, in the order given."""
    if isinstance(classes, str | bytes) or not np.iterable(classes):
        raise TypeError(f"classes must be a list of labels, got {classes!r}.")
    is_set = isinstance(classes, set | frozenset)
    checked = check_labels(sorted(classes) if is_set else list(classes), "classes")
    if not len(checked) or len(np.unique(checked)) < len(checked):
        raise ValueError(f"classes must name each label once, got {checked.tolist()}.")
    return checked


def refusal(name: str, row: Any, label: Any, classes: NDArray[Any]) -> ValueError:
    """Return the error for a label that is not among ``classes``."""
    allowed = classes.tolist()
    shown = ", ".join(map(repr, allowed[:_SHOWN])) + ", ..." * (len(allowed) > _SHOWN)
    spelt = {str(other): other for other in allowed}
    near = nearest(str(label), spelt, 0.6)
    return ValueError(
        f"{name} gives row {row} the label {label!r}, which is not among the classes "
        f"{shown}." + (f" Did you mean {spelt[near]!r}?" if near else "")
    )


class Classification(Task):
    name = "classification"
    metrics = (*OF_PROBABILITIES, "bmae", "log_loss")
    default_metrics = "bmae", "brier", "auc", "log_loss", "accuracy"
    replay_metrics = "brier", "accuracy"
    doubt_powers = 6, 0.5

    def __init__(self, classes: Any = None) -> None:
        if classes is not None:
            self.classes = np.sort(check_classes(classes))
            self._allowed = {(type(c), c) for c in self.classes.tolist()}

    def read(
        self,
        labels: Any,
        name: str,
        rows: Positions | None = None,
        checks: LabelChecks | None = None,
    ) -> ReadLabels:
        values, known = split_missing(labels, name, checks.is_gap if checks else None)
        if self.classes is not None:
            for index, label in enumerate(values.tolist()):
                if (type(label), label) not in self._allowed:
                    at = np.flatnonzero(known)[index]
                    row = at if rows is None or at >= len(rows) else rows[at]
                    raise refusal(name, row, label, self.classes)
        return ReadLabels(values, known, self)

    def label_checks(self, meant: Sequence[Any], declared: bool) -> LabelChecks:
        if self.classes is not None:
            return LabelChecks(
                self.classes.tolist(), is_closed=True, may_be_amounts=False
            )
        return LabelChecks(meant, is_closed=False, may_be_amounts=not declared)

    def verdict(self, votes: Sequence[Any], weights: Sequence[float] = ()) -> Any:
        (label, most), *rest = Counter(support(zip(votes), weights)).most_common(2)
        return None if rest and rest[0][1] == most else label

    def table(self, labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return labels, np.unique(labels)

    @staticmethod
    def cell_reader(classes: Sequence[str] | None) -> ClassCells:
        return ClassCells(classes)

    def menu(self, classes: Sequence[str] | None) -> list[str]:
        return [*classes, SKIP] if classes else []

    def check_estimator(self, estimator: Any) -> None:
        answers = "predict_proba", "decision_function"
        if is_regression(estimator) or not any(hasattr(estimator, a) for a in answers):
            raise TypeError(
                "Classification needs a classifier with predict_proba or "
                f"decision_function, and {estimator!r} is not one. For labels that are "
                'amounts, use task="regression".'
            )
        if self.classes is not None and is_frozen(estimator):
            known = classes_of(estimator).tolist()
            if known and not set(known) & set(self.classes.tolist()):
                raise ValueError(
                    f"The frozen model knows the classes {known[:_SHOWN]}, and none of "
                    "them is in classes=. Name the classes as the model does."
                )

    def default_model(self) -> Any:
        return AutoClassifier()

    def committee_model(self) -> Any:
        return PETClassifier()

    def fit(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        weights: Floats | None = None,
    ) -> Any:
        return fit_classifier(estimator, X, labels, weights)

    def committee(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        counts: NDArray[np.int32],
        rng: np.random.Generator,
        n_threads: int,
    ) -> Model:
        classes = np.unique(labels)
        codes = classes.searchsorted(labels)
        fused = fused_bootstrap(estimator, X, classes, codes, counts, n_threads)
        return fused or as_committee(
            fit_members(self.fit, estimator, X, labels, codes, counts, rng, n_threads),
            classes,
        )

    def predictions(self, found: NDArray[Any], labels: NDArray[Any]) -> Any:
        # CatBoost, for one, gives objects.
        is_boxed = found.dtype.kind == "O" and labels.dtype.kind != "O" and len(found)
        return np.array(found.tolist()) if is_boxed and len(labels) else found

    def probabilities(self, found: Floats, model: Model) -> Floats:
        if self.classes is None:
            return found
        return widen(found, model.classes, self.classes)

    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        return float(np.abs(change).sum(axis=1).mean() / 2)

    def targets(self, frozen: Any = None) -> list[Any] | None:
        return super().targets() if frozen is None else self.columns(self.model(frozen))

    def hits(self, labels: NDArray[Any], target: Any) -> NDArray[np.bool_]:
        if len(labels) and isinstance(target, str) != (labels.dtype.kind in "UO"):
            raise TypeError(
                f"target={target!r} can never be found among labels such as "
                f"{labels[:1].tolist()[0]!r}. Give it the labels' type."
            )
        return np.asarray(labels == target, bool)

    def miss(self, hit: Any) -> Any:
        return f"not {hit}" if isinstance(hit, str) else type(hit)(not hit)

    def known_classes(self, labels: NDArray[Any], of_model: Any) -> list[Any]:
        return sorted({*labels.tolist(), *np.ravel(of_model).tolist()}, key=str)

    def default_positive(
        self, classes: list[Any], audited: NDArray[Any], weights: Floats
    ) -> Any:
        if len(classes) == 1 and classes[0] in (0, 1):
            return type(classes[0])(1)
        if len(classes) != 2:
            return None
        for label in classes:
            if str(label).lower() in ("1", "true"):
                return label
        # Queries favour a rare class, so only the audit can show which it is.
        return min(classes[::-1], key=lambda label: weights[audited == label].sum())
