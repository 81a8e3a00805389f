"""Scores of tensors, worked out on their device. One number a row comes back."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fastal._data import to_numpy, widest_float
from fastal._forest import UNCERTAINTIES
from fastal._models._head import Head
from fastal._validation import Floats

# A head's weights go to each device once.
_COPIES: WeakKeyDictionary[Head, dict[Any, Any]] = WeakKeyDictionary()


def bits_of(tensor: Any) -> NDArray[Any]:
    """Return a view of a bfloat16 tensor on the host, which NumPy has no type for."""
    return to_numpy(tensor.detach().view(sys.modules["torch"].int16))


def to_floats(tensor: Any) -> Floats:
    """Return a tensor's values on the host, as a new array of doubles."""
    return to_numpy(tensor).astype(np.float64)


def decide(X: Any, head: Head) -> Any:
    """Return a head's decisions as a tensor, unless one is not finite."""
    torch, dtype = sys.modules["torch"], widest_float(X)
    copies = _COPIES.setdefault(head, {})
    if X.device not in copies:
        copies[X.device] = [
            torch.tensor(array, dtype=dtype, device=X.device)
            for array in (head.weights, head.bias)
        ]
    decisions = torch.nn.functional.linear(X.detach().to(dtype), *copies[X.device])
    return decisions if decisions.isfinite().all() else None


def proba_of(logits: Any) -> Any:
    """Return the logistic function of one column, or the softmax of more."""
    if logits.shape[1] > 1:
        return logits.softmax(1)
    positive = logits.sigmoid()
    return sys.modules["torch"].cat([1 - positive, positive], 1)


def uncertainty_of_logits(logits: Any, measure: str) -> Any:
    """Return an uncertainty, or "decision_gap", of each row of decisions."""
    if measure != "decision_gap":
        return uncertainty_of(proba_of(logits), measure)
    return 1 / (1 + (logits[:, 0].abs() if logits.shape[1] == 1 else _lead(logits)))


def uncertainty_of(proba: Any, measure: str) -> Any:
    """Return "margin", "least_confident" or "entropy" of each row of probabilities."""
    if measure == "entropy":
        return -proba.xlogy(proba).sum(1)
    return 1 - (_lead(proba) if measure == "margin" else proba.amax(1))


def measure_of(each: Any, measure: str, majority: int) -> Any:
    """Return a committee's measure from its (members, rows, columns) answers."""
    torch = sys.modules["torch"]
    if measure in UNCERTAINTIES:
        return uncertainty_of(each.mean(0), measure)
    if measure == "vote_entropy":
        votes = torch.zeros_like(each).scatter_(2, each.argmax(2, keepdim=True), 1)
        return uncertainty_of(votes.mean(0), "entropy")
    # Measured from the first member, those that agree differ by exactly 0.
    shifts = each - each[0]
    mean = (each[0] + shifts.mean(0)).clamp(min=torch.finfo(each.dtype).tiny)
    if measure == "kl":
        return each.xlogy(each / mean).sum(2).mean(0).clamp(min=0)
    squares = (shifts - shifts.mean(0)).square().sum(0)
    if measure == "variance":
        return squares[:, 0] / len(each)
    squares[:, majority] = 0
    return (squares / mean).sum(1)


def _lead(values: Any) -> Any:
    best = values.topk(2, 1).values
    return best[:, 0] - best[:, 1]
