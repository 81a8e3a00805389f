"""A fitted model's state: nested JSON values and arrays, checked as they are read.

A pickle and a model file both hold one. Neither can be trusted to be whole, and kernels
check nothing, so every part says what type and shape it expects.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Plain: TypeAlias = dict[str, Any]


class State:
    """One part of a state. What is missing or misshapen raises ValueError."""

    def __init__(self, values: Any, path: str = "") -> None:
        if not isinstance(values, dict):
            raise ValueError(f"{path.rstrip('.') or 'the state'} is damaged")
        self.values, self._path = values, path

    def has(self, key: str) -> bool:
        """Tell if an optional value is there."""
        return self.values.get(key) is not None

    def require(self, condition: Any, key: str) -> None:
        """Refuse the value of ``key`` unless the condition holds."""
        if not condition:
            raise ValueError(f"{self._path}{key} is missing or damaged")

    def value(self, key: str, kind: Any) -> Any:
        """Return a JSON value of this type."""
        self.require(key in self.values and isinstance(self.values[key], kind), key)
        return self.values[key]

    def number(self, key: str) -> float:
        """Return a finite number."""
        self.require(math.isfinite(value := self.value(key, int | float)), key)
        return float(value)

    def items(self, key: str, kind: Any) -> list[Any]:
        """Return a list whose items are of this type."""
        items: list[Any] = self.value(key, list)
        self.require(all(isinstance(item, kind) for item in items), key)
        return items

    def part(self, key: str) -> "State":
        """Return a nested part."""
        return State(self.value(key, dict), f"{self._path}{key}.")

    def parts(self, key: str) -> list["State"]:
        """Return a list of nested parts."""
        return [State(part, f"{self._path}{key}.") for part in self.items(key, dict)]

    def array(self, key: str, dtype: Any, *shape: int | None) -> NDArray[Any]:
        """Return a finite array of this type and shape, where None is any length."""
        array = self.value(key, np.ndarray)
        self.require(
            array.dtype.newbyteorder("=") == dtype
            and array.ndim == len(shape)
            and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
            and np.isfinite(array).all(),
            key,
        )
        return np.require(array, dtype, ["C", "A", "E"])

    def rows(self, key: str, width: int, *, is_sparse: bool) -> Any:
        """Return the float32 rows that ``plain_rows`` was given."""
        if not is_sparse:
            return self.array(key, np.float32, None, width)
        part = self.part(key)
        starts = part.array("starts", np.int64, None)
        columns = part.array("columns", np.int32, None)
        values = part.array("values", np.float32, len(columns))
        self.require(
            starts[:1].tolist() == [0]
            and starts[-1] == len(columns)
            and (starts[:-1] <= starts[1:]).all()
            and ((columns >= 0) & (columns < width)).all(),
            key,
        )
        return sp.csr_array((values, columns, starts), (len(starts) - 1, width))


def plain_rows(X: Any) -> Any:
    """Return dense or CSR rows as plain arrays."""
    if not sp.issparse(X):
        return X
    starts, columns = X.indptr.astype(np.int64), X.indices.astype(np.int32)
    return {"starts": starts, "columns": columns, "values": X.data}


def plain_labels(labels: NDArray[Any]) -> Any:
    """Return an array of labels as it is or, if it holds objects, as a list."""
    if labels.dtype.kind in "biufU":
        return labels
    return [x.item() if isinstance(x, np.generic) else x for x in labels.tolist()]


def labels_of(state: State, key: str) -> NDArray[Any]:
    """Return the labels that ``plain_labels`` was given."""
    labels = state.value(key, list | np.ndarray)
    if isinstance(labels, list):
        return np.array(state.items(key, str | int | float), object)
    state.require(labels.ndim == 1 and labels.dtype.kind in "biufU", key)
    return np.asarray(labels)
