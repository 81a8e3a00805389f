"""What Auto's two estimators share: reading rows, answering in blocks, and saving."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastal._data import Schema, as_rows, spread
from fastal._data._pool_reader import PoolReader
from fastal._data._schema import hashable_name, plain_name
from fastal._embedders import Embedder, check_embedder
from fastal._features import SAMPLE, PoolFeatures, RowEncoder, Views
from fastal._features._encoder import check_readable
from fastal._features._names import Names
from fastal._models._auto._experts import Experts, Lesson
from fastal._models._auto._new_rows import as_fitted, checked_origin
from fastal._models._auto._recipe import embedder_from, recipe_of
from fastal._models._auto._stack import Stack
from fastal._models._auto._tutored import Part, Tutored
from fastal._models._auto._weights import (
    as_mass,
    as_repeats,
    checked_weights,
    in_one_form,
)
from fastal._parallel import map_threads, single_threaded_blas, spans, thread_count
from fastal._storage._migrations._auto import current_auto
from fastal._storage._model_file import write_model
from fastal._storage._state import Plain, State
from fastal._validation import Floats, RandomStateLike, resolve_seed

#: Of the state. An optional part, such as a new expert, needs no new version.
VERSION = 1
#: What a state of the wrong form may raise.
DAMAGE = AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError

_CHUNK_ROWS, _CHUNK_CELLS = 8192, 1 << 20
_FITTED = "_encoder _experts _tag_type classes_ n_features_in_ feature_names_in_"


class AutoEstimator(PoolReader[RowEncoder]):
    """What the classifier and the regressor share."""

    #: How a project read its pool. A model that has this, as every loaded one does,
    #: finds its columns by name.
    _origin: Plain | None = None

    def __init__(
        self,
        *,
        columns: Mapping[Any, str] | None = None,
        embedder: Embedder | None = None,
        random_state: RandomStateLike = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.columns = columns
        self.embedder = embedder
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def columns_(self) -> dict[Any, str]:
        """Each column's kind, by its name or else its position."""
        check_is_fitted(self)
        return self._encoder.schema.kinds

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` opens.

        The file holds only arrays and JSON values. It replaces a model file at
        ``path``, whole or not at all, and refuses to replace any other file.

        Parameters
        ----------
        path : str or path-like
            Where to write. By custom its name ends in ``.fastal``.
        """
        check_is_fitted(self)
        told, seed = _as_kinds(self.columns) or {}, self.random_state
        parameters: Plain = {
            "columns": [[plain_name(key), kind] for key, kind in told.items()],
            # A generator has moved on since the fit, so it could not repeat that.
            "random_state": int(seed) if isinstance(seed, int | np.integer) else None,
            "n_jobs": None if self.n_jobs is None else int(self.n_jobs),
        }
        if self._encoder.embedded:
            parameters["embedder"] = recipe_of(self._encoder)
        origin = {"origin": self._origin} if self._origin else {}
        write_model(path, {"parameters": parameters} | origin | self._to_state())

    @classmethod
    def _from_file(cls, state: State, embedder: Embedder | None) -> Self:
        stored = state.part("parameters")
        told = stored.items("columns", list)
        self = cls(
            columns={hashable_name(key): kind for key, kind in told} or None,
            embedder=embedder_from(stored) if embedder is None else embedder,
            random_state=stored.value("random_state", int | None),
            n_jobs=stored.value("n_jobs", int | None),
        )
        stored.require(self.n_jobs != 0, "n_jobs")
        self._restore(state)
        self._origin = checked_origin(state)
        return self

    def _check_readable(self, schema: Schema) -> None:
        check_readable(schema)

    def _encoder_for(self, X: Any) -> RowEncoder:
        """Return the pool's encoder if a learner gave one, or learn one from X."""
        if self._pool_reading is not None:
            return self._pool_reading
        rows = as_rows(X)
        schema, at = Schema.of(rows, self.columns), spread(rows.n_rows, SAMPLE)
        if (embedder := check_embedder(self.embedder)) is not None:
            # Rows may be sorted by class, and only the first few are embedded.
            at = np.random.RandomState(0).permutation(at)
            for kind in embedder._kinds_among(schema.kinds_used):
                embedder._reader(kind, anew=True)
        return RowEncoder.fit(schema, rows.take(at), type(self).__name__, embedder)

    def _weighed(
        self, X: Any, labels: NDArray[Any], sample_weight: ArrayLike | None
    ) -> tuple[Any, NDArray[Any], Floats]:
        """Check a fit's sizes. Return the rows that count, their labels and weights."""
        rows, n_labels = as_rows(X), len(labels)
        for size, name in zip(rows.shape, ["sample", "feature"], strict=False):
            if not size:
                raise ValueError(
                    f"Found array with 0 {name}(s) (shape={rows.shape}) while a "
                    "minimum of 1 is required."
                )
        if rows.n_rows != n_labels:
            raise ValueError(
                f"X and y differ in length: {rows.n_rows} rows and {n_labels} labels."
            )
        if (weights := checked_weights(sample_weight, n_labels)) is None:
            return rows, labels, np.ones(n_labels)
        kept, weights = as_repeats(weights)
        return as_rows(rows.take(kept)), labels[kept], weights

    def _fit(
        self,
        rows: Any,
        labels: NDArray[Any],
        weights: Floats,
        make: Callable[[Lesson, NDArray[Any]], Experts],
        names: Names | None = None,
    ) -> Self:
        rng = np.random.default_rng(resolve_seed(self.random_state))
        # More threads would change LAPACK's rounding, and so a seed's batch.
        with single_threaded_blas():
            encoder = self._encoder_for(rows)
            views, mass = encoder(rows), as_mass(weights)
            # A learner's rows stay in the order taught.
            if not (in_order := self._pool_reading is not None):
                order, mass = in_one_form(views, labels, weights)
                views, labels = {k: X[order] for k, X in views.items()}, labels[order]
            n_threads = thread_count(self.n_jobs)
            lesson = Lesson(views, mass, rng, n_threads, in_order, names)
            experts = make(lesson, labels)
        self._hold(encoder, experts)
        if self._origin is not None:
            del self._origin
        return self._with_pool_reading(None)

    def _hold(self, encoder: RowEncoder, experts: Any) -> None:
        for name in _FITTED.split():
            if hasattr(self, name):
                delattr(self, name)
        self._encoder, self._experts = encoder, experts
        if encoder.layout != "documents":
            self.n_features_in_ = encoder.columns.n_features
        if (names := encoder.columns.feature_names) is not None:
            self.feature_names_in_ = names

    def _joined(self, own: Self | None, stack: Stack, classes: NDArray[Any]) -> Self:
        """Return this model of hints, joined with one of labels on the same pool."""

        def part(model: Any) -> Part:
            columns = classes.searchsorted(model.classes_) if len(classes) else [0, 1]
            return Part(model._experts, np.asarray(columns, np.int64))

        joint = object.__new__(type(self))
        joint.__dict__ = dict(vars(self if own is None else own))
        own_part = None if own is None else part(own)
        joint._experts = Tutored(own_part, part(self), stack, len(classes) or 2)
        if len(classes):
            joint.classes_ = classes
        return joint

    def _views(self, X: Any) -> Views:
        return self._encoder(X, self._experts.views)

    def _answer(self, X: Any, width: int, n_threads: int) -> Floats:
        """Return the experts' last ``width`` answers, a block of rows at a time."""
        rows = as_rows(X)
        if self._origin is not None:
            rows = as_fitted(rows, self._encoder, was_file=bool(self._origin))
        n_numbers = max(rows.row_bytes // 8, self._encoder.widths.get("vectors", 0))
        n_numbers += sum(len(part.direction.mean) for part in self._encoder.embedded)
        cells = 4 * width + min(n_numbers, 4096)
        step = max(64, min(_CHUNK_ROWS, _CHUNK_CELLS // cells))
        if 0 < rows.n_rows <= step:
            return self._experts(self._views(rows))[:, -width:]
        out = np.empty((rows.n_rows, width))

        def fill(span: slice) -> None:
            out[span] = self._experts(self._views(rows.take(span)))[:, -width:]

        map_threads(fill, spans(rows.n_rows, step), rows.threads(n_threads))
        return out

    def _to_state(self) -> Plain:
        encoder, model = self._encoder.to_state(), self._experts.to_state()
        return {"version": VERSION, "encoder": encoder, "model": model}

    def _restore(self, state: State) -> None:
        """Become the fitted model that a state describes, or raise one of DAMAGE."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"columns": _as_kinds(self.columns)}
        if self.__sklearn_is_fitted__():
            state = {k: v for k, v in state.items() if k not in _FITTED.split()}
            state["_fitted"] = self._to_state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            state = current_auto(state)
            fitted = state.pop("_fitted", None)
            super().__setstate__(state)
            if fitted is not None:
                self._restore(checked_version(State(fitted)))
        except DAMAGE as error:
            raise ValueError(
                f"This pickled {type(self).__name__} cannot be loaded: {error}"
            ) from error

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_experts")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


def checked_version(state: State) -> State:
    """Return a state, unless a later release wrote it."""
    if (version := state.value("version", int)) > VERSION:
        raise ValueError(
            f"its version is {version}, and this release reads up to {VERSION}. "
            "Upgrade fastal"
        )
    state.require(version >= 1, "version")
    return state


def _as_kinds(columns: Any) -> Any:
    return columns.kinds if isinstance(columns, Schema) else columns


def with_pool_features(estimator: Any, features: PoolFeatures) -> Any:
    """Return a learner's copy of its estimator, told how the whole pool is read."""
    if isinstance(estimator, AutoEstimator):
        features = features.as_read_by(estimator)
        # As a parameter, the learner's word outlasts the fit, and reaches a clone.
        estimator.columns = _as_kinds(features.columns)
        estimator.embedder = check_embedder(features.embedder)
        return estimator._with_pool_reading(features.encoder)
    if isinstance(estimator, PoolReader):
        return estimator._with_pool_reading(features.schema)
    return estimator
