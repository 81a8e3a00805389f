"""Running a frozen torch module: in batches, in eval mode, and leaving it as it was."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import chain, count
from operator import ne
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastal._data import is_tensor, local_pool, widest_float
from fastal._parallel import spans
from fastal._storage._migrations._models import current_network

# The largest output of any one layer in a batch, on the CPU and elsewhere.
_HOST_BYTES, _DEVICE_BYTES = 8 << 20, 128 << 20
# Hooks and training flags belong to the module, so its callers take turns.
_LOCK = RLock()


def is_module(estimator: Any) -> bool:
    """Tell if it is one of torch's modules."""
    return isinstance(estimator, getattr(sys.modules.get("torch.nn"), "Module", ()))


class Axes(NamedTuple):
    """Where the rows lie inside a module, which may put a sequence's axis first."""

    #: For each call of a dropout layer, whether each axis grows with the batch.
    dropouts: list[tuple[bool, ...]]
    #: The axis of the last Linear layer's input that has an entry for each row.
    features: int | None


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
    hides_features : bool
        Whether its Linear layers are all in TorchScript, where no hook reaches them.
    dropouts : list of modules
        The dropout layers that ran.
    """

    def __init__(self, module: Any, X: Any) -> None:
        nn = sys.modules["torch"].nn
        self.module, self._last, self._row_bytes = module, None, 1
        self.dropouts: list[Any] = []
        self._axes: Axes | None = None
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
        self.has_features = self._find_axes(X).features is not None
        if self.has_features and is_tensor(rows) and rows.ndim == 2:
            self.has_features = not _are_same(seen[0], rows)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(current_network(state))

    @property
    def hides_features(self) -> bool:
        inner = (m for m in self.module.modules() if m is not self.module)
        names = (getattr(layer, "original_name", None) for layer in inner)
        return self._last is None and "Linear" in names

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
        axes = self._find_axes(X) if pool.n_rows else Axes([], None)

        def record(layer: Any, inputs: Any, output: Any) -> None:
            features[len(outputs)] = (
                inputs[0].movedim(axes.features, 0).flatten(1).clone()
            )

        for span in spans(pool.n_rows, step):
            n_rows = span.stop - span.start
            hooks: list[Any] = [(self._last, record)] * keep
            if seed is not None:
                drop = _dropout(seed, axes.dropouts)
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

    def _find_axes(self, X: Any) -> Axes:
        """Compare batches of two sizes: in one alone, any axis may match the rows."""
        if self._axes is None and self._last is None and not self.dropouts:
            self._axes = Axes([], None)
        if self._axes is None:
            (two, last_two), (three, last_three) = (self._shapes(X, n) for n in (2, 3))
            pairs = list(zip(last_two, last_three, strict=False))
            is_clear = [pair for pair in pairs if pair[0] != pair[1]] == [(2, 3)]
            self._axes = Axes(
                [tuple(map(ne, *shapes)) for shapes in zip(two, three, strict=False)],
                pairs.index((2, 3)) if is_clear else None,
            )
            if not is_tensor(self._input(local_pool(X).stored(slice(1)))):
                # Documents are padded to their batch's longest, so only the last axis
                # is sure to keep its length.
                self._axes = self._axes._replace(dropouts=[])
        return self._axes

    def _shapes(self, X: Any, n_rows: int) -> tuple[list[Any], Any]:
        """Return the shapes at the dropouts and last Linear, for copies of a row."""
        dropped: list[Any] = []
        last: list[Any] = [()]

        def watch(layer: Any, inputs: Any, output: Any) -> None:
            (last if layer is self._last else dropped).append(inputs[0].shape)

        layers = self.dropouts + ([] if self._last is None else [self._last])
        rows = local_pool(X).stored(np.zeros(n_rows, np.int64))
        with self._running([(layer, watch) for layer in layers]):
            self.module(self._input(rows))
        return dropped, last[-1]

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
            if hooks:
                undo.enter_context(_uncompiled(self.module))
            for layer, hook in hooks:
                undo.callback(layer.register_forward_hook(hook).remove)
            yield


def _uncompiled(module: Any) -> AbstractContextManager[Any]:
    """Have compiled modules run as plain ones, since compiled code ignores hooks."""
    if "torch._dynamo" not in sys.modules:  # then nothing has been compiled
        return nullcontext()
    if set_stance := getattr(sys.modules["torch"].compiler, "set_stance", None):
        return set_stance("force_eager")
    marks = "_orig_mod", "_compiled_call_impl"
    if any(
        getattr(m, mark, None) is not None for m in module.modules() for mark in marks
    ):
        raise TypeError(
            "A compiled module needs torch 2.6 or later. Pass the module as it was "
            "before torch.compile."
        )
    return nullcontext()


def _dropout(seed: int, axes: list[tuple[bool, ...]]) -> Callable[[Any, Any, Any], Any]:
    """Return a hook that drops the same units from every row: one member's mask."""
    calls = count()

    def drop(layer: Any, inputs: Any, output: Any) -> Any:
        call, shape = next(calls), output.shape[-1:]
        if call < len(axes) and len(axes[call]) == output.ndim:
            shape = np.where(axes[call], 1, output.shape)
        if not isinstance(layer, sys.modules["torch"].nn.Dropout):
            shape = output.shape[1], *[1] * (output.ndim - 2)  # whole channels
        kept = np.random.default_rng([seed, call]).random(shape) >= layer.p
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
