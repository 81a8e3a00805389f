"""Running a frozen torch module: in batches, in eval mode, and leaving it as it was."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from threading import RLock
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastal._data import is_tensor, local_pool, widest_float
from fastal._parallel import spans

# The largest output of any one layer in a batch, on the CPU and elsewhere.
_HOST_BYTES, _DEVICE_BYTES = 8 << 20, 128 << 20
# Hooks and training flags belong to the module, so its callers take turns.
_LOCK = RLock()


def is_module(estimator: Any) -> bool:
    """Tell if it is one of torch's modules."""
    return isinstance(estimator, getattr(sys.modules.get("torch.nn"), "Module", ()))


class Network:
    """A module, and what one run on a few rows has shown of it.

    Attributes
    ----------
    sample : tensor of shape (rows, outputs)
        Its output for those rows.
    ends_linear : bool
        Whether that is its last Linear layer's own output.
    has_features : bool
        Whether that layer's input is something other than the rows.
    dropouts : list of modules
        The dropout layers that ran.
    """

    def __init__(self, module: Any, X: Any) -> None:
        nn = sys.modules["torch"].nn
        self.module, self._last, self._row_bytes = module, None, 1
        self.dropouts: list[Any] = []
        seen: list[Any] = []
        n_rows = local_pool(X).n_rows
        kinds = nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d

        def watch(layer: Any, inputs: Any, output: Any) -> None:
            if is_tensor(output):
                self._row_bytes = max(self._row_bytes, output.nbytes // n_rows)
            if isinstance(layer, nn.Linear) and inputs:
                self._last, seen[:] = layer, [inputs[0].clone(), output.clone()]
            if isinstance(layer, kinds) and 0 < layer.p < 1:
                self.dropouts += [layer] * (layer not in self.dropouts)

        scripted = sys.modules["torch"].jit.ScriptModule  # which takes no hooks
        layers = [
            layer for layer in module.modules() if not isinstance(layer, scripted)
        ]
        with self._running([(layer, watch) for layer in layers]):
            self.sample = _as_matrix(module(self._input(X)), n_rows)
        rows = self._input(X)
        self.ends_linear = bool(seen) and _are_same(seen[1], self.sample)
        self.has_features = bool(seen) and len(seen[0]) == n_rows
        if self.has_features and is_tensor(rows) and rows.ndim == 2:
            self.has_features = not _are_same(seen[0], rows)

    def outputs(self, X: Any, seed: int | None = None) -> Any:
        """Return a (rows, outputs) tensor; with a seed, under that dropout mask."""
        return self._run(X, seed, False)[0]

    def outputs_and_features(self, X: Any) -> tuple[Any, Any]:
        """Return the outputs, and the last Linear layer's input or else the rows."""
        outputs, features = self._run(X, None, self.has_features)
        return outputs, features if self.has_features else X

    def _run(self, X: Any, seed: int | None, keep: bool) -> tuple[Any, Any]:
        torch, pool = sys.modules["torch"], local_pool(X)
        budget = _HOST_BYTES if self.sample.is_cpu else _DEVICE_BYTES
        step = max(1, budget // max(self._row_bytes, pool.row_bytes))
        outputs: list[Any] = []
        features = {}

        def record(layer: Any, inputs: Any, output: Any) -> None:
            features[len(outputs)] = inputs[0].flatten(1).clone()

        for span in spans(pool.n_rows, step):
            n_rows = span.stop - span.start
            hooks: list[Any] = [(self._last, record)] * keep
            if seed is not None:
                drop = _dropout(seed, n_rows)
                hooks += [(layer, drop) for layer in self.dropouts]
            with self._running(hooks):
                found = self.module(self._input(pool.stored(span)))
            outputs.append(_as_matrix(found, n_rows))
        joined = torch.cat(outputs) if outputs else self.sample[:0]
        if not joined.isfinite().all():
            raise ValueError(
                f"The output of {type(self.module).__name__} contains NaN or infinity."
            )
        return joined, torch.cat(list(features.values())) if features else None

    def _input(self, X: Any) -> Any:
        """Return a copy of rows, on the module's device and in its precision."""
        torch = sys.modules["torch"]
        if not is_tensor(X):
            pool = local_pool(X)
            X = pool.take(slice(None)) if pool.names is None else pool.numbers()
            X = X.toarray() if sp.issparse(X) else X
            if (array := np.asarray(X)).dtype.kind not in "biuf":
                return X  # documents, for a module that reads them itself
            X = torch.from_numpy(array.astype(array.dtype.newbyteorder("="), "C"))
        state = chain(self.module.parameters(), self.module.buffers())
        like = next((t for t in state if t.is_floating_point()), X)
        tables = torch.nn.Embedding, torch.nn.EmbeddingBag
        has_table = any(isinstance(layer, tables) for layer in self.module.modules())
        dtype = torch.int64 if has_table and not X.is_floating_point() else like.dtype
        return X.to(like.device, dtype, copy=True)

    @contextmanager
    def _running(self, hooks: list[tuple[Any, Any]]) -> Iterator[None]:
        with _LOCK, ExitStack() as undo, sys.modules["torch"].no_grad():
            for layer in self.module.modules():
                if hasattr(layer, "training"):
                    undo.callback(setattr, layer, "training", layer.training)
                    layer.training = False
            for layer, hook in hooks:
                undo.callback(layer.register_forward_hook(hook).remove)
            yield


def _dropout(seed: int, n_rows: int) -> Callable[[Any, Any, Any], Any]:
    """Return a hook that drops the same units from every row: one member's mask."""
    calls = count()

    def drop(layer: Any, inputs: Any, output: Any) -> Any:
        shape = output.shape[1:] if len(output) == n_rows else output.shape[-1:]
        if not isinstance(layer, sys.modules["torch"].nn.Dropout):
            shape = output.shape[1], *[1] * (output.ndim - 2)  # whole channels
        kept = np.random.default_rng([seed, next(calls)]).random(shape) >= layer.p
        return output * output.new_tensor(kept / (1 - layer.p))

    return drop


def _as_matrix(output: Any, n_rows: int) -> Any:
    output = getattr(output, "logits", output)
    if not is_tensor(output) or output.ndim not in (1, 2) or len(output) != n_rows:
        if is_tensor(output) and n_rows == 1 and not output.ndim:
            return _as_matrix(output[None], 1)  # it squeezed the batch away
        got = f"shape {tuple(output.shape)}" if is_tensor(output) else type(output)
        raise TypeError(
            "A torch module must return a tensor of shape (rows, outputs) or (rows,), "
            f"or something with such `logits`. For {n_rows} rows it gave {got}."
        )
    return output.reshape(n_rows, -1).to(widest_float(output))


def _are_same(first: Any, second: Any) -> bool:
    if first.numel() != second.numel():
        return False
    return bool((first.flatten() == second.flatten()).all())
