"""The one public name of this part."""

import copy
import os
from collections.abc import Collection, Hashable
from pathlib import Path
from threading import RLock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from fastal._embedders._backends import require_libraries
from fastal._embedders._cells import columns_of, items_of, kind_of
from fastal._embedders._files import DEFAULTS, from_hub, in_folder, is_folder
from fastal._embedders._mark import Mark
from fastal._embedders._readers import ImageReader, Reader
from fastal._embedders._sources import Own, Pretrained, Source
from fastal._embedders._store import DiskStore, Store
from fastal._parallel import thread_count
from fastal._storage._cache import default_folder
from fastal._storage._state import Plain, State


class _Readers(dict[Hashable, Reader]):
    """What an embedder and all its clones have found, by the parameters it was for."""

    def __init__(self) -> None:
        self.lock = RLock()


class Embedder(TransformerMixin, BaseEstimator):
    """A pretrained model that turns texts or images into vectors, each only once.

    Pass it as ``embedder=`` to a learner or to one of Auto's estimators, or use it as a
    scikit-learn transformer. A model is downloaded when it is first used. No code is
    run from its files, and no row leaves the machine.

    Parameters
    ----------
    model : str, path, object or callable, optional
        A name on the Hugging Face hub; a folder that holds such a model; an object with
        a method ``encode``; or a function. The last two get a list of strings or of
        Pillow images, and return a matrix, whose rows must not depend on one another.
        By default, texts go through all-MiniLM-L6-v2, which knows English, and images
        through ``facebook/dinov2-small``.
    cache : path or False, optional
        The folder that keeps vectors, under the model's identity and the row's content.
        Deleting it loses only time. The default is ``$FASTAL_CACHE``, or else
        ``fastal`` in the user's cache folder. With False, and by default for an object
        or a function, vectors are kept only in memory.
    n_jobs : int or None, default=-1
        Threads for the default text model; -1 is all usable cores, or as many as its
        learner has. No vector depends on it.

    Notes
    -----
    **Models.** The default text model is the quantised ``Xenova/all-MiniLM-L6-v2``, and
    needs the extra ``embed``, as does a folder whose only weights are an ONNX file. Any
    other is a text model of sentence-transformers or an image model of transformers,
    needs ``embed-torch``, and reads only its own kind of column. Only settings, and
    weights in the safetensors or ONNX format, are fetched. These models embed each row
    alone, since a vector would otherwise depend on its batch, so on a GPU your own
    ``SentenceTransformer`` object is quicker than its name. An object or a function is
    also called on a few fixed inputs, by which it is recognised later.

    **Images.** JPEG, PNG, GIF, BMP, TIFF, WebP and AVIF are read, and an address on the
    web is never fetched. An image is turned as its EXIF data says, and put on white. If
    a pretrained model would crop it, it is squeezed to that size instead. It is left
    out, with a warning, if it is missing or damaged, has over 80 million pixels or
    256 MB, or is over 100 times as long as it is wide. A query may then add it to
    ``skipped_rows``, so call ``forget`` once you have mended it.

    **The cache** is an SQLite file for each model, which several processes may share. A
    text takes about 1 kB. Without a folder, up to 512 MB are kept in memory. A model
    that ``load_model`` opens uses no folder, unless you pass it an embedder.

    **Which rows a learner embeds** follows from the seed and the labels, so no answer
    depends on what is cached.

    - ``Auto``, ``TypicalSampling`` and strategies that draw by their scores embed a
      random part of the pool. Of texts it has 1,000 at first, 3,000 by 100 labels and
      10,000 by 1,000. Of images it has 512, and 5 more for each label. With hints, it
      has at least twice its first size.
    - ``LabelAll`` embeds twice as many while it trains, and all when it freezes its
      answers.
    - ``audit`` and ``estimate`` each take a sample of that first size, or of 5 rows for
      each audited one.
    - Top-k queries, ``ACMS``, ``BADGE``, ``CoreSet``, a search, ``scores``,
      ``predict()`` and ``all_labels`` embed every row.

    Examples
    --------
    >>> import fastal
    >>> def counts(texts):
    ...     return [[text.count(letter) for letter in "abc"] for text in texts]
    >>> fastal.Embedder(counts).transform(["a cab", None]).tolist()
    [[2.0, 1.0, 1.0], [0.0, 0.0, 0.0]]
    """

    def __init__(
        self, model: Any = None, *, cache: Any = None, n_jobs: int | None = -1
    ) -> None:
        self.model = model
        self.cache = cache
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the model, and note which it is. Nothing is learnt or embedded.

        Parameters
        ----------
        X : list or column of texts or of images' paths, or a folder of images
        y : ignored

        Returns
        -------
        self
        """
        kind = self._kind_for(columns_of(X))
        self._fitted = kind, self._reader(kind, anew=True).source.mark.to_state()
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Return a vector for each row. It needs no `fit`.

        Parameters
        ----------
        X : list or column of texts or of images' paths, or a folder of images
            Several columns of text are read as one document.

        Returns
        -------
        ndarray of shape (n_rows, n_dimensions)
            A pretrained model's vectors have length 1. A gap gives zeros, and so does
            an image that cannot be read, which a warning names.
        """
        columns, mark = columns_of(X), None
        if hasattr(self, "_fitted"):
            kind, mark = self._fitted[0], Mark.from_state(State(self._fitted[1]))
        else:
            kind = self._kind_for(columns)
        return self._embed(kind, items_of(columns, kind), mark)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of `transform`: "embedder0", "embedder1" and so on.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        if not hasattr(self, "_fitted"):
            raise NotFittedError("Fit the Embedder first, on texts or on images.")
        width = self._reader(self._fitted[0]).width
        return np.array([f"embedder{j}" for j in range(width)], object)

    def _embed(self, kind: str, cells: Any, mark: Mark | None) -> NDArray[np.float32]:
        return self._reader(kind, mark)(cells, thread_count(self.n_jobs))

    def _kinds_among(self, kinds: Collection[str]) -> list[str]:
        """Return which of a pool's kinds of column it embeds."""
        present = [kind for kind in DEFAULTS if kind in kinds]
        if self.model is None or not present:
            return present
        if self._is_own:
            return present[-1:]  # Text has its terms, but images have nothing else.
        return [kind for kind in present if kind == self._reader(kind).source.kind]

    def _kind_for(self, columns: list[Any]) -> str:
        kind = kind_of(columns)
        return self._reader(kind).source.kind

    def _reader(
        self, kind: str, mark: Mark | None = None, anew: bool = False
    ) -> Reader:
        """Return the reader of a kind, unless it has another model than ``mark``.

        With ``anew``, it sees whether the user's model has been trained or replaced.
        """
        self._check()
        named = kind if self.model is None or self._is_own else ""
        key = id(self.model) if self._is_own else self.model, self.cache, named
        with (readers := self._readers).lock:
            known = readers.get(key)
            can_change = self._is_own or (self.model and is_folder(self.model))
            if known is None or (anew and can_change):
                source = self._source(kind, mark)
                if known is None or not known.source.mark.agrees(source.mark):
                    make = ImageReader if source.kind == "image" else Reader
                    readers[key] = make(source, self._store(source))
            reader = readers[key]
        if mark is not None:
            mark.check(reader.source.mark)
        return reader

    def _expect(self, marks: Plain) -> None:
        """Refuse to be another model than the one that a file records for each kind."""
        stored = State(marks, "embedded_by.")
        stored.require(stored.values.keys() <= DEFAULTS.keys(), "kind")
        for kind in marks:
            self._reader(kind, Mark.from_state(stored.part(kind)), anew=True)

    def _source(self, kind: str, mark: Mark | None) -> Source:
        if self._is_own:
            return Own(self.model, kind, mark)
        name = DEFAULTS[kind] if self.model is None else self.model
        if self.model is not None and is_folder(name):
            return Pretrained(in_folder(name))
        for its_kind, default in DEFAULTS.items():
            if name == default:  # Nothing is downloaded that could not be run.
                require_libraries(its_kind, is_onnx=True)
        return Pretrained(from_hub(name, mark))

    def _store(self, source: Source) -> Store:
        # Two functions may agree on a few inputs, so they share no folder unasked.
        is_kept = self.cache is not False and (self.cache or not self._is_own)
        if not (is_kept and source.key):
            return Store()
        folder = Path(
            os.path.abspath(os.path.expanduser(self.cache or default_folder()))
        )
        # Vectors tell much of their rows. A folder that is named may be a team's.
        mode = 0o777 if self.cache else 0o700
        return DiskStore(folder / f"vectors-{source.key}.sqlite", mode)

    @property
    def _is_own(self) -> bool:
        return not isinstance(self.model, str | os.PathLike | None)

    @property
    def _readers(self) -> _Readers:
        found: _Readers = self.__dict__.setdefault("_found", _Readers())
        return found

    def _check(self) -> None:
        model, cache = self.model, self.cache
        can_run = callable(getattr(model, "encode", model))
        if (self._is_own and not can_run) or isinstance(model, type) or model == "":
            raise TypeError(
                "model must be a name on the hub, a folder, an object with encode, or "
                f"a function from a list to a matrix, got {model!r:.80}."
            )
        if cache is not False and not isinstance(cache, str | os.PathLike | None):
            raise TypeError(f"cache must be a folder or False, got {cache!r:.80}.")
        thread_count(self.n_jobs)

    def __sklearn_clone__(self) -> Self:
        # A copy of a network would be large, and would embed every row again.
        twin = type(self)(self.model, cache=self.cache, n_jobs=self.n_jobs)
        twin.__dict__["_found"] = self._readers
        if hasattr(self, "_sklearn_output_config"):
            twin._sklearn_output_config = copy.deepcopy(self._sklearn_output_config)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_found"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def check_embedder(embedder: Any) -> Embedder | None:
    """Return a clone of ``embedder=``, or refuse it."""
    if embedder is None:
        return None
    if not isinstance(embedder, Embedder):
        inner = repr(embedder) if isinstance(embedder, str) else "..."
        raise TypeError(
            f"embedder must be an instance, such as fastal.Embedder({inner}), got "
            f"{embedder!r:.80}."
        )
    embedder._check()
    return embedder.__sklearn_clone__()
