"""Scores of tensors, worked out on their device. One number a row comes back."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fastal._data import to_numpy, widest_float
from fastal._models._head import Head
from fastal._validation import Floats

# A head's weights go to each device once.
_COPIES: WeakKeyDictionary[Head, dict[Any, Any]] = WeakKeyDictionary()


def bits_of(tensor: Any) -> NDArray[Any]:
    """Return a view of a bfloat16 tensor on the host, which NumPy has no type for."""
    return to_numpy(tensor.detach().view(sys.modules["torch"].int16))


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


def proba_of_logits(logits: Any) -> Any:
    """Return the logistic function of one column, or the softmax of more."""
    if logits.shape[1] > 1:
        return logits.softmax(1)
    positive = logits.sigmoid()
    return sys.modules["torch"].cat([1 - positive, positive], 1)


def uncertainty_of_logits(logits: Any, measure: str) -> Floats:
    """Return an uncertainty, or "decision_gap", of each row of decisions."""
    if measure != "decision_gap":
        return uncertainty_of(proba_of_logits(logits), measure)
    gap = logits[:, 0].abs() if logits.shape[1] == 1 else _lead(logits)
    return to_numpy(1 / (1 + gap)).astype(np.float64)


def uncertainty_of(proba: Any, measure: str) -> Floats:
    """Return "margin", "least_confident" or "entropy" of each row of probabilities."""
    if measure == "entropy":
        scores = -proba.xlogy(proba).sum(1)
    else:
        scores = 1 - (_lead(proba) if measure == "margin" else proba.amax(1))
    return to_numpy(scores).astype(np.float64)


def _lead(values: Any) -> Any:
    best = values.topk(2, 1).values
    return best[:, 0] - best[:, 1]
