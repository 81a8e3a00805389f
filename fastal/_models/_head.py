"""A linear model's weights, and rows, in the forms that the kernel takes."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._cached import cached_property
from fastal._kernels import isa
from fastal._kernels import linear as kernel
from fastal._models._bytes import round_to_bytes
from fastal._neighbors import aligned
from fastal._validation import Floats

#: Dense rows as an array that the kernel can view, and their type's index in its TYPES.
Dense = tuple[NDArray[Any], int]

_TYPES = {np.dtype(t): i for i, t in enumerate(kernel.TYPES) if t != "bfloat16"}
_BFLOAT16 = kernel.TYPES.index("bfloat16")
# The screen's error bound holds while a sum has far fewer terms than 2 ** 24.
_MOST_SCREENED = 100_000
# With one output and fewer features, the exact sum costs no more than a bound.
_FEWEST_SCREENED = 96
# With fewer outputs or features, rounding the rows costs what their bytes would save.
_FEWEST_IN_BYTES = 56, 128


def dense_rows(X: NDArray[Any], *, brains: bool = False) -> Dense:
    """Return real numbers for the kernel. ``brains`` says that they are bfloat16."""
    if X.dtype not in _TYPES and not brains:
        X = X.astype(np.result_type(X.dtype, np.float32) if X.itemsize < 8 else float)
    X = X if X.flags.aligned else X.copy()
    kind = _BFLOAT16 if brains else _TYPES[X.dtype]
    return X.view(np.uint16) if X.itemsize == 2 else X, kind


class Head:
    """``X @ weights.T + bias``. Each layout is made when rows first need it."""

    def __init__(self, weights: Any, bias: Any) -> None:
        self.weights = np.array(weights, np.float64, ndmin=2)
        self.n_outputs, self.n_features = self.weights.shape
        self.bias = np.zeros(self.n_outputs) + bias

    def __reduce__(self) -> tuple[Any, ...]:
        return Head, (self.weights, self.bias)

    def decide(self, rows: Any) -> Floats | None:
        """Return the decisions of dense or CSR rows, unless one is not finite."""
        if sp.issparse(rows):
            return self._decide_csr(rows)
        X, kind = rows
        out = np.empty((len(X), self.n_outputs))
        if len(out) and not kernel.decide(
            X, kind, *self._exact, self._work(), out, isa()
        ):
            return None
        return out

    def ceilings(
        self, rows: Dense, measure: str, bar: float = -np.inf, *, in_bytes: bool = False
    ) -> Floats:
        """Return values that the rows' measure does not exceed, from floats or bytes.

        Those under the ``bar`` may be loose.
        """
        out, which = np.empty(len(rows[0])), kernel.MEASURES.index(measure)
        if len(out):
            (X, kind), rounded = rows, self._rounded if in_bytes else ()
            kernel.ceilings(
                X, kind, *self._rough, rounded, which, bar, self._work(), out, isa()
            )
        return out

    @property
    def can_screen(self) -> bool:
        """Whether ``ceilings`` is valid, and cheaper than the decisions."""
        is_narrow = self.n_outputs == 1 and self.n_features < _FEWEST_SCREENED
        return not is_narrow and max(self.weights.shape) <= _MOST_SCREENED

    @property
    def gains_by_bytes(self) -> bool:
        """Whether bytes are much quicker than floats, on this machine."""
        is_large = np.greater_equal(self.weights.shape, _FEWEST_IN_BYTES).all()
        return bool(is_large) and isa() > 0 and self._rough[3] < np.inf

    def _decide_csr(self, X: Any) -> Floats | None:
        out = np.empty((X.shape[0], self.n_outputs))
        if len(X.indptr) != len(out) + 1:
            return None
        if not len(out) or not len(X.indices) or not len(X.data):
            return None if X.indptr.any() else np.add(0, self.bias, out=out)
        real = np.float32 if X.dtype == np.float32 else np.float64
        index = np.result_type(X.indptr, X.indices, np.int32)
        pairs: Any = (X.data, real), (X.indptr, index), (X.indices, index)
        data, starts, indices = (np.require(a, t, ["C", "A"]) for a, t in pairs)
        weights, bias = self._by_feature
        finite = kernel.decide_csr(data, starts, indices, weights, bias, out, isa())
        return out if finite else None

    def _work(self) -> Floats:
        return np.empty(kernel.work_size(self.n_features, self.n_outputs))

    @cached_property
    def _by_feature(self) -> tuple[Floats, Floats]:
        # Views, since the kernel reads whole vectors past their ends.
        weights = np.zeros((self.n_features + kernel.SPARE, self.n_outputs))
        weights[: self.n_features] = self.weights.T
        bias = np.pad(self.bias, (0, kernel.SPARE))
        return weights[: self.n_features], bias[: self.n_outputs]

    @cached_property
    def _exact(self) -> tuple[Floats, Floats, bool]:
        with np.errstate(over="ignore"):
            narrow = np.array_equal(self.weights.astype(np.float32), self.weights)
        return *self._panel(np.float64, 0), narrow

    @cached_property
    def _rough(self) -> tuple[Any, Any, int, float, float]:
        # A sum of n terms is off by at most n roundings of their absolute sum, which
        # the two lengths bound. Four more round the row, the weights and the bias. The
        # 2% covers errors of second order, the row's own length, and the exact sum's.
        rounding = 1.02 * (self.n_features + 4) * 2.0**-24
        with np.errstate(over="ignore"):
            longest = np.linalg.norm(self.weights, axis=1).max()
            slope = rounding * (longest + 1e-30 if longest < 1e30 else np.inf)
            offset = 2.0**-22 * np.abs(self.bias).max() + 1e-30
            return *self._panel(np.float32, -np.inf), self.n_outputs, slope, offset

    @cached_property
    def _rounded(self) -> tuple[NDArray[Any], ...]:
        return round_to_bytes(self.weights)

    def _panel(self, dtype: Any, spare_bias: float) -> tuple[Any, Any]:
        group = kernel.GROUP_BYTES // np.dtype(dtype).itemsize
        group = 1 if self.n_outputs == 1 else group
        groups, lanes = np.divmod(np.arange(self.n_outputs), group)
        panel = aligned((groups[-1] + 1, self.n_features, group), dtype)
        panel[-1] = 0
        panel[groups, :, lanes] = self.weights
        bias = np.full(len(panel) * group, spare_bias, dtype)
        bias[: self.n_outputs] = self.bias
        return panel.ravel(), bias


def probabilities(decisions: Floats) -> Floats:
    """Return the logistic function of one column, or the softmax of more, in place."""
    if not len(decisions):
        return np.empty((0, max(2, decisions.shape[1])))
    if decisions.shape[1] > 1:
        kernel.softmax(decisions, isa())
        return decisions
    out = np.empty((len(decisions), 2))
    kernel.logistic(decisions, out, isa())
    return out
