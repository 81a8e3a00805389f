"""Rows of any container, read as scikit-learn's trees read them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array


@dataclass(frozen=True)
class NumericInput:
    """The ``prepare`` step of a scikit-learn model's forest."""

    owner: str
    n_features: int
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, model: Any) -> "NumericInput":
        """Describe the input that ``model`` was fitted on."""
        names = getattr(model, "feature_names_in_", None)
        names = None if names is None else tuple(names)
        return cls(type(model).__name__, model.n_features_in_, names)

    def __call__(self, X: Any) -> Any:
        names = tuple(getattr(X, "columns", ()))
        if self.names and names and names != self.names:
            raise ValueError("The feature names should match those passed during fit.")
        return check_array(
            X,
            accept_sparse="csr",
            dtype=[np.float32, np.float64],
            ensure_all_finite=False,
            ensure_min_samples=0,
        )
