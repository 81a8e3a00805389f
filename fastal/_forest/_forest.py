"""Binary trees as plain arrays, and the scan that takes rows through them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from fastal._data import is_off_host
from fastal._forest._compact import CompactLeaves
from fastal._forest._packed import PackedTrees
from fastal._forest._planner import Planner
from fastal._forest._ranks import Cuts, cuts_at, ranked_rows, ranks
from fastal._forest._rows import (
    SAW_INFINITY,
    SAW_NAN,
    as_table,
    dense_rows,
    is_in_place,
    refusal,
    sparse_rows,
)
from fastal._kernels import forest as kernel
from fastal._kernels import isa
from fastal._parallel import map_threads, spans
from fastal._validation import Floats, check_choice, check_count

# In the order of the kernel's enum.
UNCERTAINTIES = ("least_confident", "margin", "entropy")
MEASURES = ("proba", *UNCERTAINTIES, "local_variance", "kl", "vote_entropy")
REAL_MEASURES = ("mean", "variance")

_CHUNK_CELLS = 2**21  # the most values that a thread holds in a cast or an encoding
_MAX_SLOT_MAP = 2**22


class Forest:
    """Immutable binary trees that reduce rows to a probability or a score.

    The node arrays hold all trees end to end, each with its root first.

    Parameters
    ----------
    sizes : int array of shape (n_trees,)
        The number of nodes in each tree.
    feature : int array of shape (n_nodes,)
        The column that a node tests.
    threshold : float array of shape (n_nodes,)
        A row goes left if its value, cast to float32, is at most this.
    left, right : int arrays of shape (n_nodes,)
        A node's children, counted from its own tree's root and standing after it.
        No node has two parents. A negative ``left`` marks a leaf.
    left_share : float array of shape (n_nodes,)
        The part of a row that goes left if its value is NaN; the rest goes right.
        A tree's prediction is the sum of the leaves reached, each times its part.
    values : float array of shape (n_nodes, n_classes)
        Class probabilities or, in regression, one column of numbers. Only the leaves'
        are read, and nothing else of a leaf. A dict holds ``CompactLeaves``' fields.
    value_row : int array of shape (n_nodes,), optional
        Each leaf's row in ``values``, which may then have any number of rows.
    exact_columns : sequence of int, optional
        The columns whose values are compared in float64 instead.
    n_features : int
        The number of columns.
    prepare : callable, optional
        Turns a run of the user's rows into what the nodes index: a 2-D array of
        numbers in any layout, a sparse matrix, or a list of 1-D arrays, one for each
        column. It is pickled with the forest and may be called from several threads.
        It gets one chunk at a time, unless it has ``copies = False``.
    classes : array of shape (n_classes,), optional
        The label of each column of ``values``. It is empty in regression.
    allow_nan : bool, default=True
        Whether rows may hold NaN. Infinity is always refused.
    """

    def __init__(
        self,
        *,
        sizes: ArrayLike,
        feature: ArrayLike,
        threshold: ArrayLike,
        left: ArrayLike,
        right: ArrayLike,
        left_share: ArrayLike,
        values: ArrayLike | dict[str, Any],
        value_row: ArrayLike | None = None,
        exact_columns: Sequence[int] = (),
        n_features: int,
        prepare: Callable[[Any], Any] | None = None,
        classes: NDArray[Any] | None = None,
        allow_nan: bool = True,
    ) -> None:
        self.n_features = check_count(n_features, "n_features", minimum=1)
        self.is_real = classes is not None and not len(classes)
        self._cuts: Cuts = {}
        if len(exact_columns):
            threshold = np.array(threshold, np.float64)
            for column in exact_columns:
                tests = _tests_of(column, feature, left)
                if tests.any():
                    cuts = self._cuts[column] = np.unique(threshold[tests])
                    threshold[tests] = ranks(threshold[tests], cuts)
        self._packed = PackedTrees(
            sizes=sizes,
            feature=feature,
            threshold=threshold,
            left=left,
            right=right,
            left_share=left_share,
            values=values,
            value_row=value_row,
            n_features=self.n_features,
            is_real=self.is_real,
        )
        self.n_trees, self.n_splits = len(self._packed.trees), self._packed.n_steps
        self.n_classes: int = self._packed.values.shape[1]
        self.classes = np.arange(self.n_classes) if classes is None else classes
        if max(len(self.classes), 1) != self.n_classes:
            raise ValueError(
                f"classes must label the {self.n_classes} columns of values."
            )
        self.prepare, self.allow_nan = prepare, allow_nan
        # Caches. Threads that race to fill one compute the same thing.
        self._planner = Planner(self._packed)
        self._terms: dict[tuple[str, int], kernel.LeafTerms] = {}
        self._slot_map: NDArray[np.int32] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Return the constructor's arguments: a pickle holds no private layout."""
        names = "n_features", "prepare", "classes", "allow_nan"
        state = self._packed.arrays()
        if self._cuts:
            state["exact_columns"] = list(self._cuts)
            threshold = state["threshold"] = state["threshold"].astype(np.float64)
            for column, cuts in self._cuts.items():
                tests = _tests_of(column, state["feature"], state["left"])
                threshold[tests] = cuts_at(threshold[tests], cuts)
        return state | {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Forest.__init__(self, **state)

    def with_values(self, function: Callable[[Floats], Floats]) -> "Forest":
        """Return these trees with ``function`` applied to the leaves' probabilities.

        It maps an ``(n_leaves, n_classes)`` array to one with as many rows.
        """
        state = self.__getstate__()
        state["values"] = function(self.leaf_values())
        if np.shape(state["values"])[1:] != (self.n_classes,):
            state["classes"] = None
        return Forest(**state)

    def leaf_values(self) -> Floats:
        """Return a new array with a full row for each distinct leaf."""
        values = self._packed.values
        return values.dense() if isinstance(values, CompactLeaves) else values.copy()

    def largest_variance(self) -> float:
        """Return a value that no row's "variance" exceeds, even after rounding."""
        return float(np.ptp(self.leaf_values())) ** 2 / 4 * (1 + 1e-9)

    def reduce(
        self, X: Any, measure: str, *, majority: int = 0, n_threads: int = 1
    ) -> Floats:
        """Return one of ``MEASURES`` for each row: a vector, or a matrix for "proba".

        ``majority`` is the column that "local_variance" leaves out. In regression
        the measures are the trees' "mean" and their population "variance".
        """
        terms = self._terms_for(measure, majority)
        prepare = self.prepare
        if prepare is None and isinstance(X, list):
            X = np.asarray(X)  # rows, where a list from prepare is columns
        if (
            prepare is not None
            and getattr(prepare, "copies", True)
            and self._is_long(X)
        ):
            rows, n_rows = getattr(X, "iloc", X), X.shape[0]

            def chunk(span: slice) -> tuple[Any, slice]:
                table, n = as_table(prepare(rows[span]), self.n_features)
                if n != span.stop - span.start:
                    raise ValueError("prepare must keep the number of rows.")
                return table, slice(0, n)

            cells, copies = self.n_features, True
            n_threads = 1 if is_off_host(X) else n_threads
        else:
            table, n_rows = as_table(
                X if prepare is None else prepare(X), self.n_features
            )

            def chunk(span: slice) -> tuple[Any, slice]:
                return table, span

            cells, copies = self.n_features, bool(self._cuts) or not is_in_place(table)
            if not isinstance(table, list):
                cells = max(len(table.data) // max(n_rows, 1), 1)

        out = np.empty((n_rows, self.n_classes) if measure == "proba" else n_rows)
        plan = self._planner.plan_for(n_rows)
        limit = _CHUNK_CELLS // cells if copies else n_rows
        step = self._planner.chunk_rows(n_rows, n_threads, cells, limit)
        map_threads(
            lambda span: self._scan(*chunk(span), plan, terms, out[span]),
            spans(n_rows, step),
            n_threads,
        )
        return out

    def _is_long(self, X: Any) -> bool:
        """Say whether ``X`` is worth preparing in chunks, and can be cut by rows."""
        return (
            len(getattr(X, "shape", ())) == 2
            and not sp.issparse(X)
            and X.shape[0]
            > max(kernel.BLOCK_ROWS, _CHUNK_CELLS // 4 // self.n_features)
        )

    def _scan(
        self,
        table: Any,
        span: slice,
        plan: kernel.Plan | None,
        terms: kernel.LeafTerms,
        out: Floats,
    ) -> None:
        refused = SAW_INFINITY if self.allow_nan else SAW_INFINITY | SAW_NAN
        if self._cuts:
            table, span = ranked_rows(table, span, self._cuts), slice(0, len(out))
        if isinstance(table, list):
            rows = dense_rows(table, span)
        else:
            rows, has_nan = sparse_rows(table, span, self._slots, refused)
            plan = None if has_nan else plan  # only the walk takes NaN from sparse rows
        nodes = self._packed.handle
        scratch = np.empty(kernel.scratch_bytes(nodes, plan, terms, rows), np.uint8)
        if seen := kernel.scan(
            isa(), nodes, plan, terms, rows, refused, scratch, out.ravel()
        ):
            raise refusal(seen)

    def _slots(self, indices: NDArray[Any]) -> NDArray[np.int32]:
        """Return each column's position among those that the trees test, or -1."""
        columns = self._packed.columns
        if self.n_features > _MAX_SLOT_MAP:
            slots = np.searchsorted(columns, indices).astype(np.int32)
            slots[np.append(columns, -1)[slots] != indices] = -1
            return slots
        if self._slot_map is None:
            slot_map = np.full(self.n_features, -1, np.int32)
            slot_map[columns] = np.arange(len(columns))
            self._slot_map = slot_map
        return self._slot_map.take(indices)

    def _terms_for(self, measure: str, majority: int) -> kernel.LeafTerms:
        """Return what each distinct leaf adds to a row's sums."""
        check_choice(measure, "measure", REAL_MEASURES if self.is_real else MEASURES)
        if measure != "local_variance":
            majority = 0
        elif check_count(majority, "majority") >= self.n_classes:
            raise ValueError(
                f"majority must be the index of one of the {self.n_classes} classes, "
                f"got {majority}."
            )
        if (measure, majority) in self._terms:
            return self._terms[measure, majority]

        values, code = self._packed.values, (MEASURES + REAL_MEASURES).index(measure)
        if isinstance(values, CompactLeaves):
            terms = kernel.LeafTerms(
                code, *_compact_terms(values, measure, majority), None
            )
            return self._terms.setdefault((measure, majority), terms)
        table = values
        classes = np.arange(self.n_classes)
        if measure == "local_variance":
            table = values.compress(classes != majority, axis=1)
        elif measure == "kl":
            table = np.column_stack([values, uncertainty(values, "entropy")])
        elif measure == "vote_entropy":
            table = (values.argmax(axis=1)[:, None] == classes).astype(np.float64)
        mixable = values if measure == "vote_entropy" else table
        hot = None if self.is_real else self._hot(table)
        terms = kernel.LeafTerms(code, table, mixable, hot)
        return self._terms.setdefault((measure, majority), terms)

    def _hot(self, table: Floats) -> NDArray[np.int64] | None:
        """Return where each row's only 1 stands, if sums are best found by counting."""
        if len(table) > 8 * table.shape[1] * self.n_trees:
            return None
        ones = table == 1
        if np.count_nonzero(table) != np.count_nonzero(found := ones.any(axis=1)):
            return None
        return np.where(found, ones.argmax(axis=1), -1).astype(np.int64)


def _tests_of(column: int, feature: ArrayLike, left: ArrayLike) -> NDArray[np.bool_]:
    """Say which nodes test a column."""
    tests: NDArray[np.bool_] = np.asarray(feature) == column
    return tests & (np.asarray(left) >= 0)


def _compact_terms(
    leaves: CompactLeaves, measure: str, majority: int
) -> tuple[CompactLeaves, CompactLeaves]:
    """Return what leaves add to a row's sums, and what a row that splits averages."""
    if measure == "vote_entropy":
        return leaves.one_hot(leaves.by_rows(lambda p: p.argmax(axis=1))), leaves
    if measure == "local_variance":
        leaves = leaves.without(majority)
    elif measure == "kl":
        leaves = leaves.beside(leaves.by_rows(lambda p: uncertainty(p, "entropy")))
    return leaves, leaves


def uncertainty(proba: ArrayLike, measure: str) -> Floats:
    """Return one of ``UNCERTAINTIES`` for each row of class probabilities.

    The result has the same bits as a forest's for the same mean probabilities.
    """
    check_choice(measure, "measure", UNCERTAINTIES)
    proba = np.require(proba, np.float64, ["C", "A"])
    if proba.ndim != 2 or not proba.shape[1]:
        raise ValueError(f"proba must have a column a class, got shape {proba.shape}.")
    out = np.empty(len(proba))
    if len(proba):
        kernel.uncertainty(isa(), MEASURES.index(measure), proba, out)
    return out
