"""Tags: each row has a set of them, which may be empty."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data._labels import check_labels, common_dtype
from fastal._data._targets import TAG_FORMS, TagForm, as_objects, read_tags, tag_matrix
from fastal._labels._checks import LabelChecks, refuse_doubtful_tags
from fastal._labels._classification import OF_PROBABILITIES, check_classes, refusal
from fastal._labels._tag_cells import NO_TAGS, TagCells
from fastal._labels._task import ReadLabels, Task, support
from fastal._models import Model, is_regression
from fastal._models._auto import AutoClassifier
from fastal._models._tag_fitting import fit_tags, tag_committee, tag_model
from fastal._validation import Floats, Positions, check_choice


class Tags(Task):
    """A record holds a frozenset for each row, and a model sees a 0/1 matrix."""

    name = "multilabel"
    has_tags = True
    metrics = OF_PROBABILITIES
    default_metrics = "average_precision", "f1_macro", "brier"
    replay_metrics = "brier", "f1_macro"
    # A mean over tags is largest for rows with many tags, so it is trusted less. It
    # must count in the covering too, since a small pool is shortlisted whole.
    doubt_powers = 1, 0.5

    def __init__(self, classes: Any = None) -> None:
        #: How the first labels came, with every tag so far. Its kind is "" before that.
        self.form = TagForm("")
        if classes is not None:
            self.classes = check_classes(classes)
            self.form = TagForm("", tuple(self.classes.tolist()))

    @property
    def tags(self) -> tuple[Any, ...]:
        """The tag of each column: as in ``classes`` or the matrix, or else sorted."""
        return self.form.columns

    def matrix(self, labels: NDArray[Any]) -> NDArray[np.int64]:
        """Return a record's labels as 0 and 1, with a column for each of ``tags``."""
        dense: NDArray[np.int64] = tag_matrix(labels, self.tags).toarray()
        return dense

    def read(
        self,
        labels: Any,
        name: str,
        rows: Positions | None = None,
        checks: LabelChecks | None = None,
    ) -> ReadLabels:
        ours, is_fixed = self.form, self._is_fixed
        sets, known, form = self.sets_in(labels, name, rows)
        if not form.is_matrix and not len(sets):
            return ReadLabels(sets, known, self)
        given = form.columns if form.is_matrix else sorted(frozenset().union(*sets))
        checked = check_labels(list(given), f"The tags in {name}")
        common_dtype(check_labels(list(ours.columns[:1])), checked)
        old = set(ours.columns)
        new = [tag for tag in checked.tolist() if tag not in old]
        # Only a matrix can add a column to a matrix.
        if new and (self.classes is not None or (is_fixed and not form.is_matrix)):
            at = [i for i, tags in enumerate(sets) if new[0] in tags][:1] or [0]
            row = np.flatnonzero(known)[at[0]] if len(sets) else 0
            row = row if rows is None or row >= len(rows) else rows[row]
            raise refusal(name, row, new[0], np.array(ours.columns))
        if checks is not None and not form.is_matrix:
            refuse_doubtful_tags(new, ours.columns)
        form = ours if ours.kind else form
        columns = [*ours.columns, *new]
        if not form.is_matrix and self.classes is None:
            columns.sort()
        return ReadLabels(sets, known, self._with(form._replace(columns=(*columns,))))

    def sets_in(
        self, labels: Any, name: str, rows: Positions | None = None
    ) -> tuple[NDArray[Any], NDArray[np.bool_], TagForm]:
        """Return what ``read_tags`` gives, whether or not the tags are allowed."""
        form = self.form if self._is_fixed else TagForm(self.form.kind)
        return read_tags(labels, name, rows, form)

    def hinted(self, given: Any, distinct: Sequence[Any]) -> Task:
        if self.form.kind:
            return self
        if self.classes is None:
            is_matrix = len(getattr(given, "shape", ())) == 2
            return self.read(given if is_matrix else list(distinct), "hints").task
        form = self.sets_in(given, "hints")[2]
        return self._with(form._replace(columns=self.tags))

    def label_checks(self, meant: Sequence[Any], declared: bool) -> LabelChecks:
        return LabelChecks(meant, is_closed=True, may_be_amounts=False)

    def present(self, labels: NDArray[Any]) -> Any:
        if not self.form.is_matrix:
            return as_objects(list(map(set, labels)))
        return self._as_taught(tag_matrix(labels, self.tags))

    def describe(self, labels: NDArray[Any]) -> dict[str, Any]:
        lists = {"labels": list(map(sorted, labels)), "tags": self.form._asdict()}
        return super().describe(labels) | lists

    def restore(self, state: dict[str, Any]) -> ReadLabels:
        kind, columns, dtype = (state["tags"][key] for key in TagForm._fields)
        columns = columns if self.classes is None else self.tags
        form = TagForm(
            check_choice(kind, "The tags' kind", ("", *TAG_FORMS)),
            tuple(check_classes(columns).tolist() if columns else ()),
            np.dtype(dtype).name,
        )
        return self._with(form).read(list(map(frozenset, state["labels"])), "labels")

    def verdict(self, votes: Sequence[Any], weights: Sequence[float] = ()) -> Any:
        totals, half = support(votes, weights), (sum(weights) or len(votes)) / 2
        if half in totals.values():
            return None
        return frozenset(tag for tag, total in totals.items() if total > half)

    def table(self, labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.matrix(labels), np.array(self.tags)

    @staticmethod
    def cell_reader(classes: Sequence[str] | None) -> TagCells:
        return TagCells(classes)

    def written(self, label: Any) -> str:
        return "; ".join(sorted(label)) or NO_TAGS[0]

    def summary(self, labels: Sequence[Any], classes: Sequence[str]) -> dict[str, Any]:
        return super().summary([tag for tags in labels for tag in tags], classes)

    def decided(
        self, proba: Floats, classes: Sequence[str]
    ) -> tuple[list[str], NDArray[np.intp]]:
        patterns, codes = np.unique(proba > 0.5, axis=0, return_inverse=True)
        return [self.written(compress(classes, on)) for on in patterns], codes.ravel()

    def check_estimator(self, estimator: Any) -> None:
        answers = "predict_proba", "decision_function"
        # Before it is fitted, a wrapper may not know what its inner estimator has.
        parts = estimator, getattr(estimator, "estimator", None)
        can_answer = any(hasattr(part, a) for part in parts for a in answers)
        if is_regression(estimator) or not can_answer:
            raise TypeError(
                "Tags need a classifier with predict_proba or decision_function, and "
                f"{estimator!r} is not one."
            )

    def default_model(self) -> Any:
        return AutoClassifier()

    def fit(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        weights: Floats | None = None,
    ) -> Any:
        fitted = fit_tags(estimator, X, self.matrix(labels), weights)
        fitted.tags_ = np.array(self.tags)
        return fitted

    def model(self, fitted: Any) -> Model:
        return tag_model(fitted, len(self.tags))

    def committee(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        counts: NDArray[np.int32],
        rng: np.random.Generator,
        n_threads: int,
    ) -> Model:
        return tag_committee(estimator, X, self.matrix(labels), counts, rng, n_threads)

    def columns(self, model: Model) -> list[Any]:
        return list(self.tags)

    def predictions(self, found: NDArray[Any], labels: NDArray[Any]) -> Any:
        found = found if found.ndim == 2 else found.reshape(0, len(self.tags))
        if self.form.kind != "sets":
            return self._as_taught(found)
        tags = as_objects(list(self.tags))
        return as_objects(list(map(set, map(partial(np.compress, a=tags), found))))

    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        return float(np.abs(change).mean())

    def hits(self, labels: NDArray[Any], target: Any) -> NDArray[np.bool_]:
        return np.array([target in tags for tags in labels], bool)

    def miss(self, hit: Any) -> Any:
        return frozenset()

    def known_classes(self, labels: NDArray[Any], of_model: Any) -> list[Any]:
        return list(self.tags)

    @property
    def _is_fixed(self) -> bool:
        return self.classes is not None or self.form.is_matrix

    def _as_taught(self, matrix: Any) -> Any:
        kind, matrix = self.form.kind, matrix.astype(self.form.dtype)
        if kind in ("sparse", "spmatrix"):
            return sp.csr_array(matrix) if kind == "sparse" else sp.csr_matrix(matrix)
        return matrix.toarray() if sp.issparse(matrix) else matrix

    def _with(self, form: TagForm) -> "Tags":
        if form == self.form:
            return self
        task = copy.copy(self)
        task.form = form
        return task
