"""scikit-activeml's protocol: missing labels, candidates and utilities."""

import copy
from collections.abc import Callable
from functools import wraps
from numbers import Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from skactiveml.base import (
    SingleAnnotatorPoolQueryStrategy,
    SkactivemlClassifier,
    SkactivemlRegressor,
)
from sklearn.utils import check_array

from fastal._data import local_pool
from fastal._kernels import isa
from fastal._kernels.selection import Draw
from fastal._selection import Query, Scorer, select_by
from fastal._selection._search import rows_between
from fastal._strategies import CoreSet, Round
from fastal._strategies._base import UNIFORM
from fastal._validation import Floats, Positions, check_count, check_positions, warn
from fastal.compat._call import Call, complement, seed_of

THEIR_MODELS = SkactivemlClassifier, SkactivemlRegressor
Result: TypeAlias = Positions | tuple[Positions, Floats]


class ArgumentError(TypeError, ValueError):
    """scikit-activeml and fastal differ on which of the two a bad argument is."""


def _raising_both(query: Callable[..., Result]) -> Callable[..., Result]:
    @wraps(query)
    def checked(*args: Any, **kwargs: Any) -> Result:
        try:
            return query(*args, **kwargs)
        except (TypeError, ValueError) as error:
            if type(error) not in (TypeError, ValueError):
                raise
            both = ArgumentError(*error.args).with_traceback(error.__traceback__)
            vars(both).update(vars(error))  # its notes
            raise both from error.__cause__

    return checked


class Adapter(SingleAnnotatorPoolQueryStrategy):
    """What the strategies in ``fastal.compat.skactiveml`` share."""

    n_jobs: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "query" in vars(cls) and cls.__module__.startswith("fastal."):
            cls.query = _raising_both(cls.query)

    def _call(
        self,
        X: Any,
        y: Any,
        candidates: Any,
        classifiers: Any = (),
        *,
        relabel: bool = True,
    ) -> Call:
        """Read a query. Without ``relabel``, a labelled row is never a candidate."""
        wrapped = [c for c in classifiers if isinstance(c, THEIR_MODELS)]
        for classifier in wrapped:
            _check_same_marker(classifier.missing_label, self.missing_label)
        known = local_pool(_as_array(X) if wrapped else X)
        targets, labeled = _read_labels(y, self.missing_label)
        if len(targets) != known.n_rows:
            raise ValueError(
                f"X and y differ in length: {known.n_rows} rows and {len(targets)} "
                "labels. Put missing_label where there is no label."
            )
        rows = np.flatnonzero(labeled).astype(np.int64, copy=False)
        pool, blocked = known, rows
        if candidates is not None and _are_rows(candidates):
            pool = local_pool(_as_array(candidates) if wrapped else candidates)
            blocked = rows[:0]
        elif candidates is not None:
            offered = check_positions(candidates, known.n_rows, "candidates")
            blocked = complement(offered, known.n_rows, rows[:0] if relabel else rows)
        seed = _seed(self.random_state)
        return Call(
            known, rows, targets[rows], pool, blocked, seed, self.n_jobs, len(rows)
        )


def by_score(
    call: Call, scorer: Scorer, size: int, utilities: bool, weights: Any = None
) -> Result:
    """Answer with the rows that a score selects."""
    if not size:
        return nothing(call, utilities)
    if not utilities:
        return call.select(scorer, size, weights)
    scores, query = call.scores(scorer, weights), call.query(size)
    picks = select_by(scores, query, sampled=scorer.sampled)
    if scorer.sampled and scorer is not UNIFORM:
        # The library's wrappers take the highest utility for the pick. The highest
        # score over its variate is the draw; the highest score would be top-1.
        scores /= _variates(query, len(scores))
    return picks, spread(scores, picks)


def by_distance(
    call: Call,
    strategy: CoreSet,
    state: Round,
    query: Query,
    utilities: bool,
    first: Positions | None = None,
) -> Result:
    """Answer with a furthest-first traversal that begins with any ``first`` rows."""
    traversal, n_threads = strategy._traversal(state), query.n_threads
    first = state.rows[:0] if first is None else first
    centers = np.concatenate([state.rows, first])
    others = traversal.pick(centers, query.size - len(first), query.blocked, n_threads)
    picks = np.concatenate([first, others])
    if not utilities:
        return picks
    width = call.pool.n_rows
    table = np.zeros((len(picks), width))
    for step in range(len(first), len(picks)):
        centers = np.concatenate([state.rows, picks[:step]])
        table[step] = traversal.scores(centers, n_threads)[:width]
        table[step, picks[:step]] = np.nan
    table[:, call.blocked] = np.nan
    return picks, table


