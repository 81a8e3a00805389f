"""Rows of any container, read as scikit-learn's trees read them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from fastal._data._pool import LocalPool
from fastal._data._wrap import as_table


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

    def read(self, X: Any) -> LocalPool:
        """Return ``X`` as a table, refusing one whose columns are not the same."""
        return self.check(as_table(X))

    def check(self, table: LocalPool) -> LocalPool:
        """Return a table, unless its columns are not the same."""
        names = table.names
        if (table.shape[1], names and tuple(names)) == (self.n_features, self.names):
            return table
        # A stand-in for the model gets scikit-learn's own errors and warnings.
        model = type(self.owner, (BaseEstimator,), {})()
        model.n_features_in_ = self.n_features
        if (feature_names := self.feature_names) is not None:
            model.feature_names_in_ = feature_names
        validate_data(model, table.X, reset=False, skip_check_array=True)
        if names and set(names) == set(self.names or ()):
            raise ValueError("X's columns must be in the same order as in fit.")
        return table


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
        X = self.read(X).views()
        if sp.issparse(X) and X.dtype.kind == "f" and X.nnz and np.isnan(X.data.min()):
            raise ValueError(
                f"Input X contains NaN, which {self.owner} accepts only in dense input."
            )
        return X
