"""A source of vectors: a model's files, or the user's own function."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fastal._data import is_tensor, to_numpy
from fastal._embedders._backends import loaded, require_libraries
from fastal._embedders._files import Files
from fastal._embedders._mark import Mark
from fastal._extras import require
from fastal._parallel import map_threads

_SENTENCE = "On 3 May, the Bank's café refused 12 cards; prices rose, and rain fell."
# The last is long, so that a model which reads less of a text is another model.
_TEXTS = _SENTENCE, "Où est 猫?", " ".join(f"{_SENTENCE} Item {n}." for n in range(40))
_PROBED = 32
# All embedders share the loaded models, of which some are not safe on several threads.
_TURNS = Lock()


class Source(ABC):
    """Makes vectors of one kind of item: texts, or upright RGB images."""

    kind: str
    mark: Mark
    #: How its vectors are kept. They are rounded to it whether they are kept or not.
    dtype: str
    #: The most items for one call.
    step: int

    @abstractmethod
    def __call__(self, items: list[Any], n_threads: int) -> NDArray[Any]:
        """Return a row for each item."""

    @property
    def key(self) -> str:
        """Names the file of its vectors. It is empty if the model has no identity."""
        return self.mark.digest


class Pretrained(Source):
    """A model that is loaded when the first vector is not found in the cache."""

    dtype = "<f2"

    def __init__(self, files: Files) -> None:
        self._files, self.kind, self.mark = files, files.kind, files.mark
        self.step = 128 if files.graph else 8
        require_libraries(self.kind, bool(files.graph))

    def __call__(self, items: list[Any], n_threads: int) -> NDArray[Any]:
        with _TURNS:
            run = loaded(self._files, self.mark.digest)
            # torch has threads of its own.
            found = map_threads(run, items, n_threads if self._files.graph else 1)
        vectors = _checked(found, len(items), self.mark.name)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths, lengths, 1), self.dtype)


class Own(Source):
    """The user's function, or object with ``encode``."""

    dtype = "<f4"

    def __init__(self, model: Any, kind: str, wanted: Mark | None = None) -> None:
        self._function: Callable[[list[Any]], Any] = getattr(model, "encode", model)
        self.kind, self.step = kind, 256 if kind == "text" else 16
        if kind == "image":
            require("Reading images", "PIL")
        name = getattr(model, "__qualname__", None) or type(model).__qualname__
        self.mark = Mark(name)
        try:
            found = self._function(items := probes(kind))
        except Exception:
            if wanted and wanted.probe and wanted.name == name:
                raise  # It has answered these before.
            return  # It may know only the pool's rows. Any other fault comes again.
        vectors = _checked(found, len(items), name)
        # Sums over all the columns, since a sparse vector's first few tell nothing.
        mixing = np.random.RandomState(0).standard_normal((vectors.shape[1], _PROBED))
        numbers = [float(f"{x:.4g}") for x in (vectors @ mixing).ravel()]
        self.mark = Mark(name, probe=[vectors.shape[1], *numbers])

    def __call__(self, items: list[Any], n_threads: int) -> NDArray[Any]:
        found = _checked(self._function(list(items)), len(items), self.mark.name)
        return found.astype(self.dtype, copy=False)

    @property
    def key(self) -> str:
        if not any(self.mark.probe[1:]):
            return ""
        facts = ascii((self.kind, self.mark.name, self.mark.probe))
        return hashlib.sha256(facts.encode()).hexdigest()[:32]


def probes(kind: str) -> list[Any]:
    """Return a few fixed items."""
    if kind == "text":
        return list(_TEXTS)
    from PIL import Image

    noise = np.random.RandomState(0).randint(256, size=(64, 64, 3))
    ramps = np.indices((64, 64, 3)).sum(axis=0) * [1, 2, 3]
    return [Image.fromarray(pixels.astype(np.uint8)) for pixels in (noise, ramps)]


def _checked(found: Any, count: int, name: str) -> NDArray[np.float32]:
    if is_tensor(found):
        found = to_numpy(found)
    elif sp.issparse(found):
        found = found.toarray()
    wanted = f"The embedder {name} must give a row of numbers for each item"
    try:
        with np.errstate(over="ignore"):
            rows = found if hasattr(found, "shape") else list(found)
            vectors = np.asarray(rows, np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}, all of one length: {error}") from error
    if vectors.ndim != 2 or len(vectors) != count or not vectors.shape[1]:
        raise ValueError(f"{wanted}, but for {count} it gave shape {vectors.shape}.")
    if not np.isfinite(vectors).all():
        raise ValueError(f"{wanted}, but it gave NaN or infinity.")
    return vectors
