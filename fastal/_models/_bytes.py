"""A linear head's weights rounded to bytes, for ``src/linear/bytes.h``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastal._kernels import linear as kernel
from fastal._neighbors import aligned
from fastal._validation import Floats

_GROUP = kernel.GROUP_BYTES // 4
# A pair of weights of one sign, once rounded, times a byte of 255 is within 16 bits.
_LARGEST_PAIR = 127
# So is the product of two halves of a span, though rounding may lengthen both.
_ROUNDING = (kernel.SPAN / 2) ** 0.5 / 2 + 0.01
_LONGEST_HALF = (2**15 - 1) / (kernel.ROW_LENGTH + _ROUNDING) - _ROUNDING


def round_to_bytes(weights: Floats) -> tuple[NDArray[Any], ...]:
    """Return the arrays of an ``fa_bytes``, for weights that floats can hold."""
    k, d = weights.shape
    padded = np.pad(weights, ((0, -k % _GROUP), (0, -d % kernel.SPAN)))
    # By output, span, quad, half of the quad, and place in its pair.
    exact = padded.reshape(len(padded), -1, kernel.SPAN // 4, 2, 2)
    first, second = exact[..., 0], exact[..., 1]
    pairs = np.maximum(np.maximum(abs(first), abs(second)), abs(first + second))
    halves = np.sqrt(np.einsum("osqhp,osqhp->osh", exact, exact))
    units = np.maximum(
        pairs.max(axis=(0, 2, 3)) / _LARGEST_PAIR,
        halves.max(axis=(0, 2)) / _LONGEST_HALF,
    )
    units = units.clip(1e-30).astype(np.float32)

    spans, unit = exact.reshape(len(padded), len(units), -1), units[:, None]
    rounded = np.rint(spans / unit)
    # A row's values are each off by half a step, and its span is at most root 2 of its
    # longer half. The last factor covers the rounding of its length and scale.
    of_rows = abs(rounded).sum(axis=2) * units / (2 * kernel.ROW_LENGTH)
    of_weights = 2**0.5 * np.linalg.norm(spans - rounded * unit, axis=2)
    slopes = (of_rows + of_weights).max(axis=0) * 1.001 + 1e-30

    whole = rounded.astype(np.int64).reshape(exact.shape)
    starts = (-128 * np.einsum("osqhp->soh", whole)).astype(np.int16, order="C")
    quads = whole.reshape(len(padded) // _GROUP, _GROUP, -1, 4)[:, :, : -(-d // 4)]
    return (
        _lined(quads.swapaxes(1, 2), np.int8),
        starts.ravel(),
        units,
        slopes.astype(np.float32),
        _lined(padded[:k, : d + -d % 16], np.float32),
    )


def _lined(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Return the values end to end, from the start of a cache line."""
    copy = aligned(values.shape, dtype)
    copy[...] = values
    return copy.ravel()