def batch_size_of(call: Call, batch_size: Any, utilities: Any) -> int:
    """Check the arguments that every query has, and return how many rows it gets."""
    check_flag(utilities, "return_utilities")
    size = check_count(batch_size, "batch_size", minimum=1)
    if size > call.n_candidates:
        warn(
            f"batch_size={size} exceeds the number of candidates, so the batch has "
            f"only {call.n_candidates} rows."
        )
    return min(size, call.n_candidates)


def nothing(call: Call, utilities: bool) -> Result:
    """Answer a query that has no candidates."""
    picks = np.empty(0, np.int64)
    return (picks, np.empty((0, call.pool.n_rows))) if utilities else picks


def spread(scores: Floats, picks: Positions) -> Floats:
    """Return the scores once for each pick, with NaN at the picks before it."""
    table = np.tile(scores, (len(picks), 1))
    for step in range(1, len(picks)):
        table[step, picks[:step]] = np.nan
    return table


def check_flag(value: Any, name: str) -> bool:
    """Return ``value`` if it is a boolean."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_weights(weights: Any, n_rows: int, name: str) -> Floats | None:
    """Return one number for each row, or None."""
    if weights is None:
        return None
    array = np.asarray(weights, dtype=np.float64)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one number for each of {n_rows} rows, got shape "
            f"{array.shape}."
        )
    return array


def unsupported(what: str, advice: str) -> ValueError:
    """Return the error for an argument that only scikit-activeml's own class takes."""
    return ValueError(f"{what} is not supported by fastal. {advice}")


def _seed(random_state: Any) -> int:
    """Return a seed. As in the library, an unused ``RandomState(n)`` counts as n."""
    if isinstance(random_state, np.random.RandomState):
        state: Any = random_state.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            # Seeding with a number leaves that number as the key's first word.
            key, position = state["state"]["key"], state["state"]["pos"]
            _, fresh, start, *_ = np.random.RandomState(key[0]).get_state()
            if position == start and np.array_equal(key, fresh):
                return int(key[0])
    # A copy, so that asking again gives the same answer.
    return seed_of(copy.deepcopy(random_state))


def _variates(query: Query, n_rows: int) -> Floats:
    draw = Draw(query.seed, query.round_number, query.blocked[:0], isa())
    rows, values = rows_between(draw, 0, n_rows, 0.0, np.inf)
    variates = np.empty(n_rows)
    variates[rows] = values
    return variates


def _as_array(X: Any) -> Any:
    """Return a table as the library hands it to its classifiers: without names."""
    if not nw.dependencies.is_into_dataframe(X):
        return X
    return check_array(X, ensure_all_finite=False, ensure_min_samples=0)


def _are_rows(candidates: Any) -> bool:
    if sp.issparse(candidates) or len(getattr(candidates, "shape", ())) > 1:
        return True
    first = next(iter(candidates), 0) if np.iterable(candidates) else 0
    return isinstance(first, str | bytes | dict) or np.ndim(first) > 0


def _is_nan(value: Any) -> bool:
    return isinstance(value, Real) and value != value


def _check_same_marker(theirs: Any, ours: Any) -> None:
    if theirs != ours and not (_is_nan(theirs) and _is_nan(ours)):
        raise ValueError(
            f"The classifier has missing_label={theirs!r} and the strategy {ours!r}. "
            "They must be equal."
        )


def _read_labels(y: Any, marker: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return y as a vector, and where it has a label. None, NaN and NA never are."""
    if not isinstance(marker, str | Real | None):
        raise TypeError(
            f"missing_label must be a number, a string or None, got {marker!r}."
        )
    array = np.asarray(y)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ValueError(f"y must hold one label a row, got shape {array.shape}.")
    array, kind = array.ravel(), array.dtype.kind
    if kind in "OT":
        array = array.astype(object, copy=False)
        labeled = array != np.array(None)
        na = getattr(nw.dependencies.get_pandas(), "NA", None)
        labeled[labeled] = [
            label is not na and label == label and label != marker
            for label in array[labeled].tolist()
        ]
    elif marker is not None and isinstance(marker, str) != (kind == "U"):
        raise TypeError(
            f"missing_label={marker!r} cannot occur in a y of dtype {array.dtype}. Set "
            "it to the value that marks unlabelled rows."
        )
    else:
        labeled = array == array if kind == "f" else np.ones(len(array), bool)
        if marker is not None and not _is_nan(marker):
            labeled &= array != marker
    if np.ma.isMaskedArray(y):
        labeled &= ~np.ma.getmaskarray(y).ravel()
    return array, labeled
