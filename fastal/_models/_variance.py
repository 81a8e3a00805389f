"""Bootstrap-LV's score, from probabilities in an array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastal._kernels import isa, variance
from fastal._parallel import map_threads, spans, thread_count
from fastal._validation import Floats, check_count

# Cells for one call: enough to repay a thread or, if converted, to stay in the cache.
_CELLS, _CONVERTED_CELLS = 1 << 20, 1 << 17


def local_variance(
    probas: ArrayLike, *, majority: int | None = None, n_jobs: int | None = -1
) -> Floats:
    """Score rows by how much a committee's probabilities vary.

    With ``p`` the members' probabilities of a minority class and ``m`` their mean, a
    row's score is ``sum((p - m) ** 2) / m``, or 0 where ``m`` is 0, summed over the
    minority classes. Members that agree give exactly 0.

    Parameters
    ----------
    probas : array-like of shape (k, n) or (k, n, classes)
        For each of k members and n rows, the minority class's probability, or every
        class's.
    majority : int, optional
        The majority class's column. Needed with three dimensions, and only then.
    n_jobs : int, default=-1
        Threads; -1 is all usable cores. The result does not depend on it.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import fastal
    >>> fastal.local_variance([[0.25, 0.5], [0.75, 0.5]]).tolist()
    [0.25, 0.0]
    """
    if np.ma.is_masked(probas):
        raise ValueError("probas has masked values; every probability is needed.")
    array = np.asarray(probas)
    left_out = _check(array, majority)
    cube = array if array.ndim == 3 else array[:, :, None]
    k, n_rows, n_classes = cube.shape
    ready = (
        cube.dtype == np.float64 and cube.flags.aligned and cube[0].flags.c_contiguous
    )
    scores = np.empty(n_rows)

    def fill(span: slice) -> None:
        block = cube[:, span] if ready else np.array(cube[:, span], float, order="C")
        cells = block.reshape(k, -1)
        if not variance.local_variance(cells, n_classes, left_out, scores[span], isa()):
            member, row, column = np.argwhere(~((block >= 0) & (block <= 1)))[0]
            raise ValueError(
                f"Probabilities must lie in [0, 1], but member {member} gives "
                f"{block[member, row, column]} for row {span.start + row}."
            )

    step = max(1, (_CELLS if ready else _CONVERTED_CELLS) // (k * n_classes))
    map_threads(fill, spans(n_rows, step), thread_count(n_jobs))
    return scores


def _check(array: NDArray[Any], majority: int | None) -> int:
    """Return the column to leave out, or -1."""
    if array.ndim not in (2, 3) or not array.shape[0]:
        raise ValueError(
            "probas must have shape (members, rows) or (members, rows, classes), with "
            f"at least one member, got {array.shape}."
        )
    if array.dtype.kind not in "biufO":
        raise TypeError(f"probas must be real numbers, got {array.dtype}.")
    if (majority is None) != (array.ndim == 2):
        raise ValueError(
            "majority names a column of (members, rows, classes) probabilities: it is "
            f"needed for those and only those. Got {majority} for shape {array.shape}."
        )
    if majority is None:
        return -1
    if check_count(majority, "majority") >= array.shape[2]:
        raise ValueError(
            f"majority is {majority}, out of range for {array.shape[2]} classes."
        )
    return int(majority)
