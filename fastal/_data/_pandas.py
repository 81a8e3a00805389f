"""pandas, read directly: narwhals has no ``factorize``, and refuses repeated names."""

from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._data._column import Column, Factors, float_type, is_vector
from fastal._data._pool import LocalPool
from fastal._data._sparse import canonical
from fastal._validation import Positions

_LEVEL_TYPES = "category", "dictionary", "string", "large_string"


def adopt(X: Any) -> LocalPool | None:
    """Wrap a frame or a series."""
    is_pandas = hasattr(X, "iloc") and not hasattr(type(X), "__dask_graph__")
    return _PandasPool(X, X.shape) if is_pandas else None


class _PandasPool(LocalPool):
    def __init__(self, X: Any, shape: Sequence[int]) -> None:
        super().__init__(X, shape)
        if len(shape) == 2:
            self.names, self.rank = X.columns.to_numpy().tolist(), 1

    def take(self, rows: Positions | slice) -> Any:
        return self.X.iloc[rows] if isinstance(rows, slice) else self._gather(rows)

    @cached_property
    def _gather(self) -> Callable[[Positions], Any]:
        from fastal._data._gather import Gatherer

        return Gatherer(self.X)

    def index_at(self, rows: Positions | slice) -> Any:
        return self.X.index[rows]

    @cached_property
    def columns(self) -> Sequence[Column]:
        return [
            Column(s.values, name) if _is_plain(s.dtype) else _Extension(s.array, name)
            for name, s in self._frame.items()
        ]

    @property
    def _frame(self) -> Any:
        return self.X.to_frame() if self.names is None else self.X

    def snapshot(self) -> LocalPool:
        return _PandasPool(self.X.copy(deep=False), self.shape)

    @property
    def holds_vectors(self) -> bool:
        frame = self._frame
        return self.n_rows > 0 and any(
            dtype.kind == "O" and dtype.name != "str" and is_vector(frame.iat[0, j])
            for j, dtype in enumerate(frame.dtypes.tolist())
        )

    def matrix(self) -> Any:
        dtypes = set(self.X.dtypes.tolist())
        if not all(map(_is_plain, dtypes)):
            return None
        return self.X.to_numpy(None if len(dtypes) == 1 else float_type(dtypes))

    def views(self) -> Any:
        head = self.X.iloc[:1]
        # Two conversions share memory only if the frame is a view of one array.
        if np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return self.X.to_numpy()
        return [column.values for column in self.columns]

    def numbers(self) -> Any:
        fills = (getattr(dtype, "fill_value", None) for dtype in self.X.dtypes)
        if all(isinstance(fill, int | float) and fill == 0 for fill in fills):
            return canonical(self.X.sparse.to_coo().tocsr())
        return super().numbers()

    def join(self, pools: Sequence[LocalPool]) -> Any:
        from fastal._data._gather import concatenate

        return concatenate([pool.whole() for pool in pools], self.X)


class _Extension(Column):
    """Any of pandas' arrays but one of NumPy's real numbers."""

    @property
    def is_level(self) -> bool:
        if self.values.dtype.kind in "biuf":
            return False
        name = self.values.dtype.name
        return name == "str" or name.startswith(_LEVEL_TYPES) or super().is_level

    @property
    def is_categorical(self) -> bool:
        return bool(self.values.dtype.name.startswith(("category", "dictionary")))

    @property
    def text(self) -> Any:
        is_string = self.values.dtype.name.startswith(("str", "large_string"))
        if not is_string or getattr(self.values.dtype, "storage", "") != "pyarrow":
            return None
        strings = nw.from_native(self.values.__arrow_array__(), series_only=True)
        return strings if strings.dtype == nw.String else None

    def _array(self) -> NDArray[Any]:
        if (dtype := self.values.dtype).kind not in "biuf":
            return super()._array()
        dtype = float_type([getattr(dtype, "numpy_dtype", None)])
        return self.values.to_numpy(dtype, na_value=np.nan)

    def _factorize(self) -> Factors:
        codes, distinct = self.values.factorize()
        return codes, distinct.to_numpy(object).tolist()


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"
