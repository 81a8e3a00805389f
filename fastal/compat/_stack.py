"""Rows of two containers, one after the other."""

from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from fastal._data import local_pool


def stack(first: Any, second: Any) -> Any:
    """Return a new container with the rows of both, of the richer one's kind."""
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    pools = local_pool(first), local_pool(second)
    if not pools[0].n_rows or not pools[1].n_rows:
        return first if pools[0].n_rows else second
    check_same_width(pools[0].shape, pools[1].shape)
    for part in (first, second):
        if sp.issparse(part):
            kind = sp.csr_matrix if sp.isspmatrix(part) else sp.csr_array
            return sp.vstack([kind(pool.whole()) for pool in pools], format="csr")
    for part in (first, second):
        if nw.dependencies.is_into_dataframe(part):
            return _stack_frames(part, pools[0].whole(), pools[1].whole())
    if len(pools[0].shape) == 1 and isinstance(pools[0].whole(), list):
        return [*first, *second]
    arrays = [np.asarray(pool.whole()) for pool in pools]
    if (arrays[0].dtype.kind in "US") != (arrays[1].dtype.kind in "US"):
        # NumPy would write the numbers out as text.
        return np.concatenate(arrays, dtype=object)
    return np.concatenate(arrays)


def check_same_width(first: tuple[int, ...], second: tuple[int, ...]) -> None:
    """Refuse two shapes whose rows differ."""
    if first[1:] != second[1:]:
        raise ValueError(
            f"Rows must have one shape throughout, got {first} and {second}."
        )


def _stack_frames(model: Any, *parts: Any) -> Any:
    names = list(model.columns)
    for part in parts:
        if set(getattr(part, "columns", names)) != set(names):
            raise ValueError(
                f"Frames must have the same columns, got {names} and "
                f"{list(part.columns)}."
            )
    if nw.dependencies.is_pandas_dataframe(model):
        import pandas as pd

        return pd.concat([pd.DataFrame(part, columns=model.columns) for part in parts])
    backend = nw.get_native_namespace(model)
    frames = [
        nw.from_numpy(part, names, backend=backend)
        if isinstance(part, np.ndarray)
        else nw.from_native(part, eager_only=True).select(names)
        for part in parts
    ]
    return nw.concat(frames).to_native()
