"""A booster, or a committee of them, through the native scan."""

import copy
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._forest import UNCERTAINTIES, uncertainty
from fastal._forest._boosted import BoostedTrees
from fastal._kernels.forest import BLOCK_ROWS
from fastal._models._boosters._booster import NotNative
from fastal._models._boosters._input import Levels, Table, UnusualRows
from fastal._models._boosters._read import library_class, probes
from fastal._models._committee import disagreement, widen
from fastal._models._generic import GenericModel
from fastal._models._model import Model, classes_of
from fastal._models._recoded import RecodedClassifier
from fastal._models._subclasses import predicts_as
from fastal._parallel import map_threads, spans
from fastal._storage._migrations._models import current_booster
from fastal._validation import Floats

# A chunk's most sums, so that they stay in cache; its most copied values; its most
# rows times splits, so that Ctrl-C gets in; and the fewest that repay a thread.
_SUMS, _COPIED, _MOST_WORK, _LEAST_WORK = 2**16, 2**20, 2**32, 2**24


class BoostedModel(Model):
    """Boosters of one library, whose trees are all scanned in one pass over the rows.

    The estimators are kept for rows that only their library can read or refuse.
    """

    concurrent = True

    def __init__(self, estimators: Sequence[Any], classes: NDArray[Any]) -> None:
        self.classes, self.n_members = classes, len(estimators)
        inner = list(map(_unwrapped, estimators))
        shared: dict[int, Levels] = {}
        self._boosters = [_read(estimator, shared) for estimator in inner]
        self._input, *others = [booster.input for booster in self._boosters]
        if any(other != self._input for other in others):
            raise NotNative("its members read rows differently")
        biases = [booster.bias for booster in self._boosters]
        starts = np.cumsum([0, *map(len, biases)]).tolist()
        self._channels = list(map(slice, starts, starts[1:]))
        trees = [
            tree._replace(channel=start + tree.channel) if start else tree
            for booster, start in zip(self._boosters, starts, strict=False)
            for tree in booster.trees
        ]
        if not trees:
            raise NotNative("it has no trees")
        try:
            self._trees = BoostedTrees(trees, np.concatenate(biases))
        except ValueError as error:
            raise NotNative(error) from error
        self._generic = list(map(GenericModel, inner))
        self._known: list[Any] = [
            None if np.array_equal(known, classes) else known
            for known in map(classes_of, estimators)
        ]
        self._change: Callable[[Floats], Floats] | None = None
        self._is_committee = False
        self._native = self.route = f"{len(trees)} native boosted trees"
        self._check()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(current_booster(state))

    @classmethod
    def adopt(cls, estimator: Any) -> Model | None:
        if not library_class(estimator):
            return None
        try:
            return cls([estimator], classes_of(estimator))
        except NotNative as reason:
            return GenericModel(estimator, str(reason))

    @classmethod
    def join(cls, estimators: Sequence[Any], classes: NDArray[Any]) -> Model | None:
        inner = list(map(_unwrapped, estimators))
        if len(set(map(type, inner))) != 1 or not library_class(inner[0]):
            return None
        try:
            committee = cls(estimators, np.asarray(classes))
        except NotNative:
            return None
        committee._is_committee = True
        committee.route += f" of {len(estimators)} members, in one pass"
        committee._native = committee.route
        return committee

    def proba(self, X: Any) -> Floats:
        return self.reduce(X, "proba")

    def predict(self, X: Any) -> NDArray[Any]:
        return super().predict(X) if len(self.classes) else self.reduce(X, "mean")

    def likeliest(self, affinity: Floats) -> NDArray[Any]:
        if self._boosters[0].second_wins and len(self.classes) == 2:
            return self.classes[1 - affinity[:, ::-1].argmax(axis=1)]
        return super().likeliest(affinity)

    def members(self) -> Model | None:
        return self if self._is_committee else None

    def mapped(self, function: Callable[[Floats], Floats]) -> Model:
        twin = copy.copy(self)
        twin._change = function
        return twin

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        combine = partial(self._combine, measure=measure, majority=majority)
        try:
            table = self._input.read(X, self._trees.columns)
            width = [len(self.classes)] if measure == "proba" else []
            out = np.empty((table.n_rows, *width))

            def fill(span: slice) -> None:
                out[span] = combine(self._outputs(table, span))

            chunks = spans(table.n_rows, self._chunk_rows(table, n_threads))
            map_threads(fill, chunks, n_threads)
        except UnusualRows as reason:
            self.route = f"{self._native}, but it was called for some rows: {reason}"
            return combine([_library_output(model, X) for model in self._generic])
        return out

    def _chunk_rows(self, table: Table, n_threads: int) -> int:
        work = self._trees.n_splits + 1
        even = max(table.n_rows // (4 * n_threads), _LEAST_WORK // work)
        rows = min(
            even if n_threads > 1 else table.n_rows,
            # Each chunk of a frame costs a few calls for each column.
            _SUMS * (4 if table.copied else 1) // len(self._trees.bias),
            _COPIED // max(table.copied, 1),
            _MOST_WORK // work,
        )
        return max(1, -(-rows // BLOCK_ROWS)) * BLOCK_ROWS

    def _outputs(self, table: Table, span: slice) -> list[Floats]:
        """Return each member's probabilities, or its one column of predictions."""
        sums = self._trees.sums(
            table.rows(span),
            span.stop - span.start,
            table.columns,
            refused=self._input.refused,
            is_exact=self._input.is_exact,
            absent_is_nan=self._input.absent == "nan",
        )
        return [
            np.stack(list(booster.output(sums[channels])), axis=1, dtype=np.float64)
            for booster, channels in zip(self._boosters, self._channels, strict=True)
        ]

    def _combine(self, outputs: list[Floats], measure: str, majority: int) -> Floats:
        if measure == "variance":
            # Measured from the first member, it is exactly 0 where all agree.
            shifts = [(output - outputs[0])[:, 0] for output in outputs]
            mean = _mean(shifts)
            return _mean([np.square(shift - mean) for shift in shifts])
        if measure == "mean":
            return _mean(outputs)[:, 0]
        outputs = [
            proba if known is None else widen(proba, known, self.classes)
            for proba, known in zip(outputs, self._known, strict=True)
        ]
        outputs = list(map(self._change, outputs)) if self._change else outputs
        if measure == "proba":
            return _mean(outputs)
        if measure in UNCERTAINTIES:
            return uncertainty(_mean(outputs), measure)
        return disagreement(np.array(outputs), measure, majority)

    def _check(self) -> None:
        """Compare with the library, whose format or private attributes may change."""
        X = probes(self._boosters[-1])
        table = self._input.read(X, self._trees.columns)
        with warnings.catch_warnings(action="ignore"):  # the rows have no names
            outputs = self._outputs(table, slice(0, table.n_rows))
            for ours, model, booster in zip(
                outputs, self._generic, self._boosters, strict=True
            ):
                try:
                    theirs = _library_output(model, X)
                except Exception as error:
                    raise NotNative(
                        f"it refused the rows of a check: {error}"
                    ) from error
                rounding = 1e-5 if booster.bias.dtype == np.float32 else 1e-10
                slack = rounding * np.abs(theirs).max()
                if ours.shape != theirs.shape or not np.allclose(
                    ours, theirs, 0, slack
                ):
                    raise NotNative("its own answers differ from those of its trees")


def _unwrapped(estimator: Any) -> Any:
    return estimator.estimator_ if type(estimator) is RecodedClassifier else estimator


def _read(estimator: Any, shared: dict[int, Levels]) -> Any:
    found = library_class(estimator)
    if found is None or not predicts_as(estimator, found[0]):
        raise NotNative("it has its own way to predict")
    try:
        return found[1](estimator, shared)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NotNative(f"its trees could not be read ({error!r})") from error


def _library_output(model: GenericModel, X: Any) -> Floats:
    return model.proba(X) if len(model.classes) else model.predict(X)[:, None]


def _mean(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else sum(arrays[1:], arrays[0]) / len(arrays)
