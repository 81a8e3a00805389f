"""Rows of any container, read as scikit-learn's trees read them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data


@dataclass(frozen=True)
class Columns:
    """How many columns a model was fitted on, and their names if they had any."""

    owner: str
    n_features: int
    names: tuple[Any, ...] | None

    @property
    def feature_names(self) -> NDArray[Any] | None:
        """The names as scikit-learn keeps them: only if all are strings."""
        if self.names and all(isinstance(name, str) for name in self.names):
            return np.array(self.names, object)
        return None

    def check(self, X: Any, names: list[Any] | None) -> None:
        """Refuse a 2-D ``X`` whose columns, called ``names``, are not the same."""
        if X.shape[1] == self.n_features and (names and tuple(names)) == self.names:
            return
        # A stand-in for the model gets scikit-learn's own errors and warnings.
        model = type(self.owner, (BaseEstimator,), {})()
        model.n_features_in_ = self.n_features
        if (feature_names := self.feature_names) is not None:
            model.feature_names_in_ = feature_names
        validate_data(model, X, reset=False, skip_check_array=True)
        if names and set(names) == set(self.names or ()):
            raise ValueError("X's columns must be in the same order as in fit.")


@dataclass(frozen=True)
class NumericInput(Columns):
    """The ``prepare`` step of a scikit-learn model's forest: checks, then views."""

    copies: ClassVar[bool] = False

    @classmethod
    def of(cls, model: Any) -> "NumericInput":
        """Describe the input that ``model`` was fitted on."""
        names = getattr(model, "feature_names_in_", None)
        names = None if names is None else tuple(names)
        return cls(type(model).__name__, model.n_features_in_, names)

    def __call__(self, X: Any) -> Any:
        if nw.dependencies.is_pandas_dataframe(X):
            self.check(X, X.columns.tolist())
            return _pandas_columns(X)
        if nw.dependencies.is_into_dataframe(X):
            frame = nw.from_native(X, eager_only=True)
            self.check(X, frame.columns)
            if all(map(_is_plain, frame.schema.values())):
                return [_Column(column) for column in frame.iter_columns()]
            # What a date or its null becomes depends on the frame's other columns.
            return check_array(
                X, dtype=np.float32, ensure_all_finite=False, ensure_min_samples=0
            )
        if not sp.issparse(X):
            X = np.asarray(X)
        elif X.dtype.kind == "f" and (X := X.tocsr()).nnz and np.isnan(X.data.min()):
            raise ValueError(
                f"Input X contains NaN, which {self.owner} accepts only in dense input."
            )
        if X.ndim == 2:
            self.check(X, None)
        return X


class _Column:
    """A series whose rows become an array, with NaN for nulls, only when sliced."""

    def __init__(self, series: nw.Series[Any]) -> None:
        self._series = series

    def __len__(self) -> int:
        return len(self._series)

    def __getitem__(self, span: slice) -> Any:
        return self._series[span].to_numpy()


def _is_plain(dtype: Any) -> bool:
    return not (dtype.is_temporal() or isinstance(dtype, nw.Int128 | nw.UInt128))


def _pandas_columns(frame: Any) -> Any:
    head = frame.iloc[:1]
    # Two conversions share memory only if the frame is a view of one array.
    if np.may_share_memory(head.to_numpy(), head.to_numpy()):
        return frame.to_numpy()
    return [
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        for _, column in frame.items()
    ]
