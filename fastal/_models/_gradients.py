"""The gradients of a model's last layer, each kept as its two factors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import safe_sparse_dot

from fastal._cached import cached_property
from fastal._data import is_off_host, is_tensor, to_numpy, widest_float
from fastal._models._device import to_floats
from fastal._models._model import Model
from fastal._neighbors import check_lengths
from fastal._parallel import spans
from fastal._validation import Floats, Positions

# Under this share of two squared lengths, a squared distance is rounding: a copy's.
_ROUNDING = 1e-12
_SINGLE_ROUNDING = 1e-10  # where the model itself rounds to float32
_OTHERS = 256  # compared at a time


@dataclass(frozen=True)
class Gradients:
    """Row ``i``'s gradient is ``outer(errors[i], features[i])``.

    The three fields are all NumPy's or SciPy's, or all tensors on one device.
    """

    errors: Any
    features: Any
    lengths: Any

    @classmethod
    def of(cls, model: Model, X: Any, rows: Positions) -> "Gradients":
        """Return the gradients of some rows, under the labels that are predicted."""
        proba, features = model.proba_and_features(X)
        if is_off_host(features) and features.ndim == 2:
            wide = features.to(widest_float(features))
            if (lengths := wide.norm(dim=1)).isfinite().all():
                proba = proba.to(wide) if is_tensor(proba) else wide.new_tensor(proba)
                errors = _errors(proba.clone(), model.has_tags)
                return cls(errors, wide, lengths * errors.norm(dim=1))
        features, lengths = check_lengths(features, rows)
        proba = to_numpy(proba) if is_tensor(proba) else proba
        errors = _errors(np.array(proba, np.float64), model.has_tags)
        sizes = np.sqrt(np.einsum("ij,ij->i", errors, errors))
        return cls(errors, features, lengths * sizes)

    def __getitem__(self, rows: Any) -> "Gradients":
        return Gradients(self.errors[rows], self._wide[rows], self.lengths[rows])

    def on_host(self) -> "Gradients":
        """Return these as NumPy's or SciPy's."""
        if not is_tensor(self.errors):
            return self
        parts = self.errors, self.features, self.lengths
        return Gradients(*map(to_floats, parts))

    def host_lengths(self) -> Floats:
        """Return the lengths alone, in NumPy."""
        return to_numpy(self.lengths) if is_tensor(self.lengths) else self.lengths

    def joined(self, more: "Gradients") -> "Gradients":
        """Return these and more, all on the host."""
        features = [self._wide, more._wide]
        is_sparse = any(map(sp.issparse, features))
        return Gradients(
            np.vstack([self.errors, more.errors]),
            sp.vstack(list(map(sp.csr_array, features)), "csr")
            if is_sparse
            else np.vstack(features),
            np.concatenate([self.lengths, more.lengths]),
        )

    def distances(self, others: "Gradients") -> Floats:
        """Return each one's distance to the nearest of ``others``, on the host."""
        least = np.full(len(self.lengths), np.inf)
        for span in spans(len(others.lengths), _OTHERS):
            np.minimum(least, self._least_squares(others[span]), out=least)
        return np.sqrt(least)

    def _least_squares(self, others: "Gradients") -> Any:
        errors, features, lengths = others.errors, others.features, others.lengths
        if on_device := is_tensor(self.errors):
            errors, features, lengths = map(
                self.errors.new_tensor, (errors, features, lengths)
            )
            dots = self.features @ features.T
        else:
            dots = safe_sparse_dot(self._wide, features.T, dense_output=True)
        sums = self.lengths[:, None] ** 2 + lengths**2
        # Two outer products' dot product is that of the errors times the features'.
        squares = sums - 2 * (self.errors @ errors.T) * dots
        if on_device and squares.element_size() < 8:
            # In float32 those sums cancel too roughly to tell a copy from a neighbour.
            nearest = squares.argmin(1)
            squares = self._squares_to(errors[nearest], features[nearest])
            return to_numpy(squares * (squares > _SINGLE_ROUNDING * self.lengths**2))
        squares[squares < _ROUNDING * sums] = 0
        return to_numpy(squares.amin(1)) if on_device else squares.min(axis=1)

    def _squares_to(self, errors: Any, features: Any) -> Any:
        """Return each one's squared distance to its partner, from their differences."""
        # outer(a, u) - outer(b, v) = outer(a, u - v) + outer(a - b, v)
        a, b, u, v = self.errors, errors, self.features, features
        return (
            a.square().sum(1) * (u - v).square().sum(1)
            + (a - b).square().sum(1) * v.square().sum(1)
            + 2 * (a * (a - b)).sum(1) * ((u - v) * v).sum(1)
        ).clamp(min=0)

    @cached_property
    def _wide(self) -> Any:
        if is_tensor(self.features):
            return self.features
        if sp.issparse(self.features):
            return self.features.astype(np.float64, copy=False)
        return np.asarray(self.features[:], np.float64)


def _errors(proba: Any, has_tags: bool) -> Any:
    """Take the predicted labels from probabilities, in place."""
    if has_tags:
        proba[proba > 0.5] -= 1
    else:
        proba[np.arange(len(proba)), proba.argmax(1)] -= 1
    return proba
