"""Labels as users hold them, turned into arrays of int64, bool or str."""

import sys
from collections.abc import Callable, Set, ValuesView
from contextlib import suppress
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from fastal._data._tensors import is_tensor, to_numpy

_KINDS = {"i": "integers", "b": "booleans", "U": "strings", "O": "strings"}
# NumPy makes every string as wide as the longest, so longer ones stay objects.
_WIDEST = 128


def split_missing(
    labels: Any, name: str, is_gap: Callable[[Any], bool] | None = None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the labels that are present, and a mask of where they stand.

    None, NaN, ``pd.NA`` and masked entries are missing, and so is what ``is_gap`` says.
    """
    array, known = read_entries(labels, name)
    if is_gap is not None and array.dtype.kind in "OUif":
        cells = array[known].tolist()
        # What cannot be in a set is no label either, and is refused below.
        with suppress(TypeError):
            if gaps := set(filter(is_gap, set(cells))):
                known[known] = [cell not in gaps for cell in cells]
    return _normalize(array[known], name), known


def read_entries(labels: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return one entry a row, of any type, and a mask of those that are present."""
    array = _flat(labels, name)
    if array.dtype.kind == "O":
        na, nat = (getattr(sys.modules.get("pandas"), x, None) for x in ("NA", "NaT"))
        known = np.array([_is_known(value, na, nat) for value in array], dtype=bool)
    elif array.dtype.kind == "f":
        known = ~np.isnan(array)
    else:
        known = np.ones(len(array), dtype=bool)
    if np.ma.isMaskedArray(labels):
        known &= ~np.ma.getmaskarray(labels).ravel()
    return array, known


def check_labels(labels: Any, name: str = "labels") -> NDArray[Any]:
    """Return the labels as a new array, refusing missing ones."""
    values, known = split_missing(labels, name)
    if not known.all():
        raise ValueError(
            f"{name} has a missing value (None, NaN or NA) at index {known.argmin()}."
        )
    return values


def common_dtype(old: NDArray[Any], new: NDArray[Any]) -> np.dtype[Any]:
    """Return the dtype that holds two checked arrays, refusing a change of type."""
    if not len(old) or not len(new):
        return new.dtype if len(new) else old.dtype
    if old.dtype == new.dtype:
        return new.dtype
    if _KINDS[old.dtype.kind] != _KINDS[new.dtype.kind]:
        raise TypeError(
            f"The labels so far are {_KINDS[old.dtype.kind]}, but the new ones, such "
            f"as {new[:1].tolist()[0]!r}, are {_KINDS[new.dtype.kind]}. Use one type."
        )
    return np.promote_types(old.dtype, new.dtype)


def _is_known(value: Any, na: Any, nat: Any) -> bool:
    if isinstance(value, float | np.floating):
        return not np.isnan(value)
    return value is not None and value is not na and value is not nat


def _flat(labels: Any, name: str) -> NDArray[Any]:
    if isinstance(labels, np.ndarray):
        array = np.asarray(labels)
    elif is_tensor(labels):
        array = to_numpy(labels)
    elif hasattr(labels, "to_pylist"):
        # As NumPy's, an Arrow dictionary's nulls would come out as one of its values.
        is_table = hasattr(labels, "columns")
        columns = labels.columns if is_table else [labels]
        array = np.array([column.to_pylist() for column in columns], object).T
    elif hasattr(labels, "__array__"):
        array = np.asarray(labels)
        if array.dtype.kind == "f" and array.ndim == 1 and (abs(array) >= 2**53).any():
            # A column with gaps turns to floats, in which big integers lose digits.
            array = _as_objects(labels)
    else:
        # Left to itself, NumPy would turn [1, "a"] and ["a", nan] into strings.
        listed = list(labels) if isinstance(labels, ValuesView) else labels
        array = np.array(listed, dtype=object)
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        are_amounts = any(
            isinstance(x, Real) and x not in (0, 1) and x == x
            for x in array.flat[:1000]
        )
        raise ValueError(
            f"{name} must hold one label a row, got shape {array.shape}. "
            + (
                "A learner predicts one class or amount, so make one for each column."
                if are_amounts
                else 'For several tags a row, use task="multilabel".'
            )
        )
    return array.astype(object).ravel() if array.dtype.kind == "T" else array.ravel()


def _as_objects(column: Any) -> NDArray[Any]:
    series = nw.from_native(column, series_only=True, pass_through=True)
    values = series.to_list() if isinstance(series, nw.Series) else column
    return np.array(values.tolist() if hasattr(values, "tolist") else values, object)


def _normalize(values: NDArray[Any], name: str) -> NDArray[Any]:
    if not len(values):
        return np.empty(0, np.int64)
    if values.dtype.kind == "U" and values.itemsize > 4 * _WIDEST:
        values = values.astype(object)
    if values.dtype.kind == "O":
        return _from_objects(values, name)
    if values.dtype.kind in "bU":
        return values.astype(values.dtype.newbyteorder("="))
    if values.dtype.kind not in "iuf":
        raise _wrong_type(values[0], name)
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int64)
    wrong = (integers != values) | ((integers < 0) != (values < 0))
    if wrong.any():
        raise _not_whole(values[wrong][0], name)
    return integers


def _from_objects(values: NDArray[Any], name: str) -> NDArray[Any]:
    examples = {type(value): value for value in values}.values()
    kinds = {_kind(value, name): value for value in examples}
    if len(kinds) > 1:
        mix = " and ".join(f"{_KINDS[k]} ({value!r})" for k, value in kinds.items())
        raise TypeError(f"{name} mixes {mix}. Use one type.")
    if "b" in kinds:
        return values.astype(bool)
    if "U" in kinds:
        # str.__str__ takes the value of an enum's member, where str() takes its name.
        texts = [str.__str__(value) for value in values]
        if any(text.endswith("\0") for text in texts):
            raise ValueError(f"{name} holds a string that ends in a NUL character.")
        return np.array(texts, object if max(map(len, texts)) > _WIDEST else None)
    for value in set(values):
        if not -(2**63) <= value < 2**63 or value != int(value):
            raise _not_whole(value, name)
    return values.astype(np.int64)


def _kind(value: Any, name: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "b"
    if isinstance(value, str):
        return "U"
    if isinstance(value, int | float | np.integer | np.floating):
        return "i"
    raise _wrong_type(value, name)


def _wrong_type(value: Any, name: str) -> TypeError:
    return TypeError(
        f"{name} must be integers, strings or booleans, got {type(value).__name__}."
        + ' For sets of tags, use task="multilabel".' * isinstance(value, Set | list)
    )


def _not_whole(value: Any, name: str) -> ValueError:
    return ValueError(
        f"{name} must name classes, but {value} is not a whole number within 64 bits. "
        'If the labels are amounts, use task="regression".'
    )
