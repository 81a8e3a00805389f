"""Growing PETs: one sort of the rows, then a tree for each row of weights."""

import threading
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import LocalPool, Schema, as_table
from fastal._data._numeric import Columns
from fastal._data._sparse import canonical
from fastal._forest._compact import CompactLeaves
from fastal._forest._forest import Forest
from fastal._forest._ranks import cuts_at
from fastal._forest._rows import SAW_INFINITY, refusal
from fastal._kernels import isa
from fastal._kernels.pet import Fitter
from fastal._parallel import map_threads, spans
from fastal._pet._columns import TreeEncoder, encode_training_rows, training_table
from fastal._pet._layout import joined_cuts, lay_out
from fastal._validation import check_count

MAX_ROWS = 2**29 - 1  # a row's number shares 31 bits with a class's and a flag
MAX_FEATURES = 2**24
MAX_CLASSES = 2**14  # every scanned row gets a probability for each
# Rows that lack values go down every branch, so heavy ones can make a tree of any size.
BASE_NODES, NODES_PER_ROW, MAX_NODES = 2**22, 64, 2**26

# Values times trees that make a thread worth starting.
_WORK_PER_THREAD = 60_000
# Beyond both of these, a leaf lists only the classes that it has.
_FEW_CLASSES, _DENSE_CELLS = 32, 2**22


def build_forest(
    nodes: dict[str, Any],
    columns: Columns,
    levels: dict[int, dict[Any, int]],
    classes: NDArray[Any] | None,
    schema: Schema | None,
) -> Forest:
    """Return the trees in ``nodes``, reading rows as their training rows were read."""
    tested = np.zeros(columns.n_features, bool)
    tested[nodes["feature"][nodes["left"] >= 0]] = True
    encoder = TreeEncoder(columns, levels, tested.nonzero()[0].tolist(), schema)
    return Forest(**nodes, n_features=len(tested), prepare=encoder, classes=classes)


