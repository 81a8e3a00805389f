"""torch's tensors, which stay on their device. torch itself is never imported here."""

import sys
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from fastal._data._blocks import BlockPool
from fastal._data._pool import LocalPool
from fastal._validation import Positions


def is_tensor(X: Any) -> bool:
    """Tell if it is one of torch's tensors."""
    return isinstance(X, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_on_host(tensor: Any) -> bool:
    """Tell if kernels may read a tensor's memory. A subclass may keep it elsewhere."""
    return type(tensor) is sys.modules["torch"].Tensor and tensor.is_cpu


def is_off_host(X: Any) -> bool:
    """Tell if it is a tensor that only torch can compute on."""
    return is_tensor(X) and not is_on_host(X)


def to_numpy(tensor: Any) -> NDArray[Any]:
    """Return a tensor's values, as float32 if NumPy lacks its type."""
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu()
    known = torch.float16, torch.float32, torch.float64
    if tensor.is_floating_point() and tensor.dtype not in known:
        tensor = tensor.float()
    values: NDArray[Any] = tensor.numpy()
    values.flags.writeable = False
    return values


def widest_float(tensor: Any) -> Any:
    """Return the most precise type that a tensor's device has."""
    torch = sys.modules["torch"]
    return torch.float32 if tensor.device.type == "mps" else torch.float64


def adopt(X: Any) -> LocalPool | None:
    """Wrap a dense tensor."""
    if not is_tensor(X):
        return None
    if X.layout != sys.modules["torch"].strided:
        raise TypeError(
            "X is a sparse tensor. Pass X.to_dense(), or a SciPy sparse matrix."
        )
    X = X.detach()
    return TensorPool(X, tuple(X.shape), X)


class TensorPool(BlockPool):
    """Only the rows that are taken leave the device."""

    @property
    def stored_bytes(self) -> int:
        return self.row_bytes // 8 * int(self.X.element_size())

    def threads(self, n_threads: int) -> int:
        # Some devices, such as Apple's, abort if two threads call torch at once.
        return n_threads if is_on_host(self.X) else 1

    def take(self, rows: Positions | slice) -> Any:
        return to_numpy(self.stored(rows))

    def stored(self, rows: Positions | slice) -> Any:
        if isinstance(rows, slice):
            return self.X[rows]
        return self.X[sys.modules["torch"].tensor(rows, device=self.X.device)]

    def whole(self) -> Any:
        return self.take(slice(None)) if self._is_numpy else self.X

    def numbers(self) -> Any:
        return self.whole() if self._is_numpy else super().numbers()

    def join(self, pools: Sequence[LocalPool]) -> Any:
        torch = sys.modules["torch"]
        parts = [pool.X if is_tensor(pool.X) else pool.whole() for pool in pools]
        return torch.cat([torch.as_tensor(p, device=self.X.device) for p in parts])

    @property
    def _is_numpy(self) -> bool:
        """Whether NumPy can view all of it without a copy."""
        itemsize = self.take(slice(0)).itemsize
        return is_on_host(self.X) and itemsize == self.X.element_size()