def bootstrap_counts(rng: np.random.Generator, k: int, n: int) -> NDArray[np.int32]:
    """Return how often each of ``n`` rows is drawn into each of ``k`` resamples."""
    counts = np.empty((k, n), np.int32)
    for span in spans(k if n else 0, max(1, 2**16 // max(n, 1))):
        block = counts[span]
        draws = rng.integers(n, size=(len(block), n))
        draws += np.arange(0, block.size, n)[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=block.size).reshape(-1, n)
    return counts


def fit_pet_committee(
    pet: Any,
    X: Any,
    codes: NDArray[Any],
    n_classes: int,
    weights: NDArray[Any],
    n_threads: int,
    classes: NDArray[Any] | None = None,
) -> Forest:
    """Fit a tree with the parameters of ``pet`` for each row of ``weights``.

    ``codes`` numbers the rows' classes. A tree gives 0 to a class that it never saw.
    """
    min_leaf = check_count(pet.min_samples_leaf, "min_samples_leaf", minimum=1)
    table, schema = training_table(X, pet.categorical_features, pet._pool_reading)
    _check_input(table, codes, n_classes, weights)
    if sp.issparse(table.X):
        table = as_table(canonical(table.X))
    n_rows, n_features = table.shape
    matrix, levels = encode_training_rows(table, schema, pet.categorical_features)
    n_levels = np.full(n_features, -1, np.int32)
    for column, known in levels.items():
        n_levels[column] = len(known)
    layout, cuts = lay_out(matrix)
    values = layout.values
    if np.isinf(values).any():
        raise refusal(SAW_INFINITY)
    fitter = Fitter(
        *layout,
        n_levels,
        codes.astype(np.int32),
        n_classes,
        len(weights),
        min(min_leaf, 2**63),
        weights[0].sum(dtype=np.float64),
        min(BASE_NODES + NODES_PER_ROW * n_rows, MAX_NODES),
        isa(),
        *(joined_cuts(cuts, n_features) if cuts else ()),
    )
    n_threads = min(n_threads, 1 + len(values) * len(weights) // _WORK_PER_THREAD)
    nodes = _export(fitter, _grow(fitter, weights, n_threads), n_classes)
    nodes["exact_columns"] = list(cuts)
    for column, distinct in cuts.items():
        tests = (nodes["feature"] == column) & (nodes["left"] >= 0)
        nodes["threshold"][tests] = cuts_at(nodes["threshold"][tests], distinct)
    names = None if table.names is None else tuple(table.names)
    columns = Columns(type(pet).__name__, n_features, names)
    return build_forest(nodes, columns, levels, classes, schema)


def _check_input(
    table: LocalPool, codes: NDArray[Any], n_classes: int, weights: NDArray[Any]
) -> None:
    n_rows, n_features = table.shape
    sizes = (n_rows, MAX_ROWS, "sample(s)"), (n_features, MAX_FEATURES, "feature(s)")
    for size, limit, name in sizes:
        if not size:
            raise ValueError(
                f"Found array with 0 {name} (shape={table.shape}) while a minimum of 1 "
                "is required."
            )
        if size > limit:
            raise ValueError(f"X has {size:,} {name}; a PET's limit is {limit:,}.")
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes; a PET's limit is {MAX_CLASSES:,}."
        )
    # The kernel indexes by these without looking.
    if codes.shape != (n_rows,) or weights.shape[1:] != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but there are {len(codes)} labels.")
    if codes.min() < 0 or codes.max() >= n_classes:
        raise ValueError(f"Class codes must lie in range({n_classes}).")


def _grow(fitter: Fitter, weights: NDArray[Any], n_threads: int) -> list[int]:
    """Sort and grow on one set of threads, and return the trees' sizes."""
    n_parts = 1 if n_threads == 1 else 4 * n_threads
    locks = [threading.Lock() for _ in range(n_parts)]
    unclaimed, unsorted = iter(range(n_parts)), set(range(n_parts))

    def grow(index: int) -> int:
        # Sort the parts that no thread has taken, then wait for those that others have.
        for part in chain(unclaimed, range(n_parts)) if unsorted else ():
            with locks[part]:
                if part in unsorted:
                    fitter.sort(part, n_parts)
                    unsorted.remove(part)
        if index >= len(weights):
            return 0
        if size := fitter.grow(index, weights[index].astype(np.float64)):
            return size
        raise ValueError(
            f"The tree grew past its limit of {fitter.max_nodes:,} nodes. Raise "
            "min_samples_leaf, or scale sample_weight down."
        )

    tasks = range(max(len(weights), n_threads))
    return map_threads(grow, tasks, n_threads)[: len(weights)]


def _export(fitter: Fitter, sizes: list[int], n_classes: int) -> dict[str, Any]:
    n_nodes = sum(sizes)
    nodes: dict[str, Any] = {
        "feature": np.empty(n_nodes, np.int64),
        "threshold": np.empty(n_nodes),
        "left": np.empty(n_nodes, np.int64),
        "right": np.empty(n_nodes, np.int64),
        "left_share": np.empty(n_nodes),
        "value_row": np.empty(n_nodes, np.int64),
    }
    shape = fitter.count_values(), n_classes
    is_compact = n_classes > _FEW_CLASSES and shape[0] * n_classes > _DENSE_CELLS
    nodes["values"] = None if is_compact else np.zeros(shape)
    fitter.export(*nodes.values())
    if is_compact:
        nodes["values"] = _compact_leaves(fitter, len(sizes), *shape)
    return {"sizes": np.array(sizes, np.int64), **nodes}


def _compact_leaves(
    fitter: Fitter, n_trees: int, n_leaves: int, n_classes: int
) -> dict[str, Any]:
    n_listed = fitter.count_classes()
    leaves = CompactLeaves(
        floors=np.empty(n_leaves),
        patterns=np.zeros((n_trees, n_classes)),
        amounts=np.empty(n_listed),
        pattern_row=np.empty(n_leaves, np.int64),
        starts=np.zeros(n_leaves + 1, np.int64),
        channels=np.empty(n_listed, np.int64),
    )
    fitter.export_compact(*leaves[:4], leaves.starts[1:], leaves.channels)
    leaves.starts.cumsum(out=leaves.starts)
    return leaves._asdict()
